// The fields of an export's definition, for the forms that create and change one.

import { h } from "./dom.js";
import { field, textOf } from "./form.js";
import { ROUTES } from "./settings.js";

/** @import { Attributes, View } from "./dom.js" */

/** What is no whole number goes as typed, for the server to refuse by name. */
const number = (/** @type {string} */ text) => (/^\d{1,15}$/.test(text) ? Number(text) : text);

/** @param {string} text */
function list(text) {
  const names = text.split(",").map((name) => name.trim());
  return text === "" ? null : names.filter(Boolean);
}

const NUMERIC = { inputmode: "numeric" };

/**
 * @type {Record<string, {label: string, hint?: string, attributes?: Attributes, options?: View[],
 *   read?: (text: string) => unknown}>}
 */
const FIELDS = {
  source: { label: "Source" },
  job: { label: "Job", hint: "Its files, in ECHO_JOBS_DIR, say what it does." },
  project_id: { label: "Google Cloud project" },
  dataset_id: { label: "Dataset" },
  table_id: { label: "Table" },
  every_hours: { label: "Hours between runs", attributes: NUMERIC, read: number },
  created_by: { label: "Your name", attributes: { autocomplete: "name" } },
  via: {
    label: "Route",
    hint: "Automatic is Stado where the server has it, else or for a managed table Google.",
    options: Object.entries({ "": "Automatic", ...ROUTES }).map(([value, text]) =>
      h("option", { value }, text),
    ),
  },
  manage_table: {
    label: "Create the table, and add new columns to it",
    hint: "Needs Google credentials on the server. Otherwise the table must exist.",
    attributes: { type: "checkbox" },
    read: Boolean,
  },
  start_from: {
    label: "Start from",
    hint: "A date or a time, in UTC. Earlier rows are skipped.",
    attributes: { placeholder: "YYYY-MM-DD" },
  },
  columns: {
    label: "Only these columns",
    hint: "Names between commas. Empty for all.",
    read: list,
  },
  exclude: { label: "Columns to leave out", hint: "These never leave Postgres.", read: list },
  hash: { label: "Columns to hash", hint: "Sent as an HMAC under ECHO_HASH_KEY.", read: list },
  max_bad_rows: {
    label: "Bad rows allowed",
    hint: "How many a run may set aside before it fails.",
    attributes: { ...NUMERIC, placeholder: "0" },
    read: (text) => number(text || "0"),
  },
};

/** Those that can also be changed later, beside `every_hours`. */
export const ROW_FIELDS = ["max_bad_rows", "columns", "exclude", "hash"];

/**
 * @param {string} name
 * @param {string} error
 * @param {Attributes} [attributes]
 * @param {View[]} [options]
 */
export function definitionField(name, error, attributes, options = FIELDS[name].options) {
  const { label, hint, attributes: usual } = FIELDS[name];
  return field(name, label, { hint, error, options, attributes: { ...usual, ...attributes } });
}

/**
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
export function readDefinition(form, names) {
  const read = (/** @type {string} */ name) => (FIELDS[name].read ?? String)(textOf(form, name));
  return Object.fromEntries(names.map((name) => [name, read(name)]));
}
