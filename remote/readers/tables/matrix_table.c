/*
 * A matrix in CSV, TSV or aligned columns. Labels can be numbers too, so every row of numbers is
 * read first, and the shape then tells labels from cells.
 */
#include <ctype.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/readers/tables/matrices.h"

struct row {
    long line;
    double *values; /* NaN for a missing cell and for a label that is no number */
    int count, label_column;
    bool has_text_label, is_blank;
};

struct sheet {
    struct input *input;
    struct dialect dialect;
    struct row *rows;
    int count, filled;
    int first, width;  /* the columns that are left once labels and empty edges are dropped */
    struct row header; /* the ranks in the last line of labels such as "rank 4" */
};

static void add_row(struct sheet *sheet, struct row row)
{
    if (sheet->count > 2 * LIMIT_MEASURED_MEMBERS || row.count > LIMIT_MEASURED_MEMBERS + 2)
        input_fail(sheet->input, row.line, "the matrix is over the limit of 8192 members");
    sheet->filled += !row.is_blank;
    PUSH(sheet->rows, sheet->count, row);
}

static void read_row(struct sheet *sheet, const struct fields *fields)
{
    struct row row = {.line = sheet->input->lines.number,
                      .values = NEW(double, (size_t)fields->count),
                      .count = fields->count};
    while (row.label_column < row.count - 1 && !fields->items[row.label_column][0])
        row.label_column++;
    int numbers = 0, texts = 0, bad = 0;
    for (int i = 0; i < fields->count; i++) {
        enum field_kind kind =
            table_number(fields->items[i], sheet->dialect.decimal, &row.values[i]);
        numbers += kind == FIELD_NUMBER;
        if (kind != FIELD_TEXT)
            continue;
        int rank = matrix_label(fields->items[i], false);
        row.values[i] = rank < 0 ? NAN : (double)rank;
        if (i == row.label_column)
            row.has_text_label = true;
        else if (!texts++)
            bad = i;
    }
    row.is_blank = !numbers;
    bool is_among_rows = sheet->filled > 0 && fields->count == sheet->rows[sheet->count - 1].count;
    bool is_data = texts ? numbers > texts + 1 || (numbers && is_among_rows)
                         : numbers || sheet->filled || !row.has_text_label;
    if (is_data && fields->count > 1 && !matrix_label_is_summary(fields->items[row.label_column])) {
        if (texts)
            input_fail(sheet->input, row.line,
                       "'%.40s' is not a number: give every cell in one unit, or leave it empty",
                       fields->items[bad]);
        for (int i = 0; i < fields->count; i++)
            input_check_wait(sheet->input, row.values[i], fields->items[i]);
        add_row(sheet, row);
    } else if (numbers && sheet->filled && fields->count == 1) {
        add_row(sheet, row); /* to be refused as ragged */
    } else if (!sheet->filled && texts && !isnan(row.values[fields->count - 1])) {
        free(sheet->header.values);
        sheet->header = row;
    } else {
        free(row.values);
    }
}

static void drop_row(struct sheet *sheet, int index)
{
    sheet->filled -= !sheet->rows[index].is_blank;
    struct row dropped = sheet->rows[index];
    for (sheet->count--; index < sheet->count; index++)
        sheet->rows[index] = sheet->rows[index + 1];
    sheet->rows[sheet->count] = (struct row){0};
    free(dropped.values);
}

static int usual_width(const struct sheet *sheet)
{
    int width = 0, lead = 0; /* by majority vote */
    for (int i = sheet->count - 1; i >= 0; i--) {
        const struct row *row = &sheet->rows[i];
        width = lead || row->is_blank ? width : row->count;
        lead += row->is_blank ? 0 : row->count == width ? 1 : -1;
    }
    return width;
}

static bool column_is_empty(const struct sheet *sheet, int column)
{
    for (const struct row *row = sheet->rows; row < sheet->rows + sheet->count; row++)
        if (column < row->count &&
            (!isnan(row->values[column]) || (column == row->label_column && row->has_text_label)))
            return false;
    return true;
}

/* Whether these are ranks in rising order. */
static bool are_labels(const double *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!(values[i] == floor(values[i]) && values[i] < LIMIT_RANKS) ||
            (i && values[i] <= values[i - 1]))
            return false;
    return count > 1;
}

