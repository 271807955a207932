/* Sorts the parts into peers, and runs the rules on each. Peers share a job, a role and a product.
 */
#include <string.h>

#include "analysis/rules/symptoms/symptoms.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { SAMPLES_TO_END = 3 };

static const struct median *median_of(struct peers *peers, enum metric_id id, bool of_growth)
{
    struct median *median = &peers->medians[of_growth][id];
    if (median->is_known)
        return median;
    double *values = NEW(double, (size_t)peers->count);
    size_t count = 0;
    for (int i = 0; i < peers->count; i++)
        count +=
            !isnan(values[count] = (of_growth ? part_growth : part_recent)(peers->parts[i], id));
    count = count < 2 ? 0 : count;
    *median =
        (struct median){true, stats_lower_median(values, count), stats_upper_median(values, count)};
    free(values);
    return median;
}

const struct median *peers_level(struct peers *peers, enum metric_id id)
{
    return median_of(peers, id, false);
}

const struct median *peers_growth(struct peers *peers, enum metric_id id)
{
    return median_of(peers, id, true);
}

static uint64_t hash_label(uint64_t hash, const struct part *part, enum label label)
{
    const char *text = part_label(part, label);
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* Processes with no known rank count as a job where one parent started them. */
static uint64_t peer_key(const struct part *part)
{
    const struct part *process = part->kind == PART_PROCESS ? part : part->process;
    uint64_t key = hash_number(HASH_START, part->kind);
    if (part->kind != PART_PROCESS) /* a port's name says which rail it is on */
        key = hash_label(key, part->kind == PART_NPU_PORT ? part->device : part, LABEL_NAME);
    if (process && process->job)
        return hash_label(hash_number(key, (uint64_t)process->job->id), process, LABEL_ROLE);
    return process ? hash_label(hash_number(key, (uint64_t)part->host), process, LABEL_PARENT)
                   : key;
}

struct keyed {
    uint64_t key;
    struct part *part;
};

static int by_key(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static void note(struct part *part, const struct symptom_rule *rule, const char *text, int64_t now)
{
    int at = 0;
    while (at < part->symptom_count && part->symptoms[at].rule != rule)
        at++;
    if (at == part->symptom_count && !text)
        return;
    if (at == part->symptom_count)
        PUSH(part->symptoms, part->symptom_count, (struct symptom){.rule = rule, .since = now});
    struct symptom *symptom = &part->symptoms[at];
    if (text) {
        free(symptom->text);
        symptom->text = duplicate_text(text);
        symptom->is_active |= ++symptom->level > rule->samples;
        symptom->level = symptom->is_active ? SAMPLES_TO_END : symptom->level;
    } else if (--symptom->level <= 0 || !symptom->is_active) {
        free(symptom->text);
        *symptom = part->symptoms[--part->symptom_count];
    }
}

static void examine(const struct model *model, struct part *part, struct peers *peers,
                    struct buffer *text)
{
    static struct peers neighbours;
    const struct host *host = &model->hosts[part->host];
    struct subject subject = {model, part, peers, NULL};
    if (part_is_port(part) && peers->count < 3) {
        neighbours = (struct peers){.parts = host->parts}; /* they are in order of kind */
        while (neighbours.parts[0]->kind != part->kind)
            neighbours.parts++;
        while (neighbours.parts + neighbours.count < host->parts + host->part_count &&
               neighbours.parts[neighbours.count]->kind == part->kind)
            neighbours.count++;
        subject.neighbours = &neighbours;
    }
    for (const struct symptom_rule *rule = symptom_rules; rule->id; rule++) {
        if (rule->kinds >> part->kind & 1) {
            buffer_clear(text);
            note(part, rule, rule->test(rule, &subject, text) ? buffer_text(text) : NULL,
                 model->sampled_at);
        }
    }
}

/* Stale values are no evidence, and a busy process that is nobody's rank has no peers. */
static bool takes_part(const struct model *model, const struct part *part)
{
    return !part_is_stale(model, part) && !part->is_repeat &&
           (part->kind != PART_PROCESS || part->job || part->device);
}

void symptoms_examine(struct model *model)
{
    struct keyed *keyed = NULL;
    int count = 0;
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->part_count; i++) {
            struct part *part = host->parts[i];
            if (takes_part(model, part))
                PUSH(keyed, count, (struct keyed){peer_key(part), part});
            else
                while (part->symptom_count)
                    free(part->symptoms[--part->symptom_count].text);
        }
    }
    if (!count)
        return;
    qsort(keyed, (size_t)count, sizeof *keyed, by_key);
    struct part **parts = NEW(struct part *, (size_t)count);
    struct buffer text = {0};
    for (int first = 0, end = 0; first < count; first = end) {
        for (; end < count && keyed[end].key == keyed[first].key; end++)
            parts[end] = keyed[end].part;
        struct peers peers = {.parts = parts + first,
                              .count = end - first,
                              .share_a_job = keyed[first].part->process != NULL};
        for (int i = first; i < end; i++)
            examine(model, parts[i], &peers, &text);
    }
    buffer_free(&text);
    free(parts);
    free(keyed);
}
