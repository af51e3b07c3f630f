// A form in a modal dialog. The browser keeps the focus inside, and gives it back on closing.

import { h } from "./dom.js";
import { changed, state } from "./state.js";
import { button, onSubmit } from "./widgets.js";

/** @import { Child, View } from "./dom.js" */

/** @param {(() => View) | null} view */
export function setDialog(view) {
  if (view === null) document.querySelector("dialog")?.close();
  state.dialog = view;
  changed();
}

/**
 * @param {object} parts
 * @param {string} parts.title
 * @param {Child[]} parts.body
 * @param {Child[]} parts.buttons
 * @param {(form: HTMLFormElement) => unknown} parts.submit
 */
export function dialog({ title, body, buttons, submit }) {
  return h(
    "dialog",
    {
      "aria-labelledby": "dialog-title",
      mounted: (/** @type {HTMLDialogElement} */ element) => element.showModal(),
      onclose: (/** @type {Event} */ { target }) =>
        target === document.querySelector("dialog") && setDialog(null),
    },
    h(
      "form",
      onSubmit(submit),
      h("h2", { id: "dialog-title" }, title),
      h("div.dialog-body.stack", {}, body),
      h(
        "div.buttons",
        {},
        button("Cancel", () => setDialog(null), { look: "quiet" }),
        buttons,
      ),
    ),
  );
}
