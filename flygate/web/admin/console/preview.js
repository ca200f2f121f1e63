// The changes that an operator can make, each with its preview.

import { ORIGIN, call, latest, route } from "./api.js";
import { ask, changed, open, propose } from "./dialog.js";
import { $, badge, code, facts, html, orToast, paragraph, plural, prose, quiet, show, toast, warning } from "./dom.js";
import { hasSites, selectSite, siteFact, siteIn, siteOptions } from "./sites.js";
import { subjectsOf, until, verdictBadge } from "./words.js";

const EXAMPLES = 50;
const WORDS = {
  punish: { verb: "Punish", done: "Punished", effect: "deny", noun: "punishment", does: "punishes" },
  reward: { verb: "Reward", done: "Rewarded", effect: "let in", noun: "reward", does: "rewards" },
};

const getDrafts = latest();
const warningsOf = (lessons) => [...new Set(lessons.flatMap((lesson) => lesson.warnings))];

function requests(heading, decisions, badgeOf) {
  if (!decisions.length) return null;
  const row = (d) => html("li", {}, badgeOf(d), " ", code(d.pattern), facts(siteFact(d.site), d.user_agent));
  return [html("h3", {}, heading), html("ul", { class: "affected", tabindex: 0 }, decisions.map(row))];
}

/** Say that lessons were given, with what the operator must know of them. */
export function announce(done, lessons) {
  const [first] = lessons;
  const isRepeated = lessons.every((lesson) => lesson.repeated);
  const text = html(
    "div",
    {},
    paragraph(isRepeated ? "The gate already had this lesson:" : done, " ", subjectsOf(lessons), until(first), "."),
    warningsOf(lessons).map((sentence) => paragraph(prose(sentence))),
  );
  toast(text, lessons.length === 1 && html("button", { onclick: () => undo(first) }, "Undo"));
  changed();
}

function describeDrafts(drafts, wish) {
  const [first] = drafts;
  const reach = first.path ? ", and paths that smell like it" : "";
  const isRepeated = drafts.every((each) => each.repeated);
  const repetition = first.expires ? "only its end will move" : "nothing will be added";
  const warnings = warningsOf(drafts);
  const affected = drafts.flatMap((each) => each.recent_requests);
  const isHarmless = !affected.length && !warnings.some((sentence) => sentence.startsWith("No preview"));
  return [
    paragraph(`The gate will ${WORDS[first.kind].effect} `, subjectsOf(drafts), reach, until(first), "."),
    first.pattern.includes("{id}") && paragraph(code("{id}"), " stands for any number or token."),
    first.path && wish.user_agent && quiet("The User-Agent is not learned. To teach a robot, leave the path empty."),
    isRepeated && paragraph(`It has this lesson already, so ${repetition}.`),
    drafts.flatMap((each) => each.conflicts).map((conflict) => warning(`Careful: ${conflict}.`)),
    warnings.map(warning),
    requests("Recent requests that would change", affected, (d) => badge(d.would, `would ${d.would}`)),
    isHarmless && quiet("No recent request would get another verdict."),
  ];
}

/** Fill the dialog with a dry run. False if a newer one has overtaken it. */
async function draft(kind, subject) {
  const wish = { ...subject, site: siteIn($("for-site")), expires_in: Number($("lasts").value) || null };
  const drafts = await getDrafts("POST", `${kind}?dry_run=true`, [wish]);
  if (!drafts) return false;
  selectSite($("for-site"), drafts[0].site);
  const { verb, done } = WORDS[kind];
  const force = drafts.some((each) => each.conflicts.length);
  const button = force ? `${verb} anyway` : verb;
  propose({ title: `${verb} this?`, body: describeDrafts(drafts, wish), button, risky: force }, async () => {
    announce(done, await call("POST", kind, [{ ...wish, note: $("note").value, force }]));
  });
  return true;
}

/** A whole URL names its own site, whichever is chosen. From then on, the dialog's choice counts. */
export const teach = orToast(async (kind, subject, site) => {
  const isUrl = ORIGIN.test(subject.path ?? "");
  const withoutOrigin = isUrl ? { ...subject, path: subject.path.replace(ORIGIN, "/") } : subject;
  const draftAgain = () => {
    $("confirm").disabled = true;
    draft(kind, withoutOrigin).catch((error) => show($("preview-error"), error.message));
  };
  $("note").value = "";
  $("lasts").value = "";
  $("lasts").onchange = draftAgain;
  show($("for-site"), siteOptions());
  selectSite($("for-site"), isUrl ? null : site);
  $("for-site").parentElement.hidden = !hasSites();
  $("for-site").onchange = draftAgain;
  if (await draft(kind, subject)) open({ terms: true });
});

export const undo = orToast(async (lesson) => {
  const address = `lessons/${encodeURIComponent(lesson.id)}`;
  const [{ remaining }, { decisions, total }] = await Promise.all([
    call("DELETE", `${address}?dry_run=true`),
    call("GET", route("decisions", { lesson: lesson.id, limit: EXAMPLES })),
  ]);
  const body = [
    paragraph(`The gate will drop this ${WORDS[lesson.kind].noun} of `, subjectsOf([lesson]), "."),
    remaining.map(({ id, kind, description }) => warning(`Lesson ${id} still ${WORDS[kind].does} ${description}.`)),
    requests(`It decided ${plural(total, "recent request")}`, decisions, verdictBadge),
  ];
  ask({ title: "Undo this lesson?", body, button: "Undo" }, async () => {
    toast(prose((await call("DELETE", address)).explanation));
  });
});

function askToForget(client, title, button, ...words) {
  ask({ title, body: paragraph(...words), button }, async () => {
    const { found } = await call("POST", "forget", { client });
    toast(found ? "The client's record is clear." : "The gate had no record of this client.");
  });
}

export function forget({ pattern, client }) {
  const words = ["Everyone at the address that asked for ", code(pattern), " will count as new again."];
  askToForget(client, "Forget this client?", "Forget", words);
}

export function liftHold({ pattern, client }) {
  const words = ["Everyone at this address may try to sign in at ", code(pattern), " again, and will count as new."];
  askToForget(client, "Lift this hold?", "Lift hold", words);
}

export function unlist(address) {
  const words = [code(address), " will leave the list and count as new. To spare it for good, reward it."];
  askToForget(address, "Unlist this address?", "Unlist", words);
}

export function switchMode(mode) {
  const effect =
    mode === "shadow" ? "judge and learn, but deny nothing, not even secrets" : "turn away the requests that it denies";
  const body = paragraph(`Every worker will ${effect}.`, hasSites() && " This holds for all sites.");
  ask({ title: `Switch to ${mode}?`, body, button: "Switch" }, () => call("POST", "mode", { mode }));
}
