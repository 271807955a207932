#include "tui/screen/draw.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static SCREEN *terminal;
static attr_t attributes[ROLE_COUNT];

static void restore_and_die(int number)
{
    endwin(); /* not safe in a handler, but the process is lost and the terminal need not be */
    raise(number);
}

static void apply_theme(const struct theme *theme)
{
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = has_colors() && !(no_colour && *no_colour) && start_color() == OK &&
                    use_default_colors() == OK;
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct style *style = &theme->styles[role];
        attributes[role] = (style->bold ? A_BOLD : 0) | (style->reverse ? A_REVERSE : 0);
        int colour = COLORS == 256 && style->colour >= 0 ? style->colour : style->basic_colour;
        if (coloured && init_pair((short)(role + 1), (short)colour, -1) == OK)
            attributes[role] |= COLOR_PAIR(role + 1);
    }
}

bool terminal_open(const struct theme *theme)
{
    static const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGQUIT};
    if (!(terminal = newterm(NULL, stdout, stdin)))
        return false;
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND},
                  NULL);
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    apply_theme(theme);
    return true;
}

void terminal_close(void)
{
    endwin();
    delscreen(terminal);
}

int terminal_read_key(void)
{
    int key = getch();
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    switch (key) {
    case ERR:
        return poll(&input, 1, 0) > 0 && input.revents & (POLLHUP | POLLERR | POLLNVAL) ? KEY_GONE
                                                                                        : KEY_NONE;
    case KEY_UP:
        return KEY_ARROW_UP;
    case KEY_DOWN:
        return KEY_ARROW_DOWN;
    case KEY_LEFT:
        return KEY_ARROW_LEFT;
    case KEY_RIGHT:
        return KEY_ARROW_RIGHT;
    case KEY_RESIZE:
        return KEY_RESIZED;
    default:
        return key;
    }
}

bool terminal_can_take_frame(void)
{
    return poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) > 0;
}

struct area terminal_begin_frame(void)
{
    erase();
    return (struct area){0, 0, LINES, COLS};
}

void terminal_end_frame(void)
{
    refresh();
}

/* Moves past one character. What this terminal cannot show becomes '?'. */
static wchar_t next_character(const char **text, int *width)
{
    wchar_t character = 0;
    int bytes = mbtowc(&character, *text, MB_CUR_MAX);
    *text += MAX(bytes, 1);
    *width = bytes > 0 ? wcwidth(character) : -1;
    if (*width >= 0)
        return character;
    *width = 1;
    return L'?';
}

int text_width(const char *text)
{
    int total = 0;
    for (int width; *text; total += width)
        next_character(&text, &width);
    return total;
}

static int draw_span(struct area area, int row, int column, enum role role, const char *text,
                     const char *end)
{
    attrset(attributes[role]);
    for (int width; text < end; column += width) {
        wchar_t character = next_character(&text, &width);
        if (width && row >= 0 && row < area.height && column >= 0 && column + width <= area.width)
            mvaddnwstr(area.top + row, area.left + column, &character, 1);
    }
    return column;
}

int draw_text(struct area area, int row, int column, enum role role, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return draw_span(area, row, column, role, text, text + strlen(text));
}

void draw_repeated(struct area area, int row, int column, enum role role, const char *symbol,
                   int count)
{
    while (count-- > 0)
        column = draw_span(area, row, column, role, symbol, symbol + strlen(symbol));
}

int draw_wrapped(struct area area, int row, int column, enum role role, const char *text)
{
    int rows = 1;
    for (int at = column; *text;) {
        const char *end = text + strcspn(text, " ");
        int width = 0;
        for (const char *scan = text; scan < end;) {
            int one;
            next_character(&scan, &one);
            width += one;
        }
        if (at > column && at + width > area.width) {
            at = column;
            rows++;
        }
        at = draw_span(area, row + rows - 1, at, role, text, end) + 1;
        text = end + (*end != '\0');
    }
    return rows;
}
