/* A flame graph, the outermost frame at the top: a frame is as wide as its share of the samples. */
#pragma once

#include "tui/state/state.h"

struct flame {
    const struct stack_tree *tree;
    const struct job_code *code;
    bool has_libraries; /* otherwise only the user's frames, and the call that the last one makes */
    struct flame_frame {
        uint32_t function, file, line;
        int child, sibling, depth; /* indexes, and 0 for none */
        double samples, of_all;    /* the latter over all ranks */
        float phases[CODE_PHASES], heaviest;
    } * frames; /* the first is the root, which is not drawn */
    int count, depth;
};

/* With `all` the counts are one rank's, and frames in which it outlasts its peers stand out. */
struct flame flame_of(const struct frame *frame, const struct job *job,
                      const struct stack_counts *counts, const struct stack_counts *all);
void flame_draw(const struct flame *flame, const struct frame *frame, struct area area);
void flame_free(struct flame *flame);

/* Whether a rank's share of its time is so far above its peers' that sampling cannot explain it. */
bool share_stands_out(double own, double peers, double samples);
