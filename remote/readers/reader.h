/* Reads files into the model. Each kind has a reader, chosen by content. */
#pragma once

#include "analysis/engine.h"

/* Returns false, with the file, line and cause in `error`. "-" is standard input. */
bool read_files(struct model *model, const struct strings *paths, struct buffer *error);
