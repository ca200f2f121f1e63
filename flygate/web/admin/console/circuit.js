// One whiff on its way through the circuit: receptors, Kenyon cells, MBONs.

import { call } from "./api.js";
import { bar, toneOf } from "./charts.js";
import { count, html, signed, svg } from "./dom.js";

const ROWS = 20;
const COMPARTMENTS = {
  innate: "Innate smell",
  served: "What the site served",
  refused: "What the site refused",
  lessons: "Your lessons",
};

let anatomy;

export async function loadAnatomy() {
  anatomy ??= await call("GET", "circuit");
}

export function trace(whiff) {
  const stage = (title, detail, ...content) =>
    html("figure", {}, html("figcaption", {}, title, html("span", { class: "quiet" }, detail)), ...content);
  const cells = Object.values(anatomy.kenyon_cells).reduce((a, b) => a + b);
  const scale = 2 * Math.max(1, ...Object.values(whiff.mbons).map(Math.abs));
  const mbons = Object.entries(whiff.mbons).flatMap(([name, share]) =>
    bar(COMPARTMENTS[name], { from: 0.5, to: 0.5 + share / scale, tone: toneOf(share), value: signed(share) }),
  );
  return [
    stage(`${whiff.receptors.length} receptors`, "above and below rest", receptors(whiff.receptors)),
    stage("Kenyon cells", `${whiff.kenyon_cells.length} of ${count(cells)} fire`, kenyonCells(whiff.kenyon_cells)),
    stage(
      "Output neurons (MBONs)",
      `together ${signed(whiff.response)}`,
      html("div", { id: "mbons", class: "bars" }, mbons),
    ),
  ];
}

function receptors(levels) {
  const scale = 29 / Math.max(1, ...levels.map(Math.abs));
  const bars = levels.map((level, at) =>
    svg(
      "rect",
      {
        x: 10 * at,
        width: 7,
        rx: 1.5,
        y: 30 - Math.max(level, 0) * scale,
        height: Math.max(Math.abs(level) * scale, 1),
        class: level > 0 ? "firing" : "resting",
      },
      svg("title", {}, `${anatomy.receptors[at]} ${signed(level, 2)}`),
    ),
  );
  const label = `${levels.filter((level) => level > 0).length} receptors are above rest`;
  return svg(
    "svg",
    { id: "receptors", viewBox: `0 0 ${10 * levels.length - 3} 60`, role: "img", "aria-label": label },
    bars,
  );
}

/** A block of dots for each class of cell. */
function kenyonCells(active) {
  const places = [];
  const names = [];
  let left = 0;
  for (const [name, size] of Object.entries(anatomy.kenyon_cells)) {
    for (let cell = 0; cell < size; cell++) {
      const column = Math.floor(cell / ROWS);
      const row = cell % ROWS;
      places.push([left + 5 * column + 3, 5 * row + 3]);
    }
    names.push(svg("text", { x: left, y: 5 * ROWS + 15 }, name));
    left += 5 * Math.ceil(size / ROWS) + 10;
  }
  const silent = svg("path", { d: places.map(([x, y]) => `M${x} ${y}h0`).join("") });
  const firing = active.map((cell) =>
    svg("circle", { cx: places[cell][0], cy: places[cell][1], r: 2.6, class: "firing" }),
  );
  const label = `${active.length} Kenyon cells fire`;
  return svg(
    "svg",
    { id: "cells", viewBox: `0 0 ${left - 8} ${5 * ROWS + 20}`, role: "img", "aria-label": label },
    silent,
    firing,
    names,
  );
}
