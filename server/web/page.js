// The whole page: the bar on top, the list and one export below it, and what floats above them.

import { currentAddress, shownExport } from "./address.js";
import { hasBearer } from "./api.js";
import { h } from "./dom.js";
import { exportView } from "./export.js";
import { moment } from "./format.js";
import { icon } from "./icons.js";
import { exportList } from "./list.js";
import { signInView } from "./sign-in.js";
import { mayControl, state } from "./state.js";
import { signOut } from "./sync.js";
import { welcome } from "./welcome.js";
import { button, nothingHere, notice, verbatim } from "./widgets.js";

/** @import { Export } from "./types.js" */

function topBar() {
  return h(
    "header.top",
    {},
    h(
      "a.brand",
      { href: "#" },
      h("img", { src: "/warehouse/logo.svg", alt: "" }),
      "Echo Warehouse",
    ),
    state.listing && !mayControl() && h("span.badge.plain", {}, "Read only"),
    button("Sign out", () => signOut(), { look: "quiet" }),
  );
}

function outage() {
  const title = state.listing
    ? `Not live: this is how things stood at ${moment(new Date(state.listedAt).toISOString())}`
    : "The exports could not be loaded";
  return h(
    "div.outage",
    { role: "alert" },
    notice("warning", title, verbatim(state.trouble), h("p", {}, "Trying again by itself.")),
  );
}

/** @param {Export[]} exports */
function workspace(exports) {
  const shown = shownExport();
  return h(
    currentAddress().id ? "main.workspace.on-export" : "main.workspace.on-list",
    {},
    exportList(exports),
    h(
      "div.pane",
      {},
      h("a.back", { href: "#" }, icon("back"), "All exports"),
      shown
        ? exportView(shown)
        : nothingHere("There is no such export", "It may have been removed. Choose another."),
    ),
  );
}

export function page() {
  if (!hasBearer()) return [signInView()];
  const exports = state.listing?.exports;
  return [
    topBar(),
    state.trouble && outage(),
    exports && (exports.length > 0 ? workspace(exports) : welcome()),
    state.dialog?.(),
    h("div.toasts", { role: "status" }, state.toast && h("p", {}, icon("ok"), state.toast)),
  ];
}