static bool first_column_is_labels(const struct sheet *sheet, int from_row)
{
    double last = -1;
    int texts = 0, rows = 0;
    bool rising = true;
    for (const struct row *row = sheet->rows + from_row; row < sheet->rows + sheet->count; row++) {
        if (row->is_blank && !row->has_text_label)
            continue;
        double label = row->values[sheet->first];
        rising &= label > last && label == floor(label) && label < LIMIT_RANKS;
        last = label;
        texts += row->has_text_label;
        rows++;
    }
    return 2 * texts > rows || rising;
}

static bool first_row_is_labels(const struct sheet *sheet)
{
    const struct row *row = sheet->rows;
    int skipped = sheet->first, count = MIN(row->count, sheet->first + sheet->width);
    if (sheet->filled < 3 || count - skipped < 2)
        return false;
    bool has_corner =
        count - skipped == sheet->width && (row->has_text_label || isnan(row->values[skipped]));
    if (!are_labels(row->values + skipped + has_corner, count - skipped - has_corner))
        return false;
    if (count - skipped == sheet->width - 1)
        return true;
    if (!has_corner)
        return sheet->filled == sheet->width + 1;
    /* An empty diagonal looks like a corner too, so the rows' labels must agree. */
    const struct row *next = row + 1;
    while (next->is_blank)
        next++;
    bool diagonal_is_empty = next->count > skipped + 1 && isnan(next->values[skipped + 1]);
    return (row->has_text_label && sheet->filled == sheet->width) ||
           (first_column_is_labels(sheet, 1) &&
            (next->values[skipped] == row->values[skipped + 1] || row->values[skipped + 1] == 0) &&
            (row->has_text_label || !diagonal_is_empty || row->values[skipped + 1] == 0));
}

/* Drops titles such as "Run 3", blank lines, and the empty columns of a spreadsheet's margins. */
static void trim_edges(struct sheet *sheet)
{
    sheet->width = usual_width(sheet);
    while (sheet->filled > 1 &&
           (sheet->rows[0].is_blank
                ? sheet->rows[0].count != sheet->width || sheet->count > sheet->width
                : sheet->rows[0].has_text_label && sheet->rows[0].count < sheet->width - 1))
        drop_row(sheet, 0);
    while (sheet->width > sheet->filled && column_is_empty(sheet, sheet->width - 1))
        sheet->width--;
    for (; sheet->width > sheet->filled && column_is_empty(sheet, sheet->first); sheet->first++)
        sheet->width--;
}

static bool check_widths(struct sheet *sheet)
{
    int end = sheet->first + sheet->width;
    for (const struct row *row = sheet->rows; row < sheet->rows + sheet->count; row++) {
        int count = row->count;
        while (count > end && isnan(row->values[count - 1]))
            count--;
        if (count != end && !row->is_blank)
            return input_fail(sheet->input, row->line,
                              "this row has %d cells and the others have %d: every row needs a "
                              "cell for each rank",
                              count - sheet->first, sheet->width);
    }
    return true;
}

static bool are_distinct_ranks(const double *values, int count)
{
    struct ids ranks = {0};
    for (int i = 0; i < count; i++)
        if (values[i] == floor(values[i]) && values[i] < LIMIT_RANKS)
            ids_add(&ranks, (int)values[i]);
    bool are_distinct = ranks.count == count;
    ids_free(&ranks);
    return are_distinct;
}

/* Returns the columns' ranks, or NULL where the sheet does not label them with numbers. */
static int *take_labels(struct sheet *sheet)
{
    if (first_row_is_labels(sheet)) {
        free(sheet->header.values);
        sheet->header = sheet->rows[0];
        sheet->header.count = MIN(sheet->header.count, sheet->first + sheet->width);
        sheet->rows[0].values = NULL;
        drop_row(sheet, 0);
    }
    if (!check_widths(sheet))
        return NULL;
    const struct row *header = &sheet->header;
    bool header_is_short = header->count == sheet->width - 1 ||
                           (header->count == sheet->first + sheet->width &&
                            (header->has_text_label || isnan(header->values[sheet->first])) &&
                            !are_labels(header->values + sheet->first, sheet->width));
    bool labelled = (sheet->width == sheet->filled + 1 || sheet->width == sheet->count + 1 ||
                     header_is_short || sheet->rows[0].has_text_label) &&
                    first_column_is_labels(sheet, 0);
    sheet->first += labelled;
    sheet->width -= labelled;
    double *labels = NEW(double, (size_t)sheet->width);
    for (int i = 0, r = 0; i < sheet->width; i++, r++) {
        while (r < sheet->count && sheet->rows[r].is_blank && !sheet->rows[r].has_text_label)
            r++;
        labels[i] = header->count >= sheet->width ? header->values[header->count - sheet->width + i]
                    : labelled && r < sheet->count ? sheet->rows[r].values[sheet->first - 1]
                                                   : NAN;
    }
    if (header->count < sheet->width && !are_labels(labels, sheet->width) &&
        are_distinct_ranks(labels, sheet->width) && sheet->width > 1)
        input_fail(sheet->input, 0,
                   "its rows are out of order, and nothing says whether its columns are too: add "
                   "a header with each column's rank");
    int *ranks = are_distinct_ranks(labels, sheet->width) ? NEW(int, (size_t)sheet->width) : NULL;
    for (int i = 0; ranks && i < sheet->width; i++)
        ranks[i] = (int)labels[i];
    free(labels);
    return ranks;
}

