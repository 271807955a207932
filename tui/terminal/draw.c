#include "tui/terminal/draw.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "tui/terminal/palette.h"

static struct area window = {0, 0, INT16_MAX, INT16_MAX};

void draw_only_in(struct area area)
{
    window = area;
}

static bool is_in_sight(struct area area, int row, int column)
{
    return row >= 0 && row < area.height && column >= 0 && column < area.width &&
           area_holds(window, area.top + row, area.left + column);
}

struct area area_take(struct area *area, int rows)
{
    struct area taken = *area;
    taken.height = MIN(abs(rows), MAX(area->height, 0));
    area->height -= taken.height;
    if (rows < 0)
        taken.top += area->height;
    else
        area->top += taken.height;
    return taken;
}

struct area area_column(struct area area, int left, int width)
{
    return (struct area){area.top, area.left + left, area.height,
                         MAX(MIN(width, area.width - left), 0)};
}

bool area_holds(struct area area, int row, int column)
{
    return row >= area.top && row < area.top + area.height && column >= area.left &&
           column < area.left + area.width;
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

/* In the style that is in use. */
static int put_span(struct area area, int row, int column, const char *text, const char *end)
{
    for (int width; text < end; column += width) {
        wchar_t character = next_character(&text, &width);
        if (width && is_in_sight(area, row, column) && column + width <= area.width)
            mvaddnwstr(area.top + row, area.left + column, &character, 1);
    }
    return column;
}

static int draw_span(struct area area, int row, int column, enum role role, const char *text,
                     const char *end)
{
    palette_use(role);
    return put_span(area, row, column, text, end);
}

/* Where to cut a text that starts with a word, to fit `room`: after a word, if one fits. */
static const char *end_within(const char *text, int room)
{
    const char *end = text, *word_end = NULL;
    for (int width; *text; end = text) {
        word_end = *text == ' ' && text[-1] != ' ' ? text : word_end;
        next_character(&text, &width);
        if ((room -= width) < 0)
            break;
    }
    return word_end ? word_end : end;
}

int draw_text(struct area area, int row, int column, enum role role, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *end = text + strlen(text);
    int room = area.width - column, padding = 0;
    while (end - padding > text && end[-1 - padding] == ' ')
        padding++;
    if (end - text <= room || text_width(text) - padding <= room)
        return draw_span(area, row, column, role, text, end);
    const char *ellipsis = symbols_for_locale()->ellipsis, *first = text + strspn(text, " ");
    end = end_within(first, room - (int)(first - text) - text_width(ellipsis));
    if (end > first)
        draw_span(area, row, draw_span(area, row, column, role, text, end), role, ellipsis,
                  ellipsis + strlen(ellipsis));
    return column + text_width(text);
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

void draw_highlight(struct area area, int row)
{
    attr_t attributes;
    short pair;
    palette_use(ROLE_SELECTED);
    attr_get(&attributes, &pair, NULL);
    if (is_in_sight(area, row, 0))
        mvchgat(area.top + row, area.left, area.width, attributes & ~A_COLOR, pair, NULL);
}

bool draw_can_halve(void)
{
    return palette_can_halve() && text_width("▀") == 1;
}

void draw_halves(struct area area, int row, int column, enum role top, enum role bottom)
{
    bool is_lower = top == ROLE_TEXT;
    palette_use_halves(is_lower ? bottom : top, is_lower || top == bottom ? ROLE_TEXT : bottom);
    if (is_in_sight(area, row, column))
        mvaddwstr(area.top + row, area.left + column,
                  top != bottom ? (is_lower ? L"▄" : L"▀")
                  : is_lower    ? L" "
                                : L"█");
}

void draw_on_heat(struct area area, int row, int column, enum role ink, enum role paper,
                  const char *text)
{
    palette_use_halves(ink, paper);
    put_span(area, row, column, text, text + strlen(text));
}

void draw_block(struct area area, enum role role, const char *text)
{
    attr_t attributes;
    short pair;
    draw_repeated(area, 0, 0, role, " ", area.width);
    draw_text(area, 0, 0, role, "%s", text);
    attr_get(&attributes, &pair, NULL);
    if (is_in_sight(area, 0, 0))
        mvchgat(area.top, area.left, area.width, (attributes & ~A_COLOR & ~A_BOLD) | A_REVERSE,
                pair, NULL);
}

void draw_box(struct area area, enum role role)
{
    const struct symbols *symbols = symbols_for_locale();
    for (int row = 0; row < area.height; row++) {
        bool is_edge = row == 0 || row == area.height - 1;
        const char *const *corners = symbols->corners + (row ? 2 : 0);
        draw_repeated(area, row, 0, role, is_edge ? corners[0] : symbols->side, 1);
        draw_repeated(area, row, 1, role, symbols->rule, is_edge ? area.width - 2 : 0);
        draw_repeated(area, row, area.width - 1, role, is_edge ? corners[1] : symbols->side, 1);
    }
}
