/* What the user points at, in terms that every view can look for in its own rows. */
#pragma once

#include "analysis/engine.h"

/* A field that does not apply is -1, or 0 for an id or a key. */
struct selection {
    int job_id, rank, host;
    int device; /* its index on the host */
    int port;   /* its index on the host, among those of its kind */
    enum part_kind port_kind;
    int channel_id, row, column;
    uint64_t finding;
};

#define NO_SELECTION \
    ((struct selection){.rank = -1, .host = -1, .device = -1, .port = -1, .row = -1, .column = -1})

struct selection selection_of_host(int host);
struct selection selection_of_rank(const struct job *job, int rank);
struct selection selection_of_device(const struct part *device);
struct selection selection_of_port(const struct part *port);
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

/* What a selection is about. Each of these gives NULL where the model does not have it. */
enum subject {
    SUBJECT_CLUSTER,
    SUBJECT_JOB,
    SUBJECT_HOST,
    SUBJECT_DEVICE,
    SUBJECT_RANK,
    SUBJECT_LINK,
    SUBJECT_PORT
};

enum subject selection_subject(const struct model *model, const struct selection *selection);
const struct host *selection_host(const struct model *model, const struct selection *selection);
const struct job *selection_job(const struct model *model,
                                const struct selection *selection); /* of its rank */
const struct channel *selection_channel(const struct model *model,
                                        const struct selection *selection); /* of its cell */
const struct part *selection_device(const struct model *model, const struct selection *selection);
const struct part *selection_port(const struct model *model, const struct selection *selection);
