/* The record stream between the console and a probe, as man/ranktop-records.5 defines it. */
#pragma once

#include "probes/common/buffer.h"

#define RECORD_GREETING "\001RKTP" /* the version, then the format's name */
enum { RECORD_GREETING_BYTES = sizeof RECORD_GREETING - 1 };

/* A probe that hears nothing for this long exits. */
#define HEARTBEAT_DEADLINE (10 * SECOND)

enum record_type {
    RECORD_HEARTBEAT = 1,
    /* From the probe */
    RECORD_HELLO = 2,
    RECORD_PART = 3,
    RECORD_ADDRESSES = 4,
    RECORD_PING_RESULTS = 5,
    RECORD_MEMBER = 6,
    RECORD_PROGRESS = 7,
    RECORD_WAITS = 8,
    RECORD_MARKS = 9,
    RECORD_MEMBER_GONE = 10,
    RECORD_SAMPLE_END = 11,
    RECORD_NOTICE = 12,
    RECORD_LOG = 13,
    RECORD_FACT = 14,
    RECORD_FILE = 15,
    RECORD_TASK_END = 16,
    RECORD_MEASURES = 17, /* made of an exporter's page */
    RECORD_NAMES = 18,
    RECORD_STACKS = 19,
    RECORD_STACK_COUNTS = 20,
    RECORD_PORTS = 32,
    RECORD_RDMA_RESULTS = 33,
    RECORD_CONNECTIONS = 34,
    RECORD_FLOWS = 35,
    RECORD_PROCESS_END = 48,
    /* From the console */
    RECORD_SETTINGS = 64,
    RECORD_SAMPLE = 65,
    RECORD_PING_TARGETS = 66,
    RECORD_FOLLOW_LOG = 67,
    RECORD_WATCH_PARTS = 68,
    RECORD_TASK = 69,
    RECORD_WATCH_STACKS = 70,
    RECORD_WATCH_RDMA = 80,
    RECORD_RDMA_TARGETS = 81,
    RECORD_LOAD = 82,
};

enum task_kind {
    TASK_CANCEL,
    TASK_INSPECT,
    TASK_RANK_TABLE,
    TASK_FABRIC,
    TASK_PROFILE,
    TASK_TRIAGE
};

/* What a RECORD_NOTICE is about. A later notice replaces the earlier one on its topic. */
enum notice_topic {
    NOTICE_PING,
    NOTICE_COUNTERS,
    NOTICE_LOGS,
    NOTICE_DEVICES,
    NOTICE_DEVICE_WORKER,
    NOTICE_PROCESSES,
    NOTICE_PROCESS_WORKER,
    NOTICE_TASK,
    NOTICE_TASK_WORKER,
    NOTICE_CLOCK,
    NOTICE_RDMA,
    NOTICE_RDMA_WORKER,
    NOTICE_EXPORTER, /* this and those after it are the console's own */
    NOTICE_OUTPUT,
    NOTICE_TOPICS
};

/* Where the bytes of a RECORD_LOG lie in their file. */
enum log_start { LOG_CONTINUES, LOG_STARTS, LOG_STARTS_MIDWAY };

enum {
    PING_KEY_BYTES = 16,
    PING_TARGETS = 16, /* the most that a probe pings in a second */
    PING_ROUNDS = 5,   /* packets to each */
    RDMA_TARGETS = 64,
    FLOW_LABELS = 1 << 20,
    HOST_PORTS = 32,
    HOST_CONNECTIONS = 1024,
    PORT_NAME_BYTES = 48,
    PORT_ADDRESS_BYTES = 40, /* at most */
    HOST_ADDRESSES = 64,
    FOLLOWED_LOGS = 64,
    FACT_BYTES = 4096,
};

enum port_kind { PORT_ROCE, PORT_INFINIBAND, PORT_IP };
enum load_step { LOAD_OPEN, LOAD_CONNECT, LOAD_RUN };

struct record {
    uint64_t type;
    struct cursor payload;
};

enum record_status { RECORD_READ, RECORD_INCOMPLETE, RECORD_MALFORMED, RECORD_TOO_LARGE };

/* Appends a record to `out` and empties `payload`, which may be NULL. */
void record_put(struct buffer *out, enum record_type type, struct buffer *payload);
/* Moves `stream` past one record, only where it returns RECORD_READ. */
enum record_status record_next(struct cursor *stream, struct record *record);
