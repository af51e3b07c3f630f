// The confirmation before an export is removed.

import { call } from "./api.js";
import { dialog, setDialog } from "./dialog.js";
import { h } from "./dom.js";
import { nameOf, targetOf } from "./health.js";
import { Task, toast } from "./state.js";
import { refresh } from "./sync.js";
import { button, refusal } from "./widgets.js";

/** @import { Export } from "./types.js" */

/** @param {Export} subject */
async function remove(subject) {
  await call("DELETE", "exports", { export_id: subject.id });
  setDialog(null);
  location.replace("#");
  await refresh();
  toast("Export removed");
}

/** @param {Export} subject */
export function openRemove(subject) {
  const removal = new Task();
  const stays = subject.job
    ? "The job's files, and what it wrote, stay."
    : `The rows in ${targetOf(subject)} stay.`;
  setDialog(() =>
    dialog({
      title: `Remove ${nameOf(subject)}?`,
      body: [
        h("p", {}, `Its settings and reports are deleted for good. ${stays}`),
        h("p.hint", {}, "To stop it for a while, pause it instead."),
        refusal("It was not removed", removal.error),
      ],
      buttons: [button("Remove export", null, { look: "danger", busy: removal.busy })],
      submit: () => removal.runAfresh(() => remove(subject)),
    }),
  );
}
