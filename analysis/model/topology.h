/* Which of a channel's members share a host. */
#pragma once

#include "analysis/util/ids.h"
#include "analysis/util/matrix.h"
#include "analysis/util/words.h"

/* With exactly two hosts the two directions are classes of their own: they differ when healthy. */
enum path_class { PATH_INSIDE, PATH_ACROSS, PATH_BACK, PATH_CLASSES };

struct topology {
    int size, host_count;
    int *host_of;         /* for each member */
    struct ids *members;  /* for each host */
    struct strings names; /* for each host, "" if unknown; empty where no host has a name */
    bool inferred;
};

/* `labels` are numbers below `label_count`, equal for members of one host. */
struct topology topology_from_labels(const int *labels, int size, int label_count);
struct topology topology_from_blocks(int size, int ranks_per_host);
/* The placement, in blocks or in turns, that best explains which cells are short. */
struct topology topology_infer(const struct matrix *waits);
void topology_free(struct topology *topology);
const char *topology_name_of(const struct topology *topology, int member); /* NULL if unknown */

static inline enum path_class topology_class(const struct topology *topology, int row, int column)
{
    int host = topology->host_of[row];
    if (host == topology->host_of[column])
        return PATH_INSIDE;
    return topology->host_count == 2 && host == 1 ? PATH_BACK : PATH_ACROSS;
}
