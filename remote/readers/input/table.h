/* Fields and numbers as people and spreadsheets write them. */
#pragma once

#include "probes/common/bounds.h"
#include "remote/readers/input/input.h"

struct dialect {
    char separator; /* ' ' stands for any run of white space */
    char decimal;
    bool has_doubt;  /* a number such as 1,234 was seen, and none that settles what it means */
    bool is_numeric; /* much of the text is rows of numbers */
};

struct dialect table_dialect(const char *start);
void table_note_doubt(struct input *input, const struct dialect *dialect);

/* Pointers into a line. All zero is empty; free `items`. */
enum { MOST_FIELDS = 2 * LIMIT_MEASURED_MEMBERS }; /* the rest of a line is one more */

struct fields {
    char **items;
    int count;
};

/* Cuts `line` in place into trimmed, unquoted fields. Very many fields end in one long one. */
void table_split(struct fields *fields, char *line, char separator);

enum field_kind { FIELD_NUMBER, FIELD_MISSING, FIELD_TEXT };

/* `value` is NaN unless the field is a number. */
enum field_kind table_number(const char *field, char decimal, double *value);
