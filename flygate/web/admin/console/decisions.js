// The live list of decisions.

import { isMasked, latest, pathOf, route } from "./api.js";
import {
  $,
  blank,
  code,
  facts,
  html,
  moment,
  paragraph,
  press,
  pressed,
  rowButton,
  show,
  signed,
  update,
  updateRows,
  whenPressed,
  whenTyped,
} from "./dom.js";
import { keepFresh, reportIn } from "./live.js";
import { liftHold, teach, undo } from "./preview.js";
import { chosenSite, hasSites, siteFact, whenSiteChosen } from "./sites.js";
import { inspect } from "./smell.js";
import { causeOf, verdictBadge } from "./words.js";

const ROWS = 50;
const MAX_SEARCH = 256;
const VIEWS = {
  all: [{}, "No decisions yet."],
  denied: [{ verdict: "deny" }, "No denials yet."],
  novel: [{ review: "novel" }, "Nothing new. Allowed paths that the fly has not smelled lately appear here."],
  borderline: [{ review: "borderline" }, "Nothing borderline. Requests that scored near the threshold appear here."],
};

const getDecisions = latest();
const list = $("decisions");
let paused = false;
let lastFound; // The id that a search has found, and has had explained.

/** Only those that would change the verdict. A lesson about the path frees no held client and no punished network. */
function buttons(decision) {
  const { id, pattern, site, reason, decided_by: lesson } = decision;
  const button = (label, tone, onclick) => rowButton(label, pattern, id, { class: tone, onclick });
  const teachPath = (kind) => () => teach(kind, { path: pathOf(pattern) }, site);
  if (reason === "password-guessing") return button("Lift hold", "", () => liftHold(decision));
  const isPunished = lesson?.kind === "punish" && !lesson.expired;
  const undoLesson = isPunished && button("Undo lesson", "", () => undo(lesson));
  if (isMasked(pattern) || reason === "punished-client") return undoLesson;
  return [undoLesson || button("Punish", "deny", teachPath("punish")), button("Reward", "allow", teachPath("reward"))];
}

function row(decision) {
  const { id, pattern, site } = decision;
  const explain = () => {
    inspect(decision);
    $("verdict").scrollIntoView({ block: "nearest" });
  };
  return html(
    "li",
    {},
    verdictBadge(decision),
    html(
      "div",
      {},
      html("button", { class: "link", "data-key": id, title: "See why", onclick: explain }, code(pattern)),
      paragraph(causeOf(decision)),
      facts(
        moment(decision.time),
        siteFact(site),
        decision.score !== null && `score ${signed(decision.score)}`,
        decision.method,
        id,
        decision.user_agent || "no User-Agent",
      ),
    ),
    html("div", { class: "actions" }, buttons(decision)),
  );
}

/** A denial's id, alone or in the words that it was printed with. */
const idIn = (text) => !text.startsWith("/") && text.toLowerCase().match(/\b[0-9a-f]{10}\b/)?.[0];

async function load(isUnwanted) {
  const text = $("find-decision").value.trim();
  const id = idIn(text);
  if (id) press($("view"), "all");
  const [view, nothing] = VIEWS[pressed($("view"))];
  const wanted = id ? { q: id } : { ...view, q: text.slice(0, MAX_SEARCH), site: chosenSite() };
  const answer = await getDecisions("GET", route("decisions", { ...wanted, limit: ROWS }));
  if (!answer || isUnwanted?.()) return;
  updateRows(list, answer.decisions, row, text ? "No recent decision matches." : nothing, hasSites());
  const found = answer.decisions.find((decision) => decision.id === id);
  if (found && id !== lastFound) inspect(found);
  lastFound = found?.id;
}

/** Rows must not move from under the pointer, the keyboard or a finger. */
function whyHeld() {
  if (paused) return "Paused";
  if ($("preview").open) return "Held for the dialog";
  if (list.querySelector(":focus-visible")) return "Held for the keyboard";
  if (list.scrollTop > 0) return "Held while scrolled";
  const isPointedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
  return isPointedAt ? "Held while you point at it" : "";
}

function isHeld() {
  const why = whyHeld();
  update($("held"), why, () => why);
  return Boolean(why);
}

const refresh = keepFresh(load, reportIn("live"), isHeld);

function startOver() {
  list.scrollTop = 0;
  refresh();
}

whenPressed($("view"), startOver);
whenTyped($("find-decision"), startOver);
for (const event of ["pointerenter", "pointerleave", "focusin", "focusout", "scroll"]) {
  list.addEventListener(event, () => setTimeout(isHeld));
}
$("pause").addEventListener("click", () => {
  paused = !paused;
  show($("pause"), paused ? "Resume" : "Pause");
  if (!isHeld()) refresh();
});
$("skip").addEventListener("click", () => $("path").focus());
whenSiteChosen(() => blank("decisions"));
