// Behind a verdict: every term of its score, and each whiff of the request.

import { bar, toneOf } from "./charts.js";
import { trace } from "./circuit.js";
import { $, code, html, press, quiet, show, signed } from "./dom.js";

const FAINT = 0.5; // In log-odds.
const WIDEST = 12; // A lesson can add so much that the other terms would vanish beside it.

/** A waterfall: each term starts where the last one ended, so the last ends at the score. */
export function drawScore({ score, threshold, terms, certain }) {
  if (!terms.length) return show($("score"));
  const ends = terms.reduce((sums, term) => [...sums, sums.at(-1) + term.share], [0]);
  const clamp = (value) => Math.max(threshold - WIDEST, Math.min(value, threshold + WIDEST));
  const low = clamp(Math.min(threshold, ...ends)) - 0.5;
  const high = clamp(Math.max(threshold, ...ends)) + 0.5;
  const at = (value) => (clamp(value) - low) / (high - low);
  const step = (name, from, to, tone) =>
    bar(name, { from: at(from), to: at(to), tone, value: signed(to - from), mark: at(threshold) });
  const caption = html(
    "figcaption",
    {},
    "The score",
    html("span", { class: "quiet" }, `the line is the threshold, ${signed(threshold)}`),
  );
  show(
    $("score"),
    caption,
    html(
      "div",
      { class: "bars" },
      terms.map((term, n) => step(term.label, ends[n], ends[n + 1], toneOf(term.share))),
      step(html("b", {}, "Together"), 0, score, toneOf(score - threshold)),
    ),
    certain && quiet("The answer above is certain, so the score did not decide."),
  );
}

export function drawWhiffs(whiffs) {
  const choose = (at) => {
    press($("whiffs"), String(at));
    show($("trace"), whiffs[at] && trace(whiffs[at]));
  };
  const chip = ({ text, kind, response }, at) =>
    html(
      "button",
      { value: at, onclick: () => choose(at) },
      html("span", { class: "quiet" }, kind),
      code(text),
      html("span", { class: Math.abs(response) < FAINT ? "quiet" : toneOf(response) }, signed(response)),
    );
  const hint = quiet("Each part is one whiff, and + smells of a scanner. Pick one to follow it.");
  show($("whiffs"), whiffs.length > 0 && hint, whiffs.map(chip));
  const strengths = whiffs.map(({ kind, response }) => (kind === "agent" ? 0 : Math.abs(response)));
  choose(strengths.indexOf(Math.max(...strengths)));
}
