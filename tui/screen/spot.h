/* What the user points at, in terms that every view can look for in its own rows. */
#pragma once

#include "analysis/model/model.h"

/* A field that does not apply is -1, or 0 for an id or a key. */
struct spot {
    int job_id, rank, host;
    int device; /* its index on the host */
    int channel_id, row, column;
    uint64_t finding;
};

#define NO_SPOT ((struct spot){.rank = -1, .host = -1, .device = -1, .row = -1, .column = -1})

struct spot spot_of_host(int host);
struct spot spot_of_rank(const struct job *job, int rank);
struct spot spot_of_device(const struct part *device);
/* Its rank and host are the column's, which is the one that is waited for. */
struct spot spot_of_cell(const struct channel *channel, int row, int column);
struct spot spot_of_finding(const struct model *model, const struct finding *finding);
uint64_t spot_key_of(const struct finding *finding, bool has_ended);
/* 0 for nothing in common, and more the more they share. */
int spot_likeness(const struct spot *a, const struct spot *b);
bool spot_is_in(const struct model *model, const struct spot *spot, const struct finding *finding);
/* A number is a rank; anything else is part of a host's or a job's name, or of `words`. */
bool spot_matches(const struct model *model, const struct spot *spot, const char *filter,
                  const char *words);
