/* The screen. It only reads the model and the history. */
#pragma once

#include "tui/state/state.h"

bool screen_is_possible(void);
/* Complains and gives NULL where it cannot. `live` is NULL for a replay; `extension` may be. */
struct screen *screen_open(const struct model *live, const struct history *history,
                           const char *theme, const struct screen_extension *extension);
/* Takes keys and redraws as needed, without waiting. Returns false once the user has quit. */
bool screen_update(struct screen *screen, bool model_changed);
void screen_close(struct screen *screen);
