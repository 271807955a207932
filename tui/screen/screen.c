#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/loop.h"
#include "tui/screen/parts.h"

#define CONNECTING_REDRAW (250 * MILLISECOND)
#define KEYS_TIME (20 * MILLISECOND)
enum { LEAST_WIDTH = 40, LEAST_HEIGHT = 10 };

const struct view *const views[] = {&overview_view, &heatmap_view,  &ranks_view,    &links_view,
                                    &devices_view,  &timeline_view, &findings_view, &code_view};

bool screen_is_possible(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

struct screen *screen_open(const struct model *live, const struct history *history,
                           const char *theme_name, const struct screen_extension *extension)
{
    struct theme theme;
    struct buffer error = {0};
    if (theme_load(&theme, theme_name, &error) && !terminal_open(&theme))
        buffer_printf(&error,
                      "this system does not know the terminal '%s': set TERM=xterm-256color, or "
                      "use ranktop snapshot",
                      getenv("TERM"));
    if (error.length) {
        complain("%s", error.data);
        buffer_free(&error);
        return NULL;
    }
    struct screen *screen = NEW(struct screen, 1);
    *screen =
        (struct screen){.selection = NO_SELECTION, .shown = NO_SELECTION, .is_outdated = true};
    time_cursor_start(&screen->time, history, live);
    if (extension)
        screen->extension = *extension;
    return screen;
}

/* The verdict takes what it needs, up to a quarter of the screen. */
static int verdict_rows(struct frame *frame, struct area body)
{
    const struct view *view = views[frame->screen->view];
    int needed = view->has_verdict ? 0 : verdict_draw(frame, (struct area){0, 0, 0, body.width});
    return MIN(needed, MAX(body.height / 4, 2));
}

static void draw_all(struct frame *frame, struct area body)
{
    struct screen *screen = frame->screen;
    draw_header(frame, area_take(&body, 1));
    draw_tabs(frame, area_take(&body, 1));
    draw_footer(frame, area_take(&body, -1));
    if (screen->time.is_past)
        draw_time_bar(frame, area_take(&body, -1));
    screen->next.view = NO_VIEW;
    if (screen->overlay) {
        (screen->overlay == OVERLAY_HELP ? keys_draw_help : page_draw)(frame, body);
        return;
    }
    verdict_draw(frame, area_take(&body, -verdict_rows(frame, body)));
    screen->shown = screen->selection;
    views[screen->view]->draw(frame, body);
    screen->next = frame->way_down == NO_VIEW
                       ? page_of(screen, screen->shown)
                       : (struct place){frame->way_down, OVERLAY_NONE, screen->shown};
}

static void draw(struct screen *screen, struct request request)
{
    struct area all = terminal_begin_frame();
    if (request.clicks)
        bars_click(screen, all, request.row, request.column);
    const struct model *model = time_cursor_model(&screen->time);
    if (!screen->has_chosen)
        screen->selection = model->diagnosis->findings.count
                                ? selection_of_finding(model, model->diagnosis->findings.items)
                                : NO_SELECTION;
    struct frame frame = {screen,
                          model,
                          &screen->states[screen->view],
                          request,
                          diagnosis_unseen(model),
                          NEW(struct rank_totals, (size_t)model->job_count),
                          NO_VIEW};
    int job_count = model->job_count; /* a view may move to another moment */
    screen->is_outdated = false;
    if (all.width < LEAST_WIDTH || all.height < LEAST_HEIGHT)
        draw_text(all, 0, 0, ROLE_WARNING, "too small: needs %dx%d", LEAST_WIDTH, LEAST_HEIGHT);
    else
        draw_all(&frame, all);
    strings_free(&frame.unseen);
    for (int j = 0; j < job_count; j++)
        free(frame.totals[j].items);
    free(frame.totals);
    screen->is_unshown = true;
    screen->drawn_at = clock_now();
}

bool screen_update(struct screen *screen, bool model_changed)
{
    int64_t start = clock_now();
    for (struct key key; !screen->quit && (key = terminal_read_key()).code != KEY_NONE;) {
        struct request request = keys_press(screen, key);
        if (!screen->quit)
            draw(screen, request);
        if (clock_now() - start > KEYS_TIME) { /* the rest of a paste waits for the nodes' turn */
            loop_nudge();
            break;
        }
    }
    /* The clock and the hosts' states move between diagnoses too. */
    const struct model *model = time_cursor_model(&screen->time);
    int64_t period = model->job_count || model->network_count ? 3 * SECOND / 2 : CONNECTING_REDRAW;
    screen->is_outdated |= time_cursor_advance(&screen->time) || model_changed ||
                           (!screen->time.is_past && clock_now() - screen->drawn_at > period);
    if (screen->quit || !terminal_can_take_frame())
        return !screen->quit;
    if (screen->is_outdated)
        draw(screen, (struct request){0});
    if (screen->is_unshown && !screen->is_outdated)
        terminal_show_frame();
    screen->is_unshown &= screen->is_outdated;
    return true;
}

void screen_close(struct screen *screen)
{
    terminal_close();
    time_cursor_free(&screen->time);
    free(screen);
}
