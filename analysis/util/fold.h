/* Host names folded into ranges. Expanding the result gives the same set. */
#pragma once

#include "analysis/util/words.h"

/* "node[01-16,20],login2". After `most` bytes, unless that is 0, it says how many more there are.
 */
void fold_names(struct buffer *out, const struct strings *names, size_t most);
