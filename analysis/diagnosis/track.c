#include "analysis/diagnosis/track.h"

#include "probes/common/memory.h"

/* A fault that comes and goes is reported once it has shown in half of the recent windows. */
enum { RECENT = 12, RECENT_MASK = (1 << RECENT) - 1, LONGEST_HOLD = 24, FADING_WINDOWS = 3 };

static int windows_missed(const struct track *track)
{
    return track->seen ? __builtin_ctz(track->seen) : 32;
}

static struct track *track_for(struct tracks *tracks, const struct finding *finding)
{
    for (int i = 0; i < tracks->count; i++) {
        struct track *track = &tracks->items[i];
        if (!(track->seen & 1) && finding_same_cause(&track->finding, finding))
            return track;
    }
    return NULL;
}

static void note_sighting(struct tracks *tracks, struct sighting *sighting, int64_t end)
{
    struct track *track = track_for(tracks, &sighting->finding);
    if (!sighting->windows_to_start && !(track && track->reported)) {
        finding_free(&sighting->finding);
        return;
    }
    /* The windows in which a fault fades must not be what its event tells of it. */
    bool is_fading =
        track && track->reported && sighting->finding.excess < track->finding.excess / 2;
    if (is_fading && track->faded++ < FADING_WINDOWS) {
        finding_free(&sighting->finding);
        track->seen |= 1;
        return;
    }
    if (track) {
        track->faded = 0;
        sighting->finding.since = track->finding.since;
        track->longest_gap = MAX(track->longest_gap, windows_missed(track) - 1);
        finding_free(&track->finding);
    } else {
        PUSH(tracks->items, tracks->count, (struct track){0});
        track = &tracks->items[tracks->count - 1];
    }
    track->finding = sighting->finding;
    track->finding.until = end;
    track->seen |= 1;
    uint32_t run = (1U << sighting->windows_to_start) - 1;
    track->reported |=
        (track->seen & run) == run || __builtin_popcount(track->seen & RECENT_MASK) >= RECENT / 2;
}

static void remove_track(struct tracks *tracks, int index)
{
    finding_free(&tracks->items[index].finding);
    tracks->items[index] = tracks->items[--tracks->count];
}

void tracks_update(struct tracks *tracks, struct sighting *sightings, int count, int64_t end,
                   int windows_to_end)
{
    for (int i = 0; i < tracks->count; i++)
        tracks->items[i].seen <<= 1;
    for (int i = 0; i < count; i++)
        note_sighting(tracks, &sightings[i], end);
    for (int i = tracks->count - 1; i >= 0; i--) {
        const struct track *track = &tracks->items[i];
        int hold = MIN(windows_to_end + track->longest_gap, LONGEST_HOLD);
        if (windows_missed(track) >= hold)
            remove_track(tracks, i);
    }
}

void tracks_settle(struct tracks *tracks)
{
    for (int i = tracks->count - 1; i >= 0; i--)
        if (windows_missed(&tracks->items[i]) > tracks->items[i].longest_gap)
            remove_track(tracks, i);
}

bool tracks_undecided(const struct tracks *tracks, int64_t window_count)
{
    for (int i = 0; window_count >= 2 && i < tracks->count; i++)
        if (!tracks->items[i].reported && __builtin_popcount(tracks->items[i].seen) == window_count)
            return true;
    return false;
}

void tracks_free(struct tracks *tracks)
{
    while (tracks->count)
        remove_track(tracks, tracks->count - 1);
    free(tracks->items);
    tracks->items = NULL;
}
