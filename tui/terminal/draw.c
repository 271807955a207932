#include "tui/terminal/draw.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "tui/terminal/palette.h"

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

static int draw_span(struct area area, int row, int column, enum role role, const char *text,
                     const char *end)
{
    palette_use(role);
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

void draw_highlight(struct area area, int row)
{
    attr_t attributes;
    short pair;
    palette_use(ROLE_SELECTED);
    attr_get(&attributes, &pair, NULL);
    if (row >= 0 && row < area.height)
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
    if (row >= 0 && row < area.height && column >= 0 && column < area.width)
        mvaddwstr(area.top + row, area.left + column,
                  top != bottom ? (is_lower ? L"▄" : L"▀")
                  : is_lower    ? L" "
                                : L"█");
}
