// Elements are built from nodes and text, never from markup, so strangers' text stays text.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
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
  const present = children.flat().filter(Boolean);
  node.replaceChildren(...present.map((child) => (typeof child === "string" ? spell(child) : child)));
}

const drawn = new WeakMap();

/** Draw a node again only if its data changed, and keep the keyboard's place in it. */
export function update(node, data, draw) {
  const state = JSON.stringify(data);
  if (drawn.get(node) === state) return;
  drawn.set(node, state);
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  show(node, draw(data));
  if (key) (node.querySelector(`[data-key="${CSS.escape(key)}"]`) ?? node.querySelector("button"))?.focus();
}

export function press(group, value) {
  for (const button of group.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === value);
}

export function whenTyped(input, action) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(action, 200);
  });
}

let toastTimer;

export function toast(...children) {
  show($("toast"), ...children);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show($("toast")), 10000);
}

export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);
export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const clock = (time, timeStyle = "medium") =>
  new Date(time * 1000).toLocaleTimeString([], { timeStyle, hourCycle: "h23" });

export const date = (time) =>
  new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
