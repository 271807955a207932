/* JSON from a file or a node, within the limits. */
#pragma once

#include <cJSON.h>

#include "remote/readers/input/input.h"

cJSON *json_of_text(struct input *input, const char *text); /* NULL after a failure */
cJSON *json_of_input(struct input *input);
/* The same, but a list of more numbers than a matrix has members is refused before it is parsed. */
cJSON *json_of_matrix(struct input *input);
const cJSON *json_at(const cJSON *object, const char *path); /* "a.b"; NULL where there is none */
bool json_is_object(const char *text);
/* A whole number that may be written as a string; -1 where there is none. */
int json_index(const cJSON *object, const char *name);
const char *json_text(const cJSON *object, const char *name); /* "" where there is none */
