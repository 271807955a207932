#include "tui/state/time_cursor.h"

#include "probes/common/clock.h"

const struct model *time_cursor_model(const struct time_cursor *time)
{
    return time->is_past ? &time->past : time->live;
}

int64_t time_cursor_number(const struct time_cursor *time)
{
    return time->is_past ? time->number : history_end(time->history) - 1;
}

void time_cursor_free(struct time_cursor *time)
{
    if (time->is_past)
        engine_close(&time->past);
    time->is_past = false;
}

void time_cursor_seek(struct time_cursor *time, int64_t number)
{
    int64_t last = history_end(time->history) - 1;
    time_cursor_free(time);
    time->is_playing &= number <= last;
    if (time->live && (number > last || last < 0))
        return;
    time->is_past = true;
    time->number = MAX(MIN(number, last), time->history->first_whole);
    time->is_damaged = !history_load(time->history, time->number, &time->past);
    if (time->is_damaged)
        strings_add(&time->past.gaps, "this moment of the recording is damaged");
}

/* A replay opens on its verdict: the last moment, or the last that has a finding. */
void time_cursor_start(struct time_cursor *time, const struct history *history,
                       const struct model *live)
{
    *time = (struct time_cursor){.history = history, .live = live};
    int64_t number = history_end(history) - 1;
    while (number >= 0 && !(history_moment(history, number)->flags & MOMENT_HAS_FINDING))
        number--;
    time_cursor_seek(time, live || number < 0 ? INT64_MAX : number);
}

void time_cursor_step(struct time_cursor *time, int moments)
{
    time->is_playing = false;
    time_cursor_seek(time, time_cursor_number(time) + moments);
}

/* Where a file has no times, or its times jump, a moment counts as a second. */
static int64_t time_to_next(const struct history *history, int64_t number)
{
    const struct chunk *own = history_moment(history, number),
                       *next = history_moment(history, number + 1);
    int64_t gap = own && next && next->time ? next->time - own->time : SECOND;
    return gap < 0 ? SECOND : gap;
}

void time_cursor_skip(struct time_cursor *time, int seconds)
{
    int64_t number = time_cursor_number(time);
    for (int64_t left = (seconds < 0 ? -seconds : seconds) * SECOND;
         left > 0 && history_moment(time->history, number);) {
        number += seconds < 0 ? -1 : 1;
        left -= time_to_next(time->history, seconds < 0 ? number : number - 1);
    }
    time_cursor_seek(time, number);
}

bool time_cursor_find(struct time_cursor *time, int direction)
{
    int64_t number = time_cursor_number(time) + direction;
    for (const struct chunk *moment;
         number >= time->history->first_whole && (moment = history_moment(time->history, number));
         number += direction) {
        if (moment->flags & MOMENT_STARTS_FINDING) {
            time->is_playing = false;
            time_cursor_seek(time, number);
            return true;
        }
    }
    return false;
}

void time_cursor_toggle(struct time_cursor *time)
{
    if (time->live) {
        time->is_playing = false;
        time_cursor_seek(time, time->is_past ? INT64_MAX : time_cursor_number(time));
        return;
    }
    time->is_playing = !time->is_playing;
    time->played_at = clock_now();
    if (time->is_playing && time->number == history_end(time->history) - 1)
        time_cursor_seek(time, 0);
}

bool time_cursor_advance(struct time_cursor *time)
{
    int64_t number = time->number, now = clock_now();
    time->played_at = MAX(time->played_at, now - 10 * SECOND);
    while (time->is_playing && number < history_end(time->history)) {
        /* Nobody would wait for a log's next minute. */
        int64_t wait = (int64_t)ldexp((double)MIN(time_to_next(time->history, number), 2 * SECOND),
                                      -time->speed);
        if (time->played_at + wait > now)
            break;
        time->played_at += wait;
        number++;
    }
    if (number == time->number)
        return false;
    time_cursor_seek(time, number);
    return true;
}
