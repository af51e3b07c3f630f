// How an export stands right now, and what to do about it.

import { addressOf } from "./address.js";
import { cancel } from "./controls.js";
import { h } from "./dom.js";
import { ago, count, duration, plural, schedule, since, span } from "./format.js";
import { durationOf, progressOf } from "./health.js";
import { holdNotice } from "./hold.js";
import { detailsOf, mayControl } from "./state.js";
import { button, notice, progressBar, tile, timestamp, verbatim } from "./widgets.js";

/** @import { Export, Report } from "./types.js" */

const DOING = { load: "Loading", retry: "Retrying rejected rows", repair: "Repairing" };

/**
 * @param {Export} shown
 * @param {Report} report
 */
function liveRun(shown, report) {
  const { total, perSecond, timeLeft } = progressOf(report);
  const figures = [
    total === null
      ? plural(report.loaded_rows, "row")
      : `${count(report.loaded_rows)} of about ${plural(total, "row")}`,
    // A load job takes its rows all at once, at its end.
    report.loaded_rows === 0 && report.source_rows > 0 && `${count(report.source_rows)} read`,
    perSecond >= 1 && `${count(perSecond)} a second`,
    `running for ${duration(Math.max(1000, durationOf(report)))}`,
    timeLeft !== null && `${span(timeLeft)} left`,
  ];
  const { busy } = detailsOf(shown.id).control;
  return h(
    "div.card.live",
    { key: "live" },
    h(
      "div.line",
      {},
      h(
        "div",
        {},
        h("strong", {}, shown.job ? "Running the job" : DOING[report.kind]),
        h("p.hint", {}, figures.filter(Boolean).join(" · ")),
      ),
      mayControl() && button("Cancel run", () => cancel(shown), { icon: "close", off: busy }),
    ),
    progressBar(report),
  );
}

/** @param {Export} shown */
function schedulingNotice(shown) {
  if (shown.paused) {
    const advice =
      "The schedule passes over it, and it keeps its place. A run by hand still works.";
    return notice("paused", "This export is paused", h("p", {}, advice));
  }
  const advice =
    "Nothing has started it. See that your cron still calls /api/cron/warehouse-export, or set " +
    "ECHO_SCHEDULER=on on the server.";
  return shown.status === "overdue" && notice("overdue", "A run is overdue", h("p", {}, advice));
}

/** @param {Export} shown */
export function standing(shown) {
  const last = shown.latest_run;
  // A run that meets a hold fails with the hold's sentence, which need not be shown twice.
  const toldByHold = shown.held !== null && last?.error?.includes(shown.held);
  return [
    shown.held !== null && holdNotice(shown),
    last?.outcome === "running" && liveRun(shown, last),
    last?.outcome === "failed" &&
      !toldByHold &&
      notice("failed", "The last run failed", verbatim(last.error)),
    schedulingNotice(shown),
    shown.rejected_rows > 0 &&
      notice(
        "warning",
        `${plural(shown.rejected_rows, "row")} set aside, and not in the warehouse`,
        h("a", { href: addressOf(shown.id, "rejected") }, "See which, and why"),
      ),
  ];
}

/** @param {Export} shown */
function nextRun({ next_due_at: due }) {
  if (due === null) return "Paused";
  if (since(due) < 0) return `in ${span(-since(due))}`;
  return since(due) < 5 * 60_000 ? "Due now" : `Due ${ago(due)}`;
}

/** @param {Export} shown */
export function tiles(shown) {
  const { exported_through: through, latest_run: last } = shown;
  return h(
    "dl.card.tiles",
    {},
    tile("Synced", through ? ago(through) : "Never", through && timestamp(through)),
    tile(
      last?.outcome === "running" ? "This run" : "Last run",
      last ? plural(last.loaded_rows, "row") : "None yet",
      last?.finished_at && `${last.outcome} in ${duration(durationOf(last))}`,
    ),
    tile("Next run", nextRun(shown), schedule(shown.every_hours)),
  );
}
