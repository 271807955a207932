/* What the user points at, in terms that every view can look for in its own rows. */
#pragma once

#include "analysis/engine.h"

/* A field that does not apply is -1, or 0 for an id or a key. */
struct selection {
    int job_id, rank, host;
    int device; /* its index on the host */
    int channel_id, row, column;
    uint64_t finding;
};

#define NO_SELECTION \
    ((struct selection){.rank = -1, .host = -1, .device = -1, .row = -1, .column = -1})

struct selection selection_of_host(int host);
struct selection selection_of_rank(const struct job *job, int rank);
struct selection selection_of_device(const struct part *device);
/* Its rank and host are the column's, which is the one that is waited for. */
struct selection selection_of_cell(const struct channel *channel, int row, int column);
struct selection selection_of_finding(const struct model *model, const struct finding *finding);
uint64_t selection_key_of(const struct finding *finding, bool has_ended);
/* 0 for nothing in common, and more the more they share. */
int selection_likeness(const struct selection *a, const struct selection *b);
bool selection_is_in(const struct model *model, const struct selection *selection,
                     const struct finding *finding);
/* A number is a rank; anything else is part of a host's or a job's name, or of `words`. */
bool selection_matches(const struct model *model, const struct selection *selection,
                       const char *filter, const char *words);
