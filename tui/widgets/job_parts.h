/* What several views ask of a job and its code. */
#pragma once

#include "tui/state/state.h"

/* That of the job in sight, or else the one that ended last; may be NULL. */
const struct life *life_in_sight(struct frame *frame);
/* The step time before its findings began; NaN where that is unknown or much like today's. */
double step_before_findings(const struct frame *frame, const struct life *life);
enum role state_role(enum job_state state);
bool job_stands_still(const struct model *model, const struct job *job);
int latest_rank(struct frame *frame, const struct job *job); /* -1 where none stands out */

enum code_phase phase_at(const struct job_code *code, const struct stack_tree *tree,
                         uint32_t stack);
enum role phase_role(enum code_phase phase);
const char *phase_word(enum code_phase phase);
const char *phase_fill(enum code_phase phase); /* solid where there are colours enough */
/* In a box's lower edge: the phases that have a share. */
void draw_phase_key(struct area box, const double shares[CODE_PHASES], bool has_fills);
/* Without its class, where the whole is too long. */
const char *function_within(const char *function, int width);
/* "load (data.py:88)", or as much of it as fits. */
void draw_code_line(struct area area, int row, enum role role, const char *function,
                    const char *file, unsigned line);
void draw_place(const struct frame *frame, struct area area, int row, enum role role,
                uint32_t stack);
