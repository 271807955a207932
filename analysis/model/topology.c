#include "analysis/model/topology.h"

#include "probes/common/memory.h"

struct topology topology_from_labels(const int *labels, int size, int label_count)
{
    struct topology topology = {.size = size, .host_of = NEW(int, (size_t)size)};
    int *number = NEW(int, (size_t)label_count); /* from 1, in order of appearance */
    for (int i = 0; i < size; i++) {
        if (!number[labels[i]]) {
            PUSH(topology.members, topology.host_count, (struct ids){0});
            number[labels[i]] = topology.host_count;
        }
        topology.host_of[i] = number[labels[i]] - 1;
        ids_add(&topology.members[topology.host_of[i]], i);
    }
    free(number);
    return topology;
}

struct topology topology_from_blocks(int size, int ranks_per_host)
{
    int *labels = NEW(int, (size_t)size);
    for (int i = 0; i < size; i++)
        labels[i] = i / ranks_per_host;
    struct topology topology = topology_from_labels(labels, size, size);
    free(labels);
    return topology;
}

void topology_set_racks(struct topology *topology, int count)
{
    free(topology->rack_of);
    free(topology->rack_paths);
    topology->rack_count = count;
    topology->rack_of = count ? NEW(uint8_t, (size_t)topology->host_count) : NULL;
    topology->rack_paths = count ? NEW(uint8_t, (size_t)count * (size_t)count) : NULL;
}

void topology_free(struct topology *topology)
{
    topology_set_racks(topology, 0);
    for (int i = 0; i < topology->host_count; i++)
        ids_free(&topology->members[i]);
    free(topology->members);
    free(topology->host_of);
    strings_free(&topology->names);
    *topology = (struct topology){0};
}

const char *topology_name_of(const struct topology *topology, int member)
{
    const char *name =
        topology->names.count ? topology->names.items[topology->host_of[member]] : "";
    return *name ? name : NULL;
}
