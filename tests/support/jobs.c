#include "tests/support/jobs.h"

JobRig *job_rig_start(Via via, const char *const *settings)
{
    JobRig *jobs = until_test_ends(g_new(JobRig, 1), g_free);
    Database *source = database_new(), *target = database_new();
    *jobs = (JobRig){rig_on(source),   source,           target,
                     scratch_folder(), scratch_folder(), .temporary = scratch_folder()};
    sql(target, "CREATE SCHEMA mart");
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add_many(
        all, text("ECHO_JOBS_DIR=%s", jobs->folder), text("ECHO_FILES_DIR=%s", jobs->files),
        text("TMPDIR=%s", jobs->temporary), text("ECHO_ROUTE_SHOP_URL=%s", source->url),
        text("ECHO_TARGET_URL=%s", target->url), NULL);
    for (; settings != NULL && *settings != NULL; settings++)
        g_strv_builder_add(all, *settings);
    jobs->settings = until_test_ends(g_strv_builder_end(all), (GDestroyNotify)g_strfreev);
    rig_serve(jobs->rig, via, jobs->settings);
    return jobs;
}

void put_job_file(const JobRig *jobs, const char *name, const char *file, const char *content)
{
    g_autofree char *folder = g_strdelimit(g_strdup(name), ".", '/');
    write_file(jobs->folder, text("%s/%s", folder, file), content);
}

void put_job(const JobRig *jobs, const char *yaml, const char *input)
{
    put_job_file(jobs, JOB, "job.yaml", yaml);
    put_job_file(jobs, JOB, "input.sql", input);
}

const char *schedule_job(const JobRig *jobs, const char *name)
{
    return json_text(call(jobs->rig->server, 201, "POST", EXPORTS,
                          text("{'job':'%s','every_hours':1,'created_by':'ops'}", name)),
                     "id");
}

static const cJSON *run_job(JobRig *jobs, const char *outcome)
{
    if (jobs->id == NULL)
        jobs->id = schedule_job(jobs, JOB);
    return run_export(jobs->rig->server, jobs->id, outcome);
}

int64_t job_done(JobRig *jobs)
{
    const cJSON *report = run_job(jobs, "done");
    assert_count(report, "source_rows", json_integer(report, "loaded_rows", -2));
    return json_integer(report, "loaded_rows", -1);
}

const char *job_failed(JobRig *jobs)
{
    return json_text(run_job(jobs, "failed"), "error");
}

const char *files_under(const char *folder)
{
    Outcome found = run_program(
        WORDS("sh", "-c", "find \"$0\" -type f -printf '%P\\n' | LC_ALL=C sort | paste -sd ' '",
              folder),
        NULL);
    return text("%.*s", (int)strcspn(found.out, "\n"), found.out);
}
