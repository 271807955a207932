/* What a rule sees in one window, before it is put into words and before it has lasted. */
#pragma once

#include "analysis/util/ids.h"

enum pattern {
    PATTERN_LATE,  /* everyone waits for these members */
    PATTERN_EARLY, /* these members wait for everyone */
    PATTERN_PORT,  /* both: their own connection is slow */
    PATTERN_LINK,  /* the paths `from` x `to` are slow */
};

/* All ids are indexes among the channel's members. */
struct suspect {
    enum pattern pattern;
    struct ids members, from, to;
    double usual, excess; /* of a typical cell, in the matrix's unit */
    double strength;      /* the excess over the least that would have counted */
    bool both_ways;
    bool is_change;        /* it shows only against the job's earlier windows */
    bool may_be_late_host; /* with two hosts, a slow direction looks much like a late host */
};

struct suspects {
    struct suspect *items;
    int count;
};

void suspects_add(struct suspects *list, struct suspect suspect);
void suspects_remove(struct suspects *list, int index); /* keeps the order of the rest */
/* Sorts by excess, and drops those that are negligible beside the largest. */
void suspects_rank(struct suspects *list);
/* Whether `list` already names this member. */
bool suspects_name(const struct suspects *list, int member);
void suspect_free(struct suspect *suspect);
void suspects_free(struct suspects *list);
