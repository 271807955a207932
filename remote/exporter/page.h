/* The metrics pages of dcgm-exporter and npu-exporter. */
#pragma once

#include "probes/common/buffer.h"

/* Appends a record for each device and port, and returns how many. It changes `page`. */
int exporter_page_to_records(char *page, int64_t clock, struct buffer *records);
