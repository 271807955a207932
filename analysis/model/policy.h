/* Which findings count for alerts and the exit code. The others stay listed. */
#pragma once

#include "analysis/util/words.h"

enum severity { SEVERITY_WARNING, SEVERITY_CRITICAL };

struct policy {
    struct strings muted; /* rules, kinds of finding and hosts */
    int least_severity;
    int64_t lasting;
};

struct model;
struct finding;

void policy_apply(struct model *model); /* its settings' policy, to its findings */
bool policy_mutes_host(const struct policy *policy, const char *name);
bool finding_counts(const struct finding *finding);
