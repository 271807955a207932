/* What a rule sees in one window, before it is put into words and before it has lasted. */
#pragma once

#include "analysis/util/ids.h"

enum shape {
    PATTERN_LATE,  /* everyone waits for these members */
    PATTERN_EARLY, /* these members wait for everyone */
    PATTERN_PORT,  /* both: their own connection is slow */
    PATTERN_LINK,  /* the paths `from` x `to` are slow */
};

/* All ids are indexes among the channel's members. */
struct pattern {
    enum shape shape;
    struct ids members, from, to;
    double usual, excess; /* of a typical cell, in the matrix's unit */
    double strength;      /* the excess over the least that would have counted */
    bool both_ways;
    bool is_change;        /* it shows only against the job's earlier windows */
    bool is_boundary;      /* between two racks */
    bool may_be_late_host; /* with two hosts, a slow direction looks much like a late host */
};

struct patterns {
    struct pattern *items;
    int count;
};

void patterns_add(struct patterns *list, struct pattern pattern);
void patterns_remove(struct patterns *list, int index); /* keeps the order of the rest */
/* Sorts by excess, and drops those that are negligible beside the largest. */
void patterns_rank(struct patterns *list);
/* Whether `list` already names this member. */
bool patterns_name(const struct patterns *list, int member);
void pattern_free(struct pattern *pattern);
void patterns_free(struct patterns *list);
