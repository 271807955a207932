#include "analysis/model/finding.h"

#include <math.h>
#include <string.h>

#include "probes/common/memory.h"

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {
        [FINDING_COMP_SLOW] = "comp-slow", [FINDING_MIXED_SLOW] = "mixed-slow",
        [FINDING_COMM_SLOW] = "comm-slow", [FINDING_IMBALANCE] = "imbalance",
        [FINDING_HANG] = "hang",           [FINDING_DEVICE] = "device",
        [FINDING_CONFIG] = "config",       [FINDING_SLOWDOWN] = "slowdown",
        [FINDING_FAILURE] = "failure",     [FINDING_PAUSE] = "pause",
        [FINDING_HOST_DOWN] = "host-down",
    };
    return names[kind];
}

struct finding finding_new(enum finding_kind kind)
{
    return (struct finding){.kind = kind,
                            .ratio = NAN,
                            .share = NAN,
                            .excess = NAN,
                            .loss = NAN,
                            .value = NAN,
                            .seconds = NAN,
                            .lost = NAN,
                            .sequence = NAN};
}

static struct ids copy_ids(const struct ids *ids)
{
    struct ids copy = {0};
    ids_add_all(&copy, ids);
    return copy;
}

static struct strings copy_strings(const struct strings *list)
{
    struct strings copy = {0};
    strings_add_all(&copy, list);
    return copy;
}

static char *copy_text(const char *text)
{
    return text ? duplicate_text(text) : NULL;
}

struct finding finding_copy(const struct finding *finding)
{
    struct finding copy = *finding;
    copy.job = copy_text(finding->job);
    copy.channel = copy_text(finding->channel);
    copy.summary = copy_text(finding->summary);
    copy.operation = copy_text(finding->operation);
    copy.advice = copy_text(finding->advice);
    copy.where.function = copy_text(finding->where.function);
    copy.where.file = copy_text(finding->where.file);
    copy.ranks = copy_ids(&finding->ranks);
    copy.from = copy_ids(&finding->from);
    copy.to = copy_ids(&finding->to);
    copy.devices = copy_ids(&finding->devices);
    copy.hosts = copy_strings(&finding->hosts);
    copy.ports = copy_strings(&finding->ports);
    copy.evidence = copy_strings(&finding->evidence);
    return copy;
}

void finding_free(struct finding *finding)
{
    free(finding->job);
    free(finding->channel);
    free(finding->summary);
    free(finding->advice);
    free(finding->operation);
    free(finding->where.function);
    free(finding->where.file);
    ids_free(&finding->ranks);
    ids_free(&finding->from);
    ids_free(&finding->to);
    ids_free(&finding->devices);
    strings_free(&finding->hosts);
    strings_free(&finding->ports);
    strings_free(&finding->evidence);
}

void where_set(struct where *where, const struct stack_tree *tree, uint32_t stack, double share)
{
    const struct code_stack *leaf = tree_at(tree, stack),
                            *frame = leaf->user ? tree_at(tree, leaf->user) : leaf;
    while (frame->caller && !frame->file)
        frame = tree_at(tree, frame->caller);
    free(where->function);
    free(where->file);
    *where = (struct where){stack ? duplicate_text(tree_text(tree, frame->function)) : NULL,
                            stack ? duplicate_text(tree_text(tree, frame->file)) : NULL,
                            (int)frame->line,
                            leaf->awaited > AWAITS_BACKWARD ? CODE_WAIT : leaf->phase, share};
}

void where_describe(struct buffer *out, const struct where *where)
{
    buffer_printf(out, "%s (%s:%d)", where->function, file_base_name(where->file), where->line);
}

/* Of a device that is known only from a file. */
static uint64_t device_key(const struct finding *finding)
{
    const char *source = finding->hosts.count ? finding->hosts.items[0] : "";
    return finding->host >= 0 || !finding->devices.count
               ? 0
               : hash_bytes(hash_number(HASH_START, (uint64_t)finding->devices.items[0]), source,
                            strlen(source));
}

static bool share_a_port(const struct finding *a, const struct finding *b)
{
    for (int i = 0; i < a->ports.count; i++)
        if (strings_find(&b->ports, a->ports.items[i]) >= 0)
            return true;
    return false;
}

static bool is_of_a_whole_fabric(const struct finding *finding)
{
    return finding->kind == FINDING_COMM_SLOW && !finding->job_id && !finding->hosts.count;
}

