/*
 * A rule reads the model and gives suspects. Each is a file here, which opens with its method and
 * limits and holds its thresholds, and a row in rules.c.
 */
#pragma once

#include "analysis/model/model.h"

/* A finding as its rule drafts it. findings/ decides what becomes of it. */
struct suspect {
    struct finding draft;
    int windows_to_start; /* in a row, before it is reported; 0 can only keep it going */
    bool has_ended;       /* it is history already */
    bool only_explains;   /* its summary is evidence for its host's findings, or else a note */
};

/* What a rule is handed, and what it gives back. */
struct inquiry {
    struct model *model; /* a rule changes only what the screen marks: scales, racks, symptoms */
    void *memory;        /* its own for this channel, at first all zero */
    struct suspect *suspects;
    int suspect_count;
    int windows_to_end;           /* without a sighting; 1 unless the rule says more */
    struct strings unseen, notes; /* what it could not judge, and what is no fault */
};

/* All of its functions are optional. */
struct rule {
    /* For each new window of the channels that it takes. These suspects are followed over time. */
    bool (*takes)(const struct model *model, const struct channel *channel);
    void (*judge_window)(struct inquiry *inquiry, struct channel *channel);
    size_t memory_size;
    void (*forget)(void *memory);
    void (*judge_sample)(struct model *model); /* once for each sample of the hosts */
    /* For each conclusion. These suspects hold for as long as they are given. */
    void (*judge_job)(struct inquiry *inquiry, const struct job *job);
    void (*judge_cluster)(struct inquiry *inquiry);
    bool judges_set_up; /* so it also runs where jobs are ignored */
};

extern const struct rule *const rules[]; /* ends with NULL */
extern const size_t rule_count;

struct suspect *inquiry_suspect(struct inquiry *inquiry, struct finding draft); /* takes it over */

/* drafts.c. These say where a finding is made, and have no culprit or text yet. */
struct finding finding_in(const struct job *job, enum finding_kind kind);
struct finding finding_of_life(const struct life *life, enum finding_kind kind);
struct finding finding_on(const struct channel *channel, enum finding_kind kind);
/* Adds these members to `ranks` by their global rank, and their hosts to the finding's. */
void finding_blame(struct finding *finding, struct ids *ranks, const struct channel *channel,
                   const struct ids *members);
/* As it is watched, or else as the log names it; may be NULL. */
const char *job_host_of(const struct model *model, const struct job *job, int rank);
/* "rank 4 (node1)", for indexes among the members. */
void describe_members(struct buffer *out, const struct channel *channel, const struct ids *members);
/* For an exit code, or minus a signal's number: "was killed by SIGKILL", and what to do. */
void describe_exit(struct buffer *out, int code);
const char *advice_for_exit(int code);

#define ADVICE_FOR_A_SLOW_RANK \
    "run ranktop triage on its hosts, to compare its device, CPU and code with its peers'"
