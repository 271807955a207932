/* msprof's options: what each needs, and the commands that a choice of them makes. */
#pragma once

#include "analysis/checks/product.h"

struct msprof_option {
    const char *name;
    const char *values; /* which '|' separates; NULL for a number */
    const char *help;
    const char *collects; /* of a switch: its word in --collect */
    const char *needs;    /* the switch that must be on */
    unsigned products;    /* 0 for all */
    int least, most;
    bool is_default, needs_application, shares_os, excludes_instructions;
};

extern const struct msprof_option msprof_options[]; /* ends with a NULL name */

struct msprof_wishes {
    const char *collect;
    struct facts given; /* by option */
    struct strings application;
    int64_t duration; /* 0 where it is not given */
};

/* The arguments of one run, without the program and its --output. */
struct msprof_passes {
    struct strings words[2];
    int count, seconds;
};

/* msprof numbers only the NPUs that it can see. */
struct msprof_devices {
    struct ids logic_ids; /* empty where they are not known */
    int physical_ids[MOST_DEVICES];
};

struct msprof_devices msprof_devices_of(const struct host *host); /* free its logic_ids */
const struct msprof_option *msprof_option_called(const char *name, size_t length);
/*
 * With an unknown product it checks what holds for all. Returns false with the cause and the fix
 * in `error`.
 */
bool msprof_plan(const struct msprof_wishes *wishes, enum product product,
                 const struct msprof_devices *npus, struct msprof_passes *passes,
                 struct buffer *error);
/* Adds what msprof's manual warns of in these passes. `host` may be NULL. */
void msprof_caveats(const struct msprof_passes *passes, const struct host *host,
                    struct strings *caveats);
void msprof_passes_free(struct msprof_passes *passes);
