// Everything that the views show. Whoever changes it calls changed().

/** @import { Checkup, Column, Listing, RejectedRow, Report, Verification } from "./types.js" */

export const changes = new EventTarget();
export const changed = () => changes.dispatchEvent(new Event("change"));

/**
 * Something asked of the server: whether it is under way, and its last answer or refusal.
 * @template T
 */
export class Task {
  busy = false;
  error = "";
  /** @type {T | null} */
  value = null;

  /**
   * Does nothing while an earlier call is under way, so a double click acts once.
   * @param {() => Promise<T>} work
   */
  async run(work) {
    if (this.busy) return;
    this.busy = true;
    changed();
    try {
      this.value = await work();
      this.error = "";
    } catch (error) {
      this.error = /** @type {Error} */ (error).message;
    }
    this.busy = false;
    changed();
  }

  /**
   * The same, for when an earlier answer would mislead.
   * @param {() => Promise<T>} work
   */
  runAfresh(work) {
    this.value = null;
    this.error = "";
    return this.run(work);
  }
}

/** What is known of one export beyond its entry in the list. */
export class Details {
  /** @type {Task<{reports: Report[], more: boolean}>} */
  history = new Task();
  /** @type {Task<void>} Adds to `history`. */
  olderPage = new Task();
  /** @type {Task<RejectedRow[]>} */
  rejected = new Task();
  /** @type {Task<Column[]>} */
  schema = new Task();
  /** @type {Task<Checkup>} */
  checkup = new Task();
  /** @type {Task<Verification>} */
  verification = new Task();
  /** @type {Task<void>} */
  control = new Task();
  /** The days that `verification` was asked for. */
  range = { from: "", to: "" };
  /** The run that the pointer is on, in the chart. */
  pointedRun = "";
  rejectedShown = 100;
}

const blank = () => ({
  /** @type {Listing | null} */
  listing: null,
  listedAt: 0,
  /** Why the list could not be refreshed, or why the user was signed out. */
  trouble: "",
  /** The export that a wide window shows when the address names none. */
  defaultId: "",
  /** @type {Map<string, Details>} */
  details: new Map(),
  /** @type {(() => import("./dom.js").View) | null} */
  dialog: null,
  toast: "",
});

export const state = blank();
export const clearState = () => Object.assign(state, blank());
export const mayControl = () => state.listing?.access === "full";

/** @param {string} id */
export function detailsOf(id) {
  const details = state.details.get(id) ?? new Details();
  state.details.set(id, details);
  return details;
}

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const show = (/** @type {string} */ text) => {
    state.toast = text;
    changed();
  };
  show(message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(""), 4000);
}
