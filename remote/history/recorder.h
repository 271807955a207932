/* Turns a model, after each diagnosis, into moments and events for a history and a recording. */
#pragma once

#include "remote/history/recording_write.h"

struct recorder {
    struct history history;
    struct recording *recording; /* may be NULL */
    int64_t events_taken;
    uint64_t *keys; /* of the last moment's findings */
    int key_count;
    struct buffer scratch;
};

void recorder_note(struct recorder *recorder, const struct model *model);
bool recorder_close(struct recorder *recorder, struct buffer *error);

/* Each takes recordings, bundles or the files of read_files, and returns false with the cause. */
bool open_as_model(struct model *model, const struct strings *paths, struct buffer *error);
bool open_as_history(struct history *history, const struct model_settings *settings,
                     const struct strings *paths, struct buffer *error);
