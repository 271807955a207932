#include "analysis/model/step_table.h"

#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

struct step_table *step_table_new(void)
{
    return duplicate(&(struct step_table){.hosts = NEW(char *, LIMIT_RANKS)}, 1,
                     sizeof(struct step_table));
}

void step_table_add(struct step_table *table, struct step_time time, const char *host)
{
    if (*host && !table->hosts[time.rank]) {
        table->hosts[time.rank] = duplicate_text(host);
        text_copy(table->hosts[time.rank], MIN(strlen(host) + 1, 256), host);
    }
    if (time.compute > 0)
        PUSH(table->times, table->count, time);
    else
        ids_add(&table->untimed, time.rank);
}

static int by_rank_and_step(const void *left, const void *right)
{
    const struct step_time *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    return a->step != b->step ? (a->step > b->step) - (a->step < b->step)
                              : (a->line > b->line) - (a->line < b->line);
}

const struct step_time *step_table_sort(struct step_table *table)
{
    if (table->count)
        qsort(table->times, table->count, sizeof *table->times, by_rank_and_step);
    for (size_t i = 1; i < table->count; i++) {
        const struct step_time *time = &table->times[i], *before = time - 1;
        if (time->rank == before->rank &&
            (time->step == before->step || time->stage != before->stage))
            return time;
    }
    return NULL;
}

struct ids step_table_ranks(const struct step_table *table)
{
    struct ids ranks = {0};
    for (size_t i = 0; i < table->count; i++)
        ids_add(&ranks, table->times[i].rank);
    return ranks;
}

void step_table_free(struct step_table *table)
{
    if (!table)
        return;
    for (int rank = 0; rank < LIMIT_RANKS; rank++)
        free(table->hosts[rank]);
    free(table->hosts);
    free(table->times);
    ids_free(&table->untimed);
    free(table);
}
