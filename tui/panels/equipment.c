#include "tui/panels/equipment.h"

#include <stdlib.h>

#include "tui/panels/panels.h"
#include "tui/words/device_table.h"

enum { NAME_WIDTH = 14, LEAST_WIDTH = 62, MOST_ROWS = 32 };

static int meter_width(struct area area)
{
    return MAX(MIN((area.width - 70) / 3, 50), 4);
}

static int draw_gauge(struct area area, int line, int column, enum role role, double share)
{
    draw_meter(area, line, column, meter_width(area), role == ROLE_TEXT ? ROLE_GRAPH : role, share);
    return draw_text(area, line, column + meter_width(area), role, "%5s ",
                     phrase_or_dash(100 * share, "%.0f%%").text);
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
    column = draw_gauge(area, line, column, role, gauge_of(device, GAUGE_MEMORY) / 100);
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
    column = draw_gauge(area, line, column, ROLE_TEXT, gauge_of(own, GAUGE_HOST_MEMORY) / 100);
    for (enum metric_id id = METRIC_RECEIVED; id <= METRIC_SENT; id++, column += 11)
        if (!isnan(part_value(own, id)))
            draw_text(area, line, column, ROLE_TEXT, "%7sB/s",
                      phrase_number(part_value(own, id)).text);
}

struct list equipment_list(const struct frame *frame, int host)
{
    const struct model *model = frame->model;
    struct list list = {0};
    int count;
    const struct part **devices = device_table_rows(model, &count);
    for (int i = 0; i < count; i++)
        if (host < 0 || devices[i]->host == host)
            list_offer(
                &list, frame,
                (struct row){.selection = selection_of_device(devices[i]), .item = devices[i]},
                part_label(devices[i], LABEL_NAME));
    free(devices);
    for (int state = HOST_DOWN; !count && state >= HOST_CONNECTING; state--)
        for (int h = 0; h < model->host_count; h++)
            if (model->hosts[h].state == (enum host_state)state)
                list_offer(&list, frame, (struct row){.selection = selection_of_host(h)},
                           host_state_name(&model->hosts[h]));
    return list;
}

void equipment_draw_heading(const struct frame *frame, struct area heading)
{
    int gauge = meter_width(heading) + 6;
    if (model_has_devices(frame->model))
        draw_text(heading, 0, 2, ROLE_DIM, "%-*s device  rank %-*s%-*s  C    W  MHz", NAME_WIDTH,
                  "host", gauge, "use", gauge, "memory");
    else
        draw_text(heading, 0, 2, ROLE_DIM, "%-*s%-*s%-*s%10s %10s", NAME_WIDTH + 14, "host", gauge,
                  "cpu", gauge, "memory", "received", "sent");
}

void equipment_draw_rows(const struct frame *frame, struct area area, const struct list *list)
{
    for (int i = list->first; i < list->end; i++) {
        if (list->rows[i].item)
            draw_device(frame, area, i - list->first, list->rows[i].item);
        else
            draw_host(frame, area, i - list->first, list->rows[i].selection.host);
    }
}

static int rows(const struct panel *panel, int width)
{
    struct list list = equipment_list(panel->frame, panel->number);
    free(list.rows);
    return list.count && width >= LEAST_WIDTH ? 1 + MIN(list.count, MOST_ROWS) : 0;
}

static void draw(const struct panel *panel)
{
    struct area area = area_column(box_inside(panel->box), -1, panel->box.width);
    struct list list = equipment_list(panel->frame, panel->number);
    draw_title(panel->box, "devices");
    equipment_draw_heading(panel->frame, area_take(&area, 1));
    list.end = MIN(list.count, area.height);
    equipment_draw_rows(panel->frame, area, &list);
    free(list.rows);
}

const struct panel_kind equipment_panel = {
    .rows = rows, .draw = draw, .least = 5, .view = VIEW_DEVICES};
