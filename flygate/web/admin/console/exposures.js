// The files that the site would hand to a scanner, the worst first.

import { call, latest, route } from "./api.js";
import { ask } from "./dialog.js";
import {
  $,
  badge,
  blank,
  code,
  count,
  facts,
  html,
  moment,
  orToast,
  paragraph,
  rowButton,
  show,
  update,
  warning,
} from "./dom.js";
import { keepFresh, reportIn } from "./live.js";
import { announce, undo } from "./preview.js";
import { chosenSite, hasSites, onSite, siteFact, whenSiteChosen } from "./sites.js";

const FEW = 5;
const STATE_TONES = { open: "alarm", closed: "", public: "allow" };
const GRADE_TONES = { secret: "deny", revealing: "shadow" };
const DANGERS = {
  secret: "Careful: it holds a secret. Mark it public only if you mean to give that away.",
  revealing: "Careful: it tells an attacker about your site.",
  unknown: "Careful: the gate has not seen what is in it. Look at it first.",
};

const getExposures = latest();
let shownKeys = [];
let showsAll = false;

const keyOf = ({ site, path }) => `${site} ${path}`;
const isOpen = ({ state }) => state === "open";

async function settle({ path, site }, action, done) {
  announce(done, [await call("POST", `exposures/${action}`, { path, site })]);
}

const close = orToast((exposure) => settle(exposure, "close", "Closed"));

function askToPublish(exposure) {
  const body = [
    paragraph("Anyone, and so every scanner, will be served ", code(exposure.path), onSite(exposure.site), "."),
    paragraph(exposure.summary),
    warning(DANGERS[exposure.grade]),
  ];
  ask({ title: "Mark this public?", body, button: "Mark public", risky: true }, () =>
    settle(exposure, "publish", "Marked public:"),
  );
}

function buttons(exposure) {
  const button = (label, tone, action) =>
    rowButton(label, exposure.path, keyOf(exposure), {
      class: tone,
      onclick: (event) => {
        const isSecondClick = event.detail > 1; // Of a double click.
        if (!isSecondClick) action(exposure);
      },
    });
  if (isOpen(exposure)) return [button("Close", "primary", close), button("Mark public", "", askToPublish)];
  return exposure.decided_by && button("Undo", "", () => undo(exposure.decided_by));
}

function row(exposure) {
  const { path, state, grade, confirmed } = exposure;
  const times = [`First at ${moment(exposure.first)}`, `last at ${moment(exposure.last)}`];
  return html(
    "li",
    {},
    badge(`state ${STATE_TONES[state]}`, state),
    html(
      "div",
      {},
      paragraph(code(path), " ", confirmed ? badge(GRADE_TONES[grade], grade) : badge("", "suspected")),
      paragraph(exposure.summary),
      facts(confirmed && "Confirmed", ...times, siteFact(exposure.site)),
    ),
    html("div", { class: "actions" }, buttons(exposure)),
  );
}

const isInUse = () => $("preview").open || $("exposed").matches(":hover, :has(button:focus-visible)");

/** The worst open ones, and those that were settled here. While the panel is in use, no row moves or goes. */
function arrange(all) {
  const byKey = new Map(all.map((each) => [keyOf(each), each]));
  const before = shownKeys.flatMap((key) => byKey.get(key) ?? []);
  const wanted = showsAll ? all : all.filter(isOpen).slice(0, FEW);
  if (!isInUse()) return [...new Set([...wanted, ...before.filter((each) => !isOpen(each))])];
  const room = showsAll ? Infinity : Math.max(FEW - before.filter(isOpen).length, 0);
  return [...before, ...wanted.filter((each) => !before.includes(each)).slice(0, room)];
}

async function load() {
  const answer = await getExposures("GET", route("exposures", { site: chosenSite() }));
  if (!answer) return;
  const all = answer.exposures;
  const open = all.filter(isOpen).length;
  const shown = arrange(all);
  shownKeys = shown.map(keyOf);
  $("exposed").classList.toggle("alarming", open > 0);
  show($("exposed-summary"), all.length ? `${count(open)} open` : "None");
  const advice = all.length
    ? "Closing one denies it to everyone. Then remove the file, and change any secret in it."
    : "The gate knows of no file that the site serves by mistake.";
  update($("exposed-advice"), advice, () => advice);
  update($("exposures"), [shown, hasSites()], () => shown.map(row));
  $("all-exposures").classList.toggle("unseen", !showsAll && shown.length === all.length);
  show($("all-exposures"), showsAll ? "Show fewer" : `Show all ${count(all.length)}`);
}

const refresh = keepFresh(load, reportIn("exposed"));

$("all-exposures").addEventListener("click", () => {
  showsAll = !showsAll;
  if (!showsAll) shownKeys = [];
  refresh();
});
whenSiteChosen(() => {
  shownKeys = [];
  $("exposed").classList.remove("alarming");
  $("all-exposures").classList.add("unseen");
  blank("exposures", "exposed-summary", "exposed-advice");
});
