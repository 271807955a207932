/* A Python pickle, read as plain data. Nothing in it is ever run. */
#pragma once

#include <cJSON.h>

#include "probes/common/buffer.h"

bool is_pickle(struct cursor bytes);
/* Leaves out the values under the key `skipped`. Gives NULL, and sets *problem, where it cannot. */
cJSON *pickle_read(struct cursor bytes, const char *skipped, const char **problem);
