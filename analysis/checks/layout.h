/* Which NPUs of which servers a job uses: by a rank table, or as its processes show. */
#pragma once

#include "analysis/checks/product.h"

struct listed_rank {
    int rank, npu;
    char address[INET6_ADDRSTRLEN]; /* of its NPU's port; may be "" */
};

struct server {
    char name[64], pod[32];
    struct strings addresses;
    int host; /* -1 where it is none of the model's */
    struct ids npus;
    struct listed_rank *ranks; /* only from a table */
    int rank_count;
};

enum layout_source { FROM_TABLE, FROM_RANKS, FROM_SOME_RANKS, FROM_IDLE_DEVICES };

struct layout {
    char name[160];
    enum layout_source source;
    enum product product;
    bool is_planned;
    struct server *servers;
    int count;
    struct strings faults; /* of a table in itself */
};

struct layouts {
    struct layout *items;
    int count;
};

struct layout *layouts_add(struct layouts *layouts, enum layout_source source, const char *format,
                           ...) PRINTF_LIKE(3);
struct server *layout_add_server(struct layout *layout, const char *name, int host);
/* Matches the tables' servers with hosts, and adds the layouts that the hosts show. */
void layouts_complete(struct layouts *layouts, const struct model *model, enum product given);
/* The NPU where a process holds most, since many also hold a little on the first. May be NULL. */
const struct part *home_of(const struct host *host, int pid);
const char *address_of_npu(const struct host *host, int npu); /* may be NULL */
void layouts_free(struct layouts *layouts);
