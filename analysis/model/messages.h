/* What programs print when something goes wrong, and what each such message means. */
#pragma once

#include "analysis/util/words.h"

/* Those that can be a first cause come first, and the earlier is the better witness. */
enum message_role {
    SAYS_BROKEN,    /* a device or a host has failed */
    SAYS_ORIGIN,    /* its writer says why it cannot go on */
    SAYS_NOTICED,   /* its writer says what is wrong with the job, and only noticed it */
    SAYS_EXIT,      /* a launcher says how a process ended */
    SAYS_EXCEPTION, /* one that no other row knows */
    SAYS_PEER_LOST, /* it names a peer that has gone, but not why */
    SAYS_LINK,      /* a transfer failed: the path, or the peer died first */
    SAYS_ENDED,     /* the job was ended from outside */
    SAYS_WAIT,      /* its writer gave up waiting for others */
    SAYS_FOLLOWS,   /* its writer was told of, or tripped over, another's failure */
    SAYS_VAGUE,     /* the job failed, and that is all that it says */
    SAYS_STOPPED,   /* the launcher ended this process itself */
    SAYS_WARNING,   /* the job goes on, but worse */
    SAYS_UNKNOWN,   /* an error that no other row knows */
    SAYS_HEALTH,    /* evidence that all was well */
    SAYS_CONTEXT,   /* its fields belong to its writer's next message */
    SAYS_HARMLESS,  /* it only looks like an error, or only tells of the job */
};

enum whose_fault { FAULT_UNKNOWN, FAULT_CODE, FAULT_SETTING, FAULT_MACHINE };

struct meaning {
    const char *name; /* the finding's rule */
    enum message_role role;
    enum whose_fault fault;
    const char *words; /* they follow the name of the one that it is about */
    const char *advice;
};

struct message_kind {
    const char *program;
    const char *pattern; /* in the form of remote/readers/logs/pattern.h */
    const struct meaning *meaning;
};

/* The first row that matches a line is taken. */
extern const struct message_kind message_kinds[];
extern const int message_kind_count;
/* Those that code tells apart. */
extern const struct meaning meaning_exception, meaning_unknown, meaning_harmless, meaning_crash,
    meaning_oom_kill, meaning_xid, meaning_link_down, meaning_tcp_fallback, meaning_dump_signal,
    meaning_nccl_error;
extern const struct meaning meaning_stack; /* where a dump of its stack shows a rank to be */
extern const struct meaning
    meaning_standout; /* where a traced rank spends more time than its peers */

const struct meaning *meaning_named(const char *name); /* meaning_unknown where there is none */
const char *fault_name(enum whose_fault fault);        /* NULL where it is unknown */

enum message_age {
    MESSAGE_LAST,        /* nothing shows that the job went on */
    MESSAGE_SURVIVED,    /* steps follow it, though they may only have been flushed late */
    MESSAGE_EARLIER_RUN, /* the job has started again since */
};

/* Lines count from here where the start of their file was not read. */
enum { LINES_UNNUMBERED = 1 << 30 };

/* All that one writer said of one kind. Numbers are -1, and texts NULL, where they are unknown. */
struct message {
    const struct meaning *meaning;
    enum message_age age;
    int rank, local_rank, task, pid;
    int code;       /* of an exit or an Xid, a collective's elements or a stack's phase. A signal is
                       negative; else 0 */
    int count;      /* of such lines */
    int file, line; /* of the first, and among the log's files */
    int64_t time;
    uint64_t key; /* of its writer and kind */
    char *host, *peer, *device;
    char *text;  /* only the first few of a kind have it */
    char *place; /* the innermost of the user's own code in its traceback: "main (train.py:8)" */
    /* Of a wait. An exception's `operation` is its class. */
    char *operation, *group;
    int member, awaited;      /* they count within the group */
    double sequence, entered; /* may be NaN */
};

#define MESSAGE_TEXTS(message)                                                    \
    {                                                                             \
        &(message)->host, &(message)->peer, &(message)->device, &(message)->text, \
            &(message)->place, &(message)->operation, &(message)->group           \
    }

static inline bool message_tells_of_failure(const struct message *message)
{
    return message->meaning->role <= SAYS_VAGUE;
}

static inline bool message_has_year(const struct message *message)
{
    return message->time > SECOND * 3600 * 24 * 366 * 3; /* one without is put in 1972 */
}

struct message message_new(const struct meaning *meaning); /* with all else unknown */
void message_free(struct message *message);
