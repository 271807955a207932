/* The rules that look at one window. man/ranktop-diagnosis.7 gives their reasons and limits. */
#pragma once

#include "analysis/diagnosis/fit.h"
#include "analysis/diagnosis/suspect.h"
#include "analysis/model/model.h"

/* slow_ranks.c: hot columns and rows, and whole hosts of them. */
void find_slow_ranks(const struct fit *fit, struct suspects *suspects);
/* slow_links.c: hot blocks and cells that `suspects` do not explain already. */
void find_slow_links(const struct fit *fit, struct suspects *suspects);
/* late_ranks.c: members that wait much less than their peers. Needs the window's `waiting`. */
void find_late_ranks(struct channel *channel, struct suspects *suspects);
/* Drops late members that are late only because they wait in their other groups. */
void excuse_victims(const struct model *model, const struct channel *channel,
                    struct suspects *suspects);

/* explain.c */
#define ADVICE_FOR_A_SLOW_RANK \
    "look there for a throttled or shared device or a busy CPU, and for extra work"
struct finding explain_suspect(const struct channel *channel, const struct suspect *suspect);
/* A finding that says where it was made, with no culprit or text yet. */
struct finding finding_on(const struct channel *channel, enum finding_kind kind);
void finding_place(struct finding *finding, const struct channel *channel);
/* "rank 4 (node1)", for indexes among the members. */
void describe_members(struct buffer *out, const struct channel *channel, const struct ids *members);
/* Adds these members to `ranks` by their global rank, and their hosts to the finding's. */
void finding_blame(struct finding *finding, struct ids *ranks, const struct channel *channel,
                   const struct ids *members);

/* These give findings directly. */
void find_hang(const struct model *model, const struct job *job, struct findings *found);
void find_in_clues(const struct model *model, struct findings *found);
void find_slow_paths(const struct model *model, struct channel *channel, struct findings *found);
void find_as_deepxtrace(const struct deepxtrace_settings *settings, const struct channel *channel,
                        struct findings *found);
