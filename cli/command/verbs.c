#include "cli/command/verbs.h"

#include "cli/client.h"
#include "cli/command/terminal.h"

/* clang-format off */
const Flag FLAGS[] = {
    {"--source", "source", FLAG_TEXT, "<table>", "The Echo table to load"},
    {"--project", "project_id", FLAG_TEXT, "<project>", "The Google Cloud project to load into"},
    {"--dataset", "dataset_id", FLAG_TEXT, "<dataset>", "The BigQuery dataset"},
    {"--table", "table_id", FLAG_TEXT, "<table>", "The BigQuery table"},
    {"--every-hours", "every_hours", FLAG_NUMBER, "<hours>", "How many hours apart it runs"},
    {"--by", "created_by", FLAG_TEXT, "<name>", "Who is acting"},
    {"--job", "job", FLAG_TEXT, "<job>",
     "A job, as export jobs names it, in place of a source and a table"},
    {"--via", "via", FLAG_TEXT, "<stado|google>",
     "The way into BigQuery. Default: Stado if the server has it"},
    {"--manage-table", "manage_table", FLAG_SWITCH, NULL,
     "Create the BigQuery table, and add new columns to it"},
    {"--no-manage-table", "manage_table", FLAG_SWITCH_OFF, NULL,
     "Leave the BigQuery table's columns to you from now on"},
    {"--start-from", "start_from", FLAG_TEXT, "<time>",
     "Skip rows before this date or time, in UTC unless it has a zone"},
    {"--columns", "columns", FLAG_LIST, "<a,b>", "Only these columns leave Postgres"},
    {"--exclude", "exclude", FLAG_LIST, "<a,b>", "These columns never leave Postgres"},
    {"--hash", "hash", FLAG_LIST, "<a,b>", "Send these columns as their HMAC-SHA256"},
    {"--new-columns", "new_columns", FLAG_TEXT, "<allow|hold>",
     "Send a column that appears, or hold the export. Default: hold with --exclude or --hash"},
    {"--max-bad-rows", "max_bad_rows", FLAG_NUMBER, "<rows>",
     "How many refused rows a run may set aside before it fails. Default: 0"},
    {"--paused", "paused", FLAG_SWITCH, NULL, "Keep it off the schedule until it is resumed"},
    {"--all", "all", FLAG_SWITCH, NULL, "Every export that is held, in place of an export id"},
    {"--limit", "limit", FLAG_NUMBER, "<reports>", "At most this many reports"},
    {"--before", "before", FLAG_TEXT, "<run-id>", "Only reports older than this one"},
    {"--from", "from", FLAG_TEXT, "<time>", "Where the comparison starts. Default: 30 days back"},
    {"--to", "to", FLAG_TEXT, "<time>",
     "Where the comparison ends; a date means all of that day. Default: now"},
    {"--repair", "repair", FLAG_SWITCH, NULL, "Also load the rows that are missing"},
    {0},
};
/* clang-format on */

static bool judge_report(const cJSON *report)
{
    if (g_strcmp0(json_text(report, "outcome"), "failed") != 0)
        return true;
    const char *cause = json_text(report, "error");
    terminal_say("the run failed: %s", cause != NULL ? cause : "see its report");
    return false;
}

/* A reset does not end every hold. It was still made, so this is no failure. */
static bool judge_reset(const cJSON *export)
{
    const char *sentence = json_text(export, "held");
    if (sentence != NULL)
        terminal_say("the export is reset, but still held: %s", sentence);
    return true;
}

static bool judge_check(const cJSON *answer)
{
    return json_flag(answer, "ok");
}

static bool judge_verify(const cJSON *answer)
{
    const char *statement = json_text(answer, "remove_repeats");
    if (statement != NULL) {
        terminal_say(
            "Some rows are repeated. This statement, run in BigQuery, removes the copies:");
        terminal_say_lines(statement);
    }
    return judge_report(json_get(answer, "repair")) && json_flag(answer, "ok");
}

#define TARGET "--source --project --dataset --table"
#define SCHEDULE "--every-hours --by"
#define LISTS "--columns --exclude --hash"
#define OPTIONS "--via --manage-table --start-from " LISTS " --new-columns --max-bad-rows"
#define DEFINITION TARGET " " SCHEDULE " --job " OPTIONS " --paused"

