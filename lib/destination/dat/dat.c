#include "destination/dat/dat.h"

#include "base/scratch.h"
#include "destination/known.h"
#include "destination/postgres/target.h"
#include "store/digests.h"

enum { PAGE_BYTES = 256 << 10, DIGESTS_PER_ENTRY = 16384 };

struct Dat {
    Sink base;
    Run *run;
    FILE *file;
    int64_t uncounted;
    /* With change detection. */
    Stream *stream;
    Tally known;
    FILE *fresh; /* of Line, in time order */
    Instant settled, floor;
};

typedef struct {
    Digest digest;
    Instant time;
} Line;

static bool write_bytes(FILE *file, const void *data, size_t size, GError **error)
{
    return fwrite(data, 1, size, file) == size || scratch_failed(error);
}

static bool write_if_new(Dat *dat, Bytes text, Instant time, int64_t *rows, GError **error)
{
    if (time <= dat->stream->floor)
        return true;
    Line line = {digest_of(text, time), time};
    bool known = false;
    if (!tally_match(&dat->known, line.digest, &known, error))
        return false;
    *rows += !known;
    return (known || write_bytes(dat->file, text.data, text.size, error)) &&
           (time <= dat->settled || write_bytes(dat->fresh, &line, sizeof line, error));
}

static bool send_page(Sink *base, Page *page, GPtrArray *refusals G_GNUC_UNUSED,
                      Stop *stop G_GNUC_UNUSED, GError **error)
{
    Dat *dat = (Dat *)base;
    const Stream *stream = dat->stream;
    bool whole =
        stream == NULL || (page->rows[0].time > MAX(stream->floor, stream->latest_digest) &&
                           page->rows[page->count - 1].time <= dat->settled);
    int64_t rows = whole ? (int64_t)page->count : 0;
    bool going = !whole || write_bytes(dat->file, page->body->str, page->body->len, error);
    for (size_t i = 0; going && !whole && i < page->count; i++)
        going = write_if_new(dat, page_row(page, i), page->rows[i].time, &rows, error);
    page_mark_all(page, STATUS_TAKEN);
    dat->run->source_rows += rows;
    dat->uncounted += rows;
    return going;
}

Dat *dat_new(Run *run, GError **error)
{
    FILE *file = scratch_open(error);
    if (file == NULL)
        return NULL;
    Dat *dat = g_new(Dat, 1);
    *dat = (Dat){{PAGE_BYTES, .lanes = 1, .add_row = add_raw_row, .send = send_page},
                 .run = run,
                 .file = file};
    return dat;
}

void dat_free(Dat *dat)
{
    fclose(dat->file);
    if (dat->fresh != NULL)
        fclose(dat->fresh);
    tally_clear(&dat->known);
    stream_free(dat->stream);
    g_free(dat);
}

Sink *dat_sink(Dat *dat)
{
    return &dat->base;
}

FILE *dat_file(const Dat *dat)
{
    return dat->file;
}

Stream *dat_open_stream(Dat *dat, const char *name, GError **error)
{
    bool opened = (dat->fresh = scratch_open(error)) != NULL &&
                  (dat->stream = stream_open(dat->run, name, error)) != NULL &&
                  tally_recall(&dat->known, dat->stream, error);
    return opened ? dat->stream : NULL;
}

void dat_remember_after(Dat *dat, Instant settled)
{
    dat->settled = settled;
}

bool dat_close(Dat *dat, Instant floor, GError **error)
{
    dat->floor = floor;
    tally_clear(&dat->known);
    return (fflush(dat->file) == 0 &&
            (dat->fresh == NULL || fseek(dat->fresh, 0, SEEK_SET) == 0)) ||
           scratch_failed(error);
}

void dat_count_loaded(Dat *dat)
{
    dat->run->loaded_rows += dat->uncounted;
    dat->uncounted = 0;
}

bool dat_settle(Dat *dat, GError **error)
{
    if (dat->uncounted > 0)
        run_warn(dat->run,
                 "An export wrote a file that no action imported. To store its rows, give it to: "
                 "direct, or add do: import after it.");
    dat_count_loaded(dat);
    /* Only this run's lines are kept, as a row may change back to what an earlier one read. */
    if (dat->stream != NULL && dat->stream->digests > 0 &&
        !stream_forget_digests(dat->stream, error))
        return false;
    g_autoptr(cJSON) none = cJSON_CreateArray();
    for (bool more = dat->stream != NULL; more;) {
        g_autoptr(GString) digests = g_string_new(NULL);
        Entry entry = {.earliest = INSTANT_MAX, .latest = INSTANT_EARLIEST};
        for (Line line; digests->len < DIGESTS_PER_ENTRY * sizeof(Digest) &&
                        (more = fread(&line, sizeof line, 1, dat->fresh) == 1);) {
            bytes_append(digests, (const char *)&line.digest, sizeof line.digest);
            entry.earliest = MIN(entry.earliest, line.time);
            entry.latest = line.time;
        }
        entry.digests = (Bytes){digests->str, digests->len};
        if (ferror(dat->fresh))
            return scratch_failed(error);
        if (!stream_record(dat->stream, &entry, &(Advance){.floor = dat->floor, .mended = none},
                           error))
            return false;
    }
    return true;
}
