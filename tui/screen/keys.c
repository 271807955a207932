/* One table of keys feeds the key handler and the help. */
#include <string.h>

#include "tui/screen/parts.h"

static void next_view(struct screen *screen, int step)
{
    screen_show_view(screen, (screen->view + step + VIEWS) % VIEWS);
}

static void toggle_help(struct screen *screen, int unused)
{
    (void)unused;
    if (screen->overlay == OVERLAY_HELP) {
        screen_ascend(screen);
        return;
    }
    screen_descend(screen, (struct place){screen->view, OVERLAY_HELP, screen->selection});
}

static void go_down(struct screen *screen, int unused)
{
    (void)unused;
    screen_descend(screen, screen->next);
}

static void save_bundle(struct screen *screen, int unused)
{
    (void)unused;
    if (screen->extension.save)
        screen->extension.save(screen, screen->extension.options);
}

static void follow_worst(struct screen *screen, int unused)
{
    (void)unused;
    screen->has_chosen = false;
    screen->states[VIEW_HEATMAP].zoom = 0;
}

static void go_back(struct screen *screen, int unused)
{
    if (*screen->filter && !screen->overlay)
        *screen->filter = '\0';
    else if (!screen_ascend(screen))
        follow_worst(screen, unused);
}

static void next_finding(struct screen *screen, int step)
{
    const struct findings *findings = &time_cursor_model(&screen->time)->diagnosis->findings;
    int at = step > 0 ? -1 : findings->count;
    for (int i = 0; screen->has_chosen && i < findings->count; i++)
        at = selection_key_of(&findings->items[i], false) == screen->selection.finding ? i : at;
    at += step;
    if ((at < 0 || at >= findings->count) && (!screen->time.live || !findings->count)) {
        if (!time_cursor_find(&screen->time, step) && !findings->count)
            time_cursor_find(&screen->time, -step);
        findings = &time_cursor_model(&screen->time)->diagnosis->findings;
        at = 0;
    }
    if (findings->count)
        screen_choose(screen, selection_of_finding(
                                  time_cursor_model(&screen->time),
                                  &findings->items[(at + findings->count) % findings->count]));
}

static void switch_scale(struct screen *screen, int unused)
{
    (void)unused;
    screen->absolute = !screen->absolute;
}

static void start_filter(struct screen *screen, int unused)
{
    screen_show_view(screen, screen->view + unused);
    screen->edits_filter = true;
    *screen->filter = '\0';
}

static void pause_or_play(struct screen *screen, int unused)
{
    (void)unused;
    time_cursor_toggle(&screen->time);
}

static void step_time(struct screen *screen, int moments)
{
    time_cursor_step(&screen->time, moments);
}

static void skip_time(struct screen *screen, int seconds)
{
    time_cursor_skip(&screen->time, seconds);
}

static void find_in_time(struct screen *screen, int direction)
{
    screen->has_chosen &= !time_cursor_find(&screen->time, direction);
}

static void change_speed(struct screen *screen, int step)
{
    screen->time.speed = MAX(MIN(screen->time.speed + step, 10), -3);
}

static void quit(struct screen *screen, int unused)
{
    (void)unused;
    screen->quit = true;
}

