// People who used Continue, and the addresses that are listed for firewalls.

import { isMasked, latest, pathOf, route } from "./api.js";
import { $, blank, code, count, date, facts, html, moment, rowButton, show, updateRows } from "./dom.js";
import { keepFresh, reportIn } from "./live.js";
import { teach, unlist } from "./preview.js";
import { chosenSite, hasSites, siteFact, whenSiteChosen } from "./sites.js";

const ROWS = 50;
const getContinues = latest();
const getAddresses = latest();

const row = (subject, details, button) =>
  html("li", {}, html("div", {}, code(subject), details), html("div", { class: "actions" }, button));
const newest = (rows, total) => total > rows.length && `newest ${count(rows.length)} of ${count(total)}`;

function continueRow({ denial_id, time, site, pattern, user_agent }) {
  const onclick = () => teach("reward", { path: pathOf(pattern) }, site);
  return row(
    pattern,
    facts(moment(time), siteFact(site), denial_id, user_agent),
    !isMasked(pattern) && rowButton("Reward", pattern, time, { class: "allow", onclick }),
  );
}

function addressRow({ address, expires, why }) {
  return row(
    address,
    facts(`until ${date(expires)}`, why),
    rowButton("Unlist", address, address, { onclick: () => unlist(address) }),
  );
}

async function loadContinues() {
  const answer = await getContinues("GET", route("continues", { site: chosenSite(), limit: ROWS }));
  if (!answer) return;
  const nothing = "Nobody has. A person whom the gate denies on a guess can press Continue, and is then listed here.";
  updateRows($("continues"), answer.continues, continueRow, nothing, hasSites());
  show($("continues-shown"), newest(answer.continues, answer.total));
}

async function loadAddresses() {
  const answer = await getAddresses("GET", route("addresses", { limit: ROWS }));
  if (!answer) return;
  const nothing = answer.listing
    ? "No address is beyond doubt just now."
    : "None. The gate lists addresses only while it enforces, and list_addresses is on.";
  updateRows($("addresses"), answer.addresses, addressRow, nothing);
  show($("addresses-shown"), newest(answer.addresses, answer.total));
}

keepFresh(loadContinues, reportIn("continued"));
keepFresh(loadAddresses, reportIn("listed"));
whenSiteChosen(() => blank("continues", "continues-shown"));
