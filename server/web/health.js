// What the fields of an export and of a report mean to an operator.

import { now } from "./api.js";
import { ago } from "./format.js";

/** @import { Export, Report } from "./types.js" */

/** @param {Export} each */
export const nameOf = (each) => each.job ?? each.source ?? "";

/** @param {Export} each */
export const targetOf = (each) =>
  each.job ? "Job" : `${each.project_id}.${each.dataset_id}.${each.table_id}`;

/** @param {Export} each */
export const needsAttention = (each) =>
  each.held !== null ||
  each.status === "failing" ||
  each.status === "overdue" ||
  each.rejected_rows > 0;

/** @param {Export} each */
export function freshnessOf(each) {
  if (each.exported_through) return `Synced ${ago(each.exported_through)}`;
  return each.latest_run ? "No complete run yet" : "Waiting for its first run";
}

/** @param {Report} report */
export function durationOf(report) {
  const end = report.finished_at ? Date.parse(report.finished_at) : now();
  return Math.max(0, end - Date.parse(report.started_at));
}

/**
 * How far a running report has come. `expected_rows` is an estimate: without one, or once it is
 * passed, the total is unknown, and a run that is not done never shows as complete.
 * @param {Report} report
 */
export function progressOf(report) {
  const settled = report.loaded_rows + report.rejected_rows;
  const expected = report.expected_rows ?? 0;
  const total = expected > settled ? Math.max(expected, report.source_rows) : null;
  const perSecond = (settled - report.resumed_rows) / Math.max(1, durationOf(report) / 1000);
  return {
    total,
    perSecond,
    percent: total === null ? null : Math.floor((100 * settled) / total),
    timeLeft: total !== null && perSecond > 0 ? (1000 * (total - settled)) / perSecond : null,
  };
}