static const struct binding {
    int keys[2];
    const char *name, *help; /* NULL where the row above tells of it */
    void (*act)(struct screen *screen, int argument);
    int argument;
    struct request request;
} bindings[] = {
    {{'\t'}, "0-7, tab", "the views", .act = next_view, .argument = 1},
    {{KEY_BACK_TAB}, .act = next_view, .argument = -1},
    {{KEY_ARROW_UP, 'k'}, "arrows, hjkl", "move; so does the mouse", .request.down = -1},
    {{KEY_ARROW_DOWN, 'j'}, .request.down = 1},
    {{KEY_ARROW_LEFT, 'h'}, .request.right = -1},
    {{KEY_ARROW_RIGHT, 'l'}, .request.right = 1},
    {{KEY_PAGE_UP, 'B' - '@'}, "pgup, pgdn", "move by a screenful", .request.down = -PAGE},
    {{KEY_PAGE_DOWN, 'F' - '@'}, .request.down = PAGE},
    {{KEY_FIRST, 'g'}, "g, G", "the top, the bottom", .request.down = -FAR},
    {{KEY_LAST, 'G'}, .request.down = FAR},
    {{'\n'}, "enter", "open it: go down", .act = go_down},
    {{'n'},
     "n, N",
     "next, previous finding",
     .act = next_finding,
     .argument = 1,
     .request.focuses = true},
    {{'N'}, .act = next_finding, .argument = -1, .request.focuses = true},
    {{'w'}, "w", "follow the worst again", .act = follow_worst},
    {{KEY_ESCAPE}, "esc", "go back", .act = go_back},
    {{'/'}, "/", "filter by rank or name", .act = start_filter},
    {{'c'}, "c, C", "the next channel or job", .request.channel = 1},
    {{'C'}, .request.channel = -1},
    {{'+', '='}, "+, -", "zoom in, zoom out", .request.zoom = 1},
    {{'-', '_'}, .request.zoom = -1},
    {{'a'}, "a", "absolute, relative scale", .act = switch_scale},
    {{'s'}, "s, r", "sort by, reverse", .request.sort = 1},
    {{'r'}, .request.reverses = true},
    {{' '}, "space", "pause; go live or play", .act = pause_or_play},
    {{','}, ", .", "a moment back, forward", .act = step_time, .argument = -1},
    {{'.'}, .act = step_time, .argument = 1},
    {{'<'}, "< >", "a minute back, forward", .act = skip_time, .argument = -60},
    {{'>'}, .act = skip_time, .argument = 60},
    {{'['}, "[ ]", "to a finding's start", .act = find_in_time, .argument = -1},
    {{']'}, .act = find_in_time, .argument = 1},
    {{'{'}, "{ }", "to the start, to the end", .act = step_time, .argument = -INT32_MAX},
    {{'}'}, .act = step_time, .argument = INT32_MAX},
    {{'F'}, "F, S", "play faster, slower", .act = change_speed, .argument = 1},
    {{'S'}, .act = change_speed, .argument = -1},
    {{'b'}, "b", "save a bundle of this", .act = save_bundle},
    {{'?'}, "?", "this help", .act = toggle_help},
    {{'q', KEY_GONE}, "q", "quit", .act = quit},
};

/* Returns false for a key that is no part of typing. */
static bool edit_filter(struct screen *screen, int key)
{
    size_t length = strlen(screen->filter);
    if (key == KEY_ERASE || key == KEY_ESCAPE)
        screen->filter[key == KEY_ERASE && length ? length - 1 : 0] = '\0';
    else if (key >= ' ' && key <= '~' && length + 1 < sizeof screen->filter)
        memcpy(screen->filter + length, (char[]){(char)key, '\0'}, 2);
    screen->edits_filter = key != KEY_ESCAPE && key != '\n';
    return key >= 0 && (key < KEY_RESIZED || key == KEY_ERASE);
}

struct request keys_press(struct screen *screen, struct key key)
{
    *screen->message = '\0';
    if (screen->edits_filter && edit_filter(screen, key.code))
        return (struct request){.focuses = key.code == '\n' && *screen->filter};
    if (key.code >= '0' && key.code < '0' + VIEWS)
        screen_show_view(screen, key.code - '0');
    for (size_t i = 0; i < screen->extension.count; i++)
        if (screen->extension.keys[i].key == key.code)
            screen->extension.keys[i].press(screen->extension.context);
    for (const struct binding *binding = bindings;
         key.code && binding < bindings + COUNT_OF(bindings); binding++) {
        if (binding->keys[0] != key.code && binding->keys[1] != key.code)
            continue;
        if (binding->act)
            binding->act(screen, binding->argument);
        if (binding->act == next_finding &&
            !time_cursor_model(&screen->time)->diagnosis->findings.count)
            break;
        return binding->request;
    }
    return (struct request){.clicks = key.code == KEY_CLICK, .row = key.row, .column = key.column};
}

void keys_draw_help(struct frame *frame, struct area area)
{
    enum { COLUMN = 40 };
    struct screen *screen = frame->screen;
    struct strings lines = {0};
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].name)
            strings_addf(&lines, "%-13s%s", bindings[i].name, bindings[i].help);
    for (size_t i = 0; i < screen->extension.count; i++)
        strings_addf(&lines, "%-13c%s", screen->extension.keys[i].key,
                     screen->extension.keys[i].help);
    int rows = area.width >= 2 * COLUMN ? (lines.count + 1) / 2 : lines.count;
    screen->overlay_first =
        MAX(MIN(screen->overlay_first + frame->request.down, rows + 8 - area.height), 0);
    for (int i = 0; i < lines.count; i++) {
        int row = 1 + i % rows - screen->overlay_first, left = 1 + i / rows * COLUMN;
        draw_text(area, row, draw_text(area, row, left, ROLE_KEY, "%.13s", lines.items[i]),
                  ROLE_TEXT, "%s", lines.items[i] + 13);
    }
    strings_free(&lines);
    draw_wrapped(area_column(area, 0, MIN(area.width - 1, 2 * COLUMN)),
                 rows + 2 - screen->overlay_first, 1, ROLE_DIM,
                 "A cell is how long its row waited for its column. A hot column is a rank that "
                 "sends late, a hot row is one that waits for everyone, and a hot cell is a slow "
                 "link. Where ranks outnumber cells, a cell shows the worst of its block.");
}
