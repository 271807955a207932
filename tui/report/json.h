/* What the files of the JSON report share. */
#pragma once

#include <cJSON.h>

#include "analysis/model/model.h"

cJSON *json_add_item(cJSON *array);
void json_add_text(cJSON *object, const char *name, const char *text); /* null where it is empty */
void json_add_known(cJSON *object, const char *name, double value);    /* nothing for NaN */

void json_add_strings(cJSON *object, const char *name, const struct strings *list);

void json_add_verdicts(cJSON *root, const struct model *model); /* verdicts.c */
void json_add_measures(cJSON *root, const struct model *model); /* measures.c */
/* json_parts.c */
void json_add_hosts(cJSON *root, const struct model *model);
void json_add_ranks(cJSON *root, const struct model *model);
