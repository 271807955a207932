/* What is remembered of a channel from window to window, so that findings do not flap. */
#pragma once

#include "analysis/findings/diagnosis.h"

struct track {
    struct finding finding; /* as last seen, but `since` is from its first sighting */
    uint32_t seen;          /* a bit for each window, the newest lowest */
    int longest_gap;        /* in windows, between sightings */
    bool reported;
};

struct dossier {
    int channel_id, job_id, size;
    struct channel *channel; /* as of the last conclusion */
    int64_t updates,
        windows;     /* the channel's count when it was last judged, and how often it was */
    void **memories; /* for each rule */
    struct track *tracks;
    int track_count;
    struct strings unjudged, notes;
};

struct dossier *dossier_find(const struct diagnosis *diagnosis, const struct channel *channel);
/* Has the rules judge the channel's newest window, and follows their suspects. */
void dossier_judge(struct model *model, struct channel *channel);
/* Ends the causes that the last window did not show, where no more will come; or all of them. */
void dossier_end_tracks(struct dossier *dossier, bool all);
/* Whether something has been in every window so far, and there have been too few to report it. */
bool dossier_is_undecided(const struct dossier *dossier);
/* unseen_stacks.c. Returns whether the job's stacks stand in for its timings. */
bool unseen_by_stacks(struct strings *unseen, const struct model *model, const struct job *job);
/* Keeps the dossiers of these channels, and drops the rest. */
void dossiers_keep(struct diagnosis *diagnosis, struct channel *const *channels, int count);
