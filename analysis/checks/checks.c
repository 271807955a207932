#include "analysis/checks/checks.h"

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
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_copy(text.data, text.length + 1, text.data);
    result = softened(checking, result);
    int at = verdicts->count - 1;
    while (at >= checking->first_verdict && (verdicts->items[at].result != result ||
                                             strcmp(verdicts->items[at].seen, text.data) != 0))
        at--;
    if (at < checking->first_verdict) {
        at = verdicts->count;
        PUSH(verdicts->items, verdicts->count,
             (struct verdict){checking->rule, result, buffer_release(&text), {0}});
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
        if (facts->keys.items[i][0] == '$' && is_wanted(facts->keys.items[i] + 1))
            return true;
    return false;
}

static bool is_ascend_directs(const char *name)
{
    return setting_is_mooncakes(name) && text_starts_with(name, "ASCEND_");
}

static bool shapes_rdma(const char *name)
{
    return text_starts_with(name, "HCCL_RDMA_") || strcmp(name, "HCCL_INTRA_ROCE_ENABLE") == 0;
}

/* Mooncake runs on other vendors too, where none of these rules holds. */
static void ask_of_mooncake(struct checking checking, const struct host *host, bool has_npus)
{
    for (int i = 0; i < host->subject_count; i++) {
        checking.process = &host->subjects[i];
        if (fact(checking.process, "mooncake") &&
            (has_npus || has_variable(checking.process, is_ascend_directs)))
            ask(checking);
    }
    checking.process = checking.plan->variables;
    bool needs_no_mooncake = checking.rule->check == check_traffic_class ||
                             checking.rule->check == check_transport ||
                             checking.rule->check == check_retransmission;
    if (has_variable(checking.process, setting_is_mooncakes) ||
        (needs_no_mooncake && has_variable(checking.process, shapes_rdma)))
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
        if (checking.rule->scope == EACH_MOONCAKE)
            ask_of_mooncake(checking, host, npus.count || product_of(host));
        else if (npus.count || product_of(host) ||
                 (checking.rule->check == check_vnpus &&
                  (!fact_is(checking.of_host, "vnpus", "0") ||
                   fact(checking.plan->variables, "$ASCEND_VNPU_SPECS"))))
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

void checks_run(struct model *model, struct plan *plan)
{
    layouts_complete(&plan->layouts, model, plan->product);
    note_unchecked(model, plan);
    for (const struct check_rule *rule = check_rules; rule->id; rule++) {
        struct verdicts *verdicts = &model->verdicts;
        struct checking checking = {model, plan, rule, verdicts->count, .host = -1};
        if (rule->scope == ALL_HOSTS)
            rule->check(&checking);
        if (rule->scope == EACH_LAYOUT || rule->scope == EACH_HOST_AND_PLAN)
            ask_of_layouts(checking);
        if (rule->scope != EACH_LAYOUT && rule->scope != ALL_HOSTS)
            ask_of_hosts(checking);
        if (verdicts->count)
            qsort(verdicts->items + checking.first_verdict,
                  (size_t)(verdicts->count - checking.first_verdict), sizeof *verdicts->items,
                  worst_first);
    }
}
