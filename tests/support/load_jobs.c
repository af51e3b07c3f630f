#include "tests/support/load_jobs.h"

Rig *google_rig(int rows, const char *const *settings, const char **id)
{
    Rig *rig = rig_start(VIA_GOOGLE, settings);
    add_sample_events(rig->database, rows);
    *id = rig_export(rig, "");
    return rig;
}

const char *load_jobs(Rig *rig)
{
    g_autoptr(cJSON) jobs = fake_jobs(rig->fake);
    const char *all = "";
    for (const cJSON *job = jobs->child; job != NULL; job = job->next) {
        const char *end = json_text(json_get(json_get(job, "status"), "errorResult"), "reason");
        if (end == NULL)
            end = json_text(json_get(json_get(job, "statistics"), "load"), "outputRows");
        if (json_get(json_get(job, "configuration"), "load") != NULL)
            all = text("%s%s%s", all, *all != '\0' ? "," : "", end != NULL ? end : "running");
    }
    return all;
}

const cJSON *run_failing(const Server *server, const char *id, const char *part)
{
    const cJSON *report = run_export(server, id, "failed");
    assert_error(report, part);
    return report;
}

static void rename_limits(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    if (!g_str_equal(exchange->call, "tables.get"))
        return;
    exchange_serve(exchange);
    g_string_replace(exchange->answer, "maxLength", "hiddenLength", 0);
}

void hide_length_limits(Rig *rig)
{
    fake_hook(rig->fake, rename_limits, NULL);
}
