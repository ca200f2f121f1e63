// Keeps each panel fresh, and says so where it is not.

import { pause } from "./api.js";
import { $, moment, show } from "./dom.js";
import { isSignedIn } from "./session.js";
import { whenSiteChosen } from "./sites.js";

const POLL_MS = 2000;
const LATE_MS = 4000;
const panels = [];

/**
 * `load` draws a panel, and `report` is told of its trouble (or null) and when it was last drawn.
 * While `isHeld`, only a change or a call to the returned function draws it again. A poll passes `isHeld` on to `load`,
 * since the hold may begin while the answer is on its way.
 */
export function keepFresh(load, report, isHeld = () => false) {
  const panel = { loading: 0, drawn: null, isHeld };
  panel.refresh = async (isUnwanted) => {
    const late = setTimeout(() => report("The gate is slow to answer.", panel.drawn), LATE_MS);
    panel.loading++;
    try {
      await load(isUnwanted);
      panel.drawn = Date.now() / 1000;
      report(null, panel.drawn);
    } catch (error) {
      report(error.message, panel.drawn);
    } finally {
      clearTimeout(late);
      panel.loading--;
    }
  };
  panels.push(panel);
  return () => panel.refresh();
}

export const staleness = (trouble, drawn) => (drawn ? `What you see is from ${moment(drawn)}. ${trouble}` : trouble);

/** A `report` that writes in the section's own `.stale` line. */
export const reportIn = (section) => (trouble, drawn) =>
  show($(section).querySelector(".stale"), trouble && staleness(trouble, drawn));

export const refreshAll = () => Promise.all(panels.map((panel) => panel.refresh()));

/** Each panel would push the others about as it fills, so they appear together, unless one is slow. */
export async function reveal(loading) {
  $("panels").ariaBusy = true;
  await Promise.race([loading, pause(POLL_MS)]);
  $("panels").ariaBusy = false;
}

function poll() {
  if (document.hidden || !isSignedIn()) return;
  const due = panels.filter((panel) => !panel.loading && !panel.isHeld());
  for (const panel of due) panel.refresh(panel.isHeld);
}

setInterval(poll, POLL_MS);
document.addEventListener("visibilitychange", poll);
document.addEventListener("changed", refreshAll);
whenSiteChosen(() => {
  for (const panel of panels) panel.drawn = null;
});
