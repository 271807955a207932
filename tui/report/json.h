/* What the files of the JSON report share. */
#pragma once

#include <cJSON.h>

#include "analysis/triage/triage.h"

cJSON *json_start(int64_t time);                   /* an object with its schema and time */
void json_finish(struct buffer *out, cJSON *root); /* appends it as a line, and frees it */
void json_describe_finding(cJSON *object, const struct model *model, const struct finding *finding,
                           bool has_ended);

cJSON *json_add_item(cJSON *array);
void json_add_text(cJSON *object, const char *name, const char *text); /* null where it is empty */
void json_add_known(cJSON *object, const char *name, double value);    /* nothing for NaN */

void json_add_time(cJSON *object, const char *name, int64_t time); /* null for 0 */
/* Ranks, or the names of `hosts` where those are given. */
void json_add_ids(cJSON *object, const char *name, const struct ids *ids, const struct host *hosts);
void json_add_strings(cJSON *object, const char *name, const struct strings *list);

void json_add_jobs(cJSON *root, const struct model *model);     /* jobs.c */
void json_add_verdicts(cJSON *root, const struct model *model); /* verdicts.c */
void json_add_measures(cJSON *root, const struct model *model); /* measures.c */
void json_add_triage(cJSON *root, const struct triage *triage); /* triage.c */
/* json_parts.c */
void json_add_hosts(cJSON *root, const struct model *model);
void json_add_ranks(cJSON *root, const struct model *model);
void json_add_port_rates(cJSON *channel, const struct model *model); /* port_rates.c */
