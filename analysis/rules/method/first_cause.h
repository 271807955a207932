/* Which of a log's messages the others come of. */
#pragma once

#include "analysis/model/job_log.h"

struct first_cause {
    const struct message *message; /* NULL where no message can be one */
    const struct message **alike;  /* it, and those of other writers that say the same */
    int alike_count;
    struct ids ranks;           /* of the origin, where the log proves them */
    const struct message *exit; /* the launcher's word on that rank; may be NULL */
};

/* Looks at the messages that are no older than `age`. */
struct first_cause first_cause_find(const struct job_log *log, enum message_age age);
/* The same for the end of the log. It goes back further only where nothing there explains it. */
struct first_cause first_cause_of_end(const struct job_log *log);
void first_cause_free(struct first_cause *cause);
/* The first message of the log's end that has this role, and has its text; may be NULL. */
const struct message *first_with_role(const struct job_log *log, enum message_role role);
