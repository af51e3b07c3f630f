/* What `echo-cli export` can do. Parsing, refusals, --help, the manual page and completion all
 * follow these two tables. */
#pragma once
#include "base/json.h"

typedef enum {
    FLAG_TEXT,
    FLAG_NUMBER,
    FLAG_LIST,      /* names between commas; it may be given several times */
    FLAG_SWITCH,    /* takes no value, and sets its field to true */
    FLAG_SWITCH_OFF /* the same, but to false */
} FlagKind;

typedef struct {
    const char *name, *field; /* the API's field that it sets */
    FlagKind kind;
    const char *value, *meaning; /* for --help */
} Flag;

/* The word that follows a verb. */
typedef enum { NO_SUBJECT, AN_EXPORT, A_SOURCE_OR_EXPORT, AN_EXPORT_OR_FLAGS } Subject;

typedef struct {
    const char *name, *method, *path;
    Subject subject;
    bool clears;     /* whether a list or a text may be empty, which clears it */
    bool starts_run; /* whether there is progress to show */
    const char *meaning;
    const char *flags, *needs; /* between spaces; each may be NULL */
    const char *needs_for_job; /* in place of `needs`, when --job is given */
    const char *fields;        /* optional: JSON that every call starts from */
    /* Optional: false if the answer is bad news, which it may explain on standard error. */
    bool (*judge)(const cJSON *answer);
} Verb;

/* Each is ended by an entry without a name. The first ORIGINAL_VERBS are those of the usage
 * message's first line. */
extern const Flag FLAGS[];
extern const Verb VERBS[];
enum { ORIGINAL_VERBS = 5 };

/* NULL if there is none. */
const Verb *verb_named(const char *name);
const Flag *verb_flag(const Verb *verb, const char *name);
/* The words of one of a verb's lists, which may be NULL. Freed with g_strfreev(). */
char **verb_words(const char *list);
