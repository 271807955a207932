/* Hosts that differ from most of their peers, which share a job, a role and a product. */
#include <stdio.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/memory.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"

/* One value of one host. Entries with the same peers and topic should agree. */
struct entry {
    uint64_t peers;
    int host;
    const char *name; /* "mtu of eth0" */
    char *topic, *value;
};

struct entries {
    struct entry *items;
    int count;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* A job on one host, as an inference instance is, does not set that host apart. */
uint64_t peers_of(const struct model *model, int host)
{
    const struct host *own = &model->hosts[host];
    const struct part *device = NULL, *rank = NULL;
    for (int i = own->part_count - 1; i >= 0; i--) {
        const struct part *part = own->parts[i];
        device = part_is_device(part) && part->labels[LABEL_NAME] ? part : device;
        if (part->kind == PART_PROCESS && part->job &&
            (part->job->ranks[0].host != host ||
             part->job->ranks[part->job->rank_count - 1].host != host))
            rank = part;
    }
    uint64_t key =
        hash_text(hash_text(HASH_START, part_label(device, LABEL_NAME)), own->architecture);
    return rank ? hash_text(hash_number(key, (uint64_t)rank->job->id), part_label(rank, LABEL_ROLE))
                : key;
}

/* All NPUs' ports are alike, whatever their number. Other ports are matched by name. */
static void add_entry(struct entries *entries, uint64_t peers, int host, const char *name,
                      const char *value)
{
    char *topic = duplicate_text(name), *npu = strstr(topic, " of npu ");
    if (npu)
        snprintf(npu, strlen(npu) + 1, " of NPUs");
    PUSH(entries->items, entries->count,
         (struct entry){peers, host, duplicate_text(name), topic, duplicate_text(value)});
}

static int by_topic(const struct entry *a, const struct entry *b)
{
    return a->peers != b->peers ? (a->peers > b->peers) - (a->peers < b->peers)
                                : strcmp(a->topic, b->topic);
}

static int by_value(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = by_topic(a, b);
    order = order ? order : strcmp(a->value, b->value);
    return order ? order : a->host - b->host;
}

static void compare_topic(struct checking checking, const struct entry *entries, int count)
{
    const struct entry *usual = entries;
    int most = 0, runner_up = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(entries[end].value, entries[first].value) == 0)
            end++;
        runner_up = MAX(runner_up, MIN(most, end - first));
        usual = end - first > most ? &entries[first] : usual;
        most = MAX(most, end - first);
    }
    checking.clears_hosts |= most == runner_up;
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        checking.host = entry->host;
        if (most == runner_up)
            judge(&checking, RESULT_FAIL, "%s differs, with no majority: %s to %s", entry->topic,
                  entries[0].value, entries[count - 1].value);
        else if (strcmp(entry->value, usual->value) == 0)
            judge(&checking, RESULT_PASS, "%s is %s", entry->topic, entry->value);
        else
            judge(&checking, RESULT_FAIL, "%s is %s, where %d of %d have %s", entry->name,
                  entry->value, most, count, usual->value);
    }
}

static void compare(struct checking *checking, struct entries *entries)
{
    if (entries->count)
        qsort(entries->items, (size_t)entries->count, sizeof *entries->items, by_value);
    for (int first = 0, end = 0; first < entries->count; first = end) {
        while (end < entries->count && by_topic(&entries->items[first], &entries->items[end]) == 0)
            end++;
        if (end - first > 1)
            compare_topic(*checking, entries->items + first, end - first);
    }
    for (int i = 0; i < entries->count; i++) {
        free((char *)entries->items[i].name);
        free(entries->items[i].topic);
        free(entries->items[i].value);
    }
    free(entries->items);
}

/* A host with NPUs must show these. The others only some hosts have. */
static bool should_have(const struct host *host, const char *subject)
{
    enum product product = product_of(host);
    return (product && strcmp(subject, "driver") == 0) ||
           (product && product <= PRODUCT_A3 && strcmp(subject, "tls switch") == 0);
}

