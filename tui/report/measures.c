/* What profilers and services measured, and Mooncake's links, as text and as JSON. */
#include <stdio.h>
#include <string.h>

#include "tui/report/json.h"
#include "tui/report/report.h"

enum { MOST_ROWS = 128, MOST_SHOWN = 8, MOST_LINKS = 32 };

static bool has_outlier(const struct metric_set *set)
{
    for (int i = 0; i < set->count; i++)
        if (set->items[i].is_outlier)
            return true;
    return false;
}

static bool has_headline(const struct metric_set *set)
{
    const struct headline *headline = headlines;
    while (headline->name && !measure_find(set, headline->name))
        headline++;
    return headline->name;
}

/* With no device it writes the headings. */
static void write_row(struct buffer *out, const struct metric_set *device,
                      const struct ids *columns, int width)
{
    buffer_printf(out, "%-*s %-7s", width, device ? device->source : "",
                  device ? device->subject : "");
    for (int i = 0; i < columns->count; i++) {
        const struct headline *headline = &headlines[columns->items[i]];
        const struct measure *measure = measure_find(device, headline->name);
        char text[32] = "- ";
        if (measure)
            snprintf(text, sizeof text, fabs(measure->value) < 1e5 ? "%.5g%c" : "%.0f%c",
                     fmin(measure->value, 1e18), measure->is_outlier ? '*' : ' ');
        buffer_printf(out, " %*s%s", (int)strlen(headline->heading) + (device != NULL),
                      device ? text : headline->heading, device ? "" : " ");
    }
    buffer_printf(out, "\n");
}

static void write_device_table(struct buffer *out, const struct model *model)
{
    struct ids columns = {0};
    int width = 0, rows = 0, outliers = 0;
    for (int i = 0; i < model->metric_set_count; i++) {
        for (int h = 0; headlines[h].name; h++) {
            if (measure_find(model->metric_sets[i], headlines[h].name)) {
                ids_add(&columns, h);
                width = MAX(width, (int)strlen(model->metric_sets[i]->source));
            }
        }
    }
    if (!columns.count)
        return;
    buffer_printf(out, "\n");
    write_row(out, NULL, &columns, width);
    for (int with_outlier = 1; with_outlier >= 0; with_outlier--) {
        for (int i = 0; i < model->metric_set_count; i++)
            if (has_headline(model->metric_sets[i]) &&
                has_outlier(model->metric_sets[i]) == with_outlier && rows++ < MOST_ROWS)
                write_row(out, model->metric_sets[i], &columns, width);
        outliers = with_outlier ? rows : outliers;
    }
    buffer_printf(out, "%s--format json has every measure%s\n",
                  outliers ? "* stands out from the other devices; " : "",
                  rows > MOST_ROWS ? ", and more devices" : "");
    ids_free(&columns);
}

static void write_others(struct buffer *out, const struct model *model)
{
    for (int i = 0, rows = 0; i < model->metric_set_count && rows < MOST_ROWS; i++) {
        const struct metric_set *set = model->metric_sets[i];
        if (has_headline(set) || !set->count)
            continue;
        buffer_printf(out, "%s%s%s%s%s%s\n", rows++ ? "" : "\n", set->source,
                      *set->source ? ", " : "", set->subject, *set->note ? ": " : "", set->note);
        for (int k = 0; k < MIN(set->count, MOST_SHOWN); k++)
            buffer_printf(out, "  %-44s %.10g\n", set->items[k].name, set->items[k].value);
        if (set->count > MOST_SHOWN)
            buffer_printf(out, "  (%d more: see --format json)\n", set->count - MOST_SHOWN);
    }
}

static void write_links(struct buffer *out, const struct model *model)
{
    const struct transfers *transfers = &model->transfers;
    for (int i = 0, rows = 0; i < transfers->count && rows < MOST_LINKS; i++) {
        const struct transfer_link *link = &transfers->links[i];
        if (link->from < 0 || (!link->count && isnan(link->connect)))
            continue;
        buffer_printf(out, "%s  ", rows++ ? "" : "\nMooncake's links\n");
        transfers_describe(out, model, link->from);
        buffer_printf(out, " to ");
        transfers_describe(out, model, link->to);
        buffer_printf(out, ": %lld timed", (long long)link->count);
        if (link->count > 1)
            buffer_printf(out, ", typically in %s", phrase_time(transfers_typical(link)).text);
        if (link->count)
            buffer_printf(out, "; the first, set aside, took %.10g ms", link->first / MILLISECOND);
        if (!isnan(link->connect))
            buffer_printf(out, "; connecting took %s", phrase_time(link->connect).text);
        buffer_printf(out, "\n%s", rows == MOST_LINKS ? "  (--format json has all)\n" : "");
    }
}

void report_measures(struct buffer *out, const struct model *model)
{
    write_device_table(out, model);
    write_others(out, model);
    write_links(out, model);
}

static void add_links(cJSON *root, const struct transfers *transfers)
{
    cJSON *array = transfers->count ? cJSON_AddArrayToObject(root, "transfers") : NULL;
    for (int i = 0; i < transfers->count; i++) {
        const struct transfer_link *link = &transfers->links[i];
        cJSON *object = json_add_item(array);
        json_add_text(object, "from",
                      link->from < 0 ? NULL : transfers->endpoints.items[link->from]);
        json_add_text(object, "to", transfers->endpoints.items[link->to]);
        json_add_known(object, "count", (double)link->count);
        json_add_known(object, "first_ms", link->first / MILLISECOND);
        json_add_known(object, "median_ms", transfers_typical(link) / MILLISECOND);
        json_add_known(object, "connect_ms", link->connect / MILLISECOND);
        json_add_known(object, "failures", (double)link->failures);
        json_add_known(object, "status", link->status ? (double)link->status : NAN);
    }
}

void json_add_measures(cJSON *root, const struct model *model)
{
    cJSON *array = model->metric_set_count ? cJSON_AddArrayToObject(root, "measurements") : NULL;
    for (int i = 0; i < model->metric_set_count; i++) {
        const struct metric_set *set = model->metric_sets[i];
        cJSON *object = json_add_item(array);
        json_add_text(object, "source", set->source);
        json_add_text(object, "subject", set->subject);
        json_add_text(object, "note", set->note);
        json_add_known(object, "age_seconds",
                       set->read_at ? round((double)(model->now - set->read_at) / SECOND) : NAN);
        cJSON *values = cJSON_AddObjectToObject(object, "metrics"),
              *outliers = cJSON_AddArrayToObject(object, "outliers");
        for (int k = 0; k < set->count; k++) {
            json_add_known(values, set->items[k].name, set->items[k].value);
            if (set->items[k].is_outlier)
                cJSON_AddItemToArray(outliers, cJSON_CreateString(set->items[k].name));
        }
    }
    add_links(root, &model->transfers);
}
