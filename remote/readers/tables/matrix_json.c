/* A JSON object that holds matrices, as in {"matrix": [[...]]} or pandas' split form. */
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/logs/flight_dump.h"
#include "remote/readers/tables/matrices.h"

enum { MOST_MATRICES = 64 };

static bool holds_rows(const cJSON *item)
{
    const cJSON *row = cJSON_IsArray(item) ? item->child : NULL;
    while (row && cJSON_IsNull(row))
        row = row->next;
    return cJSON_IsArray(row);
}

static void read_cells(struct input *input, const cJSON *row, int index, struct matrix *matrix)
{
    if (cJSON_GetArraySize(row) != matrix->size) {
        input_fail(
            input, 0,
            "row %d has %d cells, and there are %d rows: every row needs a cell for each rank",
            index, cJSON_GetArraySize(row), matrix->size);
        return;
    }
    double *cell = matrix_row(matrix, index);
    for (const cJSON *item = row->child; item; item = item->next, cell++) {
        if (cJSON_IsNumber(item))
            *cell = item->valuedouble;
        else if (!cJSON_IsNull(item) && (!cJSON_IsString(item) ||
                                         table_number(item->valuestring, '.', cell) == FIELD_TEXT))
            input_fail(input, 0, "row %d has a cell that is not a number or null", index);
        if (*cell < 0 || *cell > 1e100)
            input_fail(input, 0, "row %d has %g, which is %s", index, *cell,
                       *cell < 0 ? "negative" : "too large");
    }
}

/* The ranks that `list` names; NULL unless it names `size` of them. */
static int *labels_in(const cJSON *list, int size)
{
    int *labels = NEW(int, (size_t)size), count = 0;
    bool fits = cJSON_IsArray(list) && cJSON_GetArraySize(list) == size;
    for (const cJSON *item = fits ? list->child : NULL; fits && item; item = item->next) {
        labels[count] = cJSON_IsString(item) ? matrix_label(item->valuestring, true)
                        : cJSON_IsNumber(item) && item->valuedouble == item->valueint
                            ? item->valueint
                            : -1;
        fits = labels[count] >= 0 && labels[count] < LIMIT_RANKS;
        count++;
    }
    if (fits)
        return labels;
    free(labels);
    return NULL;
}

/* `object` holds the rows, and any labels. */
static void read_rows(struct input *input, const char *name, const cJSON *object, const cJSON *rows)
{
    int size = cJSON_GetArraySize(rows), index = 0;
    if (size < 2 || size > LIMIT_MEASURED_MEMBERS) {
        input_fail(input, 0,
                   size < 2 ? "a matrix needs 2 or more rows"
                            : "the matrix is over the limit of 8192 members");
        return;
    }
    struct matrix matrix = matrix_new(size);
    for (const cJSON *row = rows->child; row && !input->error->length; row = row->next, index++)
        if (!cJSON_IsNull(row))
            read_cells(input, row, index, &matrix);
    const cJSON *both = cJSON_GetObjectItem(object, "ranks");
    int *row_ranks = labels_in(both ? both : cJSON_GetObjectItem(object, "index"), size),
        *column_ranks = labels_in(both ? both : cJSON_GetObjectItem(object, "columns"), size);
    /* An index that only counts the rows is pandas' default, not a list of ranks. */
    bool only_counts = row_ranks && column_ranks;
    for (int i = 0; only_counts && i < size; i++)
        only_counts = row_ranks[i] == i && column_ranks[i] >= (i ? column_ranks[i - 1] : 0);
    char printable[CHANNEL_NAME_BYTES];
    text_copy(printable, sizeof printable, name);
    matrix_add(input, printable, matrix, row_ranks && !only_counts ? row_ranks : column_ranks,
               column_ranks ? column_ranks : row_ranks);
    free(row_ranks);
    free(column_ranks);
}

static bool is_square(const cJSON *rows)
{
    const cJSON *row = rows->child;
    while (cJSON_IsNull(row))
        row = row->next;
    return cJSON_GetArraySize(rows) > 1 && cJSON_GetArraySize(row) == cJSON_GetArraySize(rows);
}

struct candidate {
    const char *name;
    const cJSON *object, *rows;
};

/* Each is a channel. Lists of lists that are not square are something else, where some are. */
static void read_matrices(struct input *input, const cJSON *root)
{
    struct candidate *all = NULL;
    int count = 0, squares = 0;
    for (const cJSON *item = root->child; item; item = item->next) {
        const cJSON *inner = cJSON_GetObjectItem(item, "data");
        inner = inner ? inner : cJSON_GetObjectItem(item, "matrix");
        if (holds_rows(item) || holds_rows(inner))
            PUSH(all, count,
                 (struct candidate){item->string, inner ? item : root, inner ? inner : item});
    }
    for (int i = 0; i < count; i++)
        squares += is_square(all[i].rows);
    if (!count)
        input_fail(input, 0,
                   "this JSON has no matrix: give an array of rows, or an object with one under "
                   "\"matrix\"");
    if (squares > MOST_MATRICES)
        input_fail(input, 0, "it is over the limit of 64 matrices in one file");
    for (int i = 0; i < count && !input->error->length; i++)
        if (!squares || is_square(all[i].rows) || strcmp(all[i].name, "matrix") == 0)
            read_rows(input, squares > 1 ? all[i].name : "matrix", all[i].object, all[i].rows);
    if (squares && squares < count)
        strings_addf(&input->model->remarks, "%s: %d of its lists are not square, and left out",
                     input->name, count - squares);
    free(all);
}

static void read_json(struct input *input)
{
    cJSON *root = json_of_matrix(input);
    if (is_flight_dump(root))
        read_flight_dump(input, root);
    else if (root)
        read_matrices(input, root);
    cJSON_Delete(root);
}

static bool is_json_object(const char *start)
{
    start += strspn(start, " \t\r\n");
    return *start == '{' && strchr("\"}", start[1 + strspn(start + 1, " \t\r\n")]);
}

const struct reader json_reader = {.recognises = is_json_object, .read = read_json};
