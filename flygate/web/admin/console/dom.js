// Elements are built from nodes and text, never from markup, so strangers' text stays text.

const TYPING_PAUSE_MS = 200;
const TOAST_MS = 10000;

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  show(node, ...children);
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace a node's children. Invisible characters are spelled out: they could reverse or hide the text around them. */
export function show(node, ...children) {
  const spell = (text) => text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  const present = children.flat(Infinity).filter(Boolean);
  node.replaceChildren(...present.map((child) => (typeof child === "string" ? spell(child) : child)));
}

const drawn = new WeakMap();

// The section whose button is under the pointer. A button that was just drawn again does not yet match `:hover`.
let aimedAt;
document.addEventListener("pointerover", ({ target }) => (aimedAt = target.closest("button")?.closest("section")));
document.documentElement.addEventListener("pointerleave", () => (aimedAt = null));

/** Draw a node again only if its data changed. The keyboard keeps its place in it, and the pointer its button. */
export function update(node, data, draw) {
  const state = JSON.stringify(data);
  if (drawn.get(node) === state) return;
  drawn.set(node, state);
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  const top = aimedAt?.getBoundingClientRect().top;
  show(node, draw(data));
  const moved = aimedAt?.getBoundingClientRect().top - top;
  if (moved) scrollBy(0, moved);
  if (!key) return;
  const sameButton = node.querySelector(`[data-key="${CSS.escape(key)}"]:enabled`);
  (sameButton ?? node.closest("section")).focus({ preventScroll: true });
}

/** Empty these nodes, until they are next drawn. */
export function blank(...ids) {
  for (const node of ids.map($)) {
    drawn.delete(node);
    show(node);
  }
}

/** Draw a list, or a line that says why it is empty. */
export function updateRows(list, items, row, nothing, ...alsoDependsOn) {
  update(list, [items, nothing, alsoDependsOn], () =>
    items.length ? items.map(row) : html("li", { class: "empty" }, nothing),
  );
}

export function press(group, value) {
  for (const button of group.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === value);
}

/** For a group of buttons of which one is pressed. */
export function whenPressed(group, action) {
  for (const button of group.children) {
    button.addEventListener("click", () => {
      press(group, button.value);
      action();
    });
  }
}

export const pressed = (group) => group.querySelector('[aria-pressed="true"]').value;

export function whenTyped(input, action) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_PAUSE_MS);
  });
}

let toastTimer;

export function toast(...children) {
  show($("toast"), ...children);
  clearInterval(toastTimer);
  toastTimer = setInterval(() => {
    const isInUse = $("toast").matches(":hover, :focus-within");
    if (!isInUse) show($("toast"));
  }, TOAST_MS);
}

/** For an action that has no place of its own to show an error. */
export const orToast =
  (action) =>
  (...given) =>
    action(...given).catch((error) => toast(prose(error.message)));

/** A button in a row. `key` tells it from those in other rows, and `subject` does so for a screen reader. */
export const rowButton = (label, subject, key, attributes) =>
  html("button", { "data-key": `${label} ${key}`, "aria-label": `${label} ${subject}`, ...attributes }, label);

export const code = (text) => html("code", {}, text);
export const paragraph = (...children) => html("p", {}, ...children);
export const quiet = (...children) => html("p", { class: "quiet" }, ...children);

/** One of the gate's sentences, in which backticks mark code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? code(part) : part));

export const warning = (text) => html("p", { class: "warning" }, prose(text));
export const facts = (...texts) => html("p", { class: "quiet clip" }, texts.filter(Boolean).join(" · "));

export function signed(number, digits = 1) {
  const size = Math.abs(number).toFixed(digits);
  const sign = number < 0 ? "−" : "+";
  return Number(size) ? sign + size : size;
}

export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Rounded up, as on the page that a held client sees. */
export function duration(seconds) {
  if (seconds > 2 * 3600) return plural(Math.ceil(seconds / 3600), "hour");
  if (seconds > 2 * 60) return plural(Math.ceil(seconds / 60), "minute");
  return plural(Math.ceil(seconds), "second");
}

export const clock = (time, timeStyle = "medium") =>
  new Date(time * 1000).toLocaleTimeString([], { timeStyle, hourCycle: "h23" });

export const date = (time) =>
  new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** The time of day if that is enough to tell when, and otherwise the date too. */
export const moment = (time) =>
  new Date(time * 1000).toDateString() === new Date().toDateString() ? clock(time) : date(time);
