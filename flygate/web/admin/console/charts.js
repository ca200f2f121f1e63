// The figures and the reasons, and the bars that the other parts share.

import { $, blank, count, html, pressed, prose, svg, update, updateRows, whenPressed } from "./dom.js";
import { hasSites, siteName, whenSiteChosen } from "./sites.js";
import { timeline } from "./timeline.js";

const RECENT = 300; // Seconds in which a worker must have reported to count as busy.

let stats;

export function drawStats(newest = stats) {
  stats = newest;
  if (!stats) return;
  drawFigures();
  drawReasons();
  const { clientWidth: width, clientHeight: height } = $("chart");
  const now = Math.floor(stats.time / 60) * 60;
  if (width) update($("chart"), { minutes: stats.timeline, now, width, height }, timeline);
  $("legend-shadow").hidden = !stats.timeline.some((minute) => minute.unenforced);
}

/** What the count of denials may truthfully be called. */
function denialsName({ denied, unenforced, mode }) {
  const isAllShadow = denied ? unenforced === denied : mode === "shadow";
  if (isAllShadow) return "Would deny";
  return unenforced ? "Denied or would deny" : "Denied";
}

function coverage({ covers, site }) {
  if (covers === "this worker") return "by this worker alone";
  return hasSites() ? `on ${siteName(site)}` : "by all workers";
}

function drawFigures() {
  const busy = stats.workers.filter((worker) => worker.requests && stats.time - worker.time < RECENT);
  const percent = stats.requests ? (100 * stats.denied) / stats.requests : 0;
  const share = `${percent.toFixed(1)}% of requests`;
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

whenPressed($("side"), () => drawStats());
whenSiteChosen(() => {
  stats = undefined;
  blank("figures", "chart", "reasons", "denial-count", "pass-count");
});
