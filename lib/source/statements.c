#include "source/statements.h"

bool statements_next(Source *base, Slice **slice, Stop *stop G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    Statements *statements = (Statements *)base;
    if (statements->sqls[statements->given] != NULL) {
        *slice = slice_new(g_strdup(statements->sqls[statements->given++]));
        (*slice)->last = statements->sqls[statements->given] == NULL;
    }
    return true;
}