/* Where a row goes, when some are left out and the others say which they are. */
static int labelled_place(const struct sheet *sheet, const struct row *row, const int *ranks)
{
    for (int i = 0; ranks && sheet->first && i < sheet->width; i++)
        if (row->values[sheet->first - 1] == ranks[i])
            return i;
    return -1;
}

static void add_matrix(struct sheet *sheet, const int *ranks)
{
    /* A line of empty cells is a rank with no row where that makes the matrix square. */
    for (int i = sheet->count - 1; i >= 0 && sheet->count != sheet->width; i--)
        if (sheet->rows[i].is_blank && sheet->count > sheet->width &&
            (!sheet->rows[i].has_text_label || sheet->filled == sheet->width))
            drop_row(sheet, i);
    struct matrix matrix = matrix_new(sheet->width);
    for (int i = 0; i < sheet->count; i++) {
        const struct row *row = &sheet->rows[i];
        int place = sheet->count == sheet->width ? i
                    : row->is_blank              ? 0
                                                 : labelled_place(sheet, row, ranks);
        if (place < 0 || sheet->width < 2 || sheet->count > sheet->width ||
            sheet->width > LIMIT_MEASURED_MEMBERS) {
            input_fail(sheet->input, sheet->rows[sheet->count - 1].line,
                       sheet->width > LIMIT_MEASURED_MEMBERS
                           ? "%d by %d is over the limit of 8192 members"
                           : "there are %d rows of %d cells: a matrix has a row and a column for "
                             "each of 2 or more ranks",
                       sheet->filled, sheet->width);
            matrix_free(&matrix);
            return;
        }
        if (!row->is_blank)
            memcpy(matrix_row(&matrix, place), row->values + sheet->first,
                   (size_t)sheet->width * sizeof(double));
        if (row->has_text_label && row->label_column >= sheet->first)
            input_fail(sheet->input, row->line,
                       "the first cell is not a number: label every row or none");
    }
    matrix_add(sheet->input, "matrix", matrix, ranks, ranks);
}

static void read_matrix(struct input *input)
{
    struct sheet sheet = {.input = input, .dialect = table_dialect(input->start)};
    struct fields fields = {0};
    table_note_doubt(input, &sheet.dialect);
    if (read_labelled_matrix(input, &sheet.dialect))
        return;
    for (char *line; (line = input_line(input));) {
        table_split(&fields, line, sheet.dialect.separator);
        if (fields.count > MOST_FIELDS)
            input_fail(input, input->lines.number, "the matrix is over the limit of 8192 members");
        /* A spreadsheet's #N/A is no comment. */
        if (fields.count &&
            (fields.items[0][0] != '#' || isupper((unsigned char)fields.items[0][1])))
            read_row(&sheet, &fields);
    }
    int *ranks = NULL;
    if (!sheet.filled) {
        input_fail(input, 0, "it has no row of numbers");
    } else if (!input->error->length) {
        trim_edges(&sheet);
        ranks = take_labels(&sheet);
        if (!input->error->length)
            add_matrix(&sheet, ranks);
    }
    for (int i = 0; i < sheet.count; i++)
        free(sheet.rows[i].values);
    free(sheet.rows);
    free(sheet.header.values);
    free(fields.items);
    free(ranks);
}

static bool is_matrix(const char *start)
{
    return table_dialect(start).is_numeric;
}

const struct reader matrix_reader = {.recognises = is_matrix, .read = read_matrix};
