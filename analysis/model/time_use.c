#include "analysis/model/time_use.h"

#include <math.h>
#include <string.h>

#include "probes/common/memory.h"

bool sites_match(const struct where *a, const struct where *b)
{
    return a->phase == b->phase && !a->function == !b->function &&
           (!a->function || (strcmp(a->function, b->function) == 0 &&
                             strcmp(file_base_name(a->file), file_base_name(b->file)) == 0));
}

void time_use_add(struct time_use *use, const struct where *site)
{
    for (struct where *own = use->sites; own && own < use->sites + use->site_count; own++) {
        if (own->line == site->line && sites_match(own, site)) {
            own->share += site->share;
            return;
        }
    }
    struct where copy = {.phase = site->phase, .share = site->share};
    if (site->function && use->site_count >= MOST_SITES - CODE_PHASES) {
        time_use_add(use, &copy);
        return;
    }
    if (site->function)
        copy = (struct where){duplicate_text(site->function), duplicate_text(site->file),
                              site->line, site->phase, site->share};
    PUSH(use->sites, use->site_count, copy);
}

/* The older ones thin out, so that some always reach back to the start. */
void time_use_take_reading(struct time_use *use, int64_t now)
{
    struct time_reading *all = use->readings;
    if (use->reading_count == MOST_READINGS) {
        int at = 1;
        double least = INFINITY;
        for (int i = 1; i < MOST_READINGS - 1; i++) {
            double gap =
                (double)(all[i + 1].time - all[i - 1].time) / (double)(now - all[i].time + 1);
            at = gap < least ? i : at;
            least = fmin(least, gap);
        }
        free(all[at].seconds);
        memmove(all + at, all + at + 1, (size_t)(--use->reading_count - at) * sizeof *all);
    }
    struct time_reading reading = {now, NEW(float, (size_t)use->site_count), use->site_count};
    for (int i = 0; i < use->site_count; i++)
        reading.seconds[i] = (float)use->sites[i].share;
    PUSH(use->readings, use->reading_count, reading);
}

static double seconds_at(const struct time_reading *reading, int site)
{
    return reading && site < reading->count ? reading->seconds[site] : 0;
}

double time_use_shares(const struct time_use *use, int64_t from, int64_t until,
                       double shares[MOST_SITES])
{
    const struct time_reading *first = NULL, *last = NULL;
    for (int i = 0; i < use->reading_count; i++) {
        first = from && !first && use->readings[i].time >= from ? &use->readings[i] : first;
        last = use->readings[i].time <= until ? &use->readings[i] : last;
    }
    double all = 0, lines[MOST_SITES] = {0};
    memset(shares, 0, MOST_SITES * sizeof *shares);
    for (int i = 0; i < use->site_count && (first || !from); i++) {
        double end = until == INT64_MAX ? use->sites[i].share : seconds_at(last, i);
        all += lines[i] = fmax(end - seconds_at(first, i), 0);
    }
    for (int i = 0; i < use->site_count && all > 0; i++) {
        int busiest = i;
        for (int k = 0; k < use->site_count && lines[i] > 0; k++)
            if ((lines[k] > lines[busiest] || (lines[k] == lines[busiest] && k < busiest)) &&
                sites_match(&use->sites[i], &use->sites[k]))
                busiest = k;
        shares[busiest] += lines[i] / all;
    }
    return all;
}

void time_use_free(struct time_use *use)
{
    for (int i = 0; i < use->site_count; i++) {
        free(use->sites[i].function);
        free(use->sites[i].file);
    }
    for (int i = 0; i < use->reading_count; i++)
        free(use->readings[i].seconds);
    free(use->sites);
    free(use->readings);
    *use = (struct time_use){0};
}
