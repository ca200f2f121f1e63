// Lessons and verdicts in words, the same in every panel.

import { badge, code, date, prose } from "./dom.js";
import { onSite } from "./sites.js";

export function subjectOf({ robot, group, client, path }) {
  if (robot) return ["the robot ", code(robot)];
  if (group) return ["the robots in ", code(group)];
  return client ? ["clients at ", code(client)] : [code(path)];
}

/** Lessons that were given together, and so share their site. */
export function subjectsOf(lessons) {
  const subjects = lessons.map((lesson, at) => [at > 0 && ", ", subjectOf(lesson)]);
  return [subjects, onSite(lessons[0].site)];
}

export const until = ({ expires }) => (expires ? `, until ${date(expires)}` : "");

/** Why a decision, or an answer of `explain`, is as it is. A lesson is named by what it says, and not by its id. */
export function causeOf({ explanation, reason, pattern, lesson: id, decided_by: lesson }) {
  if (!lesson) return [prose(explanation), id && " That lesson has been undone."];
  const isLookalike = reason === "lookalike" || (lesson.path && lesson.path !== pattern);
  const deed = isLookalike ? `It is like a path that you ${lesson.kind}ed: ` : `You ${lesson.kind}ed `;
  return [deed, subjectsOf([lesson]), until(lesson), ".", lesson.expired && " That lesson has expired."];
}

export function verdictBadge({ verdict, enforced, reason, caveat }) {
  if (caveat) return badge("deny", "withhold");
  const isHeld = reason === "password-guessing";
  // A denial that shadow mode did not carry out must not read as one that it did.
  if (verdict === "deny" && enforced === false) return badge("shadow", isHeld ? "would hold" : "would deny");
  return badge(verdict, isHeld ? "hold" : verdict);
}
