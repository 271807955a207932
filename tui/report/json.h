/* What the files of the JSON report share. */
#pragma once

#include <cJSON.h>

#include "analysis/model/model.h"

cJSON *json_add_item(cJSON *array);
void json_add_text(cJSON *object, const char *name, const char *text); /* null where it is empty */
void json_add_known(cJSON *object, const char *name, double value);    /* nothing for NaN */

/* json_parts.c */
void json_add_hosts(cJSON *root, const struct model *model);
void json_add_ranks(cJSON *root, const struct model *model);
