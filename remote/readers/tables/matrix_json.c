/* A JSON object that holds a matrix, as in {"matrix": [[...]]}. */
#include <string.h>

#include "probes/common/bounds.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/input/table.h"
#include "remote/readers/logs/flight_dump.h"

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

static void read_rows(struct input *input, const cJSON *rows)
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
    if (input->error->length)
        matrix_free(&matrix);
    else
        input_add_matrix(input, matrix, NULL);
}

static void read_json(struct input *input)
{
    cJSON *root = json_of_matrix(input);
    if (is_flight_dump(root)) {
        read_flight_dump(input, root);
        cJSON_Delete(root);
        return;
    }
    const cJSON *rows = cJSON_GetObjectItem(root, "matrix");
    for (const cJSON *item = root ? root->child : NULL; item && !holds_rows(rows);
         item = item->next)
        rows = item;
    if (!holds_rows(rows))
        input_fail(input, 0,
                   "this JSON has no matrix: give an array of rows, or an object with one under "
                   "\"matrix\"");
    else
        read_rows(input, rows);
    cJSON_Delete(root);
}

static bool is_json_object(const char *start)
{
    start += strspn(start, " \t\r\n");
    return *start == '{' && strchr("\"}", start[1 + strspn(start + 1, " \t\r\n")]);
}

const struct reader json_reader = {.recognises = is_json_object, .read = read_json};
