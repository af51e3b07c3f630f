// The Check tab, and the findings of a check wherever they show.

import { call } from "./api.js";
import { h } from "./dom.js";

import { detailsOf } from "./state.js";
import { badge, button, notice, panelHead, refusal, verbatim } from "./widgets.js";

/** @import { Checkup, Export } from "./types.js" */

/** @param {Checkup} checkup */
export function checkupView({ ok, checks }) {
  return h(
    "div.stack",
    {},
    ok ? notice("ok", "Ready to run") : notice("failed", "A run would fail"),
    h(
      "ul.card.checks",
      {},
      checks.map(({ name, status, message }) =>
        h("li", {}, badge(status), h("strong", {}, name.replaceAll("_", " ")), verbatim(message)),
      ),
    ),
  );
}

/** @param {Export} shown */
export function checkTab(shown) {
  const { checkup } = detailsOf(shown.id);
  const check = () => checkup.runAfresh(() => call("POST", "check", { export_id: shown.id }));
  return [
    panelHead(
      "Would a run work?",
      "Tries the source, the credentials and the destination. Nothing is loaded.",
      button("Run the check", check, { busy: checkup.busy }),
    ),
    refusal("The check could not be made", checkup.error),
    h("div", { role: "status" }, checkup.value && checkupView(checkup.value)),
  ];
}
