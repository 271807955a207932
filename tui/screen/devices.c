#include <stdlib.h>

#include "tui/device_table.h"
#include "tui/screen/state.h"

bool devices_draw(const struct frame *frame, struct area area)
{
    int count, room = area.height - 1;
    const struct part **rows = device_table_rows(frame->model, &count);
    struct buffer text = {0};
    int *first = &frame->screen->first_device;
    *first = MAX(MIN(*first, count - room), 0);
    device_table_heading(&text);
    if (count)
        draw_text(area, 0, 1, ROLE_DIM, "%s", text.data);
    for (int i = *first; i < MIN(count, *first + room); i++) {
        buffer_clear(&text);
        device_table_line(&text, frame->model, rows[i]);
        enum role role = part_is_stale(frame->model, rows[i]) ? ROLE_MISSING
                         : device_has_symptom(rows[i])        ? ROLE_WARNING
                                                              : ROLE_TEXT;
        draw_text(area, 1 + i - *first, 1, role, "%s", text.data);
    }
    buffer_free(&text);
    free(rows);
    return count > 0;
}
