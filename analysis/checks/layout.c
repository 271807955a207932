#include "analysis/checks/layout.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

struct layout *layouts_add(struct layouts *layouts, enum layout_source source, const char *format,
                           ...)
{
    struct layout layout = {.source = source};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layout.name, sizeof layout.name, format, arguments);
    va_end(arguments);
    text_copy(layout.name, sizeof layout.name, layout.name);
    PUSH(layouts->items, layouts->count, layout);
    return &layouts->items[layouts->count - 1];
}

struct server *layout_add_server(struct layout *layout, const char *name, int host)
{
    struct server server = {.host = host};
    text_copy(server.name, sizeof server.name, name);
    PUSH(layout->servers, layout->count, server);
    return &layout->servers[layout->count - 1];
}

const struct part *home_of(const struct host *host, int pid)
{
    const struct part *home = NULL;
    double most = -1;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *npu = host->parts[i];
        for (int k = 0; npu->kind == PART_NPU && k < npu->holder_count; k++) {
            if (npu->holders[k].pid == pid && fmax(npu->holders[k].bytes, 0) > most) {
                most = fmax(npu->holders[k].bytes, 0);
                home = npu;
            }
        }
    }
    return home;
}

const char *address_of_npu(const struct host *host, int npu)
{
    const char *address = fact_of_npu(facts_of(host, 0), "address", npu);
    return address ? address : fact_of_npu(facts_of(host, 0), "configured address", npu);
}

struct alias {
    const char *text;
    int host;
    bool is_an_npus;
};

static int by_text(const void *left, const void *right)
{
    return strcmp(((const struct alias *)left)->text, ((const struct alias *)right)->text);
}

/* A name or address that several hosts have, as a container bridge's, names none. */
static int host_called(const struct alias *aliases, int count, const char *text, bool is_an_npus)
{
    const struct alias *at =
        bsearch(&(struct alias){.text = text}, aliases, (size_t)count, sizeof *aliases, by_text);
    if (!at || at->is_an_npus != is_an_npus)
        return -1;
    for (int side = -1; side <= 1; side += 2)
        for (ptrdiff_t i = at - aliases; i >= 0 && i < count && by_text(at, &aliases[i]) == 0;
             i += side)
            if (aliases[i].host != at->host)
                return -1;
    return at->host;
}

static void match_servers(struct layouts *layouts, const struct model *model)
{
    struct alias *aliases = NULL;
    int count = 0;
    for (int h = 0; h < model->host_count; h++) {
        const struct facts *facts = facts_of(&model->hosts[h], 0);
        PUSH(aliases, count, (struct alias){model->hosts[h].name, h, false});
        for (int i = 0; facts && i < facts->keys.count; i++)
            if (strstr(facts->keys.items[i], "address") &&
                !text_starts_with(facts->keys.items[i], "ping"))
                PUSH(aliases, count,
                     (struct alias){facts->values.items[i], h,
                                    strstr(facts->keys.items[i], "npu") != NULL});
    }
    if (!aliases)
        return;
    qsort(aliases, (size_t)count, sizeof *aliases, by_text);
    for (struct layout *layout = layouts->items; layout && layout < layouts->items + layouts->count;
         layout++) {
        for (int s = 0; s < layout->count; s++) {
            struct server *server = &layout->servers[s];
            for (int i = 0; server->host < 0 && i < server->addresses.count; i++)
                server->host = host_called(aliases, count, server->addresses.items[i], false);
            for (int i = 0; server->host < 0 && i < server->rank_count; i++)
                server->host = host_called(aliases, count, server->ranks[i].address, true);
        }
    }
    free(aliases);
}

static void place(struct layout *layout, const struct model *model, const struct part *npu)
{
    int at = layout->count - 1;
    while (at >= 0 && layout->servers[at].host != npu->host)
        at--;
    struct server *server = at < 0
                                ? layout_add_server(layout, model->hosts[npu->host].name, npu->host)
                                : &layout->servers[at];
    ids_add(&server->npus, npu->index);
}

static bool has_table(const struct model *model, const struct part *process)
{
    return fact(facts_of(&model->hosts[process->host], process->index), "rank table");
}

static void add_job(struct layouts *layouts, const struct model *model, const struct job *job)
{
    struct layout *layout = NULL;
    bool is_whole = true;
    for (int r = 0; r < job->rank_count; r++) {
        const struct part *process = job->ranks[r].process;
        if (process && process->device && process->device->kind == PART_NPU &&
            !has_table(model, process))
            place(layout = layout ? layout : layouts_add(layouts, FROM_RANKS, "job %s", job->name),
                  model, process->device);
        else
            is_whole = false;
    }
    if (layout && !is_whole)
        layout->source = FROM_SOME_RANKS;
}

/* Processes with no known rank are a job where one parent started them, or where none can be seen.
 */
static void add_unranked(struct layouts *layouts, const struct model *model, const struct part *npu,
                         int first)
{
    const struct host *host = &model->hosts[npu->host];
    for (int k = 0; k < npu->holder_count; k++) {
        const struct part *process = part_find(model, npu->host, PART_PROCESS, npu->holders[k].pid);
        char name[sizeof layouts->items->name] = "the NPUs in use, taken as one job";
        if (home_of(host, npu->holders[k].pid) != npu ||
            (process && (process->job || has_table(model, process))))
            continue;
        if (process)
            snprintf(name, sizeof name, "the children of pid %.16s on %.100s",
                     part_label(process, LABEL_PARENT), host->name);
        int at = layouts->count - 1;
        while (at >= first && strcmp(layouts->items[at].name, name) != 0)
            at--;
        place(at < first ? layouts_add(layouts, FROM_RANKS, "%s", name) : &layouts->items[at],
              model, npu);
    }
}

static void add_idle(struct layouts *layouts, const struct model *model)
{
    for (enum product product = PRODUCT_910; product < PRODUCTS; product++) {
        struct layout *layout = NULL;
        for (int h = 0; h < model->host_count; h++) {
            if (model->hosts[h].state != HOST_UP || product_of(&model->hosts[h]) != product)
                continue;
            layout = layout ? layout
                            : layouts_add(layouts, FROM_IDLE_DEVICES, "a job on all these NPUs");
            layout_add_server(layout, model->hosts[h].name, h)->npus = npus_of(&model->hosts[h]);
        }
    }
}

void layouts_complete(struct layouts *layouts, const struct model *model, enum product given)
{
    match_servers(layouts, model);
    for (int j = 0; j < model->job_count; j++)
        add_job(layouts, model, model->jobs[j]);
    int first = layouts->count;
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        for (int i = 0; host->state == HOST_UP && i < host->part_count; i++)
            if (host->parts[i]->kind == PART_NPU)
                add_unranked(layouts, model, host->parts[i], first);
    if (!layouts->count)
        add_idle(layouts, model);
    for (int i = 0; i < layouts->count; i++) {
        struct layout *layout = &layouts->items[i];
        enum product found = given;
        for (int s = 0; !found && s < layout->count; s++)
            found = layout->servers[s].host < 0
                        ? found
                        : product_of(&model->hosts[layout->servers[s].host]);
        layout->product = found ? found : layout->product;
    }
}

void layouts_free(struct layouts *layouts)
{
    for (int i = 0; i < layouts->count; i++) {
        struct layout *layout = &layouts->items[i];
        for (int s = 0; s < layout->count; s++) {
            strings_free(&layout->servers[s].addresses);
            ids_free(&layout->servers[s].npus);
            free(layout->servers[s].ranks);
        }
        strings_free(&layout->faults);
        free(layout->servers);
    }
    free(layouts->items);
    *layouts = (struct layouts){0};
}
