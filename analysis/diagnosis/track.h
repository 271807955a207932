/* Follows each cause from window to window, so that findings start and end without flapping. */
#pragma once

#include "analysis/model/finding.h"

/* A cause as one window shows it. */
struct sighting {
    struct finding finding;
    int windows_to_start; /* in a row, before it is reported; 0 can only keep it going */
};

struct track {
    struct finding finding; /* as last seen, but `since` is from its first sighting */
    uint32_t seen;          /* a bit for each window, the newest lowest */
    int longest_gap;        /* in windows, between sightings */
    int faded;              /* sightings in a row that were much smaller than `finding` */
    bool reported;
};

struct tracks {
    struct track *items;
    int count;
};

/* Takes the sightings' findings over. `end` is the window's. */
void tracks_update(struct tracks *tracks, struct sighting *sightings, int count, int64_t end,
                   int windows_to_end);
/* Ends those that the last window did not show, where no more windows will come. */
void tracks_settle(struct tracks *tracks);
/* Whether something has been in every window so far, and there have been too few to report it. */
bool tracks_undecided(const struct tracks *tracks, int64_t window_count);
void tracks_free(struct tracks *tracks);
