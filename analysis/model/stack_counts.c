#include "analysis/model/stacks.h"
#include "probes/common/memory.h"

static int by_stack(const void *left, const void *right)
{
    const struct stack_count *a = left, *b = right;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

void counts_sort(struct stack_counts *counts)
{
    int kept = 0;
    if (counts->count > 1)
        qsort(counts->items, (size_t)counts->count, sizeof *counts->items, by_stack);
    for (int i = 0; i < counts->count; i++) {
        if (kept && counts->items[kept - 1].stack == counts->items[i].stack)
            counts->items[kept - 1].samples += counts->items[i].samples;
        else
            counts->items[kept++] = counts->items[i];
    }
    counts->count = kept;
}

void counts_blend(struct stack_counts *counts, double kept, const struct stack_counts *more,
                  double weight)
{
    int size = counts->count, old = size - 1, added = more->count - 1;
    for (int i = 0, at = 0; i < more->count; i++) {
        while (at < counts->count && counts->items[at].stack < more->items[i].stack)
            at++;
        size += at == counts->count || counts->items[at].stack != more->items[i].stack;
    }
    if (size > counts->count)
        counts->items = reallocate(counts->items, (size_t)size, sizeof *counts->items);
    counts->count = size;
    while (size-- > 0) { /* from the end, so that it can be done in place */
        int order = old < 0     ? -1
                    : added < 0 ? 1
                                : by_stack(&counts->items[old], &more->items[added]);
        uint32_t stack = order > 0 ? counts->items[old].stack : more->items[added].stack;
        double samples = order >= 0 ? kept * counts->items[old--].samples : 0;
        samples += order <= 0 ? weight * more->items[added--].samples : 0;
        counts->items[size] = (struct stack_count){stack, (float)samples};
    }
}

double counts_total(const struct stack_counts *counts)
{
    double total = 0;
    for (int i = 0; i < counts->count; i++)
        total += counts->items[i].samples;
    return total;
}

double counts_of(const struct stack_counts *counts, uint32_t stack)
{
    const struct stack_count *found =
        counts->count ? bsearch(&(struct stack_count){.stack = stack}, counts->items,
                                (size_t)counts->count, sizeof *counts->items, by_stack)
                      : NULL;
    return found ? found->samples : 0;
}

void counts_free(struct stack_counts *counts)
{
    free(counts->items);
    *counts = (struct stack_counts){0};
}

void tally_add(struct stack_tally *tally, uint32_t stack, double samples)
{
    if (!stack || !((float)samples > 0))
        return;
    if (!tally->sums)
        tally->sums = NEW(float, tally->tree->stack_count);
    if (!tally->sums[stack])
        PUSH(tally->seen.items, tally->seen.count, (struct stack_count){.stack = stack});
    tally->sums[stack] += (float)samples;
}

struct stack_counts tally_finish(struct stack_tally *tally)
{
    for (int i = 0; i < tally->seen.count; i++)
        tally->seen.items[i].samples = tally->sums[tally->seen.items[i].stack];
    free(tally->sums);
    counts_sort(&tally->seen);
    return tally->seen;
}
