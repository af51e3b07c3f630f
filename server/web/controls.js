// The controls that act at once, without a form.

import { call } from "./api.js";
import { detailsOf, toast } from "./state.js";
import { refresh } from "./sync.js";

/** @import { Export } from "./types.js" */

/**
 * @param {"POST" | "PATCH" | "DELETE"} method
 * @param {string} route
 * @param {object} fields
 * @param {string} done
 * @returns {(subject: Export) => Promise<void>}
 */
function control(method, route, fields, done) {
  return ({ id }) =>
    detailsOf(id).control.runAfresh(async () => {
      await call(method, route, { export_id: id, ...fields }).finally(refresh);
      toast(done);
    });
}

export const run = control("POST", "runs", { wait: false }, "Run started");
export const retry = control("POST", "retry", { wait: false }, "Retry started");
export const cancel = control("DELETE", "runs", {}, "Cancelling, once the pages in flight settle");
export const pause = control("PATCH", "exports", { paused: true }, "Export paused");
export const resume = control("PATCH", "exports", { paused: false }, "Export resumed");
