/* PyTorch's flight-recorder dumps, as JSON or pickled. A dump's rank is the number that ends its
 * name. */
#pragma once

#include <cJSON.h>

#include "remote/readers/input/input.h"

bool is_flight_dump(const cJSON *root);
void read_flight_dump(struct input *input, const cJSON *root);
bool read_pickled_dump(struct input *input, const char *path); /* false where it is no pickle */
void read_dump_bytes(struct input *input, const struct buffer *bytes); /* in either form */
