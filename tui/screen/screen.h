/* The screen. It only reads the model and the history. */
#pragma once

#include "remote/history/history.h"
#include "tui/options/options.h"

/* Keys that a command adds to the screen's own. */
struct extension_key {
    char key;
    const char *brief, *help;
    void (*press)(void *context);
};

struct screen_extension {
    const struct extension_key *keys;
    size_t count;
    void *context;
};

struct screen;

bool screen_is_possible(void);
/* Complains and gives NULL where it cannot. `live` is NULL for a replay; `extension` may be. */
struct screen *screen_open(const struct model *live, const struct history *history,
                           const char *theme, const struct screen_extension *extension);
/* Takes keys and redraws as needed, without waiting. Returns false once the user has quit. */
bool screen_update(struct screen *screen, bool model_changed);
void screen_close(struct screen *screen);
