/* The ledger's rules for one pass over a source: what to record of its rows, and
 * how far the floor may move. docs/guarantees.md gives the reasons. Any thread may call. */
#pragma once
#include "destination/destination.h"
#include "source/source.h"

typedef struct Ledger Ledger;
/* How far one slice has come. It belongs to the ledger. */
typedef struct Account Account;

/* Borrows `stream`, which must have nothing pending. */
Ledger *ledger_new(Stream *stream);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

Stream *ledger_stream(const Ledger *ledger);

/* Call it for each slice, in the source's order. */
Account *ledger_open_account(Ledger *ledger);
/* The slice has one more page, which ledger_record() must finish. */
void ledger_expect(Ledger *ledger, Account *account, Page *page);
/* Every row of the slice is skipped, set aside or in an expected page. */
void ledger_close_account(Ledger *ledger, Account *account, const Slice *slice);

/* Accounts for the page's taken and staged rows; the taken ones are durable when it returns.
 * `finished` says that the page has no other rows left to deliver. */
MUST_CHECK bool ledger_record(Ledger *ledger, Page *page, bool finished, GError **error);
/* Call these around a sink's commit: it may go ahead only once the batch is sealed. */
MUST_CHECK bool ledger_seal(Ledger *ledger, const Batch *batch, GError **error);
MUST_CHECK bool ledger_confirm(Ledger *ledger, GError **error);
/* Sets the rows aside, or fails with ERROR_BAD_ROW if the export does not allow so many. */
MUST_CHECK bool ledger_set_aside(Ledger *ledger, const GPtrArray *refusals, GError **error);
/* Ends a pass that went well, moving the floor as far as it can go. */
MUST_CHECK bool ledger_finish(Ledger *ledger, GError **error);
