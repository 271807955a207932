#include <stdlib.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/loop.h"
#include "tui/screen/state.h"

#define CONNECTING_REDRAW (250 * MILLISECOND)
enum { LEAST_WIDTH = 40, LEAST_HEIGHT = 10, HEADER_ROWS = 2, AXIS_ROWS = 2 };

static void wake_only(void *unused)
{
    (void)unused;
}

struct screen *screen_open(const struct model *model, const char *theme_name,
                           const struct screen_extension *extension)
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
    loop_watch(STDIN_FILENO, POLLIN, wake_only, NULL);
    struct screen *screen = NEW(struct screen, 1);
    *screen = (struct screen){.model = model, .block = 1, .outdated = true};
    if (extension)
        screen->extension = *extension;
    return screen;
}

/* The worst finding's channel, or its job's overview, which shows all the ranks. */
static int most_telling_channel(const struct model *model, struct channel **channels, int count)
{
    const struct finding *worst = model->findings.count ? &model->findings.items[0] : NULL;
    for (int i = 0; worst && i < count; i++)
        if (channels[i]->id == worst->channel_id ||
            (channels[i]->overview && channels[i]->job->id == worst->job_id && worst->ranks.count))
            return i;
    return 0;
}

void screen_pick_channel(struct frame *frame, int step)
{
    struct screen *screen = frame->screen;
    int count, index = 0;
    struct channel **channels = model_channels(screen->model, &count);
    while (index < count && channels[index]->id != screen->channel_id)
        index++;
    screen->chose_channel = (screen->chose_channel || step) && index < count;
    index = screen->chose_channel ? (index + step + count) % count
                                  : most_telling_channel(screen->model, channels, count);
    frame->channel = count ? channels[index] : NULL;
    frame->channel_index = index;
    frame->channel_count = count;
    if (frame->channel && frame->channel->id != screen->channel_id) {
        screen->channel_id = frame->channel->id;
        screen->moved_cursor = false;
    }
    free(channels);
}

static void draw_header(const struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    struct buffer text = {0};
    write_scope(&text, model);
    int end = draw_text(area, 0, 1, ROLE_TITLE, "ranktop");
    draw_text(area, 0, end + 2, ROLE_TEXT, "%s", buffer_text(&text));
    buffer_clear(&text);
    write_verdict(&text, model, &frame->unseen);
    bool critical = model->findings.count && model->findings.items[0].critical;
    enum role role = critical                                       ? ROLE_CRITICAL
                     : model->findings.count || frame->unseen.count ? ROLE_WARNING
                                                                    : ROLE_GOOD;
    const char *clock = area.width >= 70 ? "%T UTC" : "";
    struct phrase time = clock_phrase(model->now, clock);
    end = draw_text(area, 0, MAX(area.width - text_width(text.data) - text_width(time.text) - 5, 0),
                    role, "  %s  ", text.data);
    draw_text(area, 0, end, ROLE_DIM, "%s ", time.text);

    buffer_clear(&text);
    if (frame->channel && !frame->screen->showing_devices)
        write_channel_title(&text, model, frame->channel);
    else
        buffer_printf(&text, "%s", model_has_devices(model) ? "devices" : "hosts");
    draw_repeated(area, 1, 0, ROLE_BAR, " ", area.width);
    draw_text(area, 1, 1, ROLE_BAR, "%s", text.data);
    if (frame->channel_count > 1)
        draw_text(area, 1, area.width - 19, ROLE_BAR, " channel %3d of %-3d",
                  frame->channel_index + 1, frame->channel_count);
    buffer_free(&text);
}

static void draw_body(struct frame *frame, struct area all)
{
    int body = all.height - HEADER_ROWS - 1;
    /* The verdict takes what it needs, up to what the heatmap leaves or a quarter of the screen. */
    int needed = verdict_draw(frame, (struct area){0, 0, 0, all.width});
    int spare =
        body - AXIS_ROWS - (frame->channel ? frame->channel->size : frame->model->host_count);
    int verdict = MIN(needed, MAX(spare, spare >= 3 ? 0 : all.height / 4));
    struct area middle = {HEADER_ROWS, 0, body - verdict, all.width};
    draw_header(frame, all);
    if (frame->screen->showing_help)
        keys_draw_help(frame->screen, (struct area){HEADER_ROWS, 0, body, all.width});
    else if (frame->channel && !frame->screen->showing_devices)
        heatmap_draw(frame, middle);
    else if (!devices_draw(frame, middle))
        hosts_draw(frame, middle);
    if (!frame->screen->showing_help)
        verdict_draw(frame, (struct area){middle.top + middle.height, 0, verdict, all.width});
    keys_draw_footer(frame->screen, (struct area){all.height - 1, 0, 1, all.width});
}

static void draw(struct screen *screen)
{
    struct frame frame = {
        .screen = screen, .model = screen->model, .unseen = model_unseen(screen->model)};
    screen_pick_channel(&frame, 0);
    struct area all = terminal_begin_frame();
    if (all.width < LEAST_WIDTH || all.height < LEAST_HEIGHT)
        draw_text(all, 0, 0, ROLE_WARNING, "too small: needs %dx%d", LEAST_WIDTH, LEAST_HEIGHT);
    else
        draw_body(&frame, all);
    terminal_end_frame();
    strings_free(&frame.unseen);
}

bool screen_update(struct screen *screen, bool model_changed)
{
    for (int key; !screen->quit && (key = terminal_read_key()) != KEY_NONE;) {
        keys_press(screen, key);
        screen->outdated = true;
    }
    /* The clock and the hosts' states move between diagnoses too. */
    int64_t now = clock_now(), period = screen->channel_id ? SECOND : CONNECTING_REDRAW;
    screen->outdated |= model_changed || now - screen->drawn_at > period;
    if (screen->outdated && !screen->quit && terminal_can_take_frame()) {
        draw(screen);
        screen->outdated = false;
        screen->drawn_at = now;
    }
    return !screen->quit;
}

void screen_close(struct screen *screen)
{
    loop_forget(STDIN_FILENO);
    terminal_close();
    free(screen);
}
