#include "tui/widgets/chart.h"

#include <string.h>

#include "probes/common/memory.h"
#include "tui/widgets/widgets.h"

enum { DOTS_ACROSS = 2, DOTS_DOWN = 4, LABEL_ROWS = 4, CLOCK_WIDTH = 10 };

struct canvas {
    struct area area;
    double least, most;
    struct patch {
        uint8_t dots, role;
        bool is_solid; /* a line that crosses it would cut a hole */
    } * patches;       /* one for each character */
};

void chart_start(struct chart *chart, const struct frame *frame, struct area box)
{
    const struct time_cursor *time = &frame->screen->time;
    int64_t end = time_cursor_number(time) + 1;
    int64_t span =
        MIN(MAX(end - time->history->first, 0), MIN(DOTS_ACROSS * box.width, CHART_POINTS));
    *chart = (struct chart){.frame = frame, .box = box, .unit = ""};
    chart_follow(chart, (struct time_axis){.first = end - span, .span = span}, 0);
}

void chart_follow(struct chart *chart, struct time_axis axis, int margin)
{
    chart->margin = margin;
    chart->first = axis.first;
    chart->span = axis.span;
    chart->count = (int)MIN(axis.span, CHART_POINTS);
}

static int64_t number_of(const struct chart *chart, int point)
{
    return chart->first + point * chart->span / chart->count;
}

struct moment_source chart_moment(const struct chart *chart, int point)
{
    return history_source(chart->frame->screen->time.history, number_of(chart, point));
}

struct plot *chart_add(struct chart *chart, const char *name, enum role role, bool is_filled)
{
    struct plot *plot = &chart->plots[chart->plot_count++];
    plot->name = name;
    plot->role = role;
    plot->is_filled = is_filled;
    return plot;
}

struct phrase chart_phrase(const struct chart *chart, double value)
{
    struct phrase phrase = {"0"};
    if (value == 0)
        return phrase;
    if (chart->channel)
        return channel_phrase(chart->channel, value);
    if (strcmp(chart->unit, "s") == 0)
        return phrase_time(value * SECOND);
    if (strcmp(chart->unit, "B/s") == 0)
        snprintf(phrase.text, sizeof phrase.text, "%.20sB/s", phrase_number(round(value)).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*f%.20s", value < 9.95, fmin(value, 1e15),
                 chart->unit);
    return phrase;
}

/* Both ends, and the middle between them, are round numbers. */
static void choose_scale(struct canvas *canvas, const struct chart *chart)
{
    double least = chart->least, most = chart->most;
    for (const struct plot *plot = chart->plots; plot < chart->plots + chart->plot_count; plot++) {
        for (int i = 0; i < chart->count; i++) {
            least = fmin(least, plot->values[i]);
            most = fmax(most, plot->values[i]);
        }
    }
    least = least > 0 ? least : 0;
    most = most > least ? most : least + 1;
    double step = pow(10, floor(log10((most - least) / 2)));
    canvas->least = floor(least / step) * step;
    canvas->most = canvas->least + 2 * step * ceil((most - canvas->least) / (2 * step) - 1e-6);
}

static int height_of(const struct canvas *canvas, double value)
{
    double share = (value - canvas->least) / (canvas->most - canvas->least);
    return (int)lround(fmin(fmax(share, 0), 1) * (canvas->area.height * DOTS_DOWN - 1));
}

static void put_dots(struct canvas *canvas, int x, int from, int to, enum role role, bool is_solid)
{
    static const uint8_t bits[DOTS_ACROSS][DOTS_DOWN] = {{0x40, 0x04, 0x02, 0x01},
                                                         {0x80, 0x20, 0x10, 0x08}};
    for (int y = MIN(from, to); y <= MAX(from, to); y++) {
        int row = canvas->area.height - 1 - y / DOTS_DOWN;
        struct patch *patch = &canvas->patches[row * canvas->area.width + x / DOTS_ACROSS];
        if (patch->role != role && patch->dots && patch->is_solid)
            continue;
        patch->dots =
            (patch->role == role ? patch->dots : 0) | bits[x % DOTS_ACROSS][y % DOTS_DOWN];
        patch->role = (uint8_t)role;
        patch->is_solid = is_solid;
    }
}

/* A short history is stretched over the width. Where points share a dot, it shows the highest. */
static void trace(struct canvas *canvas, const struct chart *chart, const struct plot *plot)
{
    int width = canvas->area.width * DOTS_ACROSS, before = -1;
    for (int x = 0; chart->count && x < width; x++) {
        int point = x * chart->count / width;
        double value = plot->values[point];
        for (int i = point + 1; i < (x + 1) * chart->count / width; i++)
            value = fmax(value, plot->values[i]);
        int y = isnan(value) ? -1 : height_of(canvas, value);
        if (y >= 0)
            put_dots(canvas, x,
                     plot->is_filled ? height_of(canvas, plot->lows[point])
                     : before < 0    ? y
                                     : before,
                     y, plot->role, plot->is_filled && plot->role != ROLE_BORDER);
        before = y;
    }
}

