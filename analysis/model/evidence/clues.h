/* What a job writes of itself: its iteration times, and how far each rank has come in each group.
 */
#pragma once

#include "analysis/util/ids.h"
#include "analysis/util/words.h"

struct iteration {
    int number;
    double nanoseconds;
    int64_t time; /* 0 where the line has none */
};

/* From a flight recorder's dump, or a watchdog's or HCCL's complaint. */
struct standing_in_group {
    int rank;
    char group[40], operation[40]; /* the first that it has not finished; may be empty */
    double entered, finished;      /* numbers of collectives; NaN where unknown */
    int awaited;                   /* a rank that it says it waits for, or -1 */
};

struct clues {
    struct iteration *iterations; /* the newest few thousand, at one batch size */
    int iteration_count, batch_size;
    struct standing_in_group *standings;
    int standing_count;
    struct ids heard;   /* the ranks that have said anything */
    int size;           /* of the job, where something says it */
    int job_id;         /* of the file's job; 0 in a live run */
    const char *source; /* a constant, such as "its flight recorder" */
};

void clues_note_iteration(struct clues *clues, struct iteration iteration, int batch_size);
void clues_note_standing(struct clues *clues, struct standing_in_group standing);
void clues_free(struct clues *clues);
