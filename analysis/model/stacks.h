/* Sampled Python stacks: one tree of all that were seen, and for each rank how often it saw which.
 */
#pragma once

#include "probes/common/buffer.h"
#include "probes/common/stacks.h"

enum code_phase {
    CODE_OTHER,
    CODE_INPUT,
    CODE_COMPUTE,
    CODE_WAIT,
    CODE_CHECKPOINT,
    CODE_COLLECTION,
    CODE_COMPILATION,
    CODE_PHASES
};

/* What a thread that stands at a stack waits for. */
enum awaited {
    AWAITS_NOTHING,
    AWAITS_BACKWARD, /* autograd's engine, which computes and then waits for the gradients */
    AWAITS_DEVICE,
    AWAITS_SENDER, /* a receive or a broadcast, as in a server that is idle */
    AWAITS_GROUP,
};

/* A frame, and through `caller` all that are below it. A caller's id is the smaller. */
struct code_stack {
    uint32_t caller;
    uint32_t function, file; /* names. A mark, such as FRAME_COLLECTING, has no file */
    uint32_t line;
    /* These follow from the names: see stack_kinds.c. */
    uint32_t user; /* the innermost frame of the user's own code, which may be this one; or 0 */
    uint16_t depth;
    uint8_t phase;
    uint8_t awaited : 4;
    uint8_t is_pipelined : 1; /* it passes data from rank to rank */
    uint8_t is_starting : 1;  /* it imports a module, or meets the other ranks for the first time */
};

struct id_table {
    uint32_t *slots, size;
};

/* All zero is an empty tree. Stack 0 is no stack, and name 0 is "". */
struct stack_tree {
    struct code_stack *stacks;
    char **names;
    uint32_t stack_count, name_count;
    struct id_table stack_ids, name_ids;
    uint32_t compacted_size; /* both counts, when what was unused was last dropped */
};

enum { MOST_STACKS = 1 << 20, MOST_STACK_NAMES = 1 << 18, DEEPEST_STACK = STACK_DEPTH + 2 };

/* Each finds or adds it. A full tree gives "" for a name, and the caller for a stack. */
uint32_t tree_name(struct stack_tree *tree, const char *text);
uint32_t tree_stack(struct stack_tree *tree, struct code_stack frame);
const struct code_stack *tree_at(const struct stack_tree *tree, uint32_t stack);
const char *tree_text(const struct stack_tree *tree, uint32_t name);
/*
 * "load (data.py:88) < main (train.py:12)": that many frames, the innermost first. Where all are a
 * library's, the last gives way to the user's own.
 */
void tree_describe(struct buffer *out, const struct stack_tree *tree, uint32_t stack, int frames);
const char *file_base_name(const char *path);
void tree_free(struct stack_tree *tree);

/* Gives stacks of one tree their ids in another. `ids` is at first NULL, and the caller's to free.
 */
struct tree_copy {
    const struct stack_tree *from;
    struct stack_tree *to;
    uint32_t *ids;
};

uint32_t tree_copy_stack(struct tree_copy *copy, uint32_t stack);
uint32_t tree_copy_name(const struct tree_copy *copy, uint32_t name);

/* stack_kinds.c */
void stack_classify(const struct stack_tree *tree, struct code_stack *stack, uint32_t id);
const char *code_phase_name(enum code_phase phase);
bool stack_awaits_helper(const struct stack_tree *tree, uint32_t stack); /* a thread or a child */

struct stack_count {
    uint32_t stack;
    float samples;
};

/* In order of stack. */
struct stack_counts {
    struct stack_count *items;
    int count;
};

void counts_sort(struct stack_counts *counts); /* and sums those of one stack */
/* Makes `counts` the sum of itself times `kept` and `more` times `weight`. */
void counts_blend(struct stack_counts *counts, double kept, const struct stack_counts *more,
                  double weight);
double counts_total(const struct stack_counts *counts);
double counts_of(const struct stack_counts *counts, uint32_t stack);
void counts_free(struct stack_counts *counts);

/* Adds up by stack, in any order. It starts as {tree}, and gives its sums once. */
struct stack_tally {
    const struct stack_tree *tree;
    float *sums;
    struct stack_counts seen;
};

void tally_add(struct stack_tally *tally, uint32_t stack, double samples);
struct stack_counts tally_finish(struct stack_tally *tally);

/* Helpers are a rank's other threads and its children. Their samples are not shares of time. */
struct rank_samples {
    struct stack_counts own, helpers;
    double seconds;
};

void rank_samples_free(struct rank_samples *samples);

#define STACKS_HALF_LIFE 20.0 /* seconds */

struct rank_code {
    struct rank_samples arriving; /* until the next sample makes them `fresh` */
    struct rank_samples fresh;    /* of the last interval */
    struct rank_samples recent;   /* fading with STACKS_HALF_LIFE, and without the rarest stacks */
    float phases[CODE_PHASES];    /* recent samples, none left out: see code_phase_shares */
    float unclear;                /* and those that may be computing or waiting */
    uint32_t top;                 /* the user's frame in which it has recently worked most; or 0 */
    uint32_t last;                /* where it was last seen; 0 where its stacks are not known now */
    int64_t still;                /* for how long it has been seen nowhere else */
    uint32_t problem;             /* a name that says why it cannot be read, or 0 */
    int64_t heard_at;
    double apart; /* seconds so far outside the model, at lines that its peers all but lack */
    float waited, sampled; /* samples in the sampled channel's open window */
};

struct job_code {
    struct rank_code *ranks; /* by global rank: none without stacks, and at most the job's */
    int rank_count;
    struct rank_samples recent; /* of all its ranks together */
    struct stack_counts total;  /* likewise, since watching began, and without fading */
    float least_unclear;        /* the share of the rank that has least */
    bool is_pipeline;
    bool is_on_devices;    /* so the stacks show the host's side only */
    uint32_t guessed_wait; /* a line with no known wait that is taken for one; or 0 */
    double open_seconds;   /* of the sampled channel's open window */
};

bool job_code_waits_at(const struct job_code *code, const struct stack_tree *tree, uint32_t stack);
bool job_code_may_wait_at(const struct job_code *code, const struct stack_tree *tree,
                          uint32_t stack);
const struct rank_code *job_code_rank(const struct job_code *code, int rank); /* never NULL */
bool rank_code_moves(const struct rank_code *rank); /* its stack changed in the last interval */
/* Whether half of the ranks that are read, or more, have been seen in one stack for so long. */
bool job_code_stands_still(const struct job_code *code, int64_t time);
/* Whether the job waits so little that the samples of so long a time may have missed it. */
bool job_code_may_step_unseen(const struct job_code *code, const struct stack_tree *tree,
                              int64_t time);
void job_code_add_ranks(struct job_code *code, int count); /* so that it has at least that many */
void job_code_copy_stacks(struct job_code *code, struct tree_copy *copy); /* renumbers them */
void job_code_free(struct job_code *code);

/* Shares of a rank's recent time, or with -1 of the average rank's. False without samples. */
bool code_phase_shares(const struct job_code *code, int rank, double shares[CODE_PHASES]);

/* The tree's ids for those of a host's probe, from its id 1. */
struct host_code {
    uint32_t *names, *stacks;
    int name_count, stack_count;
};
