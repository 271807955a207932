/* What NVIDIA's catalogue says to do first about an Xid, whether NVML, an exporter or the kernel
 * told of it. */
#pragma once

#include <stdbool.h>

/* From the mildest. */
enum xid_action {
    XID_IGNORE,
    XID_RESTART_PROGRAM,
    XID_INVESTIGATE, /* it depends on the details, or the catalogue does not have it */
    XID_RESET_GPU,
    XID_RESTART_HOST,
};

enum xid_action xid_action_of(long xid);
/* For a line of the kernel's log, with an Xid or an NVSwitch's SXid. Other lines give XID_IGNORE.
 */
enum xid_action xid_action_in(const char *message);
const char *xid_advice(enum xid_action action);

static inline bool xid_is_fault(enum xid_action action)
{
    return action >= XID_INVESTIGATE;
}

/* What a GPU has reported. A fault is not forgotten for a milder Xid that follows it. */
struct xid_tally {
    long last, faults;
};

void xid_tally_add(struct xid_tally *tally, long xid);
