/* Which of a job's ranks died of its own accord, by how and when their processes ended. */
#pragma once

#include "analysis/model/model.h"

enum origin_kind {
    ORIGIN_NONE,
    ORIGIN_UNREAD,  /* the ranks ended, and it is not known how */
    ORIGIN_STOPPED, /* the job was told to stop */
    /* These are failures. */
    ORIGIN_RANKS,  /* `first` tells how they died */
    ORIGIN_MOST,   /* most died alike, so none stands out */
    ORIGIN_HANG,   /* it hung, on these ranks if any, until it was ended */
    ORIGIN_HOST,   /* these ranks' hosts stopped answering */
    ORIGIN_UNSEEN, /* those that were seen only followed */
};

struct origin {
    enum origin_kind kind;
    struct ids ranks, followers;
    const struct ending *first;
};

struct origin first_death(const struct model *model, const struct life *life,
                          const struct attempt *attempt);
void origin_free(struct origin *origin);
