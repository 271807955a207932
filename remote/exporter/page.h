/* The metrics pages of dcgm-exporter and npu-exporter. */
#pragma once

#include "probes/common/buffer.h"
#include "probes/common/sample.h"
#include "probes/common/xid.h"

/* dcgm-exporter shows a GPU's last Xid long after it has recovered, so only a change is news. */
struct exported_xids {
    bool has_first_page;
    long shown[MOST_DEVICES];
    struct xid_tally tallies[MOST_DEVICES];
};

/* Appends a record for each device and port, and returns how many. It changes `page`. */
int exporter_page_to_records(char *page, int64_t clock, struct exported_xids *xids,
                             struct buffer *records);
