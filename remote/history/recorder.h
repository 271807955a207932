/* Turns a model, after each diagnosis, into moments and events for a history and a recording. */
#pragma once

#include "remote/history/recording_write.h"

struct recorder {
    struct history history;
    struct recording *recording; /* may be NULL */
    int64_t events_taken;
    uint64_t *keys; /* of the last moment's findings */
    int key_count;
    struct buffer scratch, evidence; /* the latter as last recorded */
    bool only_shows; /* its recording is for the screen, and is not diagnosed again */
    size_t unwritten;
};

void recorder_note(struct recorder *recorder, const struct model *model);
void recorder_follow(struct recorder *recorder,
                     struct model *model); /* notes each conclusion of a file */
bool recorder_close(struct recorder *recorder, struct buffer *error);
