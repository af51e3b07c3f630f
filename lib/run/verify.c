#include "run/verify.h"

#include "run/source_export.h"
#include "transfer/verify.h"

/* An export that is not running, opened for a comparison. */
typedef struct {
    Export *export;
    Task *task;
    SourceExport compiled;
    Checkpoint *checkpoint;
    TimeRange range;
} Subject;

static void subject_clear(Subject *subject)
{
    checkpoint_free(subject->checkpoint);
    source_export_clear(&subject->compiled);
    task_free(subject->task);
    export_free(subject->export);
    *subject = (Subject){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static bool subject_open(Subject *subject, const Services *services, const Verification *wanted,
                         Stop *stop, GError **error)
{
    const Clients *clients = &services->clients;
    const Export *export = subject->export = exports_get(services->calls, wanted->export_id, error);
    if (export == NULL)
        return false;
    if (export->job != NULL)
        return error_set(error, ERROR_INVALID,
                         "export_id names a job; only an export of a source can be verified");
    if (clients->bigquery.google == NULL)
        return error_set(error, ERROR_INVALID,
                         "verify queries BigQuery itself, also for an export that loads through "
                         "Stado, so it needs Google credentials: " GOOGLE_NOT_CONFIGURED);
    if (!exports_check_idle(services->calls, export, error))
        return false;

    Task *task = subject->task = task_new(export->id, stop);
    task->started_at = export->read_at;
    if (!source_export_init(&subject->compiled, clients, clients->echo, export, task, error))
        return false;
    Transfer *transfer = &subject->compiled.transfer;
    subject->checkpoint =
        checkpoint_read(services->calls, task, transfer_checkpoint_key(transfer), error);
    if (subject->checkpoint == NULL)
        return false;
    return transfer_open_verify(transfer, subject->checkpoint, wanted->from, wanted->to,
                                &subject->range, error);
}

static cJSON *repair(Runner *runner, const char *id, Span *span, GError **error)
{
    g_autoptr(Ticket) ticket =
        runner_start(runner, &(Claim){id, RUN_REPAIR, .span = span}, NULL, error);
    return ticket != NULL ? ticket_wait(ticket, error) : NULL;
}

static cJSON *repair_and_compare(Runner *runner, const Services *services,
                                 const Verification *wanted, GError **error)
{
    Stop *stop = runner_shutdown(runner);
    g_auto(Subject) subject = {0};
    if (!subject_open(&subject, services, wanted, stop, error))
        return NULL;
    Span span = {.range = subject.range};
    g_autoptr(cJSON) report = NULL;
    if (wanted->repair) {
        subject_clear(&subject); /* the repair changes both the checkpoint and the table */
        report = repair(runner, wanted->export_id, &span, error);
        if (report == NULL || !subject_open(&subject, services, wanted, stop, error))
            return NULL;
    }

    TimeRange range = span.range;
    g_autoptr(cJSON) findings = cJSON_CreateObject();
    cJSON_AddStringToObject(findings, "export_id", subject.export->id);
    json_set(
        findings, "from",
        json_from_text(range.after != INSTANT_MIN ? instant_text(range.after + 1).text : NULL));
    cJSON_AddStringToObject(findings, "to", instant_text(range.through).text);
    if (!transfer_verify(&subject.compiled.transfer, subject.checkpoint, range, findings, error))
        return NULL;
    /* A run that began meanwhile makes the rows that it delivers look missing. */
    if (json_integer(findings, "missing_rows", 0) > 0 &&
        !exports_check_idle(services->calls, subject.export, error))
        return NULL;
    cJSON_AddNumberToObject(findings, "bytes_billed",
                            (double)(span.bytes_billed + subject.task->bytes_billed));
    json_set(findings, "repair", report != NULL ? g_steal_pointer(&report) : cJSON_CreateNull());
    return g_steal_pointer(&findings);
}

cJSON *verify(Runner *runner, const Services *services, const Verification *wanted, GError **error)
{
    if (!semaphore_acquire(services->verifications, runner_shutdown(runner), error))
        return NULL;
    cJSON *findings = repair_and_compare(runner, services, wanted, error);
    semaphore_release(services->verifications);
    return findings;
}
