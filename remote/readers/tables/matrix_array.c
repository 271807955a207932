/* A matrix in brackets: a JSON array, or as numpy, PyTorch and Python print one. */
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/tables/matrices.h"

#define BETWEEN " \t,\"'"

struct array {
    struct input *input;
    struct matrix matrix; /* its size is the first row's */
    int rows;
    double *cells; /* of the row being read */
    int count, depth;
    bool in_row;
};

static void end_row(struct array *array, bool is_missing)
{
    struct input *input = array->input;
    if (!array->matrix.size && !is_missing && array->count >= 2)
        array->matrix = matrix_new(array->count);
    int size = array->matrix.size;
    if (!is_missing && array->count != size)
        input_fail(
            input, input->lines.number,
            size
                ? "this row has %d cells and the first has %d: every row needs a cell for each rank"
                : "a row of %d cells is no matrix",
            array->count, size);
    else if (array->rows >= (size ? size : LIMIT_MEASURED_MEMBERS))
        input_fail(input, input->lines.number,
                   "there are more rows than the %d columns: give one square matrix", size);
    else if (!is_missing)
        array->matrix.rows[array->rows] = duplicate(array->cells, (size_t)size, sizeof(double));
    array->rows++;
    array->count = 0;
}

static void read_word(struct array *array, const char *word)
{
    struct input *input = array->input;
    double value;
    enum field_kind kind = table_number(word, '.', &value);
    if (strcmp(word, "...") == 0)
        input_fail(input, input->lines.number,
                   "'...' stands for cells that were not printed: save it with numpy.savetxt");
    else if (kind == FIELD_TEXT)
        input_fail(input, input->lines.number, "'%.40s' is not a number", word);
    else if (!array->in_row && kind == FIELD_MISSING)
        end_row(array, true);
    else if (!array->in_row)
        input_fail(input, input->lines.number, "%.40s is outside the rows' brackets", word);
    else if (array->count == LIMIT_MEASURED_MEMBERS)
        input_fail(input, input->lines.number, "the matrix is over the limit of 8192 members");
    else if (input_check_wait(input, value, word))
        PUSH(array->cells, array->count, value);
}

static void read_bracket(struct array *array, char bracket)
{
    if (bracket == '[' && array->count == 1 && isnan(array->cells[0]))
        end_row(array, true); /* the first row is null */
    if (bracket == ']' && array->in_row)
        end_row(array, !array->count);
    array->in_row = bracket == '[';
    array->depth += array->in_row ? 1 : -1;
    if (array->depth > LIMIT_NESTING)
        input_fail(array->input, array->input->lines.number,
                   "it is over the limit of 64 levels of nesting");
}

static void read_line(struct array *array, char *at)
{
    while (!array->input->error->length &&
           *(at += array->depth ? strspn(at, BETWEEN) : strcspn(at, "["))) {
        size_t length = strcspn(at, BETWEEN "[]");
        char after = at[length];
        at[length] = '\0';
        if (length)
            read_word(array, at);
        else
            read_bracket(array, after);
        at[length] = after;
        at += MAX(length, 1);
    }
}

/* Where the matrix starts: a title may have brackets of its own. */
static const char *find_start(const char *text)
{
    for (const char *at = text; (at = strchr(at, '[')); at++) {
        const char *next = at + 1 + strspn(at + 1, " \t\r\n");
        size_t numeric = strspn(next, "0123456789.eE+-, ");
        bool is_bare_row = (at == text || strchr("\r\n", at[-1])) && next[numeric] == ']' &&
                           strcspn(next, " ,") < numeric && strchr("\r\n,", next[numeric + 1]);
        if (is_bare_row || (*next == '[' && strchr("0123456789 \t\r\n[-.nN\"", next[1])) ||
            text_starts_with(next, "null"))
            return at;
    }
    return NULL;
}

static void read_array(struct input *input)
{
    struct array array = {.input = input};
    const char *text = input->start, *start = find_start(text);
    long titles = 0;
    for (; text < start; text++)
        titles += *text == '\n' || (*text == '\r' && text[1] != '\n');
    for (char *line; (line = input_line(input));)
        if (input->lines.number > titles)
            read_line(&array, line);
    if (array.depth)
        input_fail(input, input->lines.number,
                   "it ends before its closing bracket: the file is cut off");
    if (array.rows != array.matrix.size || !array.rows)
        input_fail(input, input->lines.number,
                   "there are %d rows of %d cells: a matrix has a row and a column for each rank",
                   array.rows, array.matrix.size);
    if (input->error->length)
        matrix_free(&array.matrix);
    else
        matrix_add(input, "matrix", array.matrix, NULL, NULL);
    free(array.cells);
}

static bool is_array(const char *start)
{
    const char *at = find_start(start);
    return at && at - start < 1024;
}

const struct reader array_reader = {.recognises = is_array, .read = read_array};
