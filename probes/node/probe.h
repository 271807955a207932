/* What the probe's parts share. The probe reports facts and judges nothing. */
#pragma once

#include <signal.h>

#include "probes/common/record.h"
#include "probes/common/sample.h"

struct probe {
    struct buffer out;               /* records that have not been sent yet */
    struct buffer payload;           /* the record being written */
    uint64_t notices[NOTICE_TOPICS]; /* a hash of what was last said */
    int worker_socket;               /* in a worker, where its records go at once; otherwise 0 */
    volatile sig_atomic_t is_ending; /* in a worker that tidies up before it ends */
};

/* Queues `payload` as a record. */
void probe_send(struct probe *probe, enum record_type type);
void probe_send_sample(struct probe *probe, struct sample *sample); /* and frees it */
/* Says what cannot be seen, or withdraws that with "". Repeats are not sent. */
void probe_notice(struct probe *probe, enum notice_topic topic, const char *text);

/* Each of these is asked once for every sample. */
struct collector {
    void (*sample)(struct probe *probe);
};

extern const struct collector host_collector, rank_collector;
