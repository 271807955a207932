/* One reading of a part of a host, as a collector fills it in and a RECORD_PART carries it. */
#pragma once

#include <math.h>

#include "probes/common/buffer.h"
#include "probes/common/metric.h"

/* These numbers go over the wire: add at the end. */
enum part_kind {
    PART_HOST,
    PART_GPU,
    PART_NPU,
    PART_NPU_PORT,
    PART_RDMA_PORT,
    PART_INTERFACE,
    PART_PROCESS,
    PART_KINDS
};

enum label {
    LABEL_NAME, /* a product, a port or a command */
    LABEL_BUS,
    LABEL_PORT,  /* of a GPU: the RDMA port that is nearest on the PCIe tree */
    LABEL_CODES, /* the vendor's error codes, and what they mean */
    LABEL_NOTE,  /* why some value is missing */
    LABEL_STATE, /* of a process, as ps shows it */
    LABEL_JOB,
    LABEL_RANK,
    LABEL_JOB_SIZE,
    LABEL_USER,
    LABEL_RESTART,
    LABEL_ROLE,   /* ranks of one job with another role are no peers */
    LABEL_PARENT, /* of a process that holds a device and has no known rank */
    LABELS
};

/* A sample replaces only the metrics that the last one from its source had. */
enum source { SOURCE_QUICK, SOURCE_COSTLY, SOURCE_DETAILS, SOURCE_EXPORTER };

enum { LABEL_BYTES = 256, MOST_HOLDERS = 64, MOST_DEVICES = 64 };
#define STATE_GONE "X"

struct holder {
    int pid;
    double bytes; /* NaN where unknown; on an RDMA port, its queue pairs */
};

struct sample {
    enum part_kind kind;
    int index; /* the device's number, which for an NPU is its physical id; or a pid */
    enum source source;
    double values[METRIC_COUNT]; /* NaN where not read */
    struct buffer labels;        /* as on the wire; one that is left out keeps its text */
    int label_count;
    struct holder *holders; /* the processes on a device */
    int holder_count;
    bool has_holders;
};

struct sample sample_new(enum part_kind kind, int index, enum source source);
void sample_label(struct sample *sample, enum label label, const char *format, ...) PRINTF_LIKE(3);
void sample_add(struct sample *sample, enum metric_id id, double value); /* NaN adds nothing */
void sample_hold(struct sample *sample, int pid, double bytes);
/* Appends it as a record, and frees what it holds. */
void sample_write(struct sample *sample, int64_t clock, struct buffer *out);
void sample_free(struct sample *sample);