static void draw_patch(struct area area, int row, int column, struct patch patch)
{
    enum { UPPER = 0x1b, LOWER = 0xe4 };
    char braille[] = {'\xe2', (char)(0xa0 | patch.dots >> 6), (char)(0x80 | (patch.dots & 0x3f)),
                      0};
    const char *plain = !(patch.dots & UPPER) ? "." : !(patch.dots & LOWER) ? "'" : ":";
    if (patch.dots)
        draw_repeated(area, row, column, patch.role,
                      symbols_for_locale()->has_dots ? braille : plain, 1);
}

/* Gives the columns that the labels take. */
static int draw_scale(const struct chart *chart, const struct canvas *canvas, struct area area)
{
    int count = area.height >= 2 * LABEL_ROWS - 1 ? 3 : MIN(area.height, 2),
        width = chart->margin - 1;
    const double values[] = {canvas->most, canvas->least, (canvas->least + canvas->most) / 2};
    const int rows[] = {0, area.height - 1, area.height / 2};
    for (int i = 0; i < count; i++)
        width = MAX(width, text_width(chart_phrase(chart, values[i]).text));
    for (int i = 0; i < count; i++) {
        struct phrase label = chart_phrase(chart, values[i]);
        draw_text(area, rows[i], width - text_width(label.text), ROLE_DIM, "%s", label.text);
    }
    return width + 1;
}

/* The box's lower edge is the axis: it has the times, and is marked where there was a finding. */
static void draw_axis(const struct chart *chart, struct area axis)
{
    const struct history *history = chart->frame->screen->time.history;
    const struct symbols *symbols = symbols_for_locale();
    int64_t moments = chart->span, before = -1;
    int free_from = 0;
    for (int column = 0; chart->count && column < axis.width; column++) {
        int64_t first = chart->first + column * moments / axis.width;
        uint32_t flags =
            flags_between(history, first, chart->first + (column + 1) * moments / axis.width);
        bool starts = flags & MOMENT_STARTS_FINDING && first != before;
        int64_t time = history_moment(history, first) ? history_moment(history, first)->time : 0;
        if (flags & MOMENT_HAS_FINDING)
            draw_text(axis, 0, column, flags_role(flags), "%s",
                      starts ? symbols->event_mark : symbols->filled);
        if (starts && time && column >= free_from && column + CLOCK_WIDTH < axis.width) {
            column = draw_text(axis, 0, column + 1, flags_role(flags), "%s ",
                               local_phrase(chart->frame->model, time, "%T").text) -
                     1;
            free_from = column + CLOCK_WIDTH;
        }
        before = first;
    }
}

static void draw_span_of_time(const struct chart *chart)
{
    const struct chunk *first = history_moment(chart->frame->screen->time.history, chart->first);
    int64_t span = first && first->time ? chart->frame->model->now - first->time : 0;
    if (span >= SECOND)
        draw_text(chart->box, chart->box.height - 1, 1, ROLE_DIM, " -%.0f %s ",
                  (double)span / SECOND / (span < 100 * SECOND ? 1 : 60),
                  span < 100 * SECOND ? "s" : "min");
}

int chart_draw(const struct chart *chart, const char *title, double value)
{
    struct area inside = box_inside(chart->box);
    struct canvas canvas;
    area_take(&inside, chart->heading_rows);
    choose_scale(&canvas, chart);
    canvas.area = area_column(inside, draw_scale(chart, &canvas, inside), inside.width);
    int left = draw_title(chart->box, title), right = chart->box.width;
    if (!isnan(value))
        left = draw_title_note(chart->box, left, ROLE_TEXT, chart_phrase(chart, value).text);
    if (canvas.area.width < 1 || canvas.area.height < 1)
        return left;
    canvas.patches = NEW(struct patch, (size_t)canvas.area.width * (size_t)canvas.area.height);
    for (const struct plot *plot = chart->plots; plot < chart->plots + chart->plot_count; plot++) {
        trace(&canvas, chart, plot);
        if (plot->name)
            right = draw_edge_note(chart->box, 0, left, right, plot->role, plot->name);
    }
    for (int at = 0; at < canvas.area.width * canvas.area.height; at++)
        draw_patch(canvas.area, at / canvas.area.width, at % canvas.area.width, canvas.patches[at]);
    free(canvas.patches);
    if (chart->margin) /* the axis that it follows is drawn elsewhere */
        return left;
    draw_axis(chart,
              (struct area){inside.top + inside.height, canvas.area.left, 1, canvas.area.width});
    draw_span_of_time(chart);
    return left;
}
