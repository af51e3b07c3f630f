// The form that creates an export, of a source or of a job.

import { addressOf } from "./address.js";
import { call } from "./api.js";
import { checkupView } from "./check.js";
import { definitionField, readDefinition, ROW_FIELDS } from "./definition.js";
import { dialog, setDialog } from "./dialog.js";
import { h } from "./dom.js";
import { placeRefusal, showOutcome } from "./form.js";
import { icon } from "./icons.js";
import { changed, state, Task, toast } from "./state.js";
import { refresh } from "./sync.js";
import { button, loaded, nothingHere, notice, refusal, verbatim } from "./widgets.js";

/** @import { Checkup, Job } from "./types.js" */

const TABLE_FIELDS = ["project_id", "dataset_id", "table_id"];
const OPTIONS = ["via", "start_from", ...ROW_FIELDS];
const KINDS = {
  source: {
    label: "An Echo table into BigQuery",
    fields: ["source", ...TABLE_FIELDS, "every_hours", "created_by", "manage_table", ...OPTIONS],
  },
  job: { label: "A job", fields: ["job", "every_hours", "created_by"] },
};

const isSound = (/** @type {Job} */ job) => job.fault === null;

class Draft {
  /** @type {keyof typeof KINDS} */
  kind = "source";
  /** @type {Task<{jobs: Job[]}>} */
  jobs = new Task();
  /** @type {Task<Checkup | null>} A check, or the creation. */
  attempt = new Task();
}

/**
 * @param {Draft} draft
 * @param {HTMLFormElement} form
 * @param {(definition: object) => Promise<Checkup | null>} work
 */
async function attempt(draft, form, work) {
  await draft.attempt.runAfresh(() => work(readDefinition(form, KINDS[draft.kind].fields)));
  showOutcome(form);
}

/** @param {object} definition */
async function create(definition) {
  const { id } = await call("POST", "exports", definition);
  await refresh();
  setDialog(null);
  location.hash = addressOf(id);
  toast("Export created");
  return null;
}

/** @param {Draft} draft */
function kindChoice(draft) {
  const choice = (/** @type {keyof typeof KINDS} */ kind) => {
    const onchange = () => {
      Object.assign(draft, { kind, attempt: new Task() });
      if (kind === "job") draft.jobs.run(() => call("GET", "jobs"));
      changed();
    };
    const radio = { type: "radio", name: "kind", checked: kind === draft.kind, onchange };
    return h("label", {}, h("input", radio), KINDS[kind].label);
  };
  const group = { role: "radiogroup", "aria-label": "What to export" };
  return h("div.choice", group, choice("source"), choice("job"));
}

/**
 * @param {Job[]} jobs
 * @param {string} error
 */
function jobFields(jobs, error) {
  if (jobs.length === 0) {
    const advice =
      "A job is a file on the server: <route>/<schema>/<table>/job.yaml in ECHO_JOBS_DIR.";
    return nothingHere("No jobs found", advice);
  }
  const option = (/** @type {Job} */ { name, actions }) =>
    h("option", { value: name }, `${name} (${actions.join(", ")})`);
  const faultNotice = (/** @type {Job} */ { name, fault }) =>
    fault &&
    notice(
      "warning",
      `${name} has a fault`,
      verbatim(`${fault.file}${fault.line ? `, line ${fault.line}` : ""}: ${fault.cause}`),
    );
  const options = jobs.filter(isSound).map(option);
  return [
    options.length > 0 && definitionField("job", error, {}, options),
    ...jobs.map(faultNotice),
  ];
}

/** @param {Draft} draft */
function body(draft) {
  const { at, elsewhere } = placeRefusal(draft.attempt.error, KINDS[draft.kind].fields);
  const input = (/** @type {string} */ name) => definitionField(name, at(name));
  const sources = state.listing?.sources.map((name) => h("option", {}, name));
  const hidden = draft.kind !== "source";
  return [
    kindChoice(draft),
    h(
      "div.stack",
      { hidden },
      definitionField("source", at("source"), {}, sources),
      h("div.fields.three", {}, TABLE_FIELDS.map(input)),
      input("manage_table"),
    ),
    hidden && loaded(draft.jobs, ({ jobs }) => jobFields(jobs, at("job"))),
    h(
      "div.fields",
      {},
      definitionField("every_hours", at("every_hours"), { value: 1 }),
      input("created_by"),
    ),
    h(
      "details.more",
      { hidden },
      h("summary", {}, icon("chevron"), "More options"),
      h("div.fields", {}, OPTIONS.map(input)),
    ),
    h(
      "div.outcome",
      { role: "status" },
      refusal("The server refused", elsewhere),
      draft.attempt.value && checkupView(draft.attempt.value),
    ),
  ];
}

export function openCreate() {
  const draft = new Draft();
  const check = () =>
    attempt(
      draft,
      /** @type {HTMLFormElement} */ (document.querySelector("dialog form")),
      (fields) => call("POST", "check", fields),
    );
  setDialog(() => {
    const { busy } = draft.attempt;
    const off = busy || (draft.kind === "job" && !draft.jobs.value?.jobs.some(isSound));
    return dialog({
      title: "New export",
      body: body(draft),
      buttons: [
        button("Check first", check, { off }),
        button("Create export", null, { look: "primary", busy, off }),
      ],
      submit: (form) => attempt(draft, form, create),
    });
  });
}
