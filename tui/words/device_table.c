#include "tui/words/device_table.h"

#include <stdio.h>

#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/memory.h"

#define COLUMNS "%-12.12s %-6s %5s %4s %9s %4s %5s %5s  "

static const struct symptom *leading_symptom(const struct part *part)
{
    const struct symptom *leading = NULL;
    for (int i = 0; part && i < part->symptom_count; i++)
        if (part->symptoms[i].is_active && (!leading || part->symptoms[i].rule < leading->rule))
            leading = &part->symptoms[i];
    return leading;
}

bool device_has_symptom(const struct part *device)
{
    return leading_symptom(device) || leading_symptom(device->port);
}

const struct part **device_table_rows(const struct model *model, int *count)
{
    const struct part **rows = NULL;
    *count = 0;
    for (int with_symptom = 1; with_symptom >= 0; with_symptom--)
        for (const struct host *host = model->hosts; host < model->hosts + model->host_count;
             host++)
            for (int i = 0; i < host->part_count; i++)
                if (part_is_device(host->parts[i]) && !host->parts[i]->is_gone &&
                    !host->parts[i]->is_repeat &&
                    device_has_symptom(host->parts[i]) == with_symptom)
                    PUSH(rows, *count, host->parts[i]);
    return rows;
}

void device_table_heading(struct buffer *out)
{
    buffer_printf(out, COLUMNS "%s", "host", "device", "rank", "use%", "memory GB", "C", "W", "MHz",
                  "product, or what stands out");
}

static struct phrase whole(double value)
{
    struct phrase phrase = {"-"};
    if (!isnan(value))
        snprintf(phrase.text, sizeof phrase.text, "%.0f", value);
    return phrase;
}

void device_table_line(struct buffer *out, const struct model *model, const struct part *device)
{
    char memory[100];
    snprintf(memory, sizeof memory, "%s/%s",
             whole(part_value(device, METRIC_MEMORY_USED) / 1e9).text,
             whole(part_value(device, METRIC_MEMORY_TOTAL) / 1e9).text);
    buffer_printf(out, COLUMNS, model->hosts[device->host].name, part_name(device).text,
                  whole(device->job ? (double)device->rank : NAN).text,
                  whole(part_value(device, METRIC_UTILIZATION)).text, memory,
                  whole(part_value(device, METRIC_TEMPERATURE)).text,
                  whole(part_value(device, METRIC_POWER)).text,
                  whole(part_value(device, METRIC_CLOCK)).text);
    device_table_remark(out, model, device);
}

void device_table_remark(struct buffer *out, const struct model *model, const struct part *device)
{
    const struct symptom *symptom =
        leading_symptom(device) ? leading_symptom(device) : leading_symptom(device->port);
    if (part_is_stale(model, device))
        buffer_printf(out, "stale: read %s ago",
                      phrase_time((double)(model->now - device->read_at)).text);
    else
        buffer_printf(out, "%s", symptom ? symptom->rule->id : part_label(device, LABEL_NAME));
}
