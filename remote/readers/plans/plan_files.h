/* The files that describe a job before it starts. Each returns false with the cause in `error`. */
#pragma once

#include "analysis/checks/layout.h"

/* A shell script's or a dotenv file's variables. It is read, never run. */
bool read_variables_file(const char *path, struct facts *variables, struct strings *unread,
                         struct buffer *error);
/* `text` is the table where a node has sent it, and NULL to read the file `name`. */
bool read_rank_table(const char *name, const char *text, struct layouts *layouts,
                     struct buffer *error);
