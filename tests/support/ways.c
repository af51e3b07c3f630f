#include "tests/support/ways.h"

#include <signal.h>

Trip trip_on(Database *database, Way way, const char *const *settings)
{
    Trip trip = {rig_on(database), way, NULL};
    trip_serve(&trip, settings);
    return trip;
}

void trip_serve(const Trip *trip, const char *const *settings)
{
    static const Via SETTINGS[] = {
        [BY_LOAD_JOBS] = VIA_GOOGLE, [BY_STADO] = VIA_BOTH, [BY_STADO_UNREADABLE] = VIA_STADO};
    Server *last = trip->rig->server;
    if (last != NULL && last->pid != 0)
        ck_assert_msg(server_end(last, SIGTERM) == 0, "%s", server_log(last));
    rig_serve(trip->rig, SETTINGS[trip->way], settings);
}

void trip_export(Trip *trip, const char *changes)
{
    const char *via = trip->way == BY_LOAD_JOBS ? "google" : "stado";
    trip->id =
        rig_export(trip->rig, text("'via':'%s'%s%s", via, *changes != '\0' ? "," : "", changes));
}

const cJSON *trip_adds(const Trip *trip, int64_t rows)
{
    int64_t before = rows_stored(trip->rig);
    const cJSON *report = run_export(trip->rig->server, trip->id, "done");
    int64_t gained = rows_stored(trip->rig) - before;
    int64_t told =
        json_integer(report, "loaded_rows", -1) - json_integer(report, "resumed_rows", 0);
    ck_assert_msg(gained == rows && told == rows, "expected %d rows, and the table gained %d: %s",
                  (int)rows, (int)gained, printed(report));
    return report;
}

void trip_is_held(const Trip *trip, const char *part)
{
    const Server *server = trip->rig->server;
    int64_t before = rows_stored(trip->rig);
    for (int i = 0; i < 2; i++) {
        const cJSON *report = run_export(server, trip->id, "failed");
        const cJSON *export = listed_export(server, trip->id);
        assert_error(report, part);
        ck_assert_str_eq(json_text(export, "status"), "held");
        assert_error(report, json_text(export, "held"));
    }
    ck_assert_int_eq(rows_stored(trip->rig), before);
}

void trip_answer(const Trip *trip, const char *choice)
{
    const cJSON *export = change_export(trip->rig->server, trip->id, text("'%s':true", choice));
    ck_assert_str_eq(member(export, "held"), "null");
}