/* clang-format off */
const Verb VERBS[] = {
    {"list", "GET", API_EXPORTS, NO_SUBJECT,
     .meaning = "Every export with its status, any hold and its newest report, and the sources"},
    {"create", "POST", API_EXPORTS, NO_SUBJECT,
     .meaning = "Schedule a source's rows for a BigQuery table, or schedule a job",
     .flags = DEFINITION, .needs = TARGET " " SCHEDULE, .needs_for_job = "--job " SCHEDULE},
    {"remove", "DELETE", API_EXPORTS, AN_EXPORT,
     .meaning = "Remove an export and its reports. What it loaded stays"},
    {"run", "POST", API_RUNS, AN_EXPORT,
     .meaning = "Run an export now, and wait for its report",
     .starts_run = true, .judge = judge_report},
    {"runs", "GET", API_RUNS, AN_EXPORT,
     .meaning = "An export's reports, newest first",
     .flags = "--limit --before"},
    {"update", "PATCH", API_EXPORTS, AN_EXPORT,
     .meaning = "Change an export, which keeps its place. An empty value clears a list or a choice",
     .flags = "--every-hours " OPTIONS " --no-manage-table", .clears = true},
    {"pause", "PATCH", API_EXPORTS, AN_EXPORT,
     .meaning = "Take an export off the schedule. It can still be run by hand",
     .fields = "{\"paused\":true}"},
    {"resume", "PATCH", API_EXPORTS, AN_EXPORT,
     .meaning = "Put a paused export back on the schedule",
     .fields = "{\"paused\":false}"},
    {"accept", "PATCH", API_EXPORTS, AN_EXPORT,
     .meaning = "End a hold: what it describes is meant, so go on from the checkpoint",
     .flags = "--all", .fields = "{\"accept\":true}"},
    {"reset", "PATCH", API_EXPORTS, AN_EXPORT,
     .meaning = "Forget the checkpoint. The next run sends each row that the destination can't show",
     .fields = "{\"reset\":true}", .judge = judge_reset},
    {"cancel", "DELETE", API_RUNS, AN_EXPORT,
     .meaning = "Stop an export's run. The next one goes on from there"},
    {"check", "POST", "/api/warehouse/check", AN_EXPORT_OR_FLAGS,
     .meaning = "Say what works and what doesn't, for an export or for the flags of create",
     .flags = DEFINITION, .needs = TARGET, .needs_for_job = "--job", .judge = judge_check},
    {"schema", "GET", "/api/warehouse/schema", A_SOURCE_OR_EXPORT,
     .meaning = "The schema file that bq mk takes, for a source or an export",
     .flags = LISTS},
    {"jobs", "GET", "/api/warehouse/jobs", NO_SUBJECT,
     .meaning = "The jobs that the server has, each with its fault if it has one"},
    {"rejected", "GET", "/api/warehouse/rejected", AN_EXPORT,
     .meaning = "The rows that an export has set aside, and why"},
    {"retry", "POST", "/api/warehouse/retry", AN_EXPORT,
     .meaning = "Read the rows that were set aside again, and load them",
     .starts_run = true, .judge = judge_report},
    {"verify", "POST", "/api/warehouse/verify", AN_EXPORT,
     .meaning = "Compare the source with the BigQuery table, day by day",
     .flags = "--from --to --repair", .starts_run = true, .judge = judge_verify},
    {0},
};
/* clang-format on */

const Verb *verb_named(const char *name)
{
    for (const Verb *verb = VERBS; verb->name != NULL; verb++) {
        if (g_str_equal(verb->name, name))
            return verb;
    }
    return NULL;
}

char **verb_words(const char *list)
{
    return g_strsplit(list != NULL ? list : "", " ", -1);
}

const Flag *verb_flag(const Verb *verb, const char *name)
{
    g_auto(GStrv) taken = verb_words(verb->flags);
    for (const Flag *flag = FLAGS; flag->name != NULL; flag++) {
        if (g_str_equal(flag->name, name))
            return g_strv_contains((const char *const *)taken, name) ? flag : NULL;
    }
    return NULL;
}
