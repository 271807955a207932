/* Meters for each device or host, and graphs of the selected one against all the others. */
#include "tui/panels/equipment.h"
#include "tui/panels/panels.h"

static void draw(struct frame *frame, struct area area)
{
    if (!frame->model->host_count) {
        draw_notice(area, "This file tells of no host or device.");
        return;
    }
    struct list list = equipment_list(frame, -1);
    equipment_draw_heading(frame, area_take(&area, 1));
    struct area below = room_for_panels(&area, list.count);
    list_place(&list, frame, area);
    equipment_draw_rows(frame, area, &list);
    struct panels panels = {.frame = frame};
    if (list.count)
        panels_add_gauges(&panels, list.rows[list.selected].item,
                          list.rows[list.selected].selection.host);
    panels_fill(&panels, below, false);
    panels_draw(&panels, -1);
    list_finish(&list, frame, area);
}

const struct view devices_view = {.name = "Devices", .hints = "", .draw = draw};
