#include "remote/readers/tables/matrices.h"

#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

int matrix_label(const char *label, bool may_be_bare)
{
    static const char *const nouns[] = {"rank", "gpu", "npu", "r"};
    int rank;
    if (may_be_bare && text_to_int(label, 0, LIMIT_RANKS - 1, &rank))
        return rank;
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        size_t length = strlen(nouns[i]);
        if (strncasecmp(label, nouns[i], length) == 0 &&
            text_to_int(label + length + strspn(label + length, " _-=#"), 0, LIMIT_RANKS - 1,
                        &rank))
            return rank;
    }
    return -1;
}

bool matrix_label_is_summary(const char *label)
{
    static const char *const words[] = {"total", "sum", "mean", "average", "avg", "max", "min"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(label, words[i]) == 0)
            return true;
    return false;
}

static int ascending(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* Where each label stands among `ranks`; NULL unless the labels are exactly those. */
static int *places_of(const int *labels, const struct ids *ranks, int count)
{
    int *places = NEW(int, (size_t)count);
    bool *taken = NEW(bool, (size_t)count), fits = ranks->count == count;
    for (int i = 0; fits && i < count; i++) {
        int label = labels ? labels[i] : i;
        const int *at = bsearch(&label, ranks->items, (size_t)count, sizeof label, ascending);
        if ((fits = at && !taken[at - ranks->items]))
            taken[places[i] = (int)(at - ranks->items)] = true;
    }
    free(taken);
    if (fits)
        return places;
    free(places);
    return NULL;
}

static void reorder(struct matrix *matrix, const int *row_places, const int *column_places)
{
    size_t size = (size_t)matrix->size;
    double **rows = duplicate(matrix->rows, size, sizeof *rows), *cells = NEW(double, size);
    for (size_t i = 0; i < size; i++) {
        matrix->rows[row_places[i]] = rows[i];
        for (size_t j = 0; rows[i] && j < size; j++)
            cells[column_places[j]] = rows[i][j];
        if (rows[i])
            memcpy(rows[i], cells, size * sizeof *cells);
    }
    free(rows);
    free(cells);
}

/* The diagonal says nothing of any peer. */
static void note_unusable(struct input *input, struct matrix *matrix, const struct ids *ranks)
{
    bool *has_column = NEW(bool, (size_t)matrix->size);
    struct ids unjudged = {0};
    for (int i = 0; i < matrix->size; i++) {
        bool has_row = false;
        for (int j = 0; matrix->rows[i] && j < matrix->size; j++)
            if (i != j && !isnan(matrix->rows[i][j]))
                has_row = has_column[j] = true;
        if (!has_row) {
            free(matrix->rows[i]);
            matrix->rows[i] = NULL;
        }
    }
    for (int j = 0; j < matrix->size; j++)
        if (!has_column[j])
            ids_add(&unjudged, ranks->items[j]);
    if (unjudged.count) {
        struct buffer text = {0};
        buffer_printf(&text, "%s: no cell says how long anyone waited for ", input->name);
        ids_describe(&text, "rank", &unjudged);
        strings_take(&input->model->gaps, &text);
    }
    ids_free(&unjudged);
    free(has_column);
}

void matrix_add(struct input *input, const char *name, struct matrix matrix, const int *rows,
                const int *columns)
{
    struct ids ranks = {0};
    for (int i = 0; i < matrix.size; i++)
        ids_add(&ranks, columns ? columns[i] : i);
    int *row_places = places_of(rows, &ranks, matrix.size),
        *column_places = places_of(columns, &ranks, matrix.size);
    if (!row_places || !column_places)
        input_fail(input, 0, "its rows and its columns must be labelled with the same ranks, once");
    if (row_places && column_places && !input->error->length) {
        reorder(&matrix, row_places, column_places);
        note_unusable(input, &matrix, &ranks);
        struct job *job = intake_stored_job(input->model, input_job(input));
        struct channel *channel =
            intake_stored_channel(input->model, job, name, ranks.items, matrix.size);
        engine_take_window(input->model, channel, (struct window){.matrix = matrix});
    } else {
        matrix_free(&matrix);
    }
    free(row_places);
    free(column_places);
    ids_free(&ranks);
}
