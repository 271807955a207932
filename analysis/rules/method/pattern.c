#include "analysis/rules/method/pattern.h"

#include "probes/common/memory.h"

enum { MOST_SUSPECTS = 64 };
static const double NEGLIGIBLE = 0.01;

void patterns_add(struct patterns *list, struct pattern pattern)
{
    PUSH(list->items, list->count, pattern);
}

void pattern_free(struct pattern *pattern)
{
    ids_free(&pattern->members);
    ids_free(&pattern->from);
    ids_free(&pattern->to);
}

void patterns_remove(struct patterns *list, int index)
{
    pattern_free(&list->items[index]);
    for (list->count--; index < list->count; index++)
        list->items[index] = list->items[index + 1];
}

static int largest_first(const void *left, const void *right)
{
    const struct pattern *a = left, *b = right;
    return (a->excess < b->excess) - (a->excess > b->excess);
}

void patterns_rank(struct patterns *list)
{
    if (!list->count)
        return;
    qsort(list->items, (size_t)list->count, sizeof *list->items, largest_first);
    while (list->count > MOST_SUSPECTS ||
           (list->count > 1 &&
            list->items[list->count - 1].excess < NEGLIGIBLE * list->items[0].excess))
        patterns_remove(list, list->count - 1);
}

bool patterns_name(const struct patterns *list, int member)
{
    for (int i = 0; i < list->count; i++)
        if (ids_contain(&list->items[i].members, member))
            return true;
    return false;
}

void patterns_free(struct patterns *list)
{
    while (list->count)
        pattern_free(&list->items[--list->count]);
    free(list->items);
    list->items = NULL;
}
