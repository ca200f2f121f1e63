// Signing in, the two lists, and the polling that keeps the page live.

import { call, latest, pathOf, useToken } from "./api.js";
import { drawStats } from "./charts.js";
import { $, badge, clock, count, date, html, press, show, update, whenTyped } from "./dom.js";
import { forget, switchMode, teach, undo } from "./preview.js";
import { smell } from "./smell.js";

const POLL_MS = 2000;
const DECISIONS = 50;
const LESSONS = 10;
const NOTHING = {
  "review=novel": "Nothing new. Allowed paths that the fly has not smelled lately appear here.",
  "review=borderline": "Nothing borderline. Self-taught denials, trials and paths that smell partly bad appear here.",
};

const [getStats, getDecisions, getLessons] = [latest(), latest(), latest()];
const state = { view: "", paused: false, pointing: false, offset: 0, warnings: [] };
const empty = (text) => html("li", { class: "empty" }, text);

function action(label, subject, id, tone, onclick) {
  return html("button", { class: tone, "data-key": `${label} ${id}`, "aria-label": `${label} ${subject}`, onclick }, label);
}

function decisionRow(decision) {
  const { id, pattern, verdict } = decision;
  const path = pathOf(pattern);
  const inspect = () => {
    [$("path").value, $("agent").value] = [path, decision.user_agent];
    smell();
    $("ask").scrollIntoView({ block: "nearest" });
  };
  const when = Date.now() / 1000 - decision.time < 43200 ? clock(decision.time) : date(decision.time);
  return html(
    "li",
    {},
    badge(verdict, verdict),
    html(
      "div",
      {},
      html("button", { class: "link", "data-key": id, title: "See how it smells", onclick: inspect }, html("code", {}, pattern)),
      html("p", {}, html("b", {}, decision.reason), " ", decision.explanation),
      html("p", { class: "quiet clip" }, `${when} · ${decision.method} · ${id} · ${decision.user_agent || "no User-Agent"}`),
    ),
    html(
      "div",
      { class: "actions" },
      verdict === "deny" && action("Forget", `the client of ${pattern}`, id, "", () => forget(decision)),
      action("Punish", pattern, id, "deny", () => teach("punish", { path })),
      action("Reward", pattern, id, "allow", () => teach("reward", { path })),
    ),
  );
}

function lessonRow(lesson) {
  const end = lesson.expires && `${lesson.expired ? "expired" : "until"} ${date(lesson.expires)}`;
  const facts = [date(lesson.time), `by ${lesson.author}`, end, lesson.id].filter(Boolean);
  return html(
    "li",
    {},
    badge(lesson.expired ? "" : lesson.kind === "punish" ? "deny" : "allow", lesson.kind),
    html(
      "div",
      {},
      lesson.robot && "robot ",
      html("code", {}, lesson.pattern),
      lesson.note && html("p", {}, lesson.note),
      html("p", { class: "quiet" }, facts.join(" · ")),
    ),
    html("div", { class: "actions" }, action("Undo", lesson.pattern, lesson.id, "", () => undo(lesson))),
  );
}

async function loadStats() {
  const stats = await getStats("GET", "stats");
  if (!stats) return;
  press($("mode"), stats.mode);
  drawStats(stats);
  state.warnings = [
    stats.mode === "shadow" && "Shadow mode: requests marked “deny” still reach the site.",
    !stats.storage.ok && `Storage is down, so these figures are one worker's and nothing can be taught: ${stats.storage.error}`,
    !stats.fed && "No log is feeding this gate, so it denies only secrets and lessons. Run flygate learn --follow.",
  ];
}

async function loadDecisions() {
  const query = new URLSearchParams(state.view);
  query.set("q", $("find-decision").value.trim());
  query.set("limit", DECISIONS);
  const answer = await getDecisions("GET", `decisions?${query}`);
  if (!answer) return;
  const nothing = query.get("q") ? "No recent decision matches." : (NOTHING[state.view] ?? "No decisions yet.");
  update($("decisions"), [answer.decisions, nothing], ([found]) => (found.length ? found.map(decisionRow) : empty(nothing)));
}

async function loadLessons() {
  const q = $("find-lesson").value.trim();
  const page = await getLessons("GET", `lessons?${new URLSearchParams({ q, limit: LESSONS, offset: state.offset })}`);
  if (!page) return;
  if (state.offset && !page.lessons.length) return turnTo(0);
  const nothing = q ? "No lesson matches." : "No lessons yet. The gate learns by itself, and you can punish or reward any path.";
  update($("lessons"), [page.lessons, nothing], ([found]) => (found.length ? found.map(lessonRow) : empty(nothing)));
  show($("page"), `${count(state.offset + 1)}–${count(state.offset + page.lessons.length)} of ${count(page.total)}`);
  $("pager").hidden = page.total <= LESSONS;
  $("newer").disabled = !state.offset;
  $("older").disabled = page.next_offset === null;
}

async function refresh(...loaders) {
  const results = await Promise.allSettled(loaders.map((load) => load()));
  const failure = results.find((result) => result.reason)?.reason.message;
  const warnings = state.warnings.filter(Boolean);
  if (failure && !warnings.some((text) => text.endsWith(failure))) warnings.push(failure);
  update($("warnings"), warnings, () => warnings.map((text) => html("p", { class: "warning" }, text)));
}

function turnTo(offset) {
  state.offset = offset;
  return refresh(loadLessons);
}

async function poll() {
  // Rows must not move from under the pointer or the keyboard.
  const held = state.paused || state.pointing || $("preview").open || $("decisions").querySelector(":focus-visible");
  if (!document.hidden) await refresh(loadStats, loadLessons, ...(held ? [] : [loadDecisions]));
  setTimeout(poll, POLL_MS);
}

$("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  useToken($("token").value);
  try {
    await call("GET", "stats");
  } catch (error) {
    return show($("sign-in-error"), error.message);
  }
  if ($("door").hidden) return; // Submitted twice.
  [$("door").hidden, $("console").hidden, $("token").value] = [true, false, ""];
  $("title").focus();
  poll();
  smell();
});
$("sign-out").addEventListener("click", () => location.reload());

for (const button of $("mode").children) {
  button.addEventListener("click", () => button.getAttribute("aria-pressed") === "true" || switchMode(button.value));
}
for (const button of $("view").children) {
  button.addEventListener("click", () => {
    press($("view"), (state.view = button.value));
    refresh(loadDecisions);
  });
}
$("pause").addEventListener("click", () => {
  state.paused = !state.paused;
  show($("pause"), state.paused ? "Resume" : "Pause");
});
$("decisions").addEventListener("pointerenter", () => (state.pointing = true));
$("decisions").addEventListener("pointerleave", () => (state.pointing = false));
whenTyped($("find-decision"), () => refresh(loadDecisions));

whenTyped($("find-lesson"), () => turnTo(0));
$("newer").addEventListener("click", () => turnTo(Math.max(state.offset - LESSONS, 0)));
$("older").addEventListener("click", () => turnTo(state.offset + LESSONS));

whenTyped($("ask"), smell);
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  smell();
});
for (const kind of ["punish", "reward"]) {
  $(`ask-${kind}`).addEventListener("click", () => teach(kind, { path: $("path").value.trim(), user_agent: $("agent").value }));
}

document.addEventListener("changed", () => {
  refresh(loadStats, loadDecisions, loadLessons);
  smell();
});
