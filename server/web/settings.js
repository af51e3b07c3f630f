// The Settings tab: the export's definition.

import { h } from "./dom.js";
import { count, schedule } from "./format.js";
import { targetOf } from "./health.js";
import { facts, timestamp } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Export } from "./types.js" */

export const ROUTES = { stado: "Through Stado", google: "Straight to Google" };

/**
 * @param {Export} shown
 * @returns {[string, Child][]}
 */
const sourceFacts = (shown) => [
  ["Source", shown.source],
  ["BigQuery table", targetOf(shown)],
  ["Route", shown.via ? ROUTES[shown.via] : "Decided by the first run"],
  ["Table kept by", shown.manage_table ? "Echo Warehouse" : "You"],
  ["Starts from", shown.start_from ? timestamp(shown.start_from) : "The first row"],
  ["Columns", shown.columns?.join(", ") ?? "All"],
  ["Left out", shown.exclude?.join(", ") ?? "None"],
  ["Hashed", shown.hash?.join(", ") ?? "None"],
  ["A new column", shown.new_columns === "hold" ? "Holds the export" : "Is allowed"],
  ["Bad rows allowed", count(shown.max_bad_rows ?? 0)],
];

/** @param {Export} shown */
export function settingsTab(shown) {
  return h(
    "div.card.settings",
    {},
    facts([
      ["Job", shown.job],
      ...(shown.job ? [] : sourceFacts(shown)),
      ["Schedule", schedule(shown.every_hours)],
      ["Created by", shown.created_by],
      ["Created", timestamp(shown.created_at)],
      ["Export id", h("code", {}, shown.id)],
    ]),
  );
}
