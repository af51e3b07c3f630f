// One export: its name and controls, how it stands, and its tabs.

import { addressOf, currentAddress } from "./address.js";
import { openChange } from "./change.js";
import { checkTab } from "./check.js";
import { pause, resume, run } from "./controls.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { nameOf, targetOf } from "./health.js";
import { icon } from "./icons.js";
import { rejectedTab } from "./rejected.js";
import { openRemove } from "./remove.js";
import { runsTab } from "./runs.js";
import { schemaTab } from "./schema.js";
import { settingsTab } from "./settings.js";
import { standing, tiles } from "./standing.js";
import { detailsOf, mayControl } from "./state.js";
import { verifyTab } from "./verify.js";
import { badge, button, refusal } from "./widgets.js";

/** @import { Export } from "./types.js" */

const TABS = [
  { name: "runs", label: "Runs", view: runsTab },
  { name: "check", label: "Check", view: checkTab, controls: true },
  { name: "verify", label: "Verify", view: verifyTab, controls: true, sourcesOnly: true },
  { name: "rejected", label: "Rejected", view: rejectedTab, sourcesOnly: true },
  { name: "schema", label: "Schema", view: schemaTab, sourcesOnly: true },
  { name: "settings", label: "Settings", view: settingsTab },
];

/** @param {Export} shown */
function controls(shown) {
  const { busy } = detailsOf(shown.id).control;
  const running = shown.status === "running";
  return h(
    "div.buttons",
    {},
    button("Run now", () => run(shown), { look: "primary", icon: "play", off: busy || running }),
    shown.paused
      ? button("Resume", () => resume(shown), { icon: "play", off: busy })
      : button("Pause", () => pause(shown), { icon: "pause", off: busy }),
    button("Change", () => openChange(shown), { icon: "edit" }),
    button("Remove", () => openRemove(shown), { icon: "remove", off: running }),
  );
}

/** @param {Export} shown */
function heading(shown) {
  return h(
    "div.export-head",
    {},
    h(
      "div",
      {},
      h("div.title", {}, h("h1", { tabindex: -1 }, nameOf(shown)), badge(shown.status)),
      h("p.target", {}, !shown.job && icon("arrow"), targetOf(shown)),
    ),
    mayControl() && controls(shown),
  );
}

/** @param {Export} shown */
function tabs(shown) {
  const offered = TABS.filter(
    (tab) => (mayControl() || !tab.controls) && !(shown.job && tab.sourcesOnly),
  );
  const open = offered.find((tab) => tab.name === currentAddress().tab) ?? offered[0];
  const links = offered.map((tab) =>
    h(
      "a",
      { href: addressOf(shown.id, tab.name), "aria-current": tab === open },
      tab.label,
      tab.name === "rejected" &&
        shown.rejected_rows > 0 &&
        h("span.badge.warn", {}, count(shown.rejected_rows)),
    ),
  );
  return [
    h("nav.tabs", { "aria-label": "This export" }, links),
    h("section.stack", { key: open.name, "aria-label": open.label }, open.view(shown)),
  ];
}

/** @param {Export} shown */
export function exportView(shown) {
  return h(
    "article.stack",
    { key: shown.id, mounted: () => scrollTo(0, 0) },
    heading(shown),
    refusal("That did not work", detailsOf(shown.id).control.error),
    standing(shown),
    tiles(shown),
    tabs(shown),
  );
}
