/* Host names folded into ranges. Expanding the result gives the same set. */
#pragma once

#include "analysis/util/words.h"

/* "node[01-16,20],login2". After `most` bytes, unless that is 0, it says how many more there are.
 */
void fold_names(struct buffer *out, const struct strings *names, size_t most);
/* Adds "node[1-4]: what" to `lines`, if there are any hosts, and frees those. */
void tell_of_hosts(struct strings *lines, struct strings *hosts, size_t most, const char *what);
