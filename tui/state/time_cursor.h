/* Which moment the screen shows: the present, or one of the history, paused or playing. */
#pragma once

#include "remote/history/history.h"

struct time_cursor {
    const struct history *history;
    const struct model *live; /* NULL in a replay */
    bool is_past, is_playing, is_damaged;
    int64_t number; /* of the moment in `past` */
    struct model past;
    int speed; /* as a power of 2 */
    int64_t played_at;
};

void time_cursor_start(struct time_cursor *time, const struct history *history,
                       const struct model *live);
const struct model *time_cursor_model(const struct time_cursor *time);
int64_t time_cursor_number(const struct time_cursor *time);      /* -1 before the first moment */
void time_cursor_seek(struct time_cursor *time, int64_t number); /* past the end is the present */
void time_cursor_step(struct time_cursor *time, int moments);
void time_cursor_skip(struct time_cursor *time, int seconds);
bool time_cursor_find(struct time_cursor *time, int direction); /* the next start of a finding */
void time_cursor_toggle(struct time_cursor *time);
bool time_cursor_advance(struct time_cursor *time); /* returns whether it has moved */
void time_cursor_free(struct time_cursor *time);