bool finding_same_cause(const struct finding *a, const struct finding *b)
{
    if (a->ports.count && b->ports.count)
        return a->kind == b->kind && a->both_ways == b->both_ways && share_a_port(a, b);
    if (is_of_a_whole_fabric(a) && is_of_a_whole_fabric(b))
        return a->channel_id == b->channel_id;
    if (a->fault == FAULT_MACHINE && b->fault == FAULT_MACHINE &&
        strcmp(a->summary, b->summary) != 0)
        return false; /* a log names its devices only in words */
    if (a->kind == FINDING_DEVICE || b->kind == FINDING_DEVICE)
        return a->kind == b->kind && strcmp(a->rule ? a->rule : "", b->rule ? b->rule : "") == 0 &&
               a->host == b->host && device_key(a) == device_key(b);
    if (a->kind == FINDING_HOST_DOWN || b->kind == FINDING_HOST_DOWN)
        return a->kind == b->kind && a->host == b->host;
    if (a->job_id != b->job_id)
        return false;
    if (a->kind >= FINDING_IMBALANCE || b->kind >= FINDING_IMBALANCE)
        return a->kind == b->kind && (a->kind == FINDING_HANG || ids_equal(&a->ranks, &b->ranks));
    if (a->ranks.count || b->ranks.count)
        return ids_overlap(&a->ranks, &b->ranks);
    if (!a->job_id && (a->to.count > 1 || b->to.count > 1)) /* every path of one host */
        return ids_equal(&a->from, &b->from);
    return (ids_overlap(&a->from, &b->from) && ids_overlap(&a->to, &b->to)) ||
           (ids_overlap(&a->from, &b->to) && ids_overlap(&a->to, &b->from));
}

double finding_lost_share(const struct finding *finding)
{
    bool stops_it = finding->kind == FINDING_HANG || finding->kind == FINDING_FAILURE;
    return !finding->job_ranks ? NAN : stops_it ? 1 : finding->share;
}

double finding_lost_device_hours(const struct finding *finding)
{
    return finding->job_ranks ? finding->lost / SECOND / 3600 * finding->job_ranks : NAN;
}

struct finding *findings_find_cause(const struct findings *list, const struct finding *finding)
{
    for (int i = 0; i < list->count; i++)
        if (finding_same_cause(&list->items[i], finding))
            return &list->items[i];
    return NULL;
}

void findings_add(struct findings *list, struct finding finding)
{
    PUSH(list->items, list->count, finding);
}

/* Larger first, and unknown last. */
static int compare_sizes(double a, double b)
{
    a = isnan(a) ? -1 : a;
    b = isnan(b) ? -1 : b;
    return (a < b) - (a > b);
}

static int first_id(const struct finding *finding)
{
    const struct ids *ids = finding->ranks.count ? &finding->ranks : &finding->from;
    return ids->count ? ids->items[0] : -1;
}

uint64_t finding_key(const struct finding *finding)
{
    if (finding->ports.count)
        return hash_bytes(hash_number(HASH_START, finding->both_ways), finding->ports.items[0],
                          strlen(finding->ports.items[0]));
    int parts[] = {finding->kind, finding->job_id,
                   finding->rule ? finding->host : first_id(finding),
                   finding->to.count ? finding->to.items[0] : -1};
    const char *rule = finding->rule ? finding->rule : "";
    return hash_bytes(hash_bytes(HASH_START ^ device_key(finding), parts, sizeof parts), rule,
                      strlen(rule));
}

static int worse_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = (b->kind == FINDING_FAILURE) - (a->kind == FINDING_FAILURE);
    order = order ? order : (b->kind == FINDING_HANG) - (a->kind == FINDING_HANG);
    order = order ? order : b->critical - a->critical;
    if (!order && a->kind == FINDING_HANG)
        return !a->ranks.count - !b->ranks.count;
    order = order ? order : compare_sizes(a->share, b->share);
    order = order ? order : compare_sizes(a->loss, b->loss);
    order = order ? order : compare_sizes(a->ratio, b->ratio);
    return order ? order : first_id(a) - first_id(b);
}

bool finding_is_worse(const struct finding *a, const struct finding *b)
{
    return worse_first(a, b) < 0;
}

void findings_sort(struct findings *list)
{
    if (list->count)
        qsort(list->items, (size_t)list->count, sizeof *list->items, worse_first);
}

void findings_free(struct findings *list)
{
    for (int i = 0; i < list->count; i++)
        finding_free(&list->items[i]);
    free(list->items);
    *list = (struct findings){0};
}
