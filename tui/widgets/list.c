#include "probes/common/memory.h"
#include "tui/widgets/widgets.h"

void list_offer(struct list *list, const struct frame *frame, struct row row, const char *words)
{
    row.place = list->count;
    if (selection_matches(frame->model, &row.selection, frame->screen->filter, words))
        PUSH(list->rows, list->count, row);
}

static int largest_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = (isnan(a->order) != 0) - (isnan(b->order) != 0);
    order = order ? order : (a->order < b->order) - (a->order > b->order);
    return order ? order : a->place - b->place;
}

void list_sort(struct list *list, bool is_reversed)
{
    for (int i = 0; is_reversed && i < list->count; i++)
        list->rows[i].order = -list->rows[i].order;
    if (list->count)
        qsort(list->rows, (size_t)list->count, sizeof *list->rows, largest_first);
}

static int nearest_row(const struct list *list, const struct selection *selection, int among)
{
    int nearest = 0, best = 0;
    for (int i = 0; i < MIN(list->count, among); i++) {
        int likeness = selection_likeness(&list->rows[i].selection, selection);
        nearest = likeness > best ? i : nearest;
        best = MAX(best, likeness);
    }
    return nearest;
}

void list_place(struct list *list, struct frame *frame, struct area area)
{
    struct screen *screen = frame->screen;
    const struct request *request = &frame->request;
    /* Until the user chooses, the top of the list stays in sight. */
    int *first = &frame->state->first,
        before =
            nearest_row(list, &screen->selection, screen->has_chosen ? list->count : area.height);
    *first = screen->has_chosen ? *first : 0;
    bool is_clicked = request->clicks && area_holds(area, request->row, request->column);
    int wanted =
        is_clicked ? *first + request->row - area.top : before + rows_to_move(frame, area.height);
    list->selected = MAX(MIN(wanted, list->count - 1), 0);
    if (list->count && (is_clicked || request->down || (request->focuses && *screen->filter)))
        screen_choose(screen, list->rows[list->selected].selection);
    if (list->count)
        screen->shown = list->rows[list->selected].selection;
    if (is_clicked && wanted == before)
        screen_descend(screen, page_of(screen, screen->shown));
    *first = MAX(MIN(MIN(*first, list->selected), list->count - area.height),
                 list->selected - area.height + 1);
    list->first = *first = MAX(*first, 0);
    list->end = MIN(list->count, *first + area.height);
}

void list_finish(struct list *list, const struct frame *frame, struct area area)
{
    if (list->count) {
        draw_text(area, list->selected - list->first, 0, ROLE_CURSOR, ">");
        draw_highlight(area, list->selected - list->first);
    } else if (*frame->screen->filter) {
        draw_notice(area, "Nothing here matches the filter. Esc drops it.");
    }
    free(list->rows);
}
