// The token lives only in this variable. The site shares our origin, so its scripts could read any browser storage.

let token = "";

export function useToken(text) {
  token = String.fromCharCode(...new TextEncoder().encode(text.trim())); // A header carries bytes.
}

export async function call(method, path, body) {
  const request = { method, headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(30000) };
  if (body) {
    request.headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(body);
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The gate does not answer.");
  });
  if (response.status === 401) throw new Error("The gate does not accept this token.");
  const answer = await response.json().catch(() => null);
  if (!response.ok || !answer) throw new Error(answer?.error ?? `The server answered ${response.status}.`);
  return answer;
}

/** Like `call`, for one part of the page. An answer that a newer call has overtaken is null. */
export function latest() {
  let turn = 0;
  return async (...request) => {
    const mine = ++turn;
    const answer = await call(...request);
    return mine === turn ? answer : null;
  };
}

/** A pattern is decoded, so a question mark in it starts no query. */
export const pathOf = (pattern) => pattern.replaceAll("?", "%3F");
