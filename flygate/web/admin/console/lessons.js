// The operators' lessons.

import { latest, route } from "./api.js";
import { $, badge, blank, count, date, facts, html, paragraph, rowButton, show, updateRows, whenTyped } from "./dom.js";
import { keepFresh, reportIn } from "./live.js";
import { undo } from "./preview.js";
import { chosenSite, hasSites, siteFact, whenSiteChosen } from "./sites.js";
import { subjectOf } from "./words.js";

const ROWS = 10;

const getLessons = latest();
let offset = 0;

function row(lesson) {
  const ended = lesson.expired ? "expired" : lesson.overridden_by && "overridden";
  const end = lesson.expires && `${lesson.expired ? "expired" : "until"} ${date(lesson.expires)}`;
  return html(
    "li",
    { class: ended ? "ended" : "" },
    ended ? badge("", ended) : badge(lesson.kind === "punish" ? "deny" : "allow", lesson.kind),
    html(
      "div",
      {},
      html("div", { class: "subject" }, ended && `${lesson.kind} `, subjectOf(lesson)),
      ended === "overridden" && paragraph(`It has no effect while lesson ${lesson.overridden_by} holds.`),
      lesson.note && paragraph(lesson.note),
      facts(date(lesson.time), siteFact(lesson.site), `by ${lesson.author}`, end, lesson.id),
    ),
    html("div", { class: "actions" }, rowButton("Undo", lesson.pattern, lesson.id, { onclick: () => undo(lesson) })),
  );
}

async function load() {
  const q = $("find-lesson").value.trim();
  const page = await getLessons("GET", route("lessons", { q, site: chosenSite(), limit: ROWS, offset }));
  if (!page) return;
  if (offset && !page.lessons.length) return turnTo(0);
  const nothing = q
    ? "No lesson matches."
    : "No lessons yet. The gate learns by itself, and you can teach it more here.";
  updateRows($("lessons"), page.lessons, row, nothing, hasSites());
  show($("page"), `${count(offset + 1)}–${count(offset + page.lessons.length)} of ${count(page.total)}`);
  $("pager").hidden = page.total <= ROWS;
  $("newer").disabled = !offset;
  $("older").disabled = page.next_offset === null;
}

const refresh = keepFresh(load, reportIn("taught"));

function turnTo(start) {
  offset = start;
  return refresh();
}

whenTyped($("find-lesson"), () => turnTo(0));
$("newer").addEventListener("click", () => turnTo(Math.max(offset - ROWS, 0)));
$("older").addEventListener("click", () => turnTo(offset + ROWS));

whenSiteChosen(() => {
  offset = 0;
  $("pager").hidden = true;
  blank("lessons");
});
