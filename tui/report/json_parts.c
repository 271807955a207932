/* The report's hosts and ranks, with what was read of their devices, ports and processes. */
#include <stdio.h>

#include "tui/report/json.h"
#include "tui/words/wording.h"

/* A counter gives its growth under `metrics` and its total under `totals`. */
static void add_metrics(cJSON *object, const struct part *part)
{
    cJSON *values = cJSON_AddObjectToObject(object, "metrics"),
          *totals = cJSON_AddObjectToObject(object, "totals");
    for (enum metric_id id = 0; part && id < METRIC_COUNT; id++) {
        const struct reading *reading = part_reading(part, id);
        const struct metric *metric = &metrics[id];
        char name[80];
        if (!reading)
            continue;
        snprintf(name, sizeof name, "%s%s", metric->name,
                 metric->kind == METRIC_COUNTER ? "_per_second" : "");
        json_add_known(values, name,
                       metric->kind == METRIC_GAUGE ? reading->value
                                                    : round(reading->value * 100) / 100);
        if (metric->kind == METRIC_COUNTER)
            json_add_known(totals, metric->name, reading->total);
    }
}

static void add_label(cJSON *object, const char *name, const struct part *part, enum label label)
{
    if (part->labels[label])
        json_add_text(object, name, part->labels[label]);
}

static void add_part(cJSON *array, const struct model *model, const struct part *part)
{
    cJSON *object = json_add_item(array);
    if (part->kind != PART_PROCESS)
        json_add_text(object, "kind", part_kind_name(part->kind));
    if (part->kind != PART_RDMA_PORT && part->kind != PART_INTERFACE)
        cJSON_AddNumberToObject(object, part->kind == PART_PROCESS ? "pid" : "index", part->index);
    json_add_text(object, "name",
                  part_is_port(part) ? part_name(part).text : part->labels[LABEL_NAME]);
    add_label(object, "bus", part, LABEL_BUS);
    add_label(object, "codes", part, LABEL_CODES);
    add_label(object, "note", part, LABEL_NOTE);
    cJSON_AddBoolToObject(object, "stale", part_is_stale(model, part));
    cJSON_AddNumberToObject(object, "age_seconds",
                            round((double)(model->now - part->read_at) / SECOND * 10) / 10);
    add_metrics(object, part);
    cJSON *holders = part_is_device(part) ? cJSON_AddArrayToObject(object, "processes") : NULL;
    for (int i = 0; holders && i < part->holder_count; i++) {
        cJSON *holder = json_add_item(holders);
        cJSON_AddNumberToObject(holder, "pid", part->holders[i].pid);
        json_add_known(holder, metrics[METRIC_MEMORY_USED].name, part->holders[i].bytes);
    }
}

void json_add_hosts(cJSON *root, const struct model *model)
{
    cJSON *hosts = cJSON_AddArrayToObject(root, "hosts");
    for (int h = 0; h < model->host_count; h++) {
        const struct host *host = &model->hosts[h];
        if (host->state == HOST_GONE)
            continue;
        cJSON *object = json_add_item(hosts);
        json_add_text(object, "name", host->name);
        if (host->node)
            json_add_text(object, "node", host->node);
        if (host->address)
            json_add_text(object, "address", host->address);
        if (host->container)
            json_add_text(object, "container", host->container);
        json_add_text(object, "state", host_state_name(host));
        if (host->state != HOST_UP) {
            json_add_text(object, "error", host->error ? host->error : "still connecting");
            continue;
        }
        json_add_text(object, "architecture", host->architecture);
        add_metrics(object, part_find(model, h, PART_HOST, 0));
        cJSON *devices = cJSON_AddArrayToObject(object, "devices"),
              *ports = cJSON_AddArrayToObject(object, "ports");
        cJSON *others = cJSON_AddArrayToObject(object, "processes");
        for (int i = 0; i < host->part_count; i++) {
            const struct part *part = host->parts[i];
            if (part->kind != PART_HOST && !part->is_gone && !part->is_repeat &&
                !(part->kind == PART_PROCESS && part->job))
                add_part(part_is_device(part) ? devices
                         : part_is_port(part) ? ports
                                              : others,
                         model, part);
        }
    }
}

void json_add_ranks(cJSON *root, const struct model *model)
{
    cJSON *ranks = cJSON_AddArrayToObject(root, "ranks");
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        for (int r = 0; r < job->rank_count; r++) {
            const struct rank *rank = &job->ranks[r];
            const struct part *process = rank->process;
            if (rank->host < 0 || model->hosts[rank->host].state == HOST_GONE)
                continue;
            const struct host *host = &model->hosts[rank->host];
            cJSON *object = json_add_item(ranks);
            json_add_text(object, "job", job->name);
            cJSON_AddNumberToObject(object, "rank", r);
            json_add_text(object, "host", host->name);
            cJSON_AddNumberToObject(object, "pid", rank->pid);
            json_add_text(object, "state",
                          host->state == HOST_UP ? process_state_name(rank->state) : NULL);
            if (process && process->device)
                cJSON_AddNumberToObject(object, "device", process->device->index);
            if (process && process->port)
                json_add_text(object, "port", part_name(process->port).text);
            add_metrics(object, process && !part_is_stale(model, process) ? process : NULL);
        }
    }
}
