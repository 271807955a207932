#include "remote/history/recorder.h"

#include "probes/common/memory.h"

static bool take_keys(struct recorder *recorder, const struct findings *findings)
{
    uint64_t *keys = NEW(uint64_t, (size_t)findings->count);
    bool has_new = false;
    for (int i = 0; i < findings->count; i++) {
        int at = 0;
        keys[i] = finding_key(&findings->items[i]);
        while (!has_new && at < recorder->key_count && recorder->keys[at] != keys[i])
            at++;
        has_new |= at == recorder->key_count;
    }
    free(recorder->keys);
    recorder->keys = keys;
    recorder->key_count = findings->count;
    return has_new;
}

static void add_scratch(struct recorder *recorder, enum chunk_type type)
{
    recorder->unwritten += recorder->scratch.length;
    recording_add(recorder->recording, type, &recorder->scratch);
    if (type != CHUNK_EVIDENCE)
        history_add(&recorder->history, type, &recorder->scratch);
    buffer_clear(&recorder->scratch);
}

static void add_evidence(struct recorder *recorder, const struct model *model)
{
    struct buffer now = {0};
    moment_write_evidence(&now, model);
    evidence_write_change(&recorder->scratch, &recorder->evidence, &now);
    buffer_free(&recorder->evidence);
    recorder->evidence = now;
    if (recorder->scratch.length)
        add_scratch(recorder, CHUNK_EVIDENCE);
}

void recorder_note(struct recorder *recorder, const struct model *model)
{
    if (!recorder->history.budget && !recorder->recording)
        return;
    const struct findings *events = &model->diagnosis->events;
    for (int64_t left = MIN(model->diagnosis->events_ever - recorder->events_taken, events->count);
         left > 0; left--) {
        moment_write_event(&recorder->scratch, model, &events->items[events->count - left]);
        add_scratch(recorder, CHUNK_EVENT);
    }
    recorder->events_taken = model->diagnosis->events_ever;
    bool observes = recorder->recording && !recorder->only_shows;
    if (observes)
        add_evidence(recorder, model);
    moment_write(&recorder->scratch, model,
                 (take_keys(recorder, &model->diagnosis->findings) ? MOMENT_STARTS_FINDING : 0) |
                     (observes ? MOMENT_HAS_OBSERVATIONS : 0));
    add_scratch(recorder, CHUNK_MOMENT);
}

bool recorder_close(struct recorder *recorder, struct buffer *error)
{
    history_free(&recorder->history);
    buffer_free(&recorder->scratch);
    buffer_free(&recorder->evidence);
    free(recorder->keys);
    return recording_close(recorder->recording, error);
}

/* A file's time is that of its newest window, and its reader can outrun the disk. */
static void note_window(void *context, struct model *model)
{
    struct recorder *recorder = context;
    int64_t own = model->now;
    for (int j = 0; !model->host_count && j < model->job_count; j++)
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            model->now = MAX(model->now, model->jobs[j]->channels[c]->window.end);
    recorder_note(recorder, model);
    model->now = own;
    if (recorder->unwritten > 1 << 20) {
        recording_wait(recorder->recording);
        recorder->unwritten = 0;
    }
}

void recorder_follow(struct recorder *recorder, struct model *model)
{
    model->diagnosis->concluded = note_window;
    model->diagnosis->context = recorder;
}
