// A held export: why it waits, and the two answers that a person can give.

import { call } from "./api.js";
import { dialog, setDialog } from "./dialog.js";
import { h } from "./dom.js";
import { nameOf } from "./health.js";
import { mayControl, Task, toast } from "./state.js";
import { refresh } from "./sync.js";
import { button, notice, refusal, verbatim } from "./widgets.js";

/** @import { Export } from "./types.js" */

const ORDERS = {
  accept: {
    question: "Accept the hold on",
    effect: "You confirm that this is meant. The next run goes on from the checkpoint.",
    label: "Accept and go on",
    done: "Hold accepted",
  },
  reset: {
    question: "Reset",
    effect:
      "The checkpoint is forgotten. The next run considers every row, and skips those that the " +
      "destination can show it has. A destination that can't be read gets every row again. " +
      "A reset does not end a hold about new columns.",
    label: "Reset export",
    done: "Export reset",
  },
};

/**
 * @param {Export} subject
 * @param {keyof typeof ORDERS} order
 */
async function send(subject, order) {
  const { held } = await call("PATCH", "exports", { export_id: subject.id, [order]: true });
  setDialog(null);
  await refresh();
  toast(held === null ? ORDERS[order].done : `${ORDERS[order].done}, but still held`);
}

/**
 * @param {Export} subject
 * @param {keyof typeof ORDERS} order
 */
function openOrder(subject, order) {
  const { question, effect, label } = ORDERS[order];
  const sending = new Task();
  setDialog(() =>
    dialog({
      title: `${question} ${nameOf(subject)}?`,
      body: [
        verbatim(subject.held),
        h("p", {}, effect),
        refusal("That did not work", sending.error),
      ],
      buttons: [button(label, null, { look: "danger", busy: sending.busy })],
      submit: () => sending.runAfresh(() => send(subject, order)),
    }),
  );
}

/** @param {Export} shown */
export function holdNotice(shown) {
  return notice(
    "held",
    "This export is held, and sends nothing until someone decides",
    verbatim(shown.held),
    mayControl() &&
      h(
        "div.buttons",
        {},
        button("Accept", () => openOrder(shown, "accept")),
        button("Reset", () => openOrder(shown, "reset")),
      ),
  );
}
