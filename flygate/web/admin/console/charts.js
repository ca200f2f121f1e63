// The figures at the top of the page, and the bars that the other parts share.

import { $, clock, count, html, plural, svg, update } from "./dom.js";

const HEIGHT = 150;
const MARGIN = { left: 42, top: 8, bottom: 20 };
const RECENT = 300; // Seconds in which a worker must have reported to count as busy.

export function drawStats(stats) {
  const busy = stats.workers.filter((worker) => worker.requests && stats.time - worker.time < RECENT);
  const share = stats.requests ? (100 * stats.denied) / stats.requests : 0;
  const figures = [
    ["Requests", count(stats.requests), `judged by ${stats.covers}`],
    ["Denied", count(stats.denied), `${share.toFixed(1)}% of requests`],
    ["Known pages", count(stats.known_pages), "learned from the site"],
    ["Lessons", count(stats.lessons), "given by operators"],
    ["Workers", count(busy.length), "busy in the last 5 minutes"],
  ];
  update($("figures"), figures, () =>
    figures.map(([name, value, detail]) =>
      html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, value), html("dd", { class: "quiet" }, detail)),
    ),
  );
  update($("chart"), [stats.timeline, Math.floor(stats.time / 60) * 60, $("chart").clientWidth], timeline);
  const reasons = Object.entries(stats.reasons).filter(([, n]) => n).sort((a, b) => b[1] - a[1]).slice(0, 7);
  const toneOf = (reason) => (stats.denying_reasons.includes(reason) ? "deny" : "allow");
  update($("reasons"), reasons, () =>
    reasons.length
      ? reasons.flatMap(([reason, n]) => bar(reason, 0, n / reasons[0][1], toneOf(reason), count(n)))
      : html("p", { class: "empty" }, "No requests yet."),
  );
}

/** Three cells of a `.bars` grid. `from` and `to` are shares of the track. */
export function bar(name, from, to, tone, value) {
  const extent = { x: `${100 * Math.min(from, to)}%`, width: `${Math.max(100 * Math.abs(to - from), 0.6)}%` };
  const track = svg("svg", { "aria-hidden": true }, svg("rect", { ...extent, height: "100%", rx: 2, class: tone }));
  return [html("span", {}, name), track, html("span", { class: "number" }, value)];
}

function timeline([minutes, now, width]) {
  const needed = minutes.length ? (now - minutes[0].time) / 60 + 1 : 0;
  const span = [15, 60].find((length) => length >= needed) ?? 180;
  const peak = Math.max(10, ...minutes.map((minute) => minute.allowed + minute.denied));
  const top = [1, 2, 4, 6, 8, 10].map((n) => n * 10 ** Math.floor(Math.log10(peak))).find((n) => n >= peak);
  const step = Math.max(width - MARGIN.left, span) / span;
  const x = (time) => MARGIN.left + (span - 1 - (now - time) / 60) * step;
  const y = (n) => HEIGHT - MARGIN.bottom - (n / top) * (HEIGHT - MARGIN.bottom - MARGIN.top);
  const block = (time, from, to, tone) =>
    svg("rect", { x: x(time), width: step * 0.78, y: y(to), height: y(from) - y(to), class: tone });

  const grid = [0, top / 2, top].flatMap((n) => [
    svg("line", { x1: MARGIN.left, x2: width, y1: y(n), y2: y(n) }),
    svg("text", { x: MARGIN.left - 8, y: y(n) + 4, "text-anchor": "end" }, n.toLocaleString("en", { notation: "compact" })),
  ]);
  const times = [1, 2, 3].map((third) => now - 60 * ((third * span) / 3 - 1));
  const ticks = times.map((time) => svg("text", { x: x(time), y: HEIGHT - 3 }, clock(time, "short")));
  const columns = minutes.map(({ time, allowed, denied }) =>
    svg(
      "g",
      {},
      svg("title", {}, `${clock(time, "short")}: ${count(allowed)} allowed, ${count(denied)} denied`),
      block(time, 0, denied, "deny"),
      block(time, denied, denied + allowed, "allow"),
    ),
  );
  const total = (name) => minutes.reduce((sum, minute) => sum + minute[name], 0);
  const label = `In ${span} minutes, ${plural(total("allowed"), "request")} allowed and ${count(total("denied"))} denied`;
  const last = svg("text", { x: width, y: HEIGHT - 3, "text-anchor": "end" }, "now");
  return svg("svg", { height: HEIGHT, role: "img", "aria-label": label }, grid, ticks, last, columns);
}
