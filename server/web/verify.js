// The Verify tab: recount both sides, and load what is missing.

import { call } from "./api.js";
import { h } from "./dom.js";
import { field, placeRefusal, showOutcome, textOf } from "./form.js";
import { count, plural, size } from "./format.js";
import { detailsOf } from "./state.js";
import { refresh } from "./sync.js";
import { button, notice, onSubmit, panelHead, refusal, table, tile, verbatim } from "./widgets.js";

/** @import { Counts, Export, Report, Verification } from "./types.js" */

/** @type {[keyof Counts, string][]} */
const COUNTS = [
  ["source_rows", "At the source"],
  ["warehouse_rows", "In BigQuery"],
  ["missing_rows", "Missing"],
  ["repeated_rows", "Repeated"],
  ["set_aside_rows", "Set aside"],
  ["no_longer_at_source_rows", "No longer at source"],
  ["waiting_rows", "Waiting for a run"],
];

/**
 * @param {Counts} counts
 * @param {keyof Counts} name
 */
function figure(counts, name) {
  const wrong = counts[name] > 0 && (name === "missing_rows" || name === "repeated_rows");
  return h(wrong ? "strong.toned.bad" : "span", {}, count(counts[name]));
}

/** @param {string} time */
const utc = (time) =>
  time.replace(/T(00:00:00\.0+|23:59:59\.9+)Z$/, "").replace(/T(\d\d:\d\d).*/, " $1");

/** @param {Verification} found */
function verdict(found) {
  const scope = `${utc(found.from)} to ${utc(found.to)}, UTC. BigQuery billed ${size(found.bytes_billed)}.`;
  const faults = [
    found.missing_rows > 0 && `${plural(found.missing_rows, "row")} missing`,
    found.repeated_rows > 0 && `${plural(found.repeated_rows, "row")} repeated`,
  ];
  return found.ok
    ? notice("ok", "No row is missing or repeated", h("p", {}, scope))
    : notice("failed", faults.filter(Boolean).join(", "), h("p", {}, scope));
}

/** @param {Report} report */
function repairNotice(report) {
  return report.error
    ? notice("failed", "The repair failed", verbatim(report.error))
    : notice("ok", `The repair loaded ${plural(report.loaded_rows, "row")}`);
}

/** @param {Verification} found */
function findings(found) {
  return h(
    "div.stack",
    {},
    found.repair && repairNotice(found.repair),
    verdict(found),
    h("dl.card.tiles.many", {}, ...COUNTS.map(([name, label]) => tile(label, figure(found, name)))),
    found.days.length > 0 &&
      table(
        "Days that differ",
        ["Day that differs", ...COUNTS.map(([, label]) => label)],
        found.days.map((day) => [day.day, ...COUNTS.map(([name]) => figure(day, name))]),
      ),
    found.remove_repeats &&
      notice(
        "warning",
        "To remove the repeats, run this in BigQuery",
        h("p", {}, "Echo Warehouse never deletes from your table."),
        h("pre", {}, found.remove_repeats),
      ),
  );
}

/** @param {Export} shown */
export function verifyTab(shown) {
  const details = detailsOf(shown.id);
  const { verification, range } = details;
  const verify = async (/** @type {HTMLFormElement} */ form, /** @type {SubmitEvent} */ event) => {
    details.range = { from: textOf(form, "from"), to: textOf(form, "to") };
    const repair = event.submitter === form.querySelector("button:last-of-type");
    const fields = { export_id: shown.id, ...details.range, repair };
    await verification.runAfresh(() => call("POST", "verify", fields).finally(refresh));
    showOutcome(form);
  };
  const { at, elsewhere } = placeRefusal(verification.error, ["from", "to"]);
  const day = (/** @type {"from" | "to"} */ name, /** @type {string} */ label) =>
    field(name, label, { error: at(name), attributes: { type: "date", value: range[name] } });
  const off = verification.busy || shown.status === "running";
  return [
    panelHead(
      "Is every row there, once?",
      "Compares the source with the BigQuery table, day by day: the last 30 days, unless you " +
        "choose others. BigQuery bills the query. A repair then loads exactly the missing rows.",
    ),
    h(
      "form.range",
      onSubmit(verify),
      day("from", "From"),
      day("to", "To"),
      button("Verify", null, { off }),
      button("Verify and repair", null, { off }),
    ),
    refusal("The export could not be verified", elsewhere),
    h(
      "div",
      { role: "status" },
      verification.busy && notice("running", "Counting both sides…"),
      !verification.busy && off && notice("new", "Verifying is possible once this run has ended"),
      verification.value && findings(verification.value),
    ),
  ];
}
