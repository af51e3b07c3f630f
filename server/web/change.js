// The form that changes an export.

import { call } from "./api.js";
import { definitionField, readDefinition, ROW_FIELDS } from "./definition.js";
import { dialog, setDialog } from "./dialog.js";
import { h } from "./dom.js";
import { placeRefusal, showOutcome, textOf } from "./form.js";
import { nameOf } from "./health.js";
import { Task, toast } from "./state.js";
import { refresh } from "./sync.js";
import { button, refusal } from "./widgets.js";

/** @import { Export } from "./types.js" */

/**
 * @param {Export} subject
 * @param {string} name
 */
const currentText = (subject, name) =>
  [subject[/** @type {keyof Export} */ (name)]].flat().join(", ");

/**
 * Sends only what was edited: sending `hash` again would accept a changed key unasked.
 * @param {Export} subject
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
async function save(subject, form, names) {
  const edited = names.filter((name) => textOf(form, name) !== currentText(subject, name));
  if (edited.length > 0) {
    await call("PATCH", "exports", { export_id: subject.id, ...readDefinition(form, edited) });
    await refresh();
    toast("Changes saved");
  }
  setDialog(null);
}

/** @param {Export} subject */
export function openChange(subject) {
  const names = subject.job ? ["every_hours"] : ["every_hours", ...ROW_FIELDS];
  const saving = new Task();
  setDialog(() => {
    const { at, elsewhere } = placeRefusal(saving.error, names);
    const input = (/** @type {string} */ name) =>
      definitionField(name, at(name), {
        value: currentText(subject, name),
        required: name === "every_hours",
      });
    return dialog({
      title: `Change ${nameOf(subject)}`,
      body: [
        h(
          "p.hint",
          {},
          "The export keeps its place. Rows that are already loaded stay as they are.",
        ),
        h("div.fields", {}, names.map(input)),
        h("div.outcome", {}, refusal("The server refused", elsewhere)),
      ],
      buttons: [button("Save changes", null, { look: "primary", busy: saving.busy })],
      async submit(form) {
        await saving.runAfresh(() => save(subject, form, names));
        showOutcome(form);
      },
    });
  });
}
