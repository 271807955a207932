/*
 * A stage is one of up to 16 equal blocks of ranks, as Megatron, DeepSpeed and TorchTitan have it,
 * or else every so-manieth rank. A late rank is set against each stage that it could be in.
 */
#include "analysis/rules/method/stages.h"

#include <math.h>

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

static const double ERRORS =
    3; /* it is late for sure already, and the question is only with whom */
enum { MOST_ASKED = 64 };

struct stage {
    int first, stride, size;
    double lateness; /* that three quarters of the others reach */
};

static void weigh_others(const struct ledger *ledger, int member, int windows, struct stage *stage)
{
    double means[MOST_ASKED];
    size_t count = 0;
    for (int i = 0; i < stage->size; i += (stage->size + MOST_ASKED - 1) / MOST_ASKED) {
        int other = stage->first + i * stage->stride;
        if (other != member)
            count += !isnan(means[count] = ledger_mean(ledger, other, windows));
    }
    stage->lateness = count ? stats_select(means, count, count / 4) : 0;
}

enum stage_verdict stage_judge(const struct ledger *ledger, int member, const struct lateness *late,
                               struct ids *members)
{
    struct stage found = {0};
    double highest = 0;
    for (int count = 2; count <= MOST_STAGES && 2 * count <= ledger->size; count++) {
        int size = ledger->size / count;
        struct stage both[] = {{member / size * size, 1, size, 0},
                               {member % count, count, size, 0}};
        for (size_t i = 0; ledger->size % count == 0 && i < COUNT_OF(both); i++) {
            weigh_others(ledger, member, late->windows, &both[i]);
            highest = fmax(highest, both[i].lateness);
            if (!found.size && both[i].lateness > fmax(late->share / 2, ERRORS * late->error))
                found = both[i];
        }
    }
    for (int i = 0; i < found.size; i++)
        ids_add(members, found.first + i * found.stride);
    return found.size                                     ? LATE_WITH_STAGE
           : late->share - highest > ERRORS * late->error ? LATE_ALONE
                                                          : LATE_UNDECIDED;
}
