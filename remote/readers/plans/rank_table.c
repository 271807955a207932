/* HCCL's rank tables: versions 1.0, 1.2 and 2.0, and MindIE's groups of them. */
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/plans/plan_files.h"

enum { MOST_FAULTS = 8 };

#define FOR_EACH(item, object, name) \
    for (const cJSON *(item) = first_in(object, name); (item); (item) = (item)->next)

static const cJSON *first_in(const cJSON *object, const char *name)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(object, name);
    return cJSON_IsArray(list) ? list->child : NULL;
}

#define FAULT(layout, ...) \
    ((layout)->faults.count < MOST_FAULTS ? strings_addf(&(layout)->faults, __VA_ARGS__) : (void)0)

static void add_rank(struct layout *layout, struct server *server, const cJSON *device)
{
    struct listed_rank rank = {json_index(device, "rank_id"), json_index(device, "device_id"), ""};
    text_copy(rank.address, sizeof rank.address, json_text(device, "device_ip"));
    if (rank.rank < 0 || rank.npu < 0 || rank.npu >= 1024 || server->rank_count == 1024) {
        FAULT(layout, "a device of server %s has no usable rank_id or device_id", server->name);
        return;
    }
    if (*rank.address && !address_parse(&(struct address){0}, rank.address))
        FAULT(layout, "rank %d has '%s', which is no address", rank.rank, rank.address);
    PUSH(server->ranks, server->rank_count, rank);
    ids_add(&server->npus, rank.npu);
}

static void read_servers(struct layout *layout, const cJSON *table)
{
    static const char *const names[] = {"server_id", "host_ip", "container_ip", "server_ip"};
    FOR_EACH(entry, table, "server_list")
    {
        if (layout->count == LIMIT_HOSTS)
            break;
        struct server *server = layout_add_server(layout, json_text(entry, "server_id"), -1);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (*json_text(entry, names[i]))
                strings_add(&server->addresses, json_text(entry, names[i]));
        FOR_EACH(device, entry, "device")
        add_rank(layout, server, device);
    }
    int count = json_index(table, "server_count"), next = 0;
    if (count >= 0 && count != layout->count)
        FAULT(layout, "server_count is %d, but it lists %d", count, layout->count);
    FOR_EACH(pod, table, "super_pod_list")
    {
        layout->product = PRODUCT_A3;
        FOR_EACH(entry, pod, "server_list")
        {
            int left = layout->count; /* they are usually in order */
            for (;
                 left > 0 && strcmp(layout->servers[next].name, json_text(entry, "server_id")) != 0;
                 left--)
                next = (next + 1) % layout->count;
            if (!left) {
                FAULT(layout, "a SuperPoD has the server %.64s, which is not in server_list",
                      json_text(entry, "server_id"));
                return;
            }
            text_copy(layout->servers[next].pod, sizeof layout->servers->pod,
                      json_text(pod, "super_pod_id"));
        }
    }
}

/* A 950's table has no servers. Its ranks are taken in order, and a new one starts at local_id 0.
 */
static void read_rank_list(struct layout *layout, const cJSON *table)
{
    struct server *server = NULL;
    FOR_EACH(device, table, "rank_list")
    {
        layout->product = PRODUCT_950;
        if (!server || (json_index(device, "local_id") == 0 && layout->count < LIMIT_HOSTS))
            server = layout_add_server(layout, "with no name", -1);
        add_rank(layout, server, device);
    }
}

struct placed {
    const struct server *server;
    const struct listed_rank *rank;
};

static int by_rank(const void *left, const void *right)
{
    return ((const struct placed *)left)->rank->rank - ((const struct placed *)right)->rank->rank;
}

static int by_address(const void *left, const void *right)
{
    int order = strcmp(((const struct placed *)left)->rank->address,
                       ((const struct placed *)right)->rank->address);
    return order ? order : by_rank(left, right);
}

static void find_faults(struct layout *layout)
{
    struct placed *all = NULL;
    int count = 0;
    for (int s = 0; s < layout->count; s++)
        for (int r = 0; r < layout->servers[s].rank_count; r++)
            PUSH(all, count, (struct placed){&layout->servers[s], &layout->servers[s].ranks[r]});
    if (!all)
        return;
    qsort(all, (size_t)count, sizeof *all, by_rank);
    for (int i = 0, last = -1; i < count; last = all[i++].rank->rank)
        if (all[i].rank->rank - 1 != last)
            FAULT(layout,
                  all[i].rank->rank == last ? "rank %d is listed twice" : "rank %d is missing",
                  last + (all[i].rank->rank != last));
    qsort(all, (size_t)count, sizeof *all, by_address);
    for (int i = 0; i < count; i++) {
        const struct listed_rank *rank = all[i].rank;
        if (!*rank->address && layout->count > 1 && layout->product == PRODUCT_UNKNOWN)
            FAULT(layout, "rank %d has no device_ip, which a job on several servers needs",
                  rank->rank);
        else if (i && *rank->address && strcmp(rank->address, all[i - 1].rank->address) == 0 &&
                 (all[i].server != all[i - 1].server || rank->npu != all[i - 1].rank->npu))
            FAULT(layout, "ranks %d and %d, on different NPUs, both have %s", all[i - 1].rank->rank,
                  rank->rank, rank->address);
    }
    free(all);
}

static void read_table(struct input *input, struct layouts *layouts, const cJSON *table,
                       const char *status, int group)
{
    struct layout *layout = layouts_add(
        layouts, FROM_TABLE, group < 0 ? "%.100s" : "%.100s, group %d", input->name, group);
    read_servers(layout, table);
    read_rank_list(layout, table);
    find_faults(layout);
    if (*status && strcmp(status, "completed") != 0)
        FAULT(layout, "its status is '%.32s', not 'completed'", status);
    else if (!layout->count)
        input_fail(input, 0, "it is no rank table: it has no server_list or rank_list");
}

bool read_rank_table(const char *name, const char *text, struct layouts *layouts,
                     struct buffer *error)
{
    struct input input = {.name = name, .error = error};
    int first = layouts->count, group = 0;
    if (!text)
        lines_open(&input.lines, name);
    cJSON *root = text ? json_of_text(&input, text) : json_of_input(&input);
    FOR_EACH(table, root, "server_group_list")
    if (first_in(first_in(table, "server_list"), "device")) /* its coordinators have no NPU */
        read_table(&input, layouts, table, json_text(root, "status"), group++);
    if (root && layouts->count == first)
        read_table(&input, layouts, root, json_text(root, "status"), -1);
    for (int i = first; i < layouts->count; i++)
        layouts->items[i].is_planned = !text;
    cJSON_Delete(root);
    if (!text)
        lines_close(&input.lines);
    return !error->length;
}
