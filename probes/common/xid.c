#include "probes/common/xid.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/basics.h"

/* The catalogue of October 2025. 45 is the driver's clean-up after another error, or a kill. */
static const struct {
    enum xid_action action;
    struct {
        short first, last;
    } xids[16];
} catalogue[] = {
    // clang-format off
    {XID_IGNORE, {{14, 14}, {37, 38}, {43, 45}, {63, 63}, {66, 67}, {92, 93}, {106, 108}, {121, 121},
                  {137, 137}, {141, 141}, {152, 153}, {157, 157}, {160, 161}}},
    {XID_RESTART_PROGRAM, {{8, 8}, {11, 11}, {13, 13}, {25, 25}, {31, 32}, {39, 41}, {60, 60}, {68, 72},
                           {75, 77}, {80, 80}, {82, 86}, {88, 89}, {94, 94}, {96, 105}, {126, 135},
                           {139, 139}}},
    {XID_RESET_GPU, {{46, 46}, {62, 62}, {64, 64}, {95, 95}, {109, 110}, {119, 120}, {136, 136},
                     {140, 140}, {143, 143}, {155, 156}, {158, 158}}},
    {XID_RESTART_HOST, {{79, 79}, {151, 151}}},
    // clang-format on
};

enum xid_action xid_action_of(long xid)
{
    if (xid <= 0)
        return XID_IGNORE;
    for (size_t i = 0; i < COUNT_OF(catalogue); i++)
        for (size_t k = 0; k < COUNT_OF(catalogue[i].xids); k++)
            if (xid >= catalogue[i].xids[k].first && xid <= catalogue[i].xids[k].last)
                return catalogue[i].action;
    return XID_INVESTIGATE;
}

enum xid_action xid_action_in(const char *message)
{
    const char *mark = strstr(message, "Xid ("), *number = mark ? strstr(mark, "): ") : NULL;
    if (!number)
        return strstr(message, "fallen off the bus") ? XID_RESTART_HOST : XID_IGNORE;
    if (mark > message && mark[-1] == 'S')
        return strstr(number, ", Fatal") ? XID_RESTART_HOST : XID_IGNORE;
    enum xid_action action = xid_action_of(strtol(number + 3, NULL, 10));
    /* NVLink's errors, 144 to 150, say which kind they are. */
    return action == XID_INVESTIGATE && strstr(number, " Nonfatal") ? XID_IGNORE : action;
}

const char *xid_advice(enum xid_action action)
{
    static const char *const advice[] = {
        [XID_IGNORE] = "nothing needs doing",
        [XID_RESTART_PROGRAM] = "restart the program, and debug it if this repeats",
        [XID_INVESTIGATE] =
            "look the Xid up in NVIDIA's catalogue, with its line in the kernel's log",
        [XID_RESET_GPU] = "drain the host, and reset the GPU",
        [XID_RESTART_HOST] = "drain the host, and restart it"};
    return advice[action];
}

void xid_tally_add(struct xid_tally *tally, long xid)
{
    enum xid_action action = xid_action_of(xid);
    if (!tally->faults || action >= xid_action_of(tally->last))
        tally->last = xid;
    tally->faults += xid_is_fault(action);
}
