#include "cli/command/meter.h"

#include "base/ticker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PAUSE (500 * MILLISECOND)
#define WIPE_LINE "\r\033[K"

enum { WIDEST_BAR = 30, NARROWEST_BAR = 8, ROOM_FOR_WORDS = 68 };

struct Meter {
    const Client *client;
    const char *export_id;
    Ticker *ticker;
    bool awake, drawn;
    int64_t began; /* by uptime(): when the last look found no run */
    int64_t rows;
    double rate; /* as of when `rows` last moved, since the report does so only once a second */
};

static void append_count(GString *line, int64_t count)
{
    if (count < 1000) {
        g_string_append_printf(line, "%d", (int)count);
        return;
    }
    append_count(line, count / 1000);
    g_string_append_printf(line, ",%03d", (int)(count % 1000));
}

static void append_span(GString *line, double span, const char *meaning)
{
    int seconds = (int)MIN(span, INT_MAX);
    if (seconds >= 3600)
        g_string_append_printf(line, "  %d:%02d", seconds / 3600, seconds / 60 % 60);
    else
        g_string_append_printf(line, "  %d", seconds / 60);
    g_string_append_printf(line, ":%02d %s", seconds % 60, meaning);
}

static void append_bar(GString *line, double share, int columns)
{
    int width = MIN(columns - ROOM_FOR_WORDS, WIDEST_BAR);
    if (width >= NARROWEST_BAR) {
        g_string_append_c(line, '[');
        for (int cell = 0; cell < width; cell++)
            g_string_append_c(line, cell < (int)(share * width) ? '#' : '-');
        g_string_append(line, "] ");
    }
    g_string_append_printf(line, "%2d%%  ", (int)(share * 100));
}

/* `expected` is an estimate. Where there is none, or the rows have passed it, no end is shown. */
static void draw(const Meter *meter, int64_t expected)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int columns = window.ws_col > 0 ? window.ws_col : 80;
    bool has_end = expected > meter->rows;

    g_autoptr(GString) line = g_string_new(NULL);
    if (has_end)
        append_bar(line, (double)meter->rows / (double)expected, columns);
    append_count(line, meter->rows);
    if (has_end)
        append_count(g_string_append(line, " of ~"), expected);
    append_count(g_string_append(line, " rows  "), (int64_t)meter->rate);
    g_string_append(line, " rows/s");
    if (has_end && meter->rate > 0)
        append_span(line, (double)(expected - meter->rows) / meter->rate + 0.5, "left");
    else
        append_span(line, (double)(uptime() - meter->began) / SECOND, "so far");
    fprintf(stderr, WIPE_LINE "%.*s", columns - 1, line->str);
}

static void look(void *context, Stop *stop)
{
    Meter *meter = context;
    if (!meter->awake) {
        meter->awake = true;
        return;
    }
    g_autoptr(cJSON) reports = client_reports(meter->client, meter->export_id, 1, stop, NULL);
    const cJSON *report = cJSON_GetArrayItem(reports, 0);
    if (g_strcmp0(json_text(report, "outcome"), "running") != 0) {
        if (!meter->drawn)
            meter->began = uptime();
        return;
    }
    /* Rows read, not rows loaded: a load job takes all of its rows at its very end. */
    int64_t rows = json_integer(report, "source_rows", 0);
    if (rows > meter->rows) {
        double fresh = (double)rows - (double)json_integer(report, "resumed_rows", 0);
        meter->rate = MAX(fresh, 0) * SECOND / (double)(uptime() - meter->began);
        meter->rows = rows;
    }
    draw(meter, json_integer(report, "expected_rows", 0));
    meter->drawn = true;
}

static void on_interrupt(int number)
{
    static const char NOTE[] = WIPE_LINE "A run that has begun goes on. export cancel stops it.\n";
    ssize_t written G_GNUC_UNUSED = write(STDERR_FILENO, NOTE, sizeof NOTE - 1);
    signal(number, SIG_DFL);
    raise(number);
}

Meter *meter_start(const Client *client, const char *export_id)
{
    if (!isatty(STDERR_FILENO) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return NULL;
    Meter *meter = g_new(Meter, 1);
    *meter = (Meter){client, export_id, .began = uptime()};
    signal(SIGINT, on_interrupt);
    meter->ticker = ticker_new(PAUSE, look, meter);
    return meter;
}

void meter_end(Meter *meter)
{
    if (meter == NULL)
        return;
    ticker_free(meter->ticker);
    signal(SIGINT, SIG_DFL);
    if (meter->drawn)
        fputs(WIPE_LINE, stderr);
    g_free(meter);
}
