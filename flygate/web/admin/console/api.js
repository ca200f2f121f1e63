// Calls to the admin API.

const LONGEST_PRESS_MS = 3000;
const PRESS_CHECK_MS = 50;
const LONGEST_CALL_MS = 30000;

const UNAUTHORISED = 401;
const UNPROCESSABLE = 422;
const MASK = /\[(token|email|ip|value|name|user|cut)\]|(?<=\/)…$/;
// For an error that names the field in which the text belongs.
const CHOICES = { client: "An address or network", group: "A group of robots", user_agent: "Robots" };

/** The start of a whole URL. */
export const ORIGIN = /^https?:\/\/[^/?#]*\/?/i;

let credential = "";

export function useCredential(text) {
  credential = String.fromCharCode(...new TextEncoder().encode(text.trim())); // A header carries bytes.
}

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

/** A button that moves or is drawn again while it is down loses its click, so answers wait until it is let go. */
async function released() {
  for (let waited = 0; waited < LONGEST_PRESS_MS; waited += PRESS_CHECK_MS) {
    if (!document.querySelector("button:active")) return;
    await pause(PRESS_CHECK_MS);
  }
}

export const call = (...request) => send(...request).finally(released);

async function send(method, path, body) {
  const headers = { Authorization: `Bearer ${credential}` };
  const request = { method, headers, signal: AbortSignal.timeout(LONGEST_CALL_MS) };
  if (body) {
    headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(body);
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The gate does not answer.");
  });
  if (response.status === UNAUTHORISED) {
    document.dispatchEvent(new Event("unauthorised"));
    throw new Error("The gate does not accept this token.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error ?? `The server answered ${response.status}.`;
  const advice = answer?.field ? `. Did you mean to choose “${CHOICES[answer.field]}” under Lessons?` : "";
  throw new Error(message + advice, { cause: response.status });
}

/** The gate understood, and will say the same if it is asked again. */
export const isRefusal = (error) => error.cause === UNPROCESSABLE;

/** Like `call`, for one part of the page. An answer or an error that a newer call has overtaken is null. */
export function latest() {
  let turn = 0;
  return async (...request) => {
    const mine = ++turn;
    const answer = await call(...request).catch((error) => {
      if (mine === turn) throw error;
    });
    return mine === turn ? answer : null;
  };
}

/** A route with its query. Parameters that are null or undefined are left out. */
export function route(name, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return `${name}?${new URLSearchParams(given)}`;
}

/** A pattern is decoded, so a question mark in it starts no query. */
export const pathOf = (pattern) => pattern.replaceAll("?", "%3F");

/** Whether the gate has left a part of this path out, because it may be private. */
export const isMasked = (pattern) => MASK.test(pattern);

/** What comes before the first part that was left out. */
export const keptPart = (pattern) => pattern.slice(0, pattern.search(MASK));
