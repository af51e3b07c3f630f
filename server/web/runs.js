// The Runs tab: the chart, and each report in full.

import { charts } from "./chart.js";
import { h } from "./dom.js";
import { count, duration, plural, size } from "./format.js";
import { durationOf } from "./health.js";
import { loadOlderReports, PAGE } from "./history.js";
import { icon } from "./icons.js";
import { detailsOf } from "./state.js";
import {
  badge,
  button,
  facts,
  loaded,
  nothingHere,
  notice,
  refusal,
  timestamp,
  verbatim,
} from "./widgets.js";

/** @import { Export, Report } from "./types.js" */

const KINDS = { load: "", retry: "Retry", repair: "Repair" };

/** @param {Report} report */
function remark(report) {
  const parts = [
    KINDS[report.kind],
    report.error,
    report.rejected_rows > 0 && `${count(report.rejected_rows)} rejected`,
    report.warnings.length > 0 && plural(report.warnings.length, "warning"),
    report.files !== null && plural(report.files, "file"),
  ];
  const troubled = !report.error && (report.warnings.length > 0 || report.rejected_rows > 0);
  return h(
    troubled ? "span.remark.clipped.toned.warn" : "span.remark.clipped.hint",
    {},
    parts.filter(Boolean).join(" · "),
  );
}

/** @param {Report} report */
function reportBody(report) {
  return h(
    "div.stack",
    {},
    report.error && notice("failed", "Error", verbatim(report.error)),
    facts([
      ["Rows to deliver", count(report.source_rows)],
      ["Loaded", count(report.loaded_rows)],
      ["Of those, by an earlier run", report.resumed_rows > 0 && count(report.resumed_rows)],
      ["Rejected", report.rejected_rows > 0 && count(report.rejected_rows)],
      ["Files", report.files !== null && count(report.files)],
      ["Written", report.bytes !== null && size(report.bytes)],
      ["From", report.from_time && timestamp(report.from_time)],
      ["Through", report.through_time && timestamp(report.through_time)],
      ["Finished", report.finished_at && timestamp(report.finished_at)],
      ["Run id", h("code", {}, report.id)],
    ]),
    report.warnings.map((warning) => notice("warning", "Warning", verbatim(warning))),
  );
}

/** @param {Report} report */
function reportView(report) {
  return h(
    "details.report",
    { key: report.id, id: `run-${report.id}` },
    h(
      "summary",
      {},
      icon("chevron"),
      h("span", {}, badge(report.outcome)),
      timestamp(report.started_at),
      h("span.number", {}, plural(report.loaded_rows, "row")),
      h("span.number.hint", {}, duration(durationOf(report))),
      remark(report),
    ),
    reportBody(report),
  );
}

/** @param {Export} shown */
export function runsTab(shown) {
  const details = detailsOf(shown.id);
  const older = () => loadOlderReports(shown.id);
  return loaded(details.history, ({ reports, more }) =>
    reports.length === 0
      ? nothingHere("No runs yet", "Each run leaves a report here, with its rows and any failure.")
      : [
          charts(reports.slice(0, PAGE).reverse(), details),
          h("div.card.reports", {}, reports.map(reportView)),
          refusal("Older runs could not be loaded", details.olderPage.error),
          more && button("Show older runs", older, { busy: details.olderPage.busy }),
        ],
  );
}
