/* Who holds up a job that stands still, by what one witness says. */
#pragma once

#include "analysis/model/model.h"

enum condition { FREE, DISK_WAIT, UNSEEN, STOPPED, EXITED, DIED, HOST_IS_DOWN, CONDITIONS };

enum stall_kind {
    STALL_NONE,
    STALL_ABSENT,      /* the culprits have not come to where the others wait */
    STALL_SILENT,      /* they have said nothing, while most have */
    STALL_ODD,         /* they are in another operation than most */
    STALL_CROSSED,     /* ranks wait for each other in different groups */
    STALL_ALL_ARRIVED, /* and there is no culprit */
};

struct stall {
    enum stall_kind kind;
    struct ids culprits, waiting;
    struct ids unseen;    /* ranks that are waited for too, but may well be waiting themselves */
    struct standing root; /* the wait that the others come of; its texts are the witness's */
    int64_t longest;
    int size;             /* of the job */
    bool differs_in_code; /* STALL_ODD, by its stack and not its operation */
};

struct stall wait_graph_search(const struct model *model, const struct job *job,
                               const struct testimony *testimony);
void stall_free(struct stall *stall);
enum condition condition_of(const struct model *model, const struct job *job, int rank);
/* What over half of these give as their code, or else operation; NULL where there is none. */
const char *usual_place(const struct standing *standings, int count, bool by_code, struct ids *odd);
