#include "server/handlers.h"

bool list_jobs(Call *call, GError **error)
{
    cJSON *jobs = jobs_list(call->app->services->clients.jobs_folder, error);
    if (jobs == NULL)
        return false;
    cJSON *answer = cJSON_CreateObject();
    json_set(answer, "jobs", jobs);
    return call_answer(call, 200, answer);
}
