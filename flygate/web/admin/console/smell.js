// One path on its way through the circuit: receptors, Kenyon cells, MBONs.

import { call, latest } from "./api.js";
import { bar } from "./charts.js";
import { $, badge, count, html, press, show, svg } from "./dom.js";

const ROWS = 20;
const MEANINGS = {
  lessons: "These hold the operators' lessons: +1 is punished, −1 rewarded.",
  avoidance: "These avoid what many probes have shared: +1 is fully learned.",
  approach: "These approach what the site's pages share: +1 is fully learned.",
};

const ask = latest();
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;
let anatomy;

export async function smell() {
  const agent = $("agent").value;
  const question = { path: $("path").value.trim() || (agent ? "/" : $("path").placeholder), user_agent: agent };
  try {
    anatomy ??= await call("GET", "circuit");
    const answer = await ask("POST", "explain", question);
    if (answer) draw(answer);
  } catch (error) {
    show($("verdict"), html("p", { class: "error" }, error.message));
    show($("whiffs"));
    show($("trace"));
  }
}

function draw({ verdict, pattern, explanation, whiffs }) {
  show(
    $("verdict"),
    html("p", {}, badge(verdict, verdict), " ", html("code", {}, pattern)),
    html("p", { class: "quiet" }, explanation),
  );
  const choose = (at) => {
    press($("whiffs"), String(at));
    show($("trace"), whiffs[at] && trace(whiffs[at]));
  };
  const chip = ([at, whiff]) =>
    html(
      "button",
      { value: at, onclick: () => choose(at) },
      html("code", {}, whiff.text),
      html("span", { class: Math.abs(whiff.response) < 0.5 ? "quiet" : toneOf(whiff, whiff.response) }, signed(whiff.response)),
    );
  const memories = Object.entries(Object.groupBy(whiffs.entries(), ([, whiff]) => whiff.memory));
  const row = ([memory, own]) => [
    html("p", { class: "quiet" }, memory),
    html("div", { role: "group", "aria-label": `Smelled against ${memory}` }, own.map(chip)),
  ];
  const hint = html("p", { class: "quiet hint" }, "Each part of the path is one whiff. Pick one to follow it.");
  show($("whiffs"), whiffs.length > 0 && hint, memories.flatMap(row));
  const strengths = whiffs.map((whiff) => Math.abs(whiff.response));
  choose(strengths.indexOf(Math.max(...strengths)));
}

const toneOf = (whiff, response) => ((response > 0) === (whiff.memory === "approach") ? "allow" : "deny");

function trace(whiff) {
  const stage = (title, detail, ...content) =>
    html("figure", {}, html("figcaption", {}, title, html("span", { class: "quiet" }, detail)), ...content);
  const cells = Object.values(anatomy.kenyon_cells).reduce((a, b) => a + b);
  const scale = 2 * Math.max(0.5, ...Object.values(whiff.mbons).map(Math.abs));
  const mbons = Object.entries(whiff.mbons).flatMap(([name, share]) =>
    bar(name, 0.5, 0.5 + share / scale, toneOf(whiff, share), signed(share)),
  );
  return [
    stage(`${whiff.receptors.length} receptors`, "above and below rest", receptors(whiff.receptors)),
    stage("Kenyon cells", `${whiff.kenyon_cells.length} of ${count(cells)} fire`, kenyonCells(whiff.kenyon_cells)),
    stage(
      "MBONs",
      `together ${signed(whiff.response)}`,
      html("div", { id: "mbons", class: "bars" }, mbons),
      html("p", { class: "quiet" }, MEANINGS[whiff.memory]),
    ),
  ];
}

function receptors(levels) {
  const scale = 29 / Math.max(1, ...levels.map(Math.abs));
  const bars = levels.map((level, at) =>
    svg(
      "rect",
      { x: 10 * at, width: 7, rx: 1.5, y: 30 - Math.max(level, 0) * scale, height: Math.max(Math.abs(level) * scale, 1), class: level > 0 ? "firing" : "resting" },
      svg("title", {}, `${anatomy.receptors[at]} ${signed(level)}`),
    ),
  );
  const label = `${levels.filter((level) => level > 0).length} receptors are above rest`;
  return svg("svg", { id: "receptors", viewBox: `0 0 ${10 * levels.length - 3} 60`, role: "img", "aria-label": label }, bars);
}

/** A block of dots for each class of cell. */
function kenyonCells(active) {
  const places = [];
  const names = [];
  let left = 0;
  for (const [name, size] of Object.entries(anatomy.kenyon_cells)) {
    for (let cell = 0; cell < size; cell++) places.push([left + 5 * Math.floor(cell / ROWS) + 3, 5 * (cell % ROWS) + 3]);
    names.push(svg("text", { x: left, y: 5 * ROWS + 15 }, name));
    left += 5 * Math.ceil(size / ROWS) + 10;
  }
  const silent = svg("path", { d: places.map(([x, y]) => `M${x} ${y}h0`).join("") });
  const firing = active.map((cell) => svg("circle", { cx: places[cell][0], cy: places[cell][1], r: 2.6, class: "firing" }));
  const label = `${active.length} Kenyon cells fire`;
  return svg("svg", { id: "cells", viewBox: `0 0 ${left - 8} ${5 * ROWS + 20}`, role: "img", "aria-label": label }, silent, firing, names);
}
