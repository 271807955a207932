/* Learns which hosts share a rack from the waits between them, and watches each boundary. */
#pragma once

#include "analysis/model/model.h"
#include "analysis/rules/method/pattern.h"

/* The paths between two racks, as they were when they were first seen. */
struct boundary {
    double level, ratio; /* the latter to the paths within a rack */
    int windows;
};

/* All zero is one rack. */
struct racks {
    int count, host_count;
    uint8_t *of_host;
    struct boundary *boundaries;
    double levels[PATH_CLASSES]; /* of each kind of path between racks, in the newest window */
};

struct rack_survey {
    const struct matrix *waits;
    double least_excess; /* over the paths within a rack, below which there is no boundary */
    bool is_early;       /* so a boundary that shows now has always been there */
};

/* Sets the channel's racks and their usual waits, and adds the boundaries that have got slower. */
void racks_judge(struct racks *racks, struct channel *channel, struct rack_survey survey,
                 struct patterns *slower, struct strings *notes);
void racks_free(struct racks *racks);

/* rack_split.c: gives each host its rack, and returns how many there are; or 1. */
int racks_split(const struct topology *topology, struct rack_survey survey, uint8_t *of_host);
/* The median wait of `to` for `from` across hosts, from at most `most` cells; NaN without any. */
double median_wait(const struct matrix *waits, const struct topology *topology,
                   const struct ids *to, const struct ids *from, int most);
