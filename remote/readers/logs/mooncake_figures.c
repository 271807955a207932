/* The figures in Mooncake's logs: throughput, the perf tools' results, and the Store's summaries.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"
#include "remote/readers/logs/mooncake_log.h"

static double number_after(const char *text, const char *mark, const char **unit)
{
    const char *at = strstr(text, mark);
    char *end = NULL;
    double number = at ? strtod(at += strlen(mark), &end) : NAN;
    if (unit)
        *unit = end ? end + strspn(end, " ") : "";
    return end == at ? NAN : number;
}

/* Its logs count in powers of 1024. */
static double bytes_after(const char *text, const char *mark)
{
    static const char prefixes[] = "BKMGT";
    const char *unit;
    double number = number_after(text, mark, &unit);
    const char *prefix = *unit ? strchr(prefixes, *unit) : NULL;
    return prefix ? ldexp(number, 10 * (int)(prefix - prefixes)) : NAN;
}

static struct metric_set *subject(const struct mooncake_log *log, const char *name)
{
    struct metric_set *measured = metric_set_for(log->model, log->name, name);
    if (measured)
        measured->read_at = log->written_at;
    return measured;
}

/* Each process has its own thread for this line. */
void read_throughput(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    char name[64];
    snprintf(name, sizeof name, "mooncake engine, thread %ld", log->thread);
    struct metric_set *engine = subject(log, name);
    double throughput = number_after(rest, "Throughput:", NULL);
    measure_set(engine, "throughput_mib_per_s", throughput);
    measure_average(engine, "mean_throughput_mib_per_s", throughput);
    measure_set(engine, "period_seconds", number_after(rest, "over last", NULL));
    measure_set(engine, "transfers", number_after(rest, "count=", NULL));
}

void read_perf_result(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    const char *unit;
    double throughput = number_after(rest, "throughput", &unit),
           block = number_after(rest, "block size", NULL);
    char name[96];
    /* The unit is the user's choice, and GB differs from Gb. */
    snprintf(name, sizeof name, "%.8s", unit);
    name[strcspn(name, "/ ")] = '\0';
    struct buffer measure = {0};
    measure_name_add(&measure, "throughput");
    measure_name_add(&measure, name);
    buffer_printf(&measure, "%s_per_s", text_ends_with(name, "b") ? "it" : "");
    snprintf(name, sizeof name, isnan(block) ? "mooncake perf" : "mooncake perf, blocks of %.0f KB",
             block);
    measure_set(subject(log, name), measure.data, throughput);
    buffer_free(&measure);
}

void read_master_summary(struct mooncake_log *log, const char *line, const char *rest)
{
    struct metric_set *master = subject(log, "mooncake master");
    measure_set(master, "master_allocated_bytes", round(bytes_after(line, "Mem Storage:")));
    measure_set(master, "master_total_capacity_bytes", round(bytes_after(rest, "/")));
    measure_set(master, "master_key_count", number_after(rest, "Keys:", NULL));
    measure_set(master, "master_active_clients", number_after(rest, "Clients:", NULL));
}

/* "Total Read: 5.00 MB", or "Get: count=103, p95<250us, max<15000us". */
void read_client_figure(struct mooncake_log *log, const char *line, const char *rest)
{
    static const char *const figures[][2] = {
        {"count=", "count"}, {"p95<", "p95 under us"}, {"max<", "max under us"}, {": ", "bytes"}};
    char what[48];
    snprintf(what, sizeof what, "%.*s", (int)strcspn(line, ":"), line);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        struct buffer name = {0};
        double value = i + 1 < COUNT_OF(figures) ? number_after(rest, figures[i][0], NULL)
                                                 : bytes_after(rest, figures[i][0]);
        measure_name_add(&name, what);
        measure_name_add(&name, figures[i][1]);
        if (!isnan(value))
            measure_set(subject(log, "mooncake client"), name.data, value);
        buffer_free(&name);
    }
}
