/* Which of a channel's members share a host, and which of those hosts share a rack. */
#pragma once

#include "analysis/util/ids.h"
#include "analysis/util/matrix.h"
#include "analysis/util/words.h"

/* With exactly two hosts the two directions are classes of their own: they differ when healthy. */
enum path_class {
    PATH_INSIDE,
    PATH_ACROSS,
    PATH_BACK,
    PATH_BETWEEN_RACKS,
    PATH_CLASSES = PATH_BETWEEN_RACKS + 4 /* tiers of switches */
};
enum { MOST_RACKS = 64 };

struct topology {
    int size, host_count;
    int *host_of;         /* for each member */
    struct ids *members;  /* for each host */
    struct strings names; /* for each host, "" if unknown; empty where no host has a name */
    bool inferred;
    bool is_assumed;               /* by a rule, since nothing that was observed names the hosts */
    int rack_count;                /* 0 where all paths between hosts are of one kind */
    uint8_t *rack_of, *rack_paths; /* for each host; and the path_class for each pair of racks */
};

/* `labels` are numbers below `label_count`, equal for members of one host. */
struct topology topology_from_labels(const int *labels, int size, int label_count);
struct topology topology_from_blocks(int size, int ranks_per_host);
void topology_set_racks(struct topology *topology, int count); /* all hosts in the first */
void topology_free(struct topology *topology);
const char *topology_name_of(const struct topology *topology, int member); /* NULL if unknown */

static inline enum path_class topology_class(const struct topology *topology, int row, int column)
{
    int host = topology->host_of[row];
    if (host == topology->host_of[column])
        return PATH_INSIDE;
    if (topology->rack_count)
        return (enum path_class)
            topology->rack_paths[topology->rack_of[host] * topology->rack_count +
                                 topology->rack_of[topology->host_of[column]]];
    return topology->host_count == 2 && host == 1 ? PATH_BACK : PATH_ACROSS;
}
