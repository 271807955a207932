#include "analysis/findings/dossier.h"

#include <string.h>

#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

/* A fault that comes and goes is reported once it has shown in half of the recent windows. */
enum { RECENT = 12, RECENT_MASK = (1 << RECENT) - 1, LONGEST_HOLD = 24 };

static int windows_missed(const struct track *track)
{
    return track->seen ? __builtin_ctz(track->seen) : 32;
}

static void note_sighting(struct dossier *dossier, struct suspect *suspect, int64_t end)
{
    struct track *track = NULL;
    for (int i = 0; !track && i < dossier->track_count; i++)
        if (!(dossier->tracks[i].seen & 1) &&
            finding_same_cause(&dossier->tracks[i].finding, &suspect->draft))
            track = &dossier->tracks[i];
    if (!suspect->windows_to_start && !(track && track->reported)) {
        finding_free(&suspect->draft);
        return;
    }
    if (track) {
        suspect->draft.since = track->finding.since;
        track->longest_gap = MAX(track->longest_gap, windows_missed(track) - 1);
        finding_free(&track->finding);
    } else {
        PUSH(dossier->tracks, dossier->track_count, (struct track){0});
        track = &dossier->tracks[dossier->track_count - 1];
    }
    track->finding = suspect->draft;
    track->finding.until = end;
    track->seen |= 1;
    uint32_t run = (1U << suspect->windows_to_start) - 1;
    track->reported |=
        (track->seen & run) == run || __builtin_popcount(track->seen & RECENT_MASK) >= RECENT / 2;
}

static void end_tracks_after(struct dossier *dossier, int windows)
{
    for (int i = dossier->track_count - 1; i >= 0; i--) {
        struct track *track = &dossier->tracks[i];
        if (windows_missed(track) >= MIN(windows + track->longest_gap, LONGEST_HOLD)) {
            finding_free(&track->finding);
            *track = dossier->tracks[--dossier->track_count];
        }
    }
}

void dossier_end_tracks(struct dossier *dossier, bool all)
{
    end_tracks_after(dossier, all ? INT32_MIN : 1);
}

bool dossier_is_undecided(const struct dossier *dossier)
{
    for (int i = 0; dossier && dossier->windows >= 2 && i < dossier->track_count; i++)
        if (!dossier->tracks[i].reported &&
            __builtin_popcount(dossier->tracks[i].seen) == dossier->windows)
            return true;
    return false;
}

static void dossier_free(struct dossier *dossier)
{
    for (int r = 0; rules[r]; free(dossier->memories[r++]))
        if (dossier->memories[r] && rules[r]->forget)
            rules[r]->forget(dossier->memories[r]);
    dossier_end_tracks(dossier, true);
    strings_free(&dossier->unjudged);
    strings_free(&dossier->notes);
    free(dossier->tracks);
    free(dossier->memories);
    free(dossier);
}

static int place_of(const struct diagnosis *diagnosis, int id)
{
    int low = 0;
    for (int high = diagnosis->dossier_count, middle; (middle = (low + high) / 2) < high;)
        if (diagnosis->dossiers[middle]->channel_id < id)
            low = middle + 1;
        else
            high = middle;
    return low;
}

/* A job that restarts is another job, and starts a new history. */
struct dossier *dossier_find(const struct diagnosis *diagnosis, const struct channel *channel)
{
    for (int at = place_of(diagnosis, channel->id);
         at < diagnosis->dossier_count && diagnosis->dossiers[at]->channel_id == channel->id;
         at++) {
        struct dossier *dossier = diagnosis->dossiers[at];
        if (channel->job ? dossier->job_id == channel->job->id && dossier->size == channel->size
                         : !dossier->job_id)
            return dossier;
    }
    return NULL;
}

static struct dossier *dossier_open(struct diagnosis *diagnosis, const struct channel *channel)
{
    struct dossier *dossier = NEW(struct dossier, 1);
    *dossier = (struct dossier){channel->id, channel->job ? channel->job->id : 0, channel->size,
                                .memories = NEW(void *, rule_count)};
    int at = place_of(diagnosis, channel->id);
    PUSH(diagnosis->dossiers, diagnosis->dossier_count, NULL);
    memmove(diagnosis->dossiers + at + 1, diagnosis->dossiers + at,
            (size_t)(diagnosis->dossier_count - 1 - at) * sizeof(struct dossier *));
    return diagnosis->dossiers[at] = dossier;
}

void dossier_judge(struct model *model, struct channel *channel)
{
    struct dossier *dossier = dossier_find(model->diagnosis, channel);
    struct inquiry inquiry = {.model = model, .windows_to_end = 1};
    dossier = dossier ? dossier : dossier_open(model->diagnosis, channel);
    dossier->updates = channel->updates;
    dossier->windows++;
    channel->due = false;
    for (int r = 0; rules[r]; r++) {
        if (!rules[r]->takes || !rules[r]->takes(model, channel))
            continue;
        if (!dossier->memories[r] && rules[r]->memory_size)
            dossier->memories[r] = allocate(1, rules[r]->memory_size);
        inquiry.memory = dossier->memories[r];
        rules[r]->judge_window(&inquiry, channel);
    }
    for (int i = 0; i < dossier->track_count; i++)
        dossier->tracks[i].seen <<= 1;
    for (int i = 0; i < inquiry.suspect_count; i++)
        if (inquiry.suspects[i].has_ended)
            diagnosis_add_event(model->diagnosis, inquiry.suspects[i].draft);
        else
            note_sighting(dossier, &inquiry.suspects[i], channel->window.end);
    end_tracks_after(dossier, inquiry.windows_to_end);
    strings_free(&dossier->unjudged);
    strings_free(&dossier->notes);
    dossier->unjudged = inquiry.unseen;
    dossier->notes = inquiry.notes;
    free(inquiry.suspects);
}

void dossiers_keep(struct diagnosis *diagnosis, struct channel *const *channels, int count)
{
    int kept = 0;
    for (int i = 0; i < diagnosis->dossier_count; i++)
        diagnosis->dossiers[i]->channel = NULL;
    for (int c = 0; c < count; c++) {
        struct dossier *dossier = dossier_find(diagnosis, channels[c]);
        if (dossier)
            dossier->channel = channels[c];
    }
    for (int i = 0; i < diagnosis->dossier_count; i++)
        if (diagnosis->dossiers[i]->channel)
            diagnosis->dossiers[kept++] = diagnosis->dossiers[i];
        else
            dossier_free(diagnosis->dossiers[i]);
    diagnosis->dossier_count = kept;
}
