/*
 * A matrix whose header names the columns' ranks. Rows and columns may then be in any order, and
 * columns of other things may stand among them.
 */
#include <string.h>

#include "probes/common/memory.h"
#include "remote/readers/tables/matrices.h"

enum { MOST_TITLES = 20, MOST_OTHER_COLUMNS = 4, LEAST_SHUFFLED = 6 };

struct header {
    long line;
    int *ranks; /* by column; -1 for a column of something else */
    int count, size;
    int shift;        /* 1 where the header has no cell above the rows' labels */
    int label_column; /* in a row; -1 where the rows have no labels */
    bool rises;
};

static int column_of(const struct header *header, int rank)
{
    for (int i = 0, column = 0; rank >= 0 && i < header->count; column += header->ranks[i++] >= 0)
        if (header->ranks[i] == rank)
            return column;
    return -1;
}

/* A running number is a column of ranks too, so the heading decides between them. */
static void find_label_column(struct header *header, const struct fields *headings,
                              const struct fields *row)
{
    header->shift = row->count == header->count + 1;
    header->label_column = header->shift - 1;
    for (int i = 0, best = 0; !header->shift && i < MIN(header->count, row->count); i++) {
        const char *heading = headings->items[i];
        int score = !*heading || strcasestr(heading, "rank") || strcasestr(heading, "src") ? 2 : 1;
        if (header->ranks[i] < 0 && score > best &&
            column_of(header, matrix_label(row->items[i], true)) >= 0) {
            header->label_column = i;
            best = score;
        }
    }
}

/* Bare numbers could be waits, so they must be a run of ranks that labels the rows as well. */
static bool take_header(struct header *header, const struct fields *cells, const struct fields *row)
{
    struct ids ranks = {0};
    int worded = 0, last = -1;
    header->ranks = reallocate(header->ranks, (size_t)cells->count, sizeof(int));
    header->count = cells->count;
    header->size = 0;
    header->rises = true;
    for (int i = 0; i < cells->count; i++) {
        int rank = header->ranks[i] = matrix_label(cells->items[i], true);
        if (rank < 0)
            continue;
        worded += matrix_label(cells->items[i], false) >= 0;
        header->rises &= rank > last;
        header->size++;
        ids_add(&ranks, last = rank);
    }
    int size = header->size, others = header->count - size;
    bool are_ranks = size >= 2 && size == ranks.count && others <= MOST_OTHER_COLUMNS,
         is_run = are_ranks && ranks.items[size - 1] - ranks.items[0] == size - 1,
         has_zero = are_ranks && !ranks.items[0];
    ids_free(&ranks);
    if (!are_ranks || (row->count != header->count && row->count != header->count + 1))
        return false;
    find_label_column(header, cells, row);
    if (header->label_column >= 0 &&
        column_of(header, matrix_label(row->items[header->label_column], true)) < 0)
        return false;
    if (header->label_column >= 0)
        return worded == size || (size >= 4 && (is_run || has_zero));
    return (!header->rises || others) && (worded == size || (is_run && size >= LEAST_SHUFFLED));
}

static bool has_digit(const char *line)
{
    return strpbrk(line, "0123456789");
}

static bool find_header(struct header *header, const char *start, char separator)
{
    struct fields lines[2] = {0};
    char *text = duplicate_text(start), *rest = text;
    bool found = false;
    long number = 0;
    for (int seen = 0; !found && seen < MOST_TITLES && *rest;) {
        char *line = rest;
        rest += strcspn(rest, "\r\n");
        int ending = (*rest != '\0') + (rest[0] == '\r' && rest[1] == '\n');
        *rest = '\0';
        rest += ending;
        number++;
        if (!has_digit(line))
            continue;
        table_split(&lines[seen % 2], line, separator);
        found = seen && take_header(header, &lines[(seen + 1) % 2], &lines[seen % 2]);
        header->line = found ? header->line : number;
        /* A row of waits ends the search: what follows it is no header. */
        if (seen++ && lines[seen % 2].count > MOST_OTHER_COLUMNS &&
            matrix_label(lines[seen % 2].items[MOST_OTHER_COLUMNS], true) >= 0)
            break;
    }
    free(lines[0].items);
    free(lines[1].items);
    free(text);
    return found;
}

