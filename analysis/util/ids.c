#include "analysis/util/ids.h"

#include <string.h>

#include "probes/common/memory.h"

int ids_place(const struct ids *ids, int id)
{
    int low = 0, high = ids->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (ids->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool ids_contain(const struct ids *ids, int id)
{
    if (id >= 0 && id < ids->count && ids->items[id] == id) /* as in all of a job's ranks */
        return true;
    int at = ids_place(ids, id);
    return at < ids->count && ids->items[at] == id;
}

void ids_add(struct ids *ids, int id)
{
    int at = ids_place(ids, id);
    if (at < ids->count && ids->items[at] == id)
        return;
    PUSH(ids->items, ids->count, id);
    memmove(ids->items + at + 1, ids->items + at, (size_t)(ids->count - 1 - at) * sizeof id);
    ids->items[at] = id;
}

void ids_add_all(struct ids *ids, const struct ids *more)
{
    for (int i = 0; i < more->count; i++)
        ids_add(ids, more->items[i]);
}

bool ids_overlap(const struct ids *a, const struct ids *b)
{
    for (int i = 0; i < a->count; i++)
        if (ids_contain(b, a->items[i]))
            return true;
    return false;
}

bool ids_equal(const struct ids *a, const struct ids *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, (size_t)a->count * sizeof(int)) == 0);
}

void ids_free(struct ids *ids)
{
    free(ids->items);
    *ids = (struct ids){0};
}

void ids_describe(struct buffer *out, const char *noun, const struct ids *ids)
{
    enum { MOST_RANGES = 6 };
    buffer_printf(out, "%s%s ", noun, ids->count == 1 ? "" : "s");
    int at = 0;
    for (int ranges = 0; at < ids->count && ranges < MOST_RANGES; ranges++) {
        int first = at++;
        while (at < ids->count && ids->items[at] == ids->items[at - 1] + 1)
            at++;
        buffer_printf(out, "%s%d", ranges ? ", " : "", ids->items[first]);
        if (at - first > 1)
            buffer_printf(out, "-%d", ids->items[at - 1]);
    }
    if (at < ids->count)
        buffer_printf(out, " and %d more", ids->count - at);
}
