#include "run/perform.h"

#include "base/log.h"
#include "run/table_export.h"
#include "store/reports.h"

cJSON *perform(const Services *services, Run *run, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool done = stop_check(run->stop, &failure) &&
                (run->export->job != NULL ? job_run(&services->jobs, run, &failure)
                                          : table_export_run(&services->loader, run, &failure));
    run->expected_rows = NOT_COUNTED;
    cJSON *report = run_finish(run, failure, error);
    log_line("run %s of export %s %s after %s rows%s%s", run->id, run->export->id,
             done ? "done" : "failed", digits(run->loaded_rows).text, done ? "" : ": ",
             done ? "" : failure->message);
    if (report != NULL && run->by_cron)
        reports_audit(run->store, report);
    alerter_notice(services->alerter, run->export->id);
    return report;
}
