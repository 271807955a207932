/* Fetches each host's exporter pages, all at once from the event loop. */
#pragma once

#include "analysis/engine.h"

struct exporter_settings {
    struct strings urls; /* "{}" stands for the host */
    bool no_ssh;         /* then a host is up while one of its pages can be read */
    int64_t timeout;
};

struct exporters;

/* Returns false, with the cause and the fix in `error`. */
bool exporters_check(const struct exporter_settings *settings, int host_count,
                     struct buffer *error);
/* Gives NULL without URLs, which the others accept. */
struct exporters *exporters_open(struct model *model, const struct exporter_settings *settings);
/* For each of the model's hosts in turn. `name` must outlive the exporters. */
void exporters_add_host(struct exporters *exporters, int host, const char *name);
void exporters_service(struct exporters *exporters);
bool exporters_have_settled(const struct exporters *exporters); /* each has answered or failed */
void exporters_close(struct exporters *exporters);
