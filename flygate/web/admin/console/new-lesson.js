// The form for a new lesson.

import { call } from "./api.js";
import { $, count, html, orToast, plural, show } from "./dom.js";
import { teach } from "./preview.js";
import { chosenSite } from "./sites.js";

const EXAMPLES = { path: "/old-panel/setup.cfm", user_agent: "CCBot, ClaudeBot", client: "203.0.113.0/24" };

let groups = [];

const isAboutGroup = () => $("about").value === "group";

async function loadGroups() {
  ({ groups } = await call("GET", "groups"));
  const option = ({ name, description, robots }) =>
    html("option", { value: name }, `${name}: ${description} (${count(robots.length)})`);
  show($("group"), groups.map(option));
}

function drawMembers() {
  const group = isAboutGroup() && groups.find(({ name }) => name === $("group").value);
  $("members").hidden = !group;
  if (!group) return;
  const list = html("p", { tabindex: 0 }, group.robots.join(", "));
  show($("members"), html("summary", {}, `The ${plural(group.robots.length, "robot")} in ${group.name}`), list);
}

async function drawFields() {
  $("subject").hidden = isAboutGroup();
  $("group").hidden = !isAboutGroup();
  if (!isAboutGroup()) $("subject").placeholder = `such as ${EXAMPLES[$("about").value]}`;
  else if (!groups.length) await loadGroups();
  drawMembers();
}

$("about").addEventListener("change", orToast(drawFields));
$("group").addEventListener("change", drawMembers);
$("new-lesson").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = $(isAboutGroup() ? "group" : "subject");
  if (field.reportValidity()) teach(event.submitter.value, { [$("about").value]: field.value.trim() }, chosenSite());
});
