/* One verdict for an incident, from the diagnosis, the checks and a deep look at each host. */
#pragma once

#include "analysis/findings/diagnosis.h"

struct prime_suspect {
    const struct finding *finding; /* NULL for hosts that do not answer */
    struct strings hosts;
    char *summary;
};

struct triage {
    struct prime_suspect *suspects; /* the likeliest first */
    int suspect_count;
    struct strings ruled_out, commands;
    struct strings
        beyond_sight; /* unseen too, but as it is on most clusters, so no gap in the status */
};

void triage_conclude(struct triage *triage, const struct model *model);
void triage_free(struct triage *triage);

void triage_rule_out(struct triage *triage, const struct model *model); /* ruled_out.c */
