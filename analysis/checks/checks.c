#include "analysis/checks/checks.h"

#include <stdio.h>
#include <string.h>

#include "analysis/util/fold.h"
#include "probes/common/memory.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"

bool host_was_inspected(const struct host *host)
{
    return host->state == HOST_UP && fact(facts_of(host, 0), "inspected");
}

static enum result softened(const struct checking *checking, enum result result)
{
    bool is_a_guess = checking->layout && checking->layout->source == FROM_IDLE_DEVICES;
    if (!checking->rule->only_advises && !is_a_guess)
        return result;
    return result == RESULT_FAIL     ? RESULT_ADVICE
           : result == RESULT_UNSEEN ? RESULT_BEYOND_SIGHT
                                     : result;
}

const char *variable_of(struct checking *checking, const struct facts *process, const char *key)
{
    char doubt[96];
    if (process && process == checking->plan->variables) {
        snprintf(doubt, sizeof doubt, "?%s", key + 1);
        checking->unknown = fact(process, doubt) ? key + 1 : checking->unknown;
        checking->read_plan = true;
    }
    return fact(process, key);
}

/* The reader of the script has already counted what it could not tell as unseen. */
static enum result word_verdict(const struct checking *checking, enum result result,
                                struct buffer *text, const char *format, va_list arguments)
{
    const char *unread = fact(checking->plan->variables, "unread");
    if (checking->unknown) {
        buffer_printf(text, "%s is only known once the script runs", checking->unknown);
        return RESULT_BEYOND_SIGHT;
    }
    buffer_vprintf(text, format, arguments);
    if (result != RESULT_PASS || !checking->read_plan || !unread)
        return softened(checking, result);
    buffer_printf(text, ", unless %s changes that", unread);
    return RESULT_BEYOND_SIGHT;
}

void judge(struct checking *checking, enum result result, const char *format, ...)
{
    struct verdicts *verdicts = &checking->model->verdicts;
    struct buffer text = {0};
    const struct layout *layout = checking->layout;
    va_list arguments;
    va_start(arguments, format);
    buffer_printf(&text, "%s%s", layout ? layout->name : "", layout ? ": " : "");
    if (checking->process && checking->process == checking->plan->variables)
        buffer_printf(&text, "as planned: ");
    result = word_verdict(checking, result, &text, format, arguments);
    va_end(arguments);
    text_copy(text.data, text.length + 1, text.data);
    int at = verdicts->count - 1;
    while (at >= checking->first_verdict && (verdicts->items[at].result != result ||
                                             strcmp(verdicts->items[at].seen, text.data) != 0))
        at--;
    if (at < checking->first_verdict) {
        at = verdicts->count;
        PUSH(verdicts->items, verdicts->count,
             (struct verdict){
                 checking->rule, result, buffer_release(&text), {0}, checking->clears_hosts});
    }
    buffer_free(&text);
    if (checking->host >= 0)
        ids_add(&verdicts->items[at].hosts, checking->host);
    for (int s = 0; layout && checking->host < 0 && s < layout->count; s++)
        if (layout->servers[s].host >= 0)
            ids_add(&verdicts->items[at].hosts, layout->servers[s].host);
}

static void ask(struct checking checking)
{
    if (checking.rule->products >> checking.product & 1)
        checking.rule->check(&checking);
}

static bool has_variable(const struct facts *facts, bool (*is_wanted)(const char *name))
{
    for (int i = 0; facts && i < facts->keys.count; i++)
        if (strspn(facts->keys.items[i], "$?") && is_wanted(facts->keys.items[i] + 1))
            return true;
    return false;
}

static bool is_ascend_directs(const char *name)
{
    return setting_is_mooncakes(name) && text_starts_with(name, "ASCEND_");
}

static bool shapes_rdma(const char *name)
{
    return text_starts_with(name, "HCCL_RDMA_") || text_starts_with(name, "HCCL_INTRA_");
}

/* Mooncake runs on other vendors too, where none of these rules holds. */
static void ask_of_mooncake(struct checking checking, const struct host *host, bool has_npus)
{
    bool is_hccls_too = checking.rule->scope == EACH_ASCEND_RDMA;
    for (int i = 0; i < host->subject_count; i++) {
        checking.process = &host->subjects[i];
        if (fact(checking.process, "mooncake")
                ? has_npus || has_variable(checking.process, is_ascend_directs)
                : is_hccls_too && has_npus && has_variable(checking.process, shapes_rdma))
            ask(checking);
    }
    checking.process = checking.plan->variables;
    if (has_variable(checking.process, setting_is_mooncakes) ||
        (is_hccls_too && has_variable(checking.process, shapes_rdma)))
        ask(checking);
}