static void read_cells(struct input *input, const struct header *header, const struct fields *row,
                       char decimal, double *cells)
{
    for (int i = 0; i < header->count; i++) {
        const char *text = row->items[i + header->shift];
        if (header->ranks[i] < 0)
            continue;
        if (table_number(text, decimal, cells) == FIELD_TEXT)
            input_fail(input, input->lines.number,
                       "'%.40s' is not a number: give every cell in one unit, or leave it empty",
                       text);
        input_check_wait(input, *cells++, text);
    }
}

/* Footers, rules, comments and rows of totals. */
static bool is_aside(const struct header *header, const struct fields *row, char decimal)
{
    int numbers = 0;
    double value;
    for (int i = 0; i < row->count; i++) {
        if (matrix_label_is_summary(row->items[i]))
            return true;
        numbers += table_number(row->items[i], decimal, &value) == FIELD_NUMBER;
    }
    return !numbers || (row->items[0][0] == '#' && row->items[0][1] != 'N') ||
           (numbers < 2 && row->count != header->count + header->shift);
}

/* Rows without labels are in the columns' order or the ranks'. The empty diagonal tells which. */
static void label_rows(struct input *input, const struct matrix *matrix, const int *columns,
                       int *rows)
{
    struct ids ranks = {0};
    int lead = 0; /* of the ranks' order */
    for (int i = 0; i < matrix->size; i++)
        ids_add(&ranks, columns[i]);
    for (int i = 0; i < matrix->size; i++)
        for (int j = 0; j < matrix->size; j++)
            lead += !(matrix_at(matrix, i, j) > 0) * ((columns[j] == ranks.items[i]) - (i == j));
    for (int i = 0; i < ranks.count; i++) {
        rows[i] = lead > 0 ? ranks.items[i] : columns[i];
        if (!lead && ranks.items[i] != columns[i])
            input_fail(input, 0,
                       "its columns are out of order, and nothing says whether its rows are too: "
                       "label each row with its rank");
    }
    ids_free(&ranks);
}

static void read_rows(struct input *input, const struct header *header,
                      const struct dialect *dialect, struct matrix *matrix)
{
    struct fields row = {0};
    int count = 0, width = header->count + header->shift;
    for (char *line; (line = input_line(input));) {
        table_split(&row, line, dialect->separator);
        if (input->lines.number <= header->line || is_aside(header, &row, dialect->decimal))
            continue;
        while (row.count > width && !*row.items[row.count - 1])
            row.count--;
        if (row.count != width) {
            input_fail(input, input->lines.number,
                       "this row has %d cells and the header has %d: every row needs a cell for "
                       "each rank",
                       row.count, width);
            break;
        }
        const char *label = header->label_column < 0 ? NULL : row.items[header->label_column];
        int place = label ? column_of(header, matrix_label(label, true)) : count++;
        if (place < 0 || place >= matrix->size || matrix->rows[place])
            input_fail(input, input->lines.number,
                       "this row is one too many: give one row for each rank in the header");
        else
            read_cells(input, header, &row, dialect->decimal, matrix_row(matrix, place));
    }
    if (header->label_column < 0 && count < matrix->size)
        input_fail(input, input->lines.number,
                   "there are %d rows of %d cells: label each row with its rank", count,
                   matrix->size);
    free(row.items);
}

bool read_labelled_matrix(struct input *input, const struct dialect *dialect)
{
    struct header header = {0};
    bool found = find_header(&header, input->start, dialect->separator) &&
                 header.size <= LIMIT_MEASURED_MEMBERS;
    if (found) {
        struct matrix matrix = matrix_new(header.size);
        int *columns = NEW(int, (size_t)header.size);
        for (int i = 0, column = 0; i < header.count; i++)
            if (header.ranks[i] >= 0)
                columns[column++] = header.ranks[i];
        int *rows = duplicate(columns, (size_t)header.size, sizeof *rows);
        read_rows(input, &header, dialect, &matrix);
        if (header.label_column < 0 && !input->error->length)
            label_rows(input, &matrix, columns, rows);
        matrix_add(input, "matrix", matrix, rows, columns);
        int others = header.count + header.shift - header.size - (header.label_column >= 0);
        if (others && dialect->separator != '|')
            strings_addf(&input->model->remarks, "%s: %d column%s no rank's, and left out",
                         input->name, others, others > 1 ? "s are" : " is");
        free(columns);
        free(rows);
    }
    free(header.ranks);
    return found;
}
