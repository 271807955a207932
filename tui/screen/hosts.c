#include "tui/screen/state.h"

static void draw_host(struct area area, int row, const struct host *host, const struct part *own)
{
    draw_text(area, row, 1, ROLE_TEXT, "%.24s", host->name);
    if (host->state != HOST_UP) {
        bool connecting = host->state == HOST_CONNECTING;
        draw_text(area, row, 27, connecting ? ROLE_DIM : ROLE_WARNING, "%-6s %s",
                  connecting ? "connecting" : host_state_name(host), connecting ? "" : host->error);
        return;
    }
    draw_text(area, row, 27, ROLE_GOOD, "up");
    if (!isnan(part_value(own, METRIC_CPU_PERCENT)))
        draw_text(area, row, 34, ROLE_TEXT, "cpu %3.0f%%", part_value(own, METRIC_CPU_PERCENT));
    if (!isnan(part_value(own, METRIC_MEMORY_USED) + part_value(own, METRIC_MEMORY_TOTAL)))
        draw_text(area, row, 45, ROLE_TEXT, "memory %sB of %sB",
                  phrase_number(part_value(own, METRIC_MEMORY_USED)).text,
                  phrase_number(part_value(own, METRIC_MEMORY_TOTAL)).text);
}

void hosts_draw(const struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    int row = 1;
    for (int state = HOST_DOWN; state >= HOST_CONNECTING; state--)
        for (int i = 0; i < model->host_count && row < area.height; i++)
            if (model->hosts[i].state == (enum host_state)state)
                draw_host(area, row++, &model->hosts[i], part_find(model, i, PART_HOST, 0));
}
