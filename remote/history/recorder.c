#include "remote/history/recorder.h"

#include "probes/common/memory.h"
#include "remote/readers/input/input.h"
#include "remote/readers/reader.h"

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
    history_add(&recorder->history, type, &recorder->scratch);
    recording_add(recorder->recording, type, &recorder->scratch);
    buffer_clear(&recorder->scratch);
}

void recorder_note(struct recorder *recorder, const struct model *model)
{
    if (!recorder->history.budget && !recorder->recording)
        return;
    const struct findings *events = &model->events;
    for (int64_t left = MIN(model->events_ever - recorder->events_taken, events->count); left > 0;
         left--) {
        moment_write_event(&recorder->scratch, model, &events->items[events->count - left]);
        add_scratch(recorder, CHUNK_EVENT);
    }
    recorder->events_taken = model->events_ever;
    moment_write(&recorder->scratch, model, take_keys(recorder, &model->findings));
    add_scratch(recorder, CHUNK_MOMENT);
}

bool recorder_close(struct recorder *recorder, struct buffer *error)
{
    history_free(&recorder->history);
    buffer_free(&recorder->scratch);
    free(recorder->keys);
    return recording_close(recorder->recording, error);
}

static bool has_recording(const struct strings *paths)
{
    for (int i = 0; i < paths->count; i++)
        if (is_recording(paths->items[i]))
            return true;
    return false;
}

bool open_as_model(struct model *model, const struct strings *paths, struct buffer *error)
{
    if (!has_recording(paths))
        return read_files(model, paths, error);
    struct history history = {0};
    enum method wanted = model->settings.method;
    if (history_open(&history, paths, error) &&
        !history_load(&history, history_end(&history) - 1, model))
        buffer_printf(error, "%s is damaged at its end: ranktop replay shows the rest",
                      paths->items[0]);
    if (history.is_cut_off)
        strings_add(&model->notes,
                    "the recording is cut off, and is used up to its last whole moment");
    if (wanted == METHOD_DEEPXTRACE && model->settings.method != wanted)
        strings_add(&model->notes,
                    "--method does not apply: a recording has the findings of its own run");
    history_free(&history);
    return !error->length;
}

/* A file's time is that of its newest window. */
static void note_window(void *context, struct model *model)
{
    int64_t own = model->now;
    for (int j = 0; j < model->job_count; j++)
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            model->now = MAX(model->now, model->jobs[j]->channels[c]->window.end);
    recorder_note(context, model);
    recording_wait(((struct recorder *)context)->recording);
    model->now = own;
}

bool open_as_history(struct history *history, const struct model_settings *settings,
                     const struct strings *paths, struct buffer *error)
{
    if (has_recording(paths))
        return history_open(history, paths, error);
    int fd;
    struct recorder recorder = {.recording = recording_open_scratch(&fd, error)};
    if (!recorder.recording)
        return false;
    struct model model;
    model_init(&model, settings);
    model.concluded = note_window;
    model.context = &recorder;
    read_files(&model, paths, error);
    model_free(&model);
    recorder_close(&recorder, error);
    return history_open_descriptor(history, fd, paths->items[0], error) && !error->length;
}
