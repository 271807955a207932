/* Meters for each device, or for each host where there are no devices. */
#include "tui/views/devices.h"

#include <stdlib.h>

#include "tui/views/widgets.h"
#include "tui/words/device_table.h"

enum { NAME_WIDTH = 14, GRAPH_ROWS = 5, LONGEST_GRAPH = 250 };

static int meter_width(struct area area)
{
    return MAX(MIN((area.width - 70) / 4, 20), 4);
}

static int draw_gauge(struct area area, int line, int column, enum role role, double share)
{
    draw_meter(area, line, column, meter_width(area), role == ROLE_TEXT ? ROLE_KEY : role, share);
    return draw_text(area, line, column + meter_width(area), role, "%5s ",
                     phrase_or_dash(100 * share, "%.0f%%").text);
}

static double memory_share(const struct part *part)
{
    double total = part_value(part, METRIC_MEMORY_TOTAL);
    return total > 0 ? part_value(part, METRIC_MEMORY_USED) / total : NAN;
}

static void draw_device(const struct frame *frame, struct area area, int line,
                        const struct part *device)
{
    enum role role = part_is_stale(frame->model, device) ? ROLE_MISSING
                     : device_has_symptom(device)        ? ROLE_WARNING
                                                         : ROLE_TEXT;
    if (role == ROLE_WARNING)
        draw_text(area, line, 1, role, "!");
    draw_text(area_column(area, 2, NAME_WIDTH), line, 0, role, "%s",
              frame->model->hosts[device->host].name);
    int column = draw_text(area, line, 3 + NAME_WIDTH, role, "%-6s%6s ", part_name(device).text,
                           phrase_or_dash(device->job ? (double)device->rank : NAN, "%.0f").text);
    column = draw_gauge(area, line, column, role, part_value(device, METRIC_UTILIZATION) / 100);
    column = draw_gauge(area, line, column, role, memory_share(device));
    struct buffer remark = {0};
    device_table_remark(&remark, frame->model, device);
    draw_text(area, line, column, role, "%3s %4s %4s  %s",
              phrase_or_dash(part_value(device, METRIC_TEMPERATURE), "%.0f").text,
              phrase_or_dash(part_value(device, METRIC_POWER), "%.0f").text,
              phrase_or_dash(part_value(device, METRIC_CLOCK), "%.0f").text, buffer_text(&remark));
    buffer_free(&remark);
}

static void draw_host(const struct frame *frame, struct area area, int line, int index)
{
    const struct host *host = &frame->model->hosts[index];
    const struct part *own = part_find(frame->model, index, PART_HOST, 0);
    bool is_connecting = host->state == HOST_CONNECTING;
    draw_text(area_column(area, 2, NAME_WIDTH + 8), line, 0, ROLE_TEXT, "%s", host->name);
    int column = draw_text(area, line, NAME_WIDTH + 11,
                           is_connecting            ? ROLE_DIM
                           : host->state == HOST_UP ? ROLE_GOOD
                                                    : ROLE_WARNING,
                           "%-5s", is_connecting ? "connecting" : host_state_name(host));
    if (host->state != HOST_UP) {
        draw_text(area, line, column + 1, ROLE_WARNING, "%s", host->error ? host->error : "");
        return;
    }
    column = draw_gauge(area, line, column, ROLE_TEXT, part_value(own, METRIC_CPU_PERCENT) / 100);
    column = draw_gauge(area, line, column, ROLE_TEXT, memory_share(own));
    for (enum metric_id id = METRIC_RECEIVED; id <= METRIC_SENT; id++, column += 11)
        if (!isnan(part_value(own, id)))
            draw_text(area, line, column, ROLE_TEXT, "%7sB/s",
                      phrase_number(part_value(own, id)).text);
}

