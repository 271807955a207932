/* The table of devices that the screen and the text report share. */
#pragma once

#include "analysis/engine.h"

/* Those with a symptom first. The caller frees the array. */
const struct part **device_table_rows(const struct model *model, int *count);
bool device_has_symptom(const struct part *device);
void device_table_heading(struct buffer *out);
void device_table_line(struct buffer *out, const struct model *model, const struct part *device);
/* The product, or what stands out. */
void device_table_remark(struct buffer *out, const struct model *model, const struct part *device);
