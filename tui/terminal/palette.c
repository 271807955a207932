#include "tui/terminal/palette.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"

enum {
    FIRST_SLOT = 16,
    FIRST_HALF = ROLE_MISSING,
    HALVES = ROLE_COUNT - FIRST_HALF + 1,
    DIRECT = 1 << 24
};

static struct {
    attr_t attributes[ROLE_COUNT];
    int colours[ROLE_COUNT], exact[ROLE_COUNT]; /* -1 for the terminal's own */
    bool is_coloured, translates;
} palette;

static int rgb_of(int index)
{
    static const int steps[] = {0, 95, 135, 175, 215, 255};
    if (index >= 232)
        return (8 + 10 * (index - 232)) * 0x010101;
    index -= FIRST_SLOT;
    return steps[index / 36] << 16 | steps[index / 6 % 6] << 8 | steps[index % 6];
}

static int nearest_index(int rgb)
{
    int best = FIRST_SLOT, least = INT32_MAX;
    for (int index = FIRST_SLOT; index < 256; index++) {
        int distance = 0;
        for (int shift = 0; shift < 24; shift += 8) {
            int difference = (rgb >> shift & 0xff) - (rgb_of(index) >> shift & 0xff);
            distance += difference * difference;
        }
        best = distance < least ? index : best;
        least = MIN(least, distance);
    }
    return best;
}

static int colour_of(const struct style *style, int role)
{
    int exact = palette.exact[role] = style->rgb >= 0               ? style->rgb
                                      : style->colour >= FIRST_SLOT ? rgb_of(style->colour)
                                                                    : -1;
    if (COLORS >= DIRECT && exact >= 0)
        return MAX(exact, 8); /* the first 8 are the basic colours there too */
    if (palette.translates && exact >= 0)
        return FIRST_SLOT + role;
    if (COLORS == 256 && (style->colour >= 0 || exact >= 0))
        return style->colour >= 0 ? style->colour : nearest_index(exact);
    return style->basic_colour;
}

static int half_of(enum role role)
{
    return role >= (enum role)FIRST_HALF ? 1 + (int)role - FIRST_HALF : 0;
}

void palette_apply(const struct theme *theme)
{
    const char *no_colour = getenv("NO_COLOR"), *depth = getenv("COLORTERM");
    palette.is_coloured = has_colors() && !(no_colour && *no_colour) && start_color() == OK &&
                          use_default_colors() == OK;
    palette.translates = palette.is_coloured && COLORS == 256 && depth &&
                         (strcmp(depth, "truecolor") == 0 || strcmp(depth, "24bit") == 0);
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct style *style = &theme->styles[role];
        palette.attributes[role] = (style->bold ? A_BOLD : 0) | (style->reverse ? A_REVERSE : 0);
        palette.colours[role] = palette.is_coloured ? colour_of(style, role) : -1;
        if (palette.is_coloured)
            init_extended_pair(1 + role, palette.colours[role], -1);
    }
    for (int pair = 0; palette_can_halve() && pair < HALVES * HALVES; pair++)
        init_extended_pair(1 + ROLE_COUNT + pair,
                           pair / HALVES ? palette.colours[FIRST_HALF + pair / HALVES - 1] : -1,
                           pair % HALVES ? palette.colours[FIRST_HALF + pair % HALVES - 1] : -1);
}

void palette_use(enum role role)
{
    attr_set(palette.attributes[role], (short)(palette.is_coloured ? 1 + role : 0), NULL);
}

bool palette_can_halve(void)
{
    bool can = palette.is_coloured && COLORS >= 256;
    for (int role = FIRST_HALF; role < ROLE_COUNT; role++)
        can = can && palette.colours[role] >= 0;
    return can;
}

void palette_use_halves(enum role top, enum role bottom)
{
    attr_set(A_NORMAL, (short)(1 + ROLE_COUNT + half_of(top) * HALVES + half_of(bottom)), NULL);
}

void palette_translate(struct buffer *out, const char *bytes)
{
    for (const char *at; palette.translates && (at = strstr(bytes, "\033["));) {
        char *end = NULL;
        long role =
            at[2] && text_starts_with(at + 3, "8;5;") ? strtol(at + 7, &end, 10) - FIRST_SLOT : -1;
        buffer_append(out, bytes, (size_t)(at + 2 - bytes));
        bytes = at + 2;
        if (role < 0 || role >= ROLE_COUNT || palette.exact[role] < 0)
            continue;
        int rgb = palette.exact[role];
        buffer_printf(out, "%c8;2;%d;%d;%d", at[2], rgb >> 16, rgb >> 8 & 0xff, rgb & 0xff);
        bytes = end;
    }
    buffer_append(out, bytes, strlen(bytes));
}
