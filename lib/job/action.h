/* A job as read from its files, and the kinds of action. For the files of this folder.
 * A new kind is one file that defines an ActionType, and its row in ACTION_TYPES. */
#pragma once
#include "destination/dat/dat.h"
#include "destination/postgres/target.h"
#include "job/job.h"
#include "job/sql_text.h"

typedef struct {
    char *root;                   /* the jobs' folder, without links */
    char *name, *folder;          /* route.schema.table, and route/schema/table */
    char *route, *schema, *table; /* the parts of the name */
    GPtrArray *actions;           /* of Action */
    struct {
        char *file, *cause; /* NULL for a sound job */
        int line;
    } fault;
} Job;

typedef enum {
    KEY_TEXT,
    KEY_FLAG,
    KEY_LIST,  /* or a single value */
    KEY_NAMES, /* a list without repeats, or its values between commas */
} KeyKind;

typedef struct {
    const char *name;
    KeyKind kind;
} Key;

typedef struct {
    char **values; /* one at least */
    int line;
} Element;

typedef struct Action Action;

/* What the actions of one run share. */
typedef struct {
    const Jobs *jobs;
    const Job *job;
    Run *run;
    GHashTable *variables; /* the placeholders' values; see progress_set() */
    Pg *target;            /* see progress_target() */
    GHashTable *paths;     /* the set of those published so far */
    GPtrArray *dats;       /* the Dat of each export to a file so far */
} Progress;

typedef struct {
    const char *name, *alias;
    const Key *keys; /* ended by one without a name */
    /* Reads the action's files, and finds what can be found without a database. False after it
     * has set the job's fault. */
    bool (*check)(Action *action);
    bool (*run)(const Action *action, Progress *progress, GError **error);
    /* Tries what `run` will need, and changes nothing. */
    bool (*rehearse)(const Action *action, Progress *progress, GError **error);
} ActionType;

struct Action {
    const ActionType *type;
    Job *job;
    int line;
    GHashTable *elements; /* key -> Element */
    GHashTable *files;    /* name -> SqlText */
    /* For `check` to set. */
    char *stream_name; /* under which it remembers its place, if it does */
    bool writes_dat;
};

extern const ActionType EXPORT_ACTION, IMPORT_ACTION, RUNSQL_ACTION, PUBLISH_ACTION;
extern const ActionType *const ACTION_TYPES[]; /* ended by NULL */

/* folder.c */

/* ERROR_INVALID if there is no such job. One that has a fault is still returned. */
Job *job_load(const Jobs *jobs, const char *name, GError **error);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)
bool job_is_on_bigquery(const Job *job);
/* `file` is within the job's folder. Always returns false. */
bool job_fault(Job *job, const char *file, int line, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* The bytes of a file in the job's folder, for the caller to free. */
GString *job_read(const Job *job, const char *file, GError **error);

/* job_file.c: reads job.yaml into the job's actions, and checks each. False after a fault. */

#define JOB_FILE "job.yaml"
bool job_file_read(Job *job);

/* action.c. Results are borrowed from the action, and NULL for a key that is absent. */

/* Adds it to the job, which owns it. */
Action *action_new(Job *job, const ActionType *type, int line);
void action_free(Action *action);
char **action_list(const Action *action, const char *key);
const char *action_text(const Action *action, const char *key); /* the first value */
bool action_flag(const Action *action, const char *key);
/* Whether the key has this value, in any letter case. */
bool action_is(const Action *action, const char *key, const char *value);
/* The action before this one, or NULL. */
const Action *action_before(const Action *action);
const SqlText *action_sql(const Action *action, const char *file);

/* These are for `check`. Each is false after it has set the job's fault. */

/* At the key's line, or else the action's. */
bool action_fault(const Action *action, const char *key, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
bool action_require(const Action *action, const char *key, const char *purpose);
/* The key, if given, must be one of `choices`, which end with NULL. */
bool action_choose(const Action *action, const char *key, const char *const *choices);
/* Reads `file`, a value of `key`, for action_sql(). It may use the placeholders in `names`. */
bool action_read_sql(Action *action, const char *key, const char *file, SqlKind kind,
                     const char *const *names);
/* The key's value, if given, may use the placeholders in `names`. */
bool action_check_template(const Action *action, const char *key, const char *const *names);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TARGET_NAMES "target_schema", "target_table"

/* job.c */

/* Gives a placeholder its value for the rest of the run, or with NULL none. */
void progress_set(Progress *progress, const char *name, const char *value);
/* `text` with its placeholders filled in. The caller owns it. */
char *progress_render(const Progress *progress, const char *text, GError **error);
/* The database of the job's route. Borrowed. */
Pool *progress_source(const Progress *progress, GError **error);
/* The run's one connection to the target, opened when first wanted. Borrowed. */
Pg *progress_target(Progress *progress, GError **error);
