/* The rows around a view: the header, the tabs, the time bar and the footer. */
#include <string.h>

#include "tui/screen/parts.h"
#include "tui/widgets/job_parts.h"
#include "tui/widgets/widgets.h"

enum { TIME_BAR_LEFT = 21, TIME_BAR_RIGHT = 10, ROOMY = 80, PACE_WIDTH = 13 };

static struct phrase describe_time(const struct frame *frame, int width)
{
    const struct time_cursor *time = &frame->screen->time;
    struct phrase phrase = {""};
    if (width >= 70)
        snprintf(phrase.text, sizeof phrase.text, "%.20s%s",
                 frame->model->now ? local_phrase(frame->model, frame->model->now, "%T %Z ").text
                                   : "",
                 !time->live     ? "replay"
                 : time->is_past ? "paused"
                                 : "live");
    return phrase;
}

static void write_pace(struct buffer *out, struct frame *frame)
{
    const struct life *life = life_in_sight(frame);
    if (!life || frame->model->job_count > 1)
        return;
    double before = step_before_findings(frame, life);
    if (life->account.state != JOB_RUNNING && job_state_name(life->account.state))
        buffer_printf(out, "  %s", job_state_name(life->account.state));
    else if (life->step > 0)
        buffer_printf(out, "  %s/step", phrase_time(life->step).text);
    if (life->account.state == JOB_RUNNING && !isnan(before))
        buffer_printf(out, "  (was %s)", phrase_time(before).text);
    if (life->restarts)
        buffer_printf(out, "  %d restart%s", life->restarts, life->restarts == 1 ? "" : "s");
}

/* Two spaces separate the parts. Those that do not fit whole are left out. */
static int draw_parts(struct area area, int column, const char *text)
{
    for (const char *end; *(text += strspn(text, " ")); text = end) {
        char part[256];
        end = strstr(text, "  ") ? strstr(text, "  ") : text + strlen(text);
        snprintf(part, sizeof part, "%.*s", (int)(end - text), text);
        if (column + text_width(part) <= area.width)
            column = draw_text(area, 0, column, ROLE_TEXT, "%s", part) + 2;
    }
    return column;
}

void draw_header(struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    struct buffer text = {0};
    write_verdict(&text, model, &frame->unseen);
    bool critical =
        model->diagnosis->findings.count && model->diagnosis->findings.items[0].critical;
    enum role role = critical                                                  ? ROLE_CRITICAL
                     : model->diagnosis->findings.count || frame->unseen.count ? ROLE_WARNING
                                                                               : ROLE_GOOD;
    struct phrase time = describe_time(frame, area.width);
    int left = MAX(area.width - text_width(text.data) - text_width(time.text) - 3, 1);
    draw_text(area, 0, draw_text(area, 0, left, role, "%s  ", text.data), ROLE_DIM, "%s",
              time.text);
    struct buffer pace = {0};
    write_pace(&pace, frame);
    buffer_clear(&text);
    write_scope(&text, model);
    /* Where room is short, the job's speed is worth more than its size. */
    int room = left - 2, reserved = MIN(text_width(buffer_text(&pace)), PACE_WIDTH), column = 1;
    if (!reserved || text_width(buffer_text(&text)) + reserved + 10 <= room)
        column = draw_text(area, 0, column, ROLE_TITLE, "ranktop") + 2;
    column = draw_parts(area_column(area, 0, room - reserved), column, buffer_text(&text));
    draw_parts(area_column(area, 0, room), column, buffer_text(&pace));
    buffer_free(&text);
    buffer_free(&pace);
}

/* Where room is short, neighbours share the space between them. */
static int tab_padding(int width)
{
    return width >= ROOMY + VIEWS ? 4 : 3;
}

/* On a narrow screen only the tab in sight has its name. */
static const char *tab_name(const struct screen *screen, int view, int width)
{
    return width >= ROOMY || view == screen->view ? views[view]->name : "";
}

void draw_tabs(const struct frame *frame, struct area area)
{
    const struct screen *screen = frame->screen;
    int column = 0;
    draw_repeated(area, 0, 0, ROLE_BAR, " ", area.width);
    for (int view = 0; view < VIEWS; view++) {
        const char *name = tab_name(screen, view, area.width);
        if (view == screen->view)
            draw_text(area, 0, column, ROLE_TITLE, "[%d %s]", view, name);
        else
            draw_text(area, 0, column + 1, ROLE_BAR, "%d %s", view, name);
        column += tab_padding(area.width) + (int)strlen(name);
    }
    if (*screen->filter)
        draw_text(area, 0, MAX(area.width - text_width(screen->filter) - 3, 0), ROLE_WARNING,
                  " /%s ", screen->filter);
}

