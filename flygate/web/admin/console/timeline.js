// The chart of requests a minute.

import { clock, count, plural, svg } from "./dom.js";

const MARGIN = { left: 42, top: 8, bottom: 20 };
const ROUND_NUMBERS = [1, 1.6, 2, 3, 4, 6, 8, 10]; // For the top of the chart, with a round half.
const FEWEST_MINUTES = 15;
const LOWEST_TOP = 10; // Requests a minute.
const COLUMN_SHARE = 0.78; // Of a minute's width. The rest is the gap.

export function timeline({ minutes, now, width, height }) {
  const scale = scaleOf(minutes, now, width, height);
  const total = (name) => minutes.reduce((sum, minute) => sum + minute[name], 0);
  const totals = { allowed: total("allowed"), denied: total("denied"), unenforced: total("unenforced") };
  return svg(
    "svg",
    { height, role: "img", "aria-label": `In ${scale.span} minutes, ${inWords(totals)}` },
    [0, scale.top / 2, scale.top].map((requests) => gridLine(requests, scale, width)),
    ticks(now, scale, width, height),
    minutes.map((minute) => column(minute, scale)),
  );
}

/** `x` places a time, and `y` a number of requests. */
function scaleOf(minutes, now, width, height) {
  const needed = minutes.length ? (now - minutes[0].time) / 60 + 1 : 0;
  const span = Math.max(FEWEST_MINUTES, 3 * Math.ceil(needed / 3)); // The ticks divide it in three.
  const peak = Math.max(LOWEST_TOP, ...minutes.map((minute) => minute.allowed + minute.denied));
  const magnitude = 10 ** Math.floor(Math.log10(peak));
  const top = ROUND_NUMBERS.map((n) => n * magnitude).find((n) => n >= peak);
  const step = Math.max(width - MARGIN.left, span) / span;
  const bottom = height - MARGIN.bottom;
  const x = (time) => MARGIN.left + (span - 1 - (now - time) / 60) * step;
  const y = (requests) => bottom - (requests / top) * (bottom - MARGIN.top);
  return { span, top, step, x, y };
}

function gridLine(requests, { y }, width) {
  const label = requests.toLocaleString("en", { notation: "compact" });
  return [
    svg("line", { x1: MARGIN.left, x2: width, y1: y(requests), y2: y(requests) }),
    svg("text", { x: MARGIN.left - 8, y: y(requests) + 4, "text-anchor": "end" }, label),
  ];
}

function ticks(now, { span, x }, width, height) {
  const tick = (time, place) => svg("text", { y: height - 3, ...place }, clock(time, "short"));
  const times = [1, 2, 3].map((third) => now - 60 * ((third * span) / 3 - 1));
  return [times.map((time) => tick(time, { x: x(time) })), tick(now, { x: width, "text-anchor": "end" })];
}

function column(minute, { step, x, y }) {
  const { time, allowed, denied, unenforced } = minute;
  const block = (from, to, tone) =>
    svg("rect", { x: x(time), width: step * COLUMN_SHARE, y: y(to), height: y(from) - y(to), class: tone });
  return svg(
    "g",
    {},
    svg("title", {}, `${clock(time, "short")}: ${inWords(minute)}`),
    block(0, denied - unenforced, "deny"),
    block(denied - unenforced, denied, "firing"),
    block(denied, denied + allowed, "allow"),
  );
}

function inWords({ allowed, denied, unenforced }) {
  const shadow = unenforced ? `, and ${count(unenforced)} let through in shadow mode` : "";
  return `${plural(allowed, "request")} allowed and ${count(denied - unenforced)} denied${shadow}`;
}
