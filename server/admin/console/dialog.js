// The dialog through which every change is made. It stays open with the server's words until a step succeeds.
import { reasonOf } from "./api.js";
import { button, h, notify, replace } from "./dom.js";

/**
 * `act` gives the next step, or the notice with which the dialog closes.
 * @typedef {{content: Content, verb: string, act: () => Promise<Step | string>}} Step
 */

/** @type {(title: string, first: Step) => void} */
export function openDialog(title, first) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() });

  /** @type {(step: Step, back: (() => void) | null) => void} */
  function show(step, back) {
    const failure = h("pre", { class: "bad", role: "alert" });
    const submit = h("button", { class: "primary" }, step.verb);
    /** @type {(event: Event) => Promise<void>} */
    const onsubmit = async (event) => {
      event.preventDefault();
      submit.toggleAttribute("disabled", true);
      try {
        const next = await step.act();
        if (typeof next !== "string") return show(next, () => show(step, back));
        dialog.close();
        notify(next);
        dispatchEvent(new Event("changed"));
      } catch (error) {
        replace(failure, reasonOf(error));
        if (!dialog.open) notify(reasonOf(error));
        submit.toggleAttribute("disabled", false);
        submit.focus();
      }
    };
    replace(dialog, h("form", { onsubmit },
      h("h2", { id: "dialog-title" }, title), step.content, failure,
      h("div", { class: "actions" }, back && button("Back", back), button("Cancel", () => dialog.close()), submit)));
    /** @type {HTMLElement} */ (dialog.querySelector("input, select, textarea") || submit).focus();
  }

  document.body.append(dialog);
  dialog.showModal();
  show(first, null);
}
