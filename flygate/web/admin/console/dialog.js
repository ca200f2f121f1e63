// The dialog in which a change is shown, and made only once the operator confirms it.

import { $, show } from "./dom.js";

export const changed = () => document.dispatchEvent(new Event("changed"));

/** Fill the dialog. `act` makes the change. A risky one is made only by its button, never by Enter in a field. */
export function propose({ title, body, button, risky = false }, act) {
  show($("preview-title"), title);
  show($("preview-body"), body);
  show($("preview-error"));
  show($("confirm"), button);
  $("confirm").classList.toggle("risky", risky);
  $("confirm").disabled = false;
  $("confirm").onclick = async () => {
    $("confirm").disabled = true;
    try {
      await act();
      $("preview").close();
    } catch (error) {
      show($("preview-error"), error.message);
    } finally {
      $("confirm").disabled = false;
      changed(); // Also after an error: it may be only the answer that was lost.
    }
  };
}

const isRisky = () => $("confirm").classList.contains("risky");

/** `terms` shows the fields of a lesson. */
export function open({ terms = false } = {}) {
  $("terms").hidden = !terms;
  $("preview").showModal();
  $(isRisky() ? "cancel" : "confirm").focus();
}

export function ask(proposal, act) {
  propose(proposal, act);
  open();
}

$("cancel").addEventListener("click", () => $("preview").close());
$("preview").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  const isInNote = event.target === $("note");
  if (event.repeat || isInNote) event.preventDefault(); // The key that opened the dialog may still be down.
  if (isInNote && !event.repeat && !isRisky()) $("confirm").click();
});