static void ask_of_starts(struct checking checking, const struct host *host)
{
    for (int i = 0; i < host->subject_count; i++) {
        checking.process = &host->subjects[i];
        if (fact(checking.process, "variables"))
            ask(checking);
    }
    checking.process = checking.plan->variables;
    if (checking.plan->asks_fitness)
        ask(checking);
}

static void ask_of_hosts(struct checking checking)
{
    for (checking.host = 0; checking.host < checking.model->host_count; checking.host++) {
        const struct host *host = &checking.model->hosts[checking.host];
        if (!host_was_inspected(host))
            continue;
        struct ids npus = npus_of(host);
        checking.of_host = facts_of(host, 0);
        checking.product = checking.plan->product ? checking.plan->product : product_of(host);
        if (checking.rule->scope == EACH_MOONCAKE || checking.rule->scope == EACH_ASCEND_RDMA)
            ask_of_mooncake(checking, host, npus.count || product_of(host));
        else if (checking.rule->scope == EACH_START)
            ask_of_starts(checking, host);
        else if (npus.count || product_of(host) ||
                 (checking.rule->check == check_vnpus &&
                  (!fact_is(checking.of_host, "vnpus", "0") ||
                   has_variable(checking.of_host, setting_asks_for_vnpus) ||
                   has_variable(checking.plan->variables, setting_asks_for_vnpus))))
            ask(checking);
        ids_free(&npus);
    }
}

static void ask_of_layouts(struct checking checking)
{
    const struct layouts *layouts = &checking.plan->layouts;
    for (int i = 0; i < layouts->count; i++) {
        checking.layout = &layouts->items[i];
        checking.product = checking.layout->product;
        if (checking.rule->scope == EACH_LAYOUT || checking.layout->is_planned)
            ask(checking);
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct verdict *a = left, *b = right;
    int order = (int)a->result - (int)b->result;
    order = order ? order : b->hosts.count - a->hosts.count;
    return order ? order : strcmp(a->seen, b->seen);
}

static void note_unchecked(struct model *model, const struct plan *plan)
{
    struct strings skipped = {0}, unknown = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        struct ids npus = npus_of(host);
        if (host->state == HOST_UP && !host_was_inspected(host))
            strings_add(&skipped, host->name);
        else if (npus.count && !product_of(host) && !plan->product)
            strings_add(&unknown, host->name);
        ids_free(&npus);
    }
    tell_of_hosts(&model->gaps, &skipped, 120, "its set-up was not read");
    tell_of_hosts(&model->gaps, &unknown, 120,
                  "the NPUs are of an unknown product: give --product");
    for (int i = 0; i < plan->layouts.count; i++)
        if (plan->layouts.items[i].is_planned && !plan->layouts.items[i].product)
            strings_addf(&model->gaps,
                         "%s: its card counts are not checked: name its hosts, or give --product",
                         plan->layouts.items[i].name);
}

/* Where a setting suits no host, it is itself what is wrong. */
static void blame_odd_hosts(struct verdicts *verdicts, int first)
{
    struct ids failed = {0};
    bool suits_one = false;
    for (int i = first; i < verdicts->count; i++)
        if (verdicts->items[i].result == RESULT_FAIL)
            ids_add_all(&failed, &verdicts->items[i].hosts);
    for (int i = first; i < verdicts->count; i++)
        for (int k = 0; k < verdicts->items[i].hosts.count; k++)
            suits_one |= verdicts->items[i].result == RESULT_PASS &&
                         !ids_contain(&failed, verdicts->items[i].hosts.items[k]);
    for (int i = first; i < verdicts->count; i++)
        verdicts->items[i].clears_hosts = !suits_one;
    ids_free(&failed);
}

void checks_run(struct model *model, struct plan *plan)
{
    layouts_complete(&plan->layouts, model, plan->product);
    note_unchecked(model, plan);
    for (const struct check_rule *rule = check_rules; rule->id; rule++) {
        struct verdicts *verdicts = &model->verdicts;
        struct checking checking = {model, plan, rule, verdicts->count, .host = -1};
        checking.clears_hosts = rule->scope != EACH_HOST && rule->scope != ALL_HOSTS;
        if (rule->scope == ALL_HOSTS)
            rule->check(&checking);
        if (rule->scope == EACH_LAYOUT || rule->scope == EACH_HOST_AND_PLAN)
            ask_of_layouts(checking);
        if (rule->scope != EACH_LAYOUT && rule->scope != ALL_HOSTS)
            ask_of_hosts(checking);
        if (rule->names_parts)
            blame_odd_hosts(verdicts, checking.first_verdict);
        if (verdicts->count)
            qsort(verdicts->items + checking.first_verdict,
                  (size_t)(verdicts->count - checking.first_verdict), sizeof *verdicts->items,
                  worst_first);
    }
}
