/* What is concluded of a model. Only this folder writes findings. */
#pragma once

#include "analysis/model/model.h"

enum { MOST_EVENTS_KEPT = 1000 };

struct diagnosis {
    struct findings findings;       /* worst first */
    struct findings events;         /* those that have ended, each at its worst; oldest first */
    int64_t events_ever;            /* with those that the list no longer holds */
    struct strings unjudged, notes; /* what the rules say beside their suspects */
    bool is_past; /* read back as it was concluded, so `unjudged` is all that was unseen */

    struct findings worst;     /* of each finding so far */
    struct dossier **dossiers; /* one for each channel, in order of id */
    int dossier_count;
    int last_judged;                                       /* its place among its job's channels */
    int64_t examined_at;                                   /* the last sample that was judged */
    int64_t held_at;                                       /* the last that was concluded on */
    bool was_away;                                         /* samples are missing before that one */
    void (*concluded)(void *context, struct model *model); /* may be NULL */
    void *context;
};

enum status { STATUS_OK, STATUS_FINDINGS, STATUS_INCOMPLETE };

/* conclude.c: asks the rules, merges their suspects into one finding a cause, and ends the rest. */
void diagnosis_conclude(struct model *model);
void diagnosis_add_event(struct diagnosis *diagnosis, struct finding event); /* takes it over */
void diagnosis_end_all(struct diagnosis *diagnosis); /* as where another watch begins */
void diagnosis_free(struct diagnosis *diagnosis);

/* holding.c: adds to `now` the last conclusion's findings that cannot be seen to have ended. */
void findings_hold(struct model *model, struct findings *now);
/* goodput.c: each job's state and account, the events for its pauses, and these findings' costs. */
void goodput_update(struct model *model, struct findings *findings);
/* summary.c: where a recording ends after its jobs, what held at their ends is a finding again. */
void diagnosis_sum_up(struct model *model);

/* policy.c */
void policy_apply(struct model *model); /* its settings' policy, to its findings */
bool policy_mutes(const struct policy *policy, const struct finding *finding);
bool policy_mutes_host(const struct policy *policy, const char *name);

/* unseen.c: what could not be seen, in words, and the status that follows. */
struct strings diagnosis_unseen(const struct model *model);
struct strings diagnosis_notes(const struct model *model);
enum status diagnosis_status(const struct model *model, const struct strings *unseen);

/* ports.c: lets each finding about ports take over those that it explains. */
void ports_explain(const struct model *model, struct findings *findings);
/* where.c: gives slow and hung ranks their code, and the advice that follows from it. */
void where_explain(const struct model *model, struct findings *findings);
/* Where every loader is too slow, one rank's is always the last, and is no slower than the rest. */
bool where_all_loaders_lag(const struct model *model, const struct finding *finding);
/* causes.c: adds symptoms to the findings that they explain, and the others as their own. */
void causes_explain(const struct model *model, struct findings *findings);
/* combine.c: moves what a report shows of another run into `model`, which then only is reported. */
void diagnosis_combine(struct model *model, struct model *other, const char *its_name);
