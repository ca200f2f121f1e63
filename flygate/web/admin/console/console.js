// The header and the state of the gate as a whole. Each other panel has a module of its own.

import "./decisions.js";
import "./exposures.js";
import "./lessons.js";
import "./new-lesson.js";
import "./visitors.js";
import { isRefusal, latest, route } from "./api.js";
import { drawStats } from "./charts.js";
import { $, clock, count, paragraph, press, show, update, warning } from "./dom.js";
import { keepFresh, refreshAll, reveal, staleness } from "./live.js";
import { switchMode } from "./preview.js";
import { keepSession } from "./session.js";
import { chooseSite, chosenSite, drawSites } from "./sites.js";

const getStats = latest();

async function loadStats() {
  const stats = await getStats("GET", route("stats", { site: chosenSite() })).catch((error) => {
    if (!isRefusal(error) || chosenSite() === null) throw error;
    chooseSite(null); // The address names a site that the gate no longer has.
  });
  if (!stats) return;
  press($("mode"), stats.mode);
  drawSites(stats.sites, stats.site);
  drawStats(stats);
  const warnings = [
    stats.mode === "shadow" &&
      "Shadow mode: the gate denies nothing, not even a closed exposure. Requests marked “would deny” reach the site.",
    !stats.storage.ok &&
      `Storage is down, so these figures are one worker's and nothing can be taught: ${stats.storage.error}`,
    !stats.fed &&
      "No log is feeding this gate, so it denies only secrets and lessons. Check the service that reads the proxy's log.",
    stats.storage.dropped &&
      `Damaged entries were dropped from the memory: ${count(stats.storage.dropped)}. The gate learns them again.`,
    ...stats.storage.warnings,
  ];
  update($("warnings"), warnings, () => warnings.filter(Boolean).map(warning));
}

/** Without contact the mode is not known, so none is shown. */
function reportContact(trouble, drawn) {
  $("console").classList.toggle("lost", Boolean(trouble));
  const notice = trouble && `No contact. ${staleness(trouble, drawn)}`;
  update($("contact"), notice, () => notice && paragraph(notice));
  show($("pulse"), trouble ? "Not live" : `Live at ${clock(drawn)}`);
  for (const button of $("mode").children) button.disabled = Boolean(trouble);
  if (trouble) press($("mode"), null);
}

keepFresh(loadStats, reportContact);

for (const button of $("mode").children) {
  button.addEventListener("click", () => {
    const isCurrent = button.getAttribute("aria-pressed") === "true";
    if (!isCurrent) switchMode(button.value);
  });
}

keepSession(() => {
  press($("mode"), null);
  reveal(refreshAll());
});