static int64_t moment_at(const struct history *history, int column, int width)
{
    return history->first_whole + (history_end(history) - history->first_whole) * column / width;
}

void draw_time_bar(const struct frame *frame, struct area area)
{
    const struct time_cursor *time = &frame->screen->time;
    const struct history *history = time->history;
    const struct symbols *symbols = symbols_for_locale();
    draw_text(area, 0, 1, ROLE_KEY, "%s", time->is_playing ? "playing" : "paused");
    if (!time->live)
        draw_text(area, 0, 9, ROLE_DIM, time->speed < 0 ? "1/%d" : "%dx",
                  1 << (time->speed < 0 ? -time->speed : time->speed));
    draw_text(area, 0, 14, ROLE_DIM, "%s",
              frame->model->now ? local_phrase(frame->model, frame->model->now, "%b %d").text : "");
    struct area bar = area_column(area, TIME_BAR_LEFT, area.width - TIME_BAR_LEFT - TIME_BAR_RIGHT);
    int cursor = 0;
    for (int column = 0; column < bar.width; column++) {
        int64_t first = moment_at(history, column, bar.width),
                end = moment_at(history, column + 1, bar.width);
        uint32_t flags = flags_between(history, first, end);
        draw_text(bar, 0, column, flags_role(flags), "%s",
                  flags & MOMENT_HAS_FINDING ? symbols->filled : symbols->rule);
        cursor = first <= time->number ? column : cursor;
    }
    draw_text(bar, 0, cursor, ROLE_CURSOR, "%s", symbols->heat[HEAT_LEVELS - 1]);
    int64_t left = history_moment(history, history_end(history) - 1)->time - frame->model->now;
    draw_text(area, 0, area.width - TIME_BAR_RIGHT + 1, ROLE_DIM, "%s%s", left > 0 ? "-" : "",
              left > 0 ? phrase_time((double)left).text : "");
}

void bars_click(struct screen *screen, struct area all, int row, int column)
{
    int width = all.width - TIME_BAR_LEFT - TIME_BAR_RIGHT;
    if (screen->time.is_past && row == all.height - 2 && width > 0)
        time_cursor_seek(
            &screen->time,
            moment_at(screen->time.history, MIN(MAX(column - TIME_BAR_LEFT, 0), width), width));
    for (int view = 0; row == 1 && view < VIEWS; view++) {
        if ((column -= tab_padding(all.width) + (int)strlen(tab_name(screen, view, all.width))) <
            0) {
            screen_show_view(screen, view);
            return;
        }
    }
}

/* Each hint is a key, a space and what it does. Those that do not fit are left out. */
static int draw_hints(struct area area, int column, const char *hints)
{
    while (*hints) {
        int length = (int)strcspn(hints, "|"), key = (int)strcspn(hints, " ");
        if (column + length <= area.width)
            column = draw_text(area, 0, draw_text(area, 0, column, ROLE_KEY, "%.*s", key, hints),
                               ROLE_DIM, "%.*s  ", length - key, hints + key);
        hints += length + (hints[length] != '\0');
    }
    return column;
}

void draw_footer(const struct frame *frame, struct area area)
{
    const struct screen *screen = frame->screen;
    if (screen->edits_filter) {
        int end = draw_text(area, 0, 1, ROLE_CURSOR, "/%s_", screen->filter);
        draw_text(area, 0, end + 2, ROLE_DIM,
                  "a rank, or part of a name; enter keeps it, esc drops it");
        return;
    }
    if (*screen->message) {
        draw_text(area, 0, 1, ROLE_CURSOR, "%s", screen->message);
        return;
    }
    int column = draw_hints(area, 1,
                            screen->overlay == OVERLAY_PAGE
                                ? "esc back|q quit|j/k scroll|h/l choose|enter go there|b save"
                            : screen->overlay ? "esc back|q quit|j/k scroll"
                            : screen->depth   ? "? help|q quit|esc back"
                                              : "? help|q quit");
    if (screen->overlay)
        return;
    for (size_t i = 0; i < screen->extension.count; i++) {
        char hint[64];
        snprintf(hint, sizeof hint, "%c %s", screen->extension.keys[i].key,
                 screen->extension.keys[i].brief);
        column = draw_hints(area, column, hint);
    }
    const struct time_cursor *time = &screen->time;
    column = draw_hints(area, column, "enter open|n next finding");
    column = draw_hints(area, column,
                        !time->is_past     ? ""
                        : time->live       ? "space live|,/. step"
                        : time->is_playing ? "space pause"
                                           : "space play|,/. step");
    column = draw_hints(area, column, views[screen->view]->hints);
    draw_hints(area, column, time->is_past ? "b save|/ filter" : "b save|space pause|/ filter");
}
