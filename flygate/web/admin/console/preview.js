// Every change is shown first, and made only once the operator confirms it.

import { call } from "./api.js";
import { $, badge, html, plural, show, toast } from "./dom.js";

const changed = () => document.dispatchEvent(new Event("changed"));
const paragraph = (...children) => html("p", {}, ...children);
const subjectOf = (lesson) => [lesson.robot && "the robot ", html("code", {}, lesson.pattern)];
const orToast = (action) => (...given) => action(...given).catch((error) => toast(error.message));

/** `act` makes the change. A risky one starts with the keyboard on Cancel. */
function confirm({ title, body, button, terms = false, risky = false }, act) {
  $("preview-form").reset();
  show($("preview-title"), title);
  show($("preview-body"), ...body);
  show($("preview-error"));
  show($("confirm"), button);
  $("terms").hidden = !terms;
  $("confirm").classList.toggle("risky", risky);
  $("cancel").onclick = () => $("preview").close();
  $("preview-form").onsubmit = async (event) => {
    event.preventDefault();
    $("confirm").disabled = true;
    try {
      await act();
      $("preview").close();
      changed();
    } catch (error) {
      show($("preview-error"), error.message);
    } finally {
      $("confirm").disabled = false;
    }
  };
  $("preview").showModal();
  $(risky ? "cancel" : "confirm").focus();
}

function requests(heading, decisions, verdictOf) {
  const row = (d) =>
    html("li", {}, badge(verdictOf(d), verdictOf(d)), " ", html("code", {}, d.pattern), html("p", { class: "quiet clip" }, d.user_agent));
  return decisions.length ? [html("h3", {}, heading), html("ul", { class: "affected", tabindex: 0 }, decisions.map(row))] : [];
}

export const teach = orToast(async (kind, subject) => {
  const draft = await call("POST", kind, { ...subject, dry_run: true });
  const [verb, done, effect] = kind === "punish" ? ["Punish", "Punished", "deny"] : ["Reward", "Rewarded", "let in"];
  const force = draft.conflicts.length > 0;
  const body = [
    paragraph(`The gate will ${effect} `, ...subjectOf(draft), draft.path ? ", and paths that smell like it." : "."),
    draft.pattern.includes("{id}") && paragraph(html("code", {}, "{id}"), " stands for any number or token."),
    draft.path && subject.user_agent && paragraph("The User-Agent is not learned. To teach a robot, leave the path empty."),
    draft.conflicts.map((conflict) => html("p", { class: "warning" }, `Careful: ${conflict}.`)),
    requests("Recent requests that would change", draft.recent_requests, (d) => d.would),
    !draft.recent_requests.length && html("p", { class: "quiet" }, "No recent request would get another verdict."),
  ];
  confirm({ title: `${verb} this?`, body, button: force ? `${verb} anyway` : verb, terms: true, risky: force }, async () => {
    const terms = { note: $("note").value, expires_in: Number($("lasts").value) || null, force };
    const lesson = await call("POST", kind, { ...subject, ...terms });
    toast(html("span", {}, `${done} `, subjectOf(lesson)), html("button", { onclick: () => undo(lesson) }, "Undo"));
  });
});

export const undo = orToast(async (lesson) => {
  const { decisions } = await call("GET", `decisions?${new URLSearchParams({ q: `lesson ${lesson.id}`, limit: 50 })}`);
  const body = [
    paragraph("The gate will act as if ", ...subjectOf(lesson), ` had never been ${lesson.kind}ed.`),
    requests(`It decided ${plural(decisions.length, "recent request")}`, decisions, (d) => d.verdict),
  ];
  confirm({ title: "Undo this lesson?", body, button: "Undo" }, async () => {
    await call("DELETE", `lessons/${encodeURIComponent(lesson.id)}`);
    toast("The lesson is undone.");
  });
});

export function forget(decision) {
  const body = [paragraph("Everyone at the address that asked for ", html("code", {}, decision.pattern), " will count as new again.")];
  confirm({ title: "Forget this client?", body, button: "Forget" }, async () => {
    await call("POST", "forget", { client: decision.client });
    toast("The client's record is clear.");
  });
}

export function switchMode(mode) {
  const effect = mode === "shadow" ? "judge and learn, but deny nothing, not even secrets" : "answer what it denies with a 403";
  const body = [paragraph(`Every worker will ${effect}.`)];
  confirm({ title: `Switch to ${mode}?`, body, button: "Switch" }, () => call("POST", "mode", { mode }));
}
