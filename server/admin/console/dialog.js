// The dialog through which every change is made. It shows one step at a time, and stays open with the server's error
// if a step fails.
//
// Nothing may be confirmed unread. So a step that only asks for confirmation never starts with the focus on its
// button, and that button ignores a double click, a held key, and anything in the first half second.
import { NoAnswer, reasonOf } from "./api.js";
import { button, h, notify, patch, replace } from "./dom.js";

const readingMilliseconds = 500;

/** Shows a change that has been made, with its warnings. There is nothing to go back to or to cancel.
 * @type {(dialog: HTMLDialogElement, title: string, outcome: Outcome) => void} */
function showWarnings(dialog, title, outcome) {
  replace(dialog, h("div", { class: "fields" },
    h("h2", { id: "dialog-title", tabindex: -1 }, `${title}: done, with warnings`),
    h("p", {}, outcome.notice),
    h("pre", { class: "warn" }, outcome.warnings || ""),
    h("div", { class: "actions" }, button("Close", () => dialog.close()))));
  /** @type {HTMLElement} */ (dialog.querySelector("h2")).focus();
}

/** @type {(title: string, first: Step) => void} */
export function openDialog(title, first) {
  const closed = new AbortController();
  const progress = h("div", { class: "fields", role: "status" });
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" });
  /** The step whose change the server is making now, which can no longer be cancelled.
   * @type {Step | null} */
  let sentStep = null;

  /** @type {(event: Event) => void} */
  function showProgress(event) {
    if (!sentStep) return;
    const details = sentStep.progress ? sentStep.progress(/** @type {CustomEvent} */ (event).detail) : null;
    const note = h("p", { class: "quiet" }, "The server is making this change. Closing does not stop it.");
    patch(progress, [note, details]);
  }

  function onClose() {
    if (closed.signal.aborted) return;
    closed.abort();
    removeEventListener("status", showProgress);
    dialog.remove();
    if (sentStep) notify(`${title}: this was not cancelled. The server is still working on it.`, "until closed");
  }

  /** @type {(outcome: Outcome) => void} */
  function finish(outcome) {
    dispatchEvent(new Event("changed"));
    if (outcome.warnings && dialog.open) return showWarnings(dialog, title, outcome);
    dialog.close();
    if (outcome.warnings) notify(`${outcome.notice}\n${outcome.warnings}`, "until closed");
    else notify(outcome.notice);
  }

  /** @type {(step: Step, back: (() => void) | null) => void} */
  function show(step, back) {
    const failure = h("pre", { class: "bad", role: "alert" });
    const heading = h("h2", { id: "dialog-title", tabindex: -1 }, title);
    const backButton = back && button("Back", back);
    const cancel = button("Cancel", () => dialog.close());
    const submit = h("button", { class: "primary", onclick: (/** @type {MouseEvent} */ event) => event.detail <= 1 },
      step.verb);

    /** @type {(busy: boolean) => void} */
    function setBusy(busy) {
      submit.disabled = busy;
      if (backButton) backButton.toggleAttribute("disabled", busy);
      if (busy) return;
      sentStep = null;
      replace(cancel, "Cancel");
      replace(progress, null);
    }

    /** @type {Attempt} */
    const attempt = {
      cancelled: closed.signal,
      report: (text) => patch(progress, h("p", { class: "quiet" }, text)),
      send(request) {
        // The close event comes a moment after the dialog has closed, so the signal alone would be too late.
        if (!dialog.open) return Promise.reject(new Error("it was cancelled"));
        sentStep = step;
        replace(cancel, "Close");
        return request();
      },
    };

    /** @type {(event: Event) => Promise<void>} */
    async function onsubmit(event) {
      event.preventDefault();
      setBusy(true);
      replace(failure, null);
      try {
        const next = await step.act(attempt);
        setBusy(false);
        if ("notice" in next) finish(next);
        else if (dialog.open) show(next, () => show(step, back));
      } catch (error) {
        const wasSent = sentStep !== null;
        const doubt = wasSent && error instanceof NoAnswer ? ". The change may have been made all the same" : "";
        setBusy(false);
        replace(failure, reasonOf(error) + doubt);
        if (dialog.open) focusFirst(heading);
        else if (wasSent) notify(`${title} failed: ${reasonOf(error)}${doubt}`, "until closed");
        else notify(`${title} was cancelled. Nothing has changed.`);
      }
    }

    /** @type {(withoutFields: HTMLElement) => void} */
    const focusFirst = (withoutFields) =>
      /** @type {HTMLElement} */ (dialog.querySelector("input, select, textarea") || withoutFields).focus();

    replace(dialog, h("form", { onsubmit },
      heading, step.content, progress, failure, h("div", { class: "actions" }, backButton, cancel, submit)));
    // A second Enter that was meant for the step before must neither confirm this one nor close it.
    focusFirst(back ? heading : cancel);
    if (!dialog.querySelector("input, select, textarea")) {
      submit.disabled = true;
      setTimeout(() => submit.toggleAttribute("disabled", false), readingMilliseconds);
    }
  }

  dialog.addEventListener("close", onClose);
  dialog.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  });
  addEventListener("status", showProgress);
  document.body.append(dialog);
  dialog.showModal();
  show(first, null);
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
