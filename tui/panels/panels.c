/* Where panels go. */
#include "tui/panels/panels.h"

enum { BORDERS = 2, MARGINS = 4, COLUMN_WIDTH = 58 };

struct claim {
    int column; /* -1 for none */
    int rows, wanted;
};

void panels_add(struct panels *panels, const struct panel_kind *kind, const void *item, int number)
{
    if (panels->count < MOST_PANELS)
        panels->items[panels->count++] =
            (struct panel){.kind = kind, .frame = panels->frame, .item = item, .number = number};
}

/* Each goes to the column with the most room left, if its least fits there or anywhere. */
static void claim_columns(const struct panels *panels, struct claim *claims,
                          const struct area *columns, int count, bool overflows)
{
    int taken[MOST_COLUMNS] = {0}, asked[MOST_COLUMNS] = {0};
    for (int i = 0; i < panels->count; i++) {
        const struct panel *panel = &panels->items[i];
        claims[i] = (struct claim){.column = -1};
        for (int c = 0, best = INT32_MIN; c < count && !panel->box.height; c++) {
            int room = columns[c].height - asked[c],
                wanted = room > best ? panel->kind->rows(panel, columns[c].width - MARGINS) : 0;
            int least = panel->kind->least && !overflows ? MIN(panel->kind->least, wanted) : wanted;
            int used = panel->kind->is_filler ? asked[c] : taken[c];
            if (!wanted || (!overflows && used + least + BORDERS > columns[c].height))
                continue;
            claims[i] = (struct claim){c, least + BORDERS, wanted + BORDERS};
            best = room;
        }
        if (claims[i].column >= 0) {
            taken[claims[i].column] += claims[i].rows;
            asked[claims[i].column] += claims[i].wanted;
        }
    }
}

static int rows_claimed(const struct panels *panels, const struct claim *claims, int column)
{
    int rows = 0;
    for (int i = 0; i < panels->count; i++)
        rows += claims[i].column == column ? claims[i].rows : 0;
    return rows;
}

/* Spare rows go first to those that want more, and then to those that grow. */
static void share_column(struct panels *panels, struct claim *claims, int column, struct area area)
{
    int spare = area.height - rows_claimed(panels, claims, column), growing = 0;
    for (int i = 0; i < panels->count; i++) {
        if (claims[i].column != column)
            continue;
        int more = MIN(claims[i].wanted - claims[i].rows, spare);
        claims[i].rows += more;
        spare -= more;
        growing += panels->items[i].kind->grows;
    }
    for (int i = 0; i < panels->count; i++) {
        if (claims[i].column != column)
            continue;
        int more = panels->items[i].kind->grows ? (spare + growing - 1) / growing : 0;
        growing -= panels->items[i].kind->grows;
        spare -= more;
        panels->items[i].box = area_take(&area, claims[i].rows + more);
    }
}

void panels_place(struct panels *panels, const struct area *columns, int count)
{
    struct claim claims[MOST_PANELS];
    claim_columns(panels, claims, columns, count, false);
    for (int c = 0; c < count; c++)
        share_column(panels, claims, c, columns[c]);
}

void panels_stack(struct panels *panels, struct area *area)
{
    struct area column = *area;
    panels_place(panels, &column, 1);
    for (int i = 0; i < panels->count; i++)
        area_take(area, panels->items[i].box.height);
}

int panels_fill(struct panels *panels, struct area area, bool overflows)
{
    struct area columns[MOST_COLUMNS];
    struct claim claims[MOST_PANELS];
    int count = MAX(
        MIN(area.width / (area.height > 60 ? 2 * COLUMN_WIDTH : COLUMN_WIDTH), MOST_COLUMNS), 1);
    for (bool has_empty = true; has_empty; count -= has_empty) {
        for (int c = 0; c < count; c++) {
            int left = c * area.width / count;
            columns[c] = area_column(area, left, (c + 1) * area.width / count - left);
        }
        claim_columns(panels, claims, columns, count, overflows);
        has_empty = count > 1 && !rows_claimed(panels, claims, count - 1);
    }
    for (int c = 0; c < count; c++)
        area.height = MAX(area.height, rows_claimed(panels, claims, c));
    for (int c = 0; c < count; c++) {
        columns[c].height = area.height;
        share_column(panels, claims, c, columns[c]);
    }
    return area.height;
}

void panels_draw(const struct panels *panels, int focus)
{
    for (int i = 0; i < panels->count; i++) {
        if (!panels->items[i].box.height)
            continue;
        draw_box(panels->items[i].box, i == focus ? ROLE_CURSOR : ROLE_BORDER);
        panels->items[i].kind->draw(&panels->items[i]);
    }
}
