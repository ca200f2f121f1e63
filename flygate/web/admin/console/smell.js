// One request: what happened to it then, if it is a decision, and what the gate would do with it now.

import { ORIGIN, call, isMasked, isRefusal, keptPart, latest, pathOf } from "./api.js";
import { toneOf } from "./charts.js";
import { loadAnatomy } from "./circuit.js";
import { $, blank, code, duration, html, moment, paragraph, quiet, show, signed, toast, warning, whenTyped } from "./dom.js";
import { keepFresh } from "./live.js";
import { forget, liftHold, teach, undo } from "./preview.js";
import { chosenSite, onSite, whenSiteChosen } from "./sites.js";
import { causeOf, verdictBadge } from "./words.js";
import { drawScore, drawWhiffs } from "./workings.js";

const LARGEST_TERMS = 3;

const explain = latest();
let inspected = null; // The decision whose client and site the question is about.
let lostContact = false; // Only then is the question asked again by itself.

const typedPath = () => $("path").value.trim();
const site = () => (inspected ? inspected.site : chosenSite());
const button = (label, onclick) => html("button", { onclick }, label);

export function inspect(decision) {
  inspected = decision;
  $("path").value = pathOf(decision.pattern);
  $("agent").value = decision.user_agent;
  drawThen();
  clearAnswer();
  smell();
}

function stopInspecting() {
  inspected = null;
  $("ask-forget").hidden = true;
  drawThen();
}

function clearAnswer() {
  blank("now", "score", "whiffs", "trace");
  $("workings").hidden = true;
  $("ask-forget").hidden = true;
  $("ask-reward").disabled = false;
}

function question() {
  const user_agent = $("agent").value;
  const example = user_agent ? "/" : $("path").placeholder;
  const path = typedPath() || example;
  return { path, user_agent, method: inspected?.method || "GET", site: ORIGIN.test(path) ? null : site() };
}

async function load() {
  try {
    await loadAnatomy(); // First, so that a call that waits longer for it does not ask an older question.
    const decision = inspected;
    const asked = question();
    const answer = await explain("POST", "explain", { ...asked, client: decision?.visitor });
    if (!answer) return;
    lostContact = false;
    drawThen(answer);
    drawNow(answer, asked);
    drawScore(answer);
    drawWhiffs(answer.whiffs);
    $("workings").hidden = false;
    $("ask-reward").disabled = answer.reason === "punished-client"; // No reward of a path outranks that.
    const helps = decision && (await forgettingHelps(answer, asked));
    if (decision === inspected) $("ask-forget").hidden = !helps;
  } catch (error) {
    lostContact = !isRefusal(error);
    clearAnswer();
    show($("now"), html("p", { class: "error" }, error.message));
  }
}

/** Only where the client's own record is the cause. A hold has a button of its own. */
async function forgettingHelps(answer, asked) {
  const isOtherCause = answer.reason === "punished-client" || answer.retry_after;
  if (answer.verdict === "allow" || isOtherCause) return false;
  return (await call("POST", "explain", asked)).verdict === "allow";
}

/** `now` is the newer word on whether its lesson, or its hold, is still in force. */
function drawThen(now = inspected) {
  if (!inspected) return show($("then"));
  const decision = inspected;
  const lesson = decision.lesson === now.lesson && decision.decided_by;
  const isStillHeld = decision.retry_after && now.retry_after;
  const score = decision.score !== null && ` It scored ${signed(decision.score)}.`;
  show(
    $("then"),
    paragraph(`Then, at ${moment(decision.time)}: `, verdictBadge(decision), " ", code(decision.pattern)),
    paragraph(causeOf(decision), lesson?.note && ` Your note: ${lesson.note}`),
    quiet(`A ${decision.method}${onSite(decision.site)}, with the id ${decision.id}.`, score),
    lesson && button("Undo lesson", () => undo(lesson)),
    isStillHeld && button("Lift hold", () => liftHold(decision)),
  );
}

function drawNow(answer, asked) {
  const asNewClient = () => {
    stopInspecting();
    smell();
  };
  const who = inspected ? "the same client" : "a new client";
  const isAsThen = inspected?.reason === answer.reason && inspected.lesson === answer.lesson;
  const lesson = !isAsThen && answer.decided_by;
  const missing = asked.user_agent ? "Referer or cookie" : "User-Agent, Referer or cookie";
  show(
    $("now"),
    paragraph(inspected && "Now: ", verdictBadge(answer), " ", code(answer.pattern)),
    paragraph(isAsThen ? "For the same reason." : causeOf(answer)),
    answer.caveat && warning(answer.caveat),
    answer.retry_after && paragraph(`The hold ends in ${duration(answer.retry_after)}.`),
    largestTerms(answer),
    isMasked(answer.pattern) && paragraph("The gate did not keep all of this path. Type it as it was sent."),
    quiet(
      `For a ${asked.method} by ${who}${onSite(answer.site)}, with no ${missing}. `,
      inspected && html("button", { class: "link", onclick: asNewClient }, "Try a new client"),
    ),
    lesson && button("Undo lesson", () => undo(lesson)),
  );
}

/** Those that pushed the score to the verdict's side. `base` is the same for every request, and so explains none. */
function largestTerms({ verdict, certain, terms }) {
  if (certain) return null;
  const side = verdict === "deny" ? 1 : -1;
  const pushing = terms.filter(({ name, share }) => name !== "base" && side * share > 0);
  if (!pushing.length) return null;
  const largest = pushing.toSorted((a, b) => side * (b.share - a.share)).slice(0, LARGEST_TERMS);
  const row = ({ label, share }) =>
    html("li", {}, html("span", { class: `number ${toneOf(share)}` }, signed(share)), html("span", {}, label));
  return html("ul", { id: "largest", "aria-label": "The largest terms of the score" }, largest.map(row));
}

const smell = keepFresh(
  load,
  () => {}, // Its errors stand in place of its answer.
  () => !lostContact,
);

/** Another path is another question, for the chosen site. Filling in what was masked is not. */
function isAboutInspected() {
  const path = pathOf(inspected.pattern);
  return isMasked(path) ? typedPath().startsWith(keptPart(path)) : typedPath() === path;
}

function teachAsked(kind) {
  const subject = { path: typedPath(), user_agent: $("agent").value.trim() };
  if (subject.path || subject.user_agent) return teach(kind, subject, site());
  toast(`Type the path or the User-Agent to ${kind}.`);
  $("path").focus();
}

$("path").addEventListener("input", () => {
  if (inspected && !isAboutInspected()) stopInspecting();
});
whenTyped($("ask"), smell);
$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  smell();
});
$("ask-punish").addEventListener("click", () => teachAsked("punish"));
$("ask-reward").addEventListener("click", () => teachAsked("reward"));
$("ask-forget").addEventListener("click", () => forget(inspected));
whenSiteChosen(() => {
  stopInspecting();
  clearAnswer();
});
