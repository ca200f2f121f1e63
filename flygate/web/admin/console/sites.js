// The gate's sites, and the one that is chosen. In the API, "" is the default site and null is all of them.

import { $, html, update } from "./dom.js";

let names = [];

export const hasSites = () => names.length > 0;
export const siteName = (site) => (site === null ? "all sites" : site || "the default site");

// A gate with one site never speaks of sites.
export const siteFact = (site) => hasSites() && siteName(site);
export const onSite = (site) => (hasSites() ? ` on ${siteName(site)}` : "");

export const siteOptions = () =>
  [null, ...names, ""].map((site) => html("option", { value: JSON.stringify(site) }, siteName(site)));
export const siteIn = (select) => JSON.parse(select.value || "null");
export const selectSite = (select, site) => (select.value = JSON.stringify(hasSites() ? site : null));

/** The choice is in the page's address, so that a reload and a bookmark keep it. */
export const chosenSite = () => new URLSearchParams(location.search).get("site");

export function chooseSite(site) {
  const address = site === null ? location.pathname : `?${new URLSearchParams({ site })}`;
  history.replaceState(history.state, "", address);
  selectSite($("site"), site);
  document.dispatchEvent(new Event("site-chosen"));
  document.dispatchEvent(new Event("changed"));
}

/** For a panel to drop what it shows of the site that was chosen before. */
export const whenSiteChosen = (action) => document.addEventListener("site-chosen", action);

/** `chosen` is the gate's own name for the chosen site, which the address may give by an alias. */
export function drawSites(sites, chosen) {
  const haveChanged = String(sites) !== String(names);
  names = sites;
  update($("site"), names, siteOptions);
  $("site").hidden = !hasSites();
  const site = hasSites() ? chosen : null;
  if (site !== chosenSite()) return chooseSite(site);
  if (!haveChanged) return;
  selectSite($("site"), site);
  document.dispatchEvent(new Event("changed"));
}

$("site").addEventListener("change", () => chooseSite(siteIn($("site"))));
