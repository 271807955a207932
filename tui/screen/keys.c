/* One table of keys feeds the key handler, the footer and the help. */
#include "tui/screen/state.h"

enum { ESCAPE = 27 };

static void move_cursor(struct screen *screen, int down, int right)
{
    screen->row = MAX(MIN(screen->row + down * screen->block, screen->last), 0);
    screen->column = MAX(MIN(screen->column + right * screen->block, screen->last), 0);
    screen->moved_cursor = true;
}

static void move_vertically(struct screen *screen, int step)
{
    if (screen->showing_devices || !screen->channel_id)
        screen->first_device = MAX(screen->first_device + step, 0);
    else
        move_cursor(screen, step, 0);
}

static void move_horizontally(struct screen *screen, int step)
{
    move_cursor(screen, 0, step);
}

static void change_channel(struct screen *screen, int step)
{
    screen_pick_channel(&(struct frame){.screen = screen}, step);
}

static void follow_worst(struct screen *screen, int unused)
{
    (void)unused;
    screen->chose_channel = screen->moved_cursor = false;
}

static void switch_scale(struct screen *screen, int unused)
{
    (void)unused;
    screen->absolute = !screen->absolute;
}

static void switch_view(struct screen *screen, int unused)
{
    (void)unused;
    screen->showing_devices = !screen->showing_devices;
}

static void show_help(struct screen *screen, int shown)
{
    screen->showing_help = shown;
}

static void quit(struct screen *screen, int unused)
{
    (void)unused;
    screen->quit = true;
}

static const struct binding {
    int keys[2];
    void (*act)(struct screen *screen, int argument);
    int argument;
    const char *name, *brief, *help; /* `brief` puts it in the footer */
} bindings[] = {
    {{'?', '?'}, show_help, true, "?", "help", "show this help"},
    {{KEY_ARROW_UP, 'k'},
     move_vertically,
     -1,
     "arrows",
     "move",
     "move the cursor; h, j, k and l do too"},
    {{KEY_ARROW_DOWN, 'j'}, move_vertically, 1, NULL, NULL, NULL},
    {{KEY_ARROW_LEFT, 'h'}, move_horizontally, -1, NULL, NULL, NULL},
    {{KEY_ARROW_RIGHT, 'l'}, move_horizontally, 1, NULL, NULL, NULL},
    {{'c', '\t'}, change_channel, 1, "c", "channel", "show the next channel"},
    {{'C', 'C'}, change_channel, -1, "C", NULL, "show the previous channel"},
    {{'w', ESCAPE},
     follow_worst,
     0,
     "w",
     NULL,
     "follow the worst finding and the hottest cell again"},
    {{'d', 'd'}, switch_view, 0, "d", "devices", "show the devices, or the heatmap again"},
    {{'a', 'a'},
     switch_scale,
     0,
     "a",
     "scale",
     "colour by absolute value, or by distance from the usual"},
    {{'q', KEY_GONE}, quit, 0, "q", "quit", "quit"},
};

void keys_press(struct screen *screen, int key)
{
    if (screen->showing_help && key != KEY_RESIZED && key != KEY_GONE && key != 'q') {
        screen->showing_help = false;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].keys[0] == key || bindings[i].keys[1] == key)
            bindings[i].act(screen, bindings[i].argument);
    for (size_t i = 0; i < screen->extension.count; i++)
        if (screen->extension.keys[i].key == key)
            screen->extension.keys[i].press(screen->extension.context);
}

static int draw_hint(struct area area, int column, const char *name, const char *brief)
{
    return draw_text(area, 0, draw_text(area, 0, column, ROLE_KEY, "%s ", name), ROLE_DIM, "%s  ",
                     brief);
}

void keys_draw_footer(const struct screen *screen, struct area area)
{
    int column = 1;
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].brief)
            column = draw_hint(area, column, bindings[i].name, bindings[i].brief);
    for (size_t i = 0; i < screen->extension.count; i++)
        column = draw_hint(area, column, (char[]){screen->extension.keys[i].key, '\0'},
                           screen->extension.keys[i].brief);
}

static void draw_key_help(struct area area, int row, const char *name, const char *help)
{
    draw_text(area, row, 2, ROLE_KEY, "%s", name);
    draw_text(area, row, 11, ROLE_TEXT, "%s", help);
}

void keys_draw_help(const struct screen *screen, struct area area)
{
    int row = 1;
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].help)
            draw_key_help(area, row++, bindings[i].name, bindings[i].help);
    for (size_t i = 0; i < screen->extension.count; i++)
        draw_key_help(area, row++, (char[]){screen->extension.keys[i].key, '\0'},
                      screen->extension.keys[i].help);
    area.width--;
    row += 1 + draw_wrapped(
                   area, row + 1, 2, ROLE_TEXT,
                   "A cell is how long its row waited for its column. A hot column is a rank that "
                   "sends late, a hot row is one that waits for everyone, and a hot cell is a slow "
                   "link. Where ranks outnumber cells, a cell shows the worst of its block.");
    draw_text(area, row + 1, 2, ROLE_DIM, "Any key closes this.");
}
