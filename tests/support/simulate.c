#include "tests/support/simulate.h"

#include "probes/common/memory.h"
#include "tests/support/chance.h"

static const double INSIDE_HOST = 0.1, WORK_JITTER = 0.1, TRANSFER_JITTER = 0.12;

static bool share_host(const struct simulation *simulation, int a, int b)
{
    return a / simulation->per_host == b / simulation->per_host;
}

static double start_of(const struct simulation *simulation, int rank)
{
    double start = WORK_JITTER * chance_factor(0.5);
    for (const struct fault *fault = simulation->faults; fault < simulation->faults + 2; fault++) {
        if (fault->kind == FAULT_LATE_HOST ? share_host(simulation, rank, fault->rank)
                                           : fault->kind == FAULT_LATE && rank == fault->rank)
            start += fault->size;
        if (fault->kind == FAULT_EARLY && rank == fault->rank)
            start -= fault->size;
    }
    return start;
}

static double transfer(const struct simulation *simulation, int from, int to)
{
    bool inside = share_host(simulation, from, to);
    double time = inside ? INSIDE_HOST : 1;
    for (const struct fault *fault = simulation->faults; fault < simulation->faults + 2; fault++)
        if ((fault->kind == FAULT_PORT && !inside && (from == fault->rank || to == fault->rank)) ||
            (fault->kind == FAULT_LINK && from == fault->rank && to == fault->receiver) ||
            (fault->kind == FAULT_HOST_PAIR && share_host(simulation, from, fault->rank) &&
             share_host(simulation, to, fault->receiver)))
            time += fault->size;
    return time * chance_factor(TRANSFER_JITTER);
}

struct matrix simulate(const struct simulation *simulation, double scale)
{
    int size = simulation->size;
    struct matrix waits = matrix_new(size);
    double *starts = NEW(double, (size_t)size);
    for (int i = 0; i < size; i++)
        starts[i] = start_of(simulation, i);
    for (int i = 0; i < size; i++) {
        double *row = matrix_row(&waits, i);
        for (int j = 0; j < size; j++)
            row[j] = scale * fmax(starts[j] + transfer(simulation, j, i) - starts[i],
                                  0.02 * (1 + chance_unit()));
    }
    free(starts);
    return waits;
}

/* Whether `ids` is that rank alone, or its whole host. */
static bool names(const struct ids *ids, const struct simulation *simulation, int rank,
                  bool whole_host)
{
    bool named = ids->count == (whole_host ? simulation->per_host : 1) && ids_contain(ids, rank);
    for (int i = 0; i < ids->count; i++)
        named &= share_host(simulation, rank, ids->items[i]);
    return named;
}

bool fault_is_named(const struct findings *findings, const struct simulation *simulation,
                    const struct fault *fault)
{
    enum finding_kind kind = fault->kind >= FAULT_PORT    ? FINDING_COMM_SLOW
                             : fault->kind == FAULT_EARLY ? FINDING_MIXED_SLOW
                                                          : FINDING_COMP_SLOW;
    bool hosts = fault->kind == FAULT_LATE_HOST || fault->kind == FAULT_HOST_PAIR;
    for (int i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->kind == kind &&
            (fault->kind < FAULT_LINK
                 ? names(&finding->ranks, simulation, fault->rank, hosts)
                 : names(&finding->from, simulation, fault->rank, hosts) &&
                       names(&finding->to, simulation, fault->receiver, hosts)))
            return true;
    }
    return false;
}
