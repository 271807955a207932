/* The files of a folder that could be a job's output. */
#pragma once

#include "analysis/util/words.h"

struct listing {
    struct strings files,
        passed_over; /* the latter are source, settings or weights, by their names */
    struct strings gaps;
    bool has_profiles; /* Ascend's, which are read as folders */
};

bool folder_list(struct listing *listing, const char *path); /* whether it has such profiles */
void listing_free(struct listing *listing);