static struct entries gather_facts(struct checking checking)
{
    struct entries entries = {0};
    const char *subject = checking.rule->subject;
    for (checking.host = 0; checking.host < checking.model->host_count; checking.host++) {
        const struct host *host = &checking.model->hosts[checking.host];
        const struct facts *facts = facts_of(host, 0);
        uint64_t peers = peers_of(checking.model, checking.host);
        int before = entries.count;
        if (!host_was_inspected(host))
            continue;
        for (int i = 0; i < facts->keys.count; i++)
            if (text_starts_with(facts->keys.items[i], subject) &&
                strings_find(&facts->keys, facts->keys.items[i]) == i)
                add_entry(&entries, peers, checking.host, facts->keys.items[i],
                          facts->values.items[i]);
        if (entries.count == before && checking.model->host_count > 1 && should_have(host, subject))
            judge(&checking, RESULT_UNSEEN,
                  "the %s was not read: log in as root or in the driver's group", subject);
    }
    return entries;
}

void check_alike(struct checking *checking)
{
    struct entries entries = gather_facts(*checking);
    compare(checking, &entries);
}

void check_link_rates(struct checking *checking)
{
    const struct model *model = checking->model;
    struct entries entries = gather_facts(*checking);
    for (int h = 0; h < model->host_count; h++) {
        uint64_t peers = peers_of(model, h);
        for (int i = 0; model->hosts[h].state == HOST_UP && i < model->hosts[h].part_count; i++) {
            const struct part *port = model->hosts[h].parts[i];
            char name[96], rate[32];
            if (!part_is_port(port) || port->kind == PART_NPU_PORT ||
                !(part_value(port, METRIC_RATE) > 0) || part_value(port, METRIC_UP) == 0)
                continue;
            snprintf(name, sizeof name, "link rate of %s", part_name(port).text);
            snprintf(rate, sizeof rate, "%g Gb/s", part_value(port, METRIC_RATE));
            add_entry(&entries, peers, h, name, rate);
        }
    }
    compare(checking, &entries);
}

static bool is_compared(const char *key)
{
    static const char *const of_one_host[] = {"$HCCL_IF_IP", "$HCCL_LOGIC_SUPERPOD_ID",
                                              "$NCCL_HOSTID"};
    for (size_t i = 0; i < COUNT_OF(of_one_host); i++)
        if (strcmp(key, of_one_host[i]) == 0)
            return false;
    return *key == '$' && setting_is_collective(key + 1) && !text_ends_with(key, "_FILE");
}

/* The first rank on each host speaks for it, since some settings differ by local rank. */
static void gather_settings(struct checking checking, const struct job *job,
                            struct entries *entries)
{
    struct ids hosts = {0}, speakers = {0};
    struct strings keys = {0};
    for (int r = 0; r < job->rank_count; r++) {
        const struct part *process = job->ranks[r].process;
        if (!process || ids_contain(&hosts, process->host))
            continue;
        const struct facts *facts =
            facts_of(&checking.model->hosts[checking.host = process->host], process->index);
        ids_add(&hosts, process->host);
        if (!fact(facts, "variables")) {
            judge(&checking, RESULT_UNSEEN,
                  "the variables of job %s were not read: log in as its user or as root",
                  job->name);
            continue;
        }
        ids_add(&speakers, r);
        for (int i = 0; i < facts->keys.count && keys.count < 256; i++)
            if (is_compared(facts->keys.items[i]))
                strings_add_once(&keys, facts->keys.items[i]);
    }
    for (int i = 0; i < speakers.count; i++) {
        const struct part *process = job->ranks[speakers.items[i]].process;
        const struct facts *facts =
            facts_of(&checking.model->hosts[checking.host = process->host], process->index);
        uint64_t peers =
            hash_text(hash_number(HASH_START, (uint64_t)job->id), part_label(process, LABEL_ROLE));
        peers = hash_text(peers, part_label(process->device, LABEL_NAME));
        for (int k = 0; k < keys.count; k++)
            add_entry(entries, peers, process->host, keys.items[k] + 1,
                      fact(facts, keys.items[k]) ? fact(facts, keys.items[k]) : "unset");
        if (!keys.count && speakers.count > 1)
            judge(&checking, RESULT_PASS, "job %s sets none", job->name);
    }
    ids_free(&hosts);
    ids_free(&speakers);
    strings_free(&keys);
}

void check_settings(struct checking *checking)
{
    struct entries entries = {0};
    checking->clears_hosts = true;
    for (int j = 0; j < checking->model->job_count; j++)
        gather_settings(*checking, checking->model->jobs[j], &entries);
    compare(checking, &entries);
}