static struct list list_equipment(const struct frame *frame, struct area heading)
{
    const struct model *model = frame->model;
    struct list list = {0};
    int count, gauge = meter_width(heading) + 6;
    const struct part **devices = device_table_rows(model, &count);
    for (int i = 0; i < count; i++)
        list_offer(&list, frame,
                   (struct row){.selection = selection_of_device(devices[i]), .item = devices[i]},
                   part_label(devices[i], LABEL_NAME));
    free(devices);
    for (int state = HOST_DOWN; !count && state >= HOST_CONNECTING; state--)
        for (int h = 0; h < model->host_count; h++)
            if (model->hosts[h].state == (enum host_state)state)
                list_offer(&list, frame, (struct row){.selection = selection_of_host(h)},
                           host_state_name(&model->hosts[h]));
    if (count)
        draw_text(heading, 0, 2, ROLE_DIM, "%-*s device  rank %-*s%-*s  C    W  MHz", NAME_WIDTH,
                  "host", gauge, "use", gauge, "memory");
    else
        draw_text(heading, 0, 2, ROLE_DIM, "%-*s%-*s%-*s%10s %10s", NAME_WIDTH + 14, "host", gauge,
                  "cpu", gauge, "memory", "received", "sent");
    return list;
}

static void draw_rows(const struct frame *frame, struct area area, const struct list *list)
{
    for (int i = list->first; i < list->end; i++) {
        if (list->rows[i].item)
            draw_device(frame, area, i - list->first, list->rows[i].item);
        else
            draw_host(frame, area, i - list->first, list->rows[i].selection.host);
    }
}

static void draw_graphs(const struct frame *frame, struct area area, const struct part *device)
{
    static const struct {
        const char *name, *format;
        enum metric_id limit;
    } graphs[SERIES_DEVICE_METRICS] = {{"use", "%.0f%%", METRIC_COUNT},
                                       {"heat", "%.0f C", METRIC_COUNT},
                                       {"power", "%.0f W", METRIC_POWER_LIMIT},
                                       {"clock", "%.0f MHz", METRIC_RATED_CLOCK}};
    double values[SERIES_DEVICE_METRICS][LONGEST_GRAPH];
    int width = (area.width - 1) / SERIES_DEVICE_METRICS, count = MIN(width - 2, LONGEST_GRAPH);
    for (int i = 0; i < count; i++) {
        struct series_device past = series_device(moment_before(frame, count - 1 - i), device);
        for (int m = 0; m < SERIES_DEVICE_METRICS; m++)
            values[m][i] = past.values[m];
    }
    struct area titles = area_take(&area, 1);
    for (int m = 0; m < SERIES_DEVICE_METRICS; m++) {
        struct area title = area_column(titles, 2 + m * width, count);
        draw_text(
            title, 0, draw_text(title, 0, 0, ROLE_DIM, "%s ", graphs[m].name), ROLE_TITLE, "%s",
            phrase_or_dash(part_value(device, series_device_metrics[m]), graphs[m].format).text);
        draw_graph(area_column(area, 2 + m * width, count), ROLE_KEY, values[m], count,
                   graphs[m].limit == METRIC_COUNT ? 100 : part_value(device, graphs[m].limit));
    }
}

void draw_equipment(const struct frame *frame, struct area area)
{
    struct list list = list_equipment(frame, area_take(&area, 1));
    list.end = MIN(list.count, area.height);
    draw_rows(frame, area, &list);
    free(list.rows);
}

static void draw(struct frame *frame, struct area area)
{
    if (!frame->model->host_count) {
        draw_notice(area, "This file tells of no host or device.");
        return;
    }
    struct list list = list_equipment(frame, area_take(&area, 1));
    bool has_graphs = list.count && list.rows[0].item && area.height >= 2 * GRAPH_ROWS;
    struct area graphs =
        area_take(&area, has_graphs ? -MAX(GRAPH_ROWS, MIN(area.height / 4, 10)) : 0);
    area_take(&area, has_graphs ? -1 : 0);
    list_place(&list, frame, area);
    draw_rows(frame, area, &list);
    if (has_graphs)
        draw_graphs(frame, graphs, list.rows[list.selected].item);
    list_finish(&list, frame, area);
}

const struct view devices_view = {.name = "Devices", .hints = "", .draw = draw};
