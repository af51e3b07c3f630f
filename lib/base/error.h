/* Errors are GError values: a kind to branch on, and a message that names the cause. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK G_GNUC_WARN_UNUSED_RESULT

typedef enum {
    ERROR_FAILED,      /* trying again as it stands won't help */
    ERROR_INVALID,     /* the caller's input is wrong */
    ERROR_NOT_FOUND,   /* the caller named something that does not exist */
    ERROR_CONFLICT,    /* the caller's wish clashes with the present state */
    ERROR_UNAVAILABLE, /* a service is away or busy; the call may or may not have taken effect */
    ERROR_STOPPED,     /* the work was told to stop */
    ERROR_BAD_ROW,     /* the destination can't hold a row; the other rows are sound */
    ERROR_AGAIN,       /* nothing was stored, and reading the rows afresh may succeed */
    ERROR_HELD,        /* only a person can know whether to go on: see task_hold() */
    ERROR_DENIED,      /* the credentials may not do this */
} ErrorKind;

void error_format(GError **error, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Always false, for `return error_set(…)`. */
#define error_set(error, ...) (error_format(error, __VA_ARGS__), error_false())
/* The same for a function that returns a pointer. */
#define error_null(error, ...) (error_format(error, __VA_ARGS__), NULL)
GQuark error_domain(void);

/* These are inline so that the static analyser sees what they return. */

static inline bool error_false(void)
{
    return false;
}

/* Moves `*cause` into `error`. */
static inline bool error_pass(GError **error, GError **cause)
{
    g_propagate_error(error, g_steal_pointer(cause));
    return false;
}

static inline void *error_pass_null(GError **error, GError **cause)
{
    error_pass(error, cause);
    return NULL;
}

static inline bool error_is(const GError *error, ErrorKind kind)
{
    return error != NULL && error->domain == error_domain() && error->code == (int)kind;
}

/* Another system's words can hold row values, so a message marks them as a quotation: reports
 * show it, while logs, alerts and the audit trail leave it out. The caller owns each result. */

/* `text` as valid UTF-8 of bounded length, marked, for use inside a message. */
char *error_quote(const char *text);
char *error_with_quotes(const char *message);
char *error_without_quotes(const char *message);
