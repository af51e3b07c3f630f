// Every export at a glance.

import { addressOf, shownExport } from "./address.js";
import { openCreate } from "./create.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { freshnessOf, nameOf, needsAttention, targetOf } from "./health.js";
import { mayControl } from "./state.js";
import { badge, button, notice, progressBar } from "./widgets.js";

/** @import { Export } from "./types.js" */

/** @param {Export[]} exports */
function verdict(exports) {
  const troubled = exports.filter(needsAttention).length;
  const flowing = exports.filter(({ status }) => status === "ok" || status === "running").length;
  const outOf = (/** @type {number} */ some) =>
    `${count(some)} of ${plural(exports.length, "export")}`;
  if (troubled > 0) {
    const stopped = exports.some((each) => each.status === "failing" || each.held !== null);
    const status = stopped ? "failing" : "warning";
    return notice(status, `${outOf(troubled)} ${troubled === 1 ? "needs" : "need"} attention`);
  }
  if (flowing === 0) return notice("paused", "Nothing is flowing");
  return notice(
    "ok",
    flowing < exports.length ? `${outOf(flowing)} flowing` : "All data is flowing",
  );
}

/**
 * @param {Export} each
 * @param {boolean} shown
 */
function entry(each, shown) {
  const running = each.status === "running" && each.latest_run;
  return h(
    "li",
    { key: each.id },
    h(
      "a.entry",
      { href: addressOf(each.id), "aria-current": shown },
      h(
        "span.line",
        {},
        h("strong.clipped", { title: nameOf(each) }, nameOf(each)),
        badge(each.status),
      ),
      h("span.hint.clipped", { title: targetOf(each) }, targetOf(each)),
      h(
        "span.line.hint",
        {},
        running ? `${plural(running.loaded_rows, "row")} so far` : freshnessOf(each),
        each.rejected_rows > 0 && h("span.toned.warn", {}, `${count(each.rejected_rows)} rejected`),
      ),
      running && progressBar(running),
    ),
  );
}

/** @param {Export[]} exports */
export function exportList(exports) {
  const shown = shownExport();
  return h(
    "nav.exports",
    { "aria-label": "Exports" },
    h(
      "div.line",
      {},
      h("h1", { tabindex: -1 }, "Exports"),
      mayControl() && button("New export", openCreate, { icon: "plus" }),
    ),
    h("div", { role: "status" }, verdict(exports)),
    h("ul", {}, ...exports.map((each) => entry(each, each === shown))),
  );
}
