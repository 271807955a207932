#include "probes/node/rdma/choices.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/identity.h"
#include "probes/node/processes/environment.h"
#include "probes/node/worker.h"

enum { MOST_RANKS_READ = 32 };

static void read_number(char *const *variables, const char *name, int most, int *value)
{
    const char *text = identity_variable(variables, name);
    char *end;
    long number = text ? strtol(text, &end, 0) : -1;
    if (number >= 0 && number <= most && end != text)
        *value = (int)number;
}

const struct choices *choices_of_ranks(void)
{
    static struct choices choices;
    static uint64_t known;
    int count = MIN(board->ranks.count, MOST_RANKS_READ);
    uint64_t ranks = pid_list_hash(&board->ranks);
    if (ranks == known)
        return &choices;
    known = ranks;
    buffer_free(&choices.adapters);
    choices = (struct choices){.gid_index = -1};
    for (int i = 0; i < count; i++) {
        struct environment own = environment_read(board->ranks.pids[i]);
        const char *adapters = identity_variable(own.variables, "NCCL_IB_HCA");
        if (adapters)
            buffer_append(&choices.adapters, adapters, strlen(adapters) + 1);
        read_number(own.variables, "NCCL_IB_GID_INDEX", UINT8_MAX, &choices.gid_index);
        read_number(own.variables, "NCCL_IB_TC", UINT8_MAX, &choices.traffic_class);
        read_number(own.variables, "NCCL_IB_SL", 15, &choices.service_level);
        environment_free(&own);
    }
    return &choices;
}

/* "^" leaves the listed ones out, "=" asks for whole names, and ":" gives a port. */
static bool list_allows(const char *list, const char *device, int port)
{
    bool excludes = *list == '^', is_exact = list[excludes] == '=';
    list += excludes + is_exact;
    if (!*list)
        return true;
    for (const char *item = list; *item; item += strcspn(item, ","), item += *item == ',') {
        size_t length = strcspn(item, ":,");
        if (length && strncmp(item, device, length) == 0 && !(is_exact && device[length]) &&
            (item[length] != ':' || strtol(item + length + 1, NULL, 10) == port))
            return !excludes;
    }
    return excludes;
}

bool choices_allow(const struct choices *choices, const char *device, int port)
{
    const struct buffer *lists = &choices->adapters;
    for (size_t at = 0; at < lists->length; at += strlen(lists->data + at) + 1)
        if (list_allows(lists->data + at, device, port))
            return true;
    return !lists->length;
}
