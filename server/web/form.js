// Form fields. The server is the one judge of a value, and its refusal shows at the field.

import { h } from "./dom.js";

/** @import { Attributes, View } from "./dom.js" */

/**
 * @param {string} name The API's name for it.
 * @param {string} label
 * @param {{hint?: string, error?: string, attributes?: Attributes, options?: View[]}} about
 */
export function field(name, label, { hint, error, attributes, options }) {
  const id = `field-${name}`;
  const control = {
    id,
    name,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-invalid": Boolean(error),
    "aria-describedby": error || hint ? `${id}-note` : null,
    ...attributes,
  };
  return h(
    attributes?.type === "checkbox" ? "div.field.tick" : "div.field",
    { key: name },
    h("label", { for: id }, label),
    options ? h("select", control, options) : h("input", control),
    error
      ? h("p.error", { key: "error", id: `${id}-note`, role: "alert" }, error)
      : hint && h("p.hint", { id: `${id}-note` }, hint),
  );
}

/**
 * A refusal about a field starts with that field's name.
 * @param {string} message
 * @param {string[]} names The fields that are on the page.
 */
export function placeRefusal(message, names) {
  const subject = /^\w+/.exec(message)?.[0] ?? "";
  return {
    at: (/** @type {string} */ name) => (name === subject ? message : ""),
    elsewhere: names.includes(subject) ? "" : message,
  };
}

/**
 * Brings the outcome of a submission into view: the refused field, if there is one.
 * @param {HTMLFormElement} form
 */
export function showOutcome(form) {
  const refused = form.querySelector("[aria-invalid]");
  refused?.closest("details")?.setAttribute("open", "");
  if (refused instanceof HTMLElement) refused.focus();
  (refused?.parentElement ?? form.querySelector(".outcome"))?.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export const textOf = (form, name) => `${new FormData(form).get(name) ?? ""}`.trim();
