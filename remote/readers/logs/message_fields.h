/* Makes a message of a line that a row of the table has matched. */
#pragma once

#include "analysis/model/messages.h"
#include "remote/readers/logs/pattern.h"
#include "remote/readers/logs/prefix.h"

/* `body` is the line without its prefixes. The message has no text, place or time yet. */
struct message message_of(const struct meaning *meaning, const char *body,
                          const struct writer *writer, struct captures *fields);
char *message_text(const char *body); /* printable, and cut to what a report shows */
/* A line's date in any of the usual forms. One without a year is put in 1972. 0 for none. */
int64_t message_time(const char *line);
