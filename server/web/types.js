// What the API answers, as openapi.yaml describes it. Only the type checker reads this file.

/**
 * @typedef {"new" | "ok" | "running" | "held" | "failing" | "overdue" | "paused"} Status
 *
 * @typedef {object} Export
 * @property {string} id
 * @property {string | null} source
 * @property {string | null} job
 * @property {string | null} project_id
 * @property {string | null} dataset_id
 * @property {string | null} table_id
 * @property {"stado" | "google" | null} via
 * @property {boolean | null} manage_table
 * @property {number} every_hours
 * @property {boolean} paused
 * @property {string | null} start_from
 * @property {string[] | null} columns
 * @property {string[] | null} exclude
 * @property {string[] | null} hash
 * @property {"allow" | "hold" | null} new_columns
 * @property {number | null} max_bad_rows
 * @property {string | null} exported_through
 * @property {string} created_by
 * @property {string} created_at
 * @property {Status} status
 * @property {string | null} held
 * @property {string | null} next_due_at
 * @property {number} rejected_rows
 * @property {Report | null} latest_run
 *
 * @typedef {{exports: Export[], sources: string[], access: "read" | "full"}} Listing
 *
 * @typedef {object} Report
 * @property {string} id
 * @property {"load" | "retry" | "repair"} kind
 * @property {"running" | "done" | "failed"} outcome
 * @property {string} started_at
 * @property {string | null} finished_at
 * @property {string | null} from_time
 * @property {string | null} through_time
 * @property {number} source_rows
 * @property {number} loaded_rows
 * @property {number} resumed_rows
 * @property {number} rejected_rows
 * @property {number | null} expected_rows
 * @property {number | null} files
 * @property {number | null} bytes
 * @property {string | null} error
 * @property {string[]} warnings
 *
 * @typedef {object} Job
 * @property {string} name
 * @property {string[]} actions
 * @property {{file: string, line: number | null, cause: string} | null} fault
 *
 * @typedef {object} Checkup
 * @property {boolean} ok
 * @property {{name: string, status: "ok" | "warning" | "failed" | "skipped", message: string}[]} checks
 *
 * @typedef {{name: string, type: string, mode: string}} Column
 *
 * @typedef {object} RejectedRow
 * @property {string} id
 * @property {string} time
 * @property {string | null} column
 * @property {string} reason
 *
 * @typedef {object} Counts
 * @property {number} source_rows
 * @property {number} warehouse_rows
 * @property {number} missing_rows
 * @property {number} repeated_rows
 * @property {number} set_aside_rows
 * @property {number} no_longer_at_source_rows
 * @property {number} waiting_rows
 *
 * @typedef {object} Findings
 * @property {boolean} ok
 * @property {string} from
 * @property {string} to
 * @property {number} bytes_billed
 * @property {(Counts & {day: string})[]} days
 * @property {string | null} remove_repeats
 * @property {Report | null} repair
 *
 * @typedef {Counts & Findings} Verification
 */

export {};
