#include "analysis/diagnosis/suspect.h"

#include "probes/common/memory.h"

enum { MOST_SUSPECTS = 64 };
static const double NEGLIGIBLE = 0.01;

void suspects_add(struct suspects *list, struct suspect suspect)
{
    PUSH(list->items, list->count, suspect);
}

void suspect_free(struct suspect *suspect)
{
    ids_free(&suspect->members);
    ids_free(&suspect->from);
    ids_free(&suspect->to);
}

void suspects_remove(struct suspects *list, int index)
{
    suspect_free(&list->items[index]);
    for (list->count--; index < list->count; index++)
        list->items[index] = list->items[index + 1];
}

static int largest_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return (a->excess < b->excess) - (a->excess > b->excess);
}

void suspects_rank(struct suspects *list)
{
    if (!list->count)
        return;
    qsort(list->items, (size_t)list->count, sizeof *list->items, largest_first);
    while (list->count > MOST_SUSPECTS ||
           (list->count > 1 &&
            list->items[list->count - 1].excess < NEGLIGIBLE * list->items[0].excess))
        suspects_remove(list, list->count - 1);
}

bool suspects_name(const struct suspects *list, int member)
{
    for (int i = 0; i < list->count; i++)
        if (ids_contain(&list->items[i].members, member))
            return true;
    return false;
}

void suspects_free(struct suspects *list)
{
    while (list->count)
        suspect_free(&list->items[--list->count]);
    free(list->items);
    list->items = NULL;
}
