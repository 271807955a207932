/* Where an average rank's time has gone while its job made steps, by name, and how that grew. */
#pragma once

#include "analysis/model/finding.h"

enum { MOST_SITES = 256, MOST_READINGS = 32 };

struct time_use {
    struct where *sites; /* `share` is seconds. One with no function has what did not fit */
    int site_count;
    struct time_reading {
        int64_t time;
        float *seconds; /* for each site that there was */
        int count;
    } * readings;
    int reading_count;
};

/* Copies what it needs of `site`, whose `share` is the seconds to add. */
void time_use_add(struct time_use *use, const struct where *site);
void time_use_take_reading(struct time_use *use, int64_t now);
/*
 * Each function's and phase's share of the time between the readings that lie within these times;
 * an end of INT64_MAX is now. A function's share is at its busiest line. Gives the seconds.
 */
double time_use_shares(const struct time_use *use, int64_t from, int64_t until,
                       double shares[MOST_SITES]);
bool sites_match(const struct where *a, const struct where *b); /* in all but the line */
void time_use_free(struct time_use *use);
