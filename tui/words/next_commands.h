/* The commands that triage suggests. Each works as typed, where ranktop was started. */
#pragma once

#include "analysis/triage/triage.h"
#include "remote/cluster.h"

/* `suspect` may be NULL, and in a replay so is `cluster`. */
void next_commands_suggest(struct strings *commands, const struct prime_suspect *suspect,
                           const struct model *model, const struct cluster *cluster,
                           const struct cluster_settings *settings);
/* A host as Slurm or Kubernetes names its node: with no user or port. */
void next_commands_add_node(struct strings *nodes, const struct model *model, const char *name);
