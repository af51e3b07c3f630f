/* Cloud Storage's uploads. */
#include "tests/fakes/cloud.h"
#include "tests/fakes/routes.h"

#define OBJECT_NAME "^(?!\\.\\.?\\z|\\.well-known/acme-challenge/)[^\\r\\n]+\\z"

/* By a table of its own, so that it shares nothing with the way the product works it out. */
static char *crc32c_of(Bytes data)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0x82F63B78 : 0);
    }
    for (size_t i = 0; i < data.size; i++)
        crc = crc >> 8 ^ table[(crc ^ (uint8_t)data.data[i]) & 0xFF];
    crc = htobe32(~crc);
    return g_base64_encode((const guchar *)&crc, sizeof crc);
}

static char *md5_of(Bytes data)
{
    guchar digest[16];
    EVP_Digest(data.data, data.size, digest, NULL, EVP_md5(), NULL);
    return g_base64_encode(digest, sizeof digest);
}

/* Adds the sum to `resource`, and compares it with any that the upload gave. Takes `sum`. */
static bool check_sum(Exchange *exchange, cJSON *resource, const char *field, const char *label,
                      char *sum, bool *given)
{
    const char *header = exchange_header(exchange, "X-Goog-Hash"),
               *stated = json_text(resource, field);
    const char *sent = header != NULL ? strstr(header, label) : NULL;
    bool right = (stated == NULL || g_str_equal(stated, sum)) &&
                 (sent == NULL || g_str_has_prefix(sent + strlen(label), sum));
    *given |= stated != NULL || sent != NULL;
    json_set(resource, field, cJSON_CreateString(sum));
    g_free(sum);
    return right || exchange_refuse(exchange, 400, "invalid",
                                    "Provided %s doesn't match the calculated one.", field);
}

/* Puts what the request's address and `type_header` say into the metadata, and checks it. */
static bool complete(Exchange *exchange, cJSON *metadata, const char *type_header)
{
    const char *const keys[] = {"name", "ifGenerationMatch", "contentType"};
    const char *const values[] = {
        exchange_argument(exchange, "name"), exchange_argument(exchange, "ifGenerationMatch"),
        type_header != NULL ? exchange_header(exchange, type_header) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (values[i] != NULL && json_get(metadata, keys[i]) == NULL)
            json_set(metadata, keys[i], cJSON_CreateString(values[i]));
    }
    const char *name = json_text(metadata, "name");
    return (name != NULL && strlen(name) <= 1024 && g_utf8_validate(name, -1, NULL) &&
            g_regex_match_simple(OBJECT_NAME, name, 0, 0)) ||
           exchange_refuse(exchange, 400, "invalid", "The specified object name is not valid.");
}

static bool may_replace(Exchange *exchange, const cJSON *resource, const char *path,
                        const FakeObject *old)
{
    int64_t generation = old != NULL ? old->generation : 0;
    if (json_integer(resource, "ifGenerationMatch", generation) != generation)
        return exchange_refuse(exchange, 412, "conditionNotMet",
                               "At least one of the pre-conditions you specified did not hold.");
    return old == NULL ||
           (fake_check_role(exchange, ROLE_OBJECT_USER, "storage.objects.delete", path) &&
            (uptime() - old->written_at >= SECOND ||
             exchange_refuse(exchange, 429, "rateLimitExceeded",
                             "The object %s exceeded the rate limit for object mutation "
                             "operations (create, update, and delete).",
                             path)));
}

static bool put_object(Exchange *exchange, const cJSON *metadata, Bytes data)
{
    g_autoptr(cJSON) resource = cJSON_Duplicate(metadata, true);
    bool summed = false;
    if (!complete(exchange, resource, NULL) ||
        !check_sum(exchange, resource, "crc32c", "crc32c=", crc32c_of(data), &summed) ||
        !check_sum(exchange, resource, "md5Hash", "md5=", md5_of(data), &summed))
        return false;
    FakeGoogle *google = exchange->fake->google;
    g_autofree char *path = g_strjoin("/", exchange->ids[0], json_text(resource, "name"), NULL);
    HOLD(&google->storing);
    if (!may_replace(exchange, resource, path, g_hash_table_lookup(google->objects, path)))
        return false;
    const char *type = json_text(resource, "contentType");
    FakeObject *object = g_new(FakeObject, 1);
    *object = (FakeObject){g_strdup(type != NULL ? type : "application/octet-stream"),
                           g_string_new_len(data.data, (gssize)data.size), summed,
                           g_get_real_time(), uptime()};
    g_hash_table_replace(google->objects, g_steal_pointer(&path), object);
    json_set(resource, "bucket", cJSON_CreateString(exchange->ids[0]));
    json_set_integer(resource, "generation", object->generation);
    json_set_integer(resource, "size", (int64_t)data.size);
    return exchange_answer_json(exchange, resource);
}

bool serve_object_upload(Exchange *exchange)
{
    if (!fake_check_token(exchange, "devstorage.read_write") ||
        !fake_check_role(exchange, ROLE_OBJECT_CREATOR | ROLE_OBJECT_USER, "storage.objects.create",
                         exchange->ids[0]))
        return false;
    if (g_str_has_prefix(exchange->ids[0], "missing"))
        return exchange_refuse(exchange, 404, "notFound", "The specified bucket does not exist.");
    if (fake_upload_is(exchange, "multipart"))
        return fake_upload_multipart(exchange, put_object);
    bool resumable = fake_upload_is(exchange, "resumable");
    if (!resumable && !fake_upload_is(exchange, "media"))
        return exchange_refuse(exchange, 400, "invalid", "Invalid uploadType");
    g_autoptr(cJSON) metadata =
        resumable && exchange->body->len > 0 ? exchange_json(exchange) : cJSON_CreateObject();
    if (metadata == NULL ||
        !complete(exchange, metadata, resumable ? "X-Upload-Content-Type" : "Content-Type"))
        return false;
    return resumable
               ? fake_upload_start(exchange, metadata, put_object)
               : put_object(exchange, metadata, (Bytes){exchange->body->str, exchange->body->len});
}

/* It answers for the two permissions that uploads take, whichever are asked about. */
bool serve_bucket_permissions(Exchange *exchange)
{
    if (!fake_check_token(exchange, "devstorage.read_write"))
        return false;
    if (exchange_argument(exchange, "permissions") == NULL)
        return exchange_refuse(exchange, 400, "required", "Required parameter: permissions");
    if (g_str_has_prefix(exchange->ids[0], "missing"))
        return exchange_refuse(exchange, 404, "notFound", "The specified bucket does not exist.");
    unsigned roles = ~exchange->fake->missing_roles;
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON *granted = cJSON_AddArrayToObject(answer, "permissions");
    if (roles & (ROLE_OBJECT_CREATOR | ROLE_OBJECT_USER))
        cJSON_AddItemToArray(granted, cJSON_CreateString("storage.objects.create"));
    if (roles & ROLE_OBJECT_USER)
        cJSON_AddItemToArray(granted, cJSON_CreateString("storage.objects.delete"));
    return exchange_answer_json(exchange, answer);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

char *fake_object_names(Fake *fake)
{
    HOLD(&fake->google->storing);
    guint count = 0;
    g_autofree char **names =
        (char **)g_hash_table_get_keys_as_array(fake->google->objects, &count);
    qsort(names, count, sizeof *names, by_name);
    return g_strjoinv("\n", names);
}

const FakeObject *fake_object(Fake *fake, const char *path)
{
    HOLD(&fake->google->storing);
    return g_hash_table_lookup(fake->google->objects, path);
}
