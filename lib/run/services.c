#include "run/services.h"

enum { CALL_CONNECTIONS = 3, BOOK_CONNECTIONS = 3, VERIFICATIONS = 2 };

static GHashTable *open_routes(const Config *config, Semaphore *gate)
{
    GHashTable *pools =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)pool_free);
    GHashTableIter routes;
    g_hash_table_iter_init(&routes, config->route_urls);
    for (void *name, *url; g_hash_table_iter_next(&routes, &name, &url);)
        g_hash_table_insert(pools, name, pool_new(name, url, gate));
    return pools;
}

Services *services_new(const Config *config)
{
    static const char DATABASE[] = "ECHO_DATABASE_URL";
    Services *services = g_new(Services, 1);
    *services = (Services){.config = config,
                           .call_gate = semaphore_new(CALL_CONNECTIONS),
                           .book_gate = semaphore_new(BOOK_CONNECTIONS),
                           .verify_gate = semaphore_new(VERIFICATIONS),
                           .copy_gate = semaphore_new((unsigned)config->source_copies)};
    services->calls = pool_new(DATABASE, config->database_url, services->call_gate);
    services->books = pool_new(DATABASE, config->database_url, services->book_gate);
    services->loader = (Loader){
        .reads = pool_new(DATABASE, config->database_url, services->copy_gate),
        .stado =
            config->stado_url != NULL ? stado_new(config->stado_url, config->stado_token) : NULL,
        .google = google_new(&config->google),
        .load_job_rows = config->load_job_rows,
        .late = config->late_row_seconds * SECOND,
        .hash_key = config->hash_key,
    };
    services->alerter = alerter_new(services->books, config->alert_url);
    services->jobs = (Jobs){config->jobs_folder,  config->target_url,
                            config->files_folder, open_routes(config, services->copy_gate),
                            &services->loader,    config->google.credentials_path};
    return services;
}

void services_free(Services *services)
{
    if (services == NULL)
        return;
    alerter_free(services->alerter);
    g_hash_table_unref(services->jobs.routes);
    google_free(services->loader.google);
    stado_free(services->loader.stado);
    pool_free(services->loader.reads);
    pool_free(services->books);
    pool_free(services->calls);
    semaphore_free(services->verify_gate);
    semaphore_free(services->copy_gate);
    semaphore_free(services->book_gate);
    semaphore_free(services->call_gate);
    g_free(services);
}
