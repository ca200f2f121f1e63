// Signing in and out. The token is traded for a ticket that expires, and is itself kept nowhere.
// The site shares our origin, so its scripts could read any storage and ride on any cookie. The state of this page's
// history entry outlives a reload, and no other page can read it.

import { call, useCredential } from "./api.js";
import { $, show } from "./dom.js";

export const isSignedIn = () => Boolean(history.state?.ticket);

function showDoor(message) {
  history.replaceState(null, "");
  useCredential("");
  $("preview").close();
  $("door").hidden = false;
  $("console").hidden = true;
  show($("sign-in-error"), message);
  show($("toast"));
  $("token").focus();
}

/** `entered` is called whenever the console is opened. */
export function keepSession(entered) {
  const enter = () => {
    useCredential(history.state.ticket);
    $("door").hidden = true;
    $("console").hidden = false;
    $("token").value = "";
    $("title").focus({ preventScroll: true });
    entered();
  };
  $("sign-in").addEventListener("submit", async (event) => {
    event.preventDefault();
    useCredential($("token").value);
    try {
      history.replaceState({ ticket: (await call("POST", "session")).ticket }, "");
    } catch (error) {
      return show($("sign-in-error"), error.message);
    }
    enter();
  });
  $("sign-out").addEventListener("click", () => {
    showDoor();
    location.reload();
  });
  document.addEventListener("unauthorised", () => {
    if (isSignedIn()) showDoor("Your session has ended, or the gate has a new token. Sign in again.");
  });
  if (isSignedIn()) enter();
  else showDoor();
}
