/* Colours as data. Views ask for a role, and a theme file says how it looks. */
#pragma once

#include "probes/common/buffer.h"
#include "tui/words/wording.h"

enum role {
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_TITLE,
    ROLE_BAR,
    ROLE_KEY,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_CRITICAL,
    ROLE_CURSOR,
    ROLE_SELECTED,
    ROLE_BORDER,
    ROLE_GRAPH,
    ROLE_PHASE, /* and one more for each phase of a step */
    ROLE_MISSING = ROLE_PHASE + CODE_PHASES,
    ROLE_CALM, /* the lowest heat, where it fills half a character */
    ROLE_HEAT, /* and one more for each level */
    ROLE_COUNT = ROLE_HEAT + HEAT_LEVELS,
};

struct style {
    int rgb;          /* -1 where it is not given */
    int colour;       /* of 256; likewise */
    int basic_colour; /* of 8; likewise */
    bool bold, reverse;
};

struct theme {
    struct style styles[ROLE_COUNT];
};

/* `name` is the user's theme, a built-in one, or a path. Roles that it leaves out keep the default.
 */
bool theme_load(struct theme *theme, const char *name, struct buffer *error);
bool theme_parse(struct theme *theme, const char *source, const char *text, size_t length,
                 struct buffer *error);
