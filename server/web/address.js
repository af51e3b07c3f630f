// The address names what is shown, as #<export id>/<tab>, so links and the Back button work.

import { state } from "./state.js";

/**
 * @param {string} id
 * @param {string} [tab]
 */
export const addressOf = (id, tab) => (tab ? `#${id}/${tab}` : `#${id}`);

export function currentAddress() {
  const [id, tab = "runs"] = location.hash.slice(1).split("/");
  return { id: id.toLowerCase(), tab };
}

export function shownExport() {
  const id = currentAddress().id || state.defaultId;
  return state.listing?.exports.find((each) => each.id === id);
}
