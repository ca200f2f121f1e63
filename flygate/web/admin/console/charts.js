// The figures, the timeline and the reasons, and the bars that the other parts share.

import { $, blank, clock, count, html, plural, pressed, prose, svg, update, updateRows, whenPressed } from "./dom.js";
import { hasSites, siteName, whenSiteChosen } from "./sites.js";

const MARGIN = { left: 42, top: 8, bottom: 20 };
const ROUND_NUMBERS = [1, 1.6, 2, 3, 4, 6, 8, 10]; // For the top of the chart, with a round half.
const RECENT = 300; // Seconds in which a worker must have reported to count as busy.

let stats;

export function drawStats(newest = stats) {
  stats = newest;
  if (!stats) return;
  drawFigures();
  drawReasons();
  const size = [$("chart").clientWidth, $("chart").clientHeight];
  if (size[0]) update($("chart"), [stats.timeline, Math.floor(stats.time / 60) * 60, ...size], timeline);
  $("legend-shadow").hidden = !stats.timeline.some((minute) => minute.unenforced);
}

/** What the count of denials may truthfully be called. */
function denialsName({ denied, unenforced, mode }) {
  if (denied ? unenforced === denied : mode === "shadow") return "Would deny";
  return unenforced ? "Denied or would deny" : "Denied";
}

function coverage({ covers, site }) {
  if (covers === "this worker") return "by this worker alone";
  return hasSites() ? `on ${siteName(site)}` : "by all workers";
}

function drawFigures() {
  const busy = stats.workers.filter((worker) => worker.requests && stats.time - worker.time < RECENT);
  const share = `${(stats.requests ? (100 * stats.denied) / stats.requests : 0).toFixed(1)}% of requests`;
  const figures = [
    ["Requests", stats.requests, coverage(stats)],
    [denialsName(stats), stats.denied, stats.unenforced ? `${count(stats.unenforced)} only in shadow mode` : share],
    ["Continued", stats.continued, "denied, then let in"],
    ["Known pages", stats.known_pages, "learned from the site"],
    ["Lessons", stats.lessons, "given by operators"],
    ["Workers", busy.length, "busy in the last 5 min"],
  ];
  update($("figures"), figures, () =>
    figures.map(([name, value, detail]) =>
      html(
        "div",
        { class: "card" },
        html("dt", {}, name),
        html("dd", {}, count(value)),
        html("dd", { class: "quiet" }, detail),
      ),
    ),
  );
}

/** Every reason on one side, so that they add up to its figure. */
function drawReasons() {
  const tone = pressed($("side"));
  const sideOf = (reason) => (stats.denying_reasons.includes(reason) ? "deny" : "allow");
  const isShown = ([reason, n]) => n > 0 && sideOf(reason) === tone;
  const reasons = Object.entries(stats.reasons)
    .filter(isShown)
    .sort((a, b) => b[1] - a[1]);
  const total = tone === "deny" ? stats.denied : stats.allowed;
  const row = ([reason, n]) =>
    html(
      "li",
      { title: reason },
      bar(prose(stats.sentences[reason] ?? reason), { to: n / total, tone, value: count(n) }),
    );
  updateRows($("reasons"), reasons, row, "None yet.");
  update($("denial-count"), stats.denied, count);
  update($("pass-count"), stats.allowed, count);
}

export const toneOf = (logOdds) => (logOdds > 0 ? "deny" : "allow");

/** A name, a track and a value. `from`, `to` and `mark` are shares of the track. */
export function bar(name, { from = 0, to, tone, value, mark }) {
  const extent = { x: `${100 * Math.min(from, to)}%`, width: `${Math.max(100 * Math.abs(to - from), 0.6)}%` };
  const line = mark && svg("line", { class: "mark", x1: `${100 * mark}%`, x2: `${100 * mark}%`, y1: -6, y2: 16 });
  const track = svg(
    "svg",
    { "aria-hidden": true },
    svg("rect", { ...extent, height: "100%", rx: 2, class: tone }),
    line,
  );
  return [html("span", {}, name), track, html("span", { class: "number" }, value)];
}

function timeline([minutes, now, width, height]) {
  const needed = minutes.length ? (now - minutes[0].time) / 60 + 1 : 0;
  const span = Math.max(15, 3 * Math.ceil(needed / 3)); // The ticks divide it in three.
  const peak = Math.max(10, ...minutes.map((minute) => minute.allowed + minute.denied));
  const magnitude = 10 ** Math.floor(Math.log10(peak));
  const top = ROUND_NUMBERS.map((n) => n * magnitude).find((n) => n >= peak);
  const step = Math.max(width - MARGIN.left, span) / span;
  const x = (time) => MARGIN.left + (span - 1 - (now - time) / 60) * step;
  const y = (n) => height - MARGIN.bottom - (n / top) * (height - MARGIN.bottom - MARGIN.top);
  const block = (time, from, to, tone) =>
    svg("rect", { x: x(time), width: step * 0.78, y: y(to), height: y(from) - y(to), class: tone });

  const grid = [0, top / 2, top].flatMap((n) => [
    svg("line", { x1: MARGIN.left, x2: width, y1: y(n), y2: y(n) }),
    svg(
      "text",
      { x: MARGIN.left - 8, y: y(n) + 4, "text-anchor": "end" },
      n.toLocaleString("en", { notation: "compact" }),
    ),
  ]);
  const times = [1, 2, 3].map((third) => now - 60 * ((third * span) / 3 - 1));
  const ticks = times.map((time) => svg("text", { x: x(time), y: height - 3 }, clock(time, "short")));
  const last = svg("text", { x: width, y: height - 3, "text-anchor": "end" }, clock(now, "short"));
  const columns = minutes.map((minute) => {
    const { time, allowed, denied, unenforced } = minute;
    return svg(
      "g",
      {},
      svg("title", {}, `${clock(time, "short")}: ${inWords(minute)}`),
      block(time, 0, denied - unenforced, "deny"),
      block(time, denied - unenforced, denied, "firing"),
      block(time, denied, denied + allowed, "allow"),
    );
  });
  const total = (name) => [name, minutes.reduce((sum, minute) => sum + minute[name], 0)];
  const label = `In ${span} minutes, ${inWords(Object.fromEntries(["allowed", "denied", "unenforced"].map(total)))}`;
  return svg("svg", { height, role: "img", "aria-label": label }, grid, ticks, last, columns);
}

function inWords({ allowed, denied, unenforced }) {
  const shadow = unenforced ? `, and ${count(unenforced)} let through in shadow mode` : "";
  return `${plural(allowed, "request")} allowed and ${count(denied - unenforced)} denied${shadow}`;
}

whenPressed($("side"), () => drawStats());
whenSiteChosen(() => {
  stats = undefined;
  blank("figures", "chart", "reasons", "denial-count", "pass-count");
});
