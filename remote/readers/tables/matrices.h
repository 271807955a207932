/* What the readers of a matrix share. */
#pragma once

#include "remote/readers/input/table.h"

/* The rank in a label such as "4", "rank 4" or "GPU4", or -1. */
int matrix_label(const char *label, bool may_be_bare);
bool matrix_label_is_summary(const char *label); /* "Total" */
/*
 * Adds a matrix, which it takes over, in the order of its ranks. `rows` and `columns` give the rank
 * of each, and are NULL where they count from 0. Ranks without a usable value are unseen.
 */
void matrix_add(struct input *input, const char *name, struct matrix matrix, const int *rows,
                const int *columns);

/* labelled_matrix.c: false, with nothing read, where no header names the columns' ranks. */
bool read_labelled_matrix(struct input *input, const struct dialect *dialect);
