// Keeps the state in step with the server: often while something runs, and not in a hidden tab.

import { currentAddress, shownExport } from "./address.js";
import { call, forgetBearer, hasBearer, now } from "./api.js";
import { needsAttention } from "./health.js";
import { loadNewestReports } from "./history.js";
import { changed, clearState, detailsOf, state } from "./state.js";

/** @import { Refusal } from "./api.js" */
/** @import { Listing } from "./types.js" */

const BUSY_PERIOD = 1000;
const IDLE_PERIOD = 5000;

/** @type {Record<number, string>} */
const BEARER_REFUSALS = {
  401: "The server does not know this bearer.",
  403: "This bearer may only call the cron route.",
};

let timer = 0;
/** Counts refreshes, so that a slow answer never replaces a newer one. */
let turn = 0;

export function signOut(reason = "") {
  turn++;
  clearTimeout(timer);
  forgetBearer();
  clearState();
  state.trouble = reason;
  changed();
}

/** @param {Listing} listing */
function accept(listing) {
  const { exports } = listing;
  Object.assign(state, { listing, listedAt: now(), trouble: "" });
  if (!exports.some((each) => each.id === state.defaultId)) {
    state.defaultId = (exports.find(needsAttention) ?? exports[0])?.id ?? "";
  }
  loadShownTab();
}

/** What each tab was last loaded for. */
const loadedFor = new WeakMap();

/**
 * @param {import("./state.js").Task<unknown>} task
 * @param {unknown} version Changes when the task's answer may have.
 * @param {() => unknown} load
 */
function keepCurrent(task, version, load) {
  const text = JSON.stringify(version);
  if (task.busy || (loadedFor.get(task) === text && !task.error)) return;
  loadedFor.set(task, text);
  load();
}

export function loadShownTab() {
  const shown = shownExport();
  if (!shown) return;
  const { history, rejected, schema } = detailsOf(shown.id);
  const fetchFrom = (/** @type {string} */ route) => () =>
    call("GET", route, { export_id: shown.id });
  const lastEnd = shown.latest_run?.finished_at;
  switch (currentAddress().tab) {
    case "rejected":
      return keepCurrent(rejected, [lastEnd, shown.rejected_rows], () =>
        rejected.run(fetchFrom("rejected")),
      );
    case "schema":
      return keepCurrent(schema, [lastEnd, shown.columns, shown.exclude, shown.hash], () =>
        schema.run(fetchFrom("schema")),
      );
    default:
      return keepCurrent(history, shown.latest_run, () => loadNewestReports(shown.id));
  }
}

export async function refresh() {
  clearTimeout(timer);
  if (!hasBearer()) return;
  const myTurn = ++turn;
  try {
    const listing = await call("GET", "exports");
    if (myTurn === turn) accept(listing);
  } catch (error) {
    const { status, message } = /** @type {Refusal} */ (error);
    if (myTurn !== turn) return;
    if (status in BEARER_REFUSALS) return signOut(BEARER_REFUSALS[status]);
    state.trouble = message;
  }
  if (myTurn !== turn) return;
  changed();
  const busy = state.listing?.exports.some((each) => each.status === "running");
  if (!document.hidden) timer = setTimeout(refresh, busy ? BUSY_PERIOD : IDLE_PERIOD);
}
