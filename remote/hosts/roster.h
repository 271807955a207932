/* The hosts to watch: those that the user names, and those that Slurm or Kubernetes gives. */
#pragma once

#include "analysis/util/words.h"
#include "remote/hosts/hostlist.h"

struct roster_settings {
    struct strings lists, files, exclusions;
    const char *slurm_job; /* an id or "me" */
    bool follow;
    struct kube_settings kube;
    bool only_here; /* not the Slurm allocation that it may run in */
    int64_t timeout;
};

struct roster {
    struct hostlist hosts;      /* none is this machine, unless `may_change` */
    int named;                  /* so many of the first are reached as if the user had named them */
    char slurm_job[32];         /* its id, once it is known */
    const char *slurm_clusters; /* where it is, unless that is here: then NULL */
    const char *slurm_ending;   /* such as "TIMEOUT"; NULL until the job is over */
    bool may_step;              /* a step can share what the job has */
    char step_gres[48];         /* what such a step must ask for, or "" */
    bool is_heterogeneous;      /* and this is its first component */
    bool may_change;
    struct buffer gap; /* what is missing from the hosts, and why */
    struct buffer error;
};

/* Blocks. Returns false, with the cause and the fix in roster->error. */
bool roster_make(struct roster *roster, const struct roster_settings *settings);
/* The same for an empty roster that takes the place of `earlier`. It reads no file again. */
void roster_prepare_update(struct roster *roster, const struct roster *earlier);
bool roster_update(struct roster *roster, const struct roster_settings *settings);
const struct pod *roster_pod(const struct roster *roster, const char *label); /* may be NULL */
void roster_free(struct roster *roster);

/* The hosts so far, less the excluded, are the named ones. */
void roster_end_named(struct roster *roster, const struct roster_settings *settings);
/* Each adds to roster->hosts, or sets roster->error. */
void slurm_find_nodes(struct roster *roster, const struct roster_settings *settings);
void kube_find_pods(struct roster *roster, const struct roster_settings *settings);

void slurm_find_output(const struct roster *roster,
                       struct strings *paths); /* blocks, for 4 s at most */

/* The start of a command line for one of Slurm's programs, which our own job must not steer. */
struct strings slurm_command(const char *program);
