#include "tests/fakes/cloud.h"

static void free_upload(void *pointer)
{
    g_autofree FakeUpload *upload = pointer;
    cJSON_Delete(upload->metadata);
    g_string_free(upload->data, true);
}

static void free_job(void *pointer)
{
    g_autofree FakeJob *job = pointer;
    cJSON_Delete(job->resource);
    PQclear(job->rows);
    if (job->data != NULL)
        g_string_free(job->data, true);
}

static void free_object(void *pointer)
{
    g_autofree FakeObject *object = pointer;
    g_free(object->content_type);
    g_string_free(object->content, true);
}

FakeGoogle *fake_google_new(void)
{
    FakeGoogle *google = g_new(FakeGoogle, 1);
    *google = (FakeGoogle){
        .uploading = MONITOR_INIT,
        .uploads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_upload),
        .working = MONITOR_INIT,
        .jobs = g_ptr_array_new_with_free_func(free_job),
        .storing = MONITOR_INIT,
        .objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_object),
        .signing = MONITOR_INIT,
        .tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return google;
}

void fake_google_free(FakeGoogle *google)
{
    g_hash_table_unref(google->uploads);
    g_ptr_array_unref(google->jobs);
    g_hash_table_unref(google->objects);
    g_hash_table_unref(google->tokens);
    EVP_PKEY_free(google->key);
    g_free(google);
}

bool exchange_answer_json(Exchange *exchange, const cJSON *body)
{
    g_autofree char *json = json_print(body);
    exchange_answer(exchange, 200, json);
    return true;
}

cJSON *exchange_parse(Exchange *exchange, const char *content_type, Bytes body)
{
    g_autoptr(cJSON) json = json_parse(body.data, body.size, NULL);
    if (content_type != NULL && g_str_has_prefix(content_type, "application/json") &&
        cJSON_IsObject(json))
        return g_steal_pointer(&json);
    exchange_refuse(exchange, 400, "parseError", "Invalid JSON payload received.");
    return NULL;
}

cJSON *exchange_json(Exchange *exchange)
{
    return exchange_parse(exchange, exchange_header(exchange, "Content-Type"),
                          (Bytes){exchange->body->str, exchange->body->len});
}

bool exchange_unsupported(Exchange *exchange, const char *what)
{
    return exchange_refuse(exchange, 501, "notImplemented", "The stand-in does not have %s", what);
}
