#include "probes/common/xid.h"

#include "tests/support/check.h"

TEST(only_what_calls_for_work_on_the_gpu_is_a_fault)
{
    const long harmless[] = {0, 13, 31, 43, 45, 63, 68, 92, 94, 121},
               faults[] = {48, 62, 64, 74, 79, 95, 109, 119, 149, 154, 9999};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        assert_false(xid_is_fault(xid_action_of(harmless[i])));
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_true(xid_is_fault(xid_action_of(faults[i])));
}

TEST(the_kernels_lines)
{
    static const struct {
        const char *line;
        enum xid_action action;
    } lines[] = {
        {"NVRM: Xid (PCI:0000:9b:00): 79, pid='<unknown>', GPU has gone", XID_RESTART_HOST},
        {"NVRM: Xid (PCI:0000:9b:00): 119, Timeout waiting for RPC", XID_RESET_GPU},
        {"NVRM: Xid (PCI:0000:9b:00): 31, pid=7, name=python3", XID_RESTART_PROGRAM},
        {"NVRM: Xid (PCI:0000:9b:00): 63, Row Remapper", XID_IGNORE},
        {"NVRM: Xid (PCI:0000:9b:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 08", XID_IGNORE},
        {"NVRM: Xid (PCI:0000:9b:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08", XID_INVESTIGATE},
        {"NVRM: GPU 0000:9b:00.0: GPU has fallen off the bus.", XID_RESTART_HOST},
        {"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30", XID_RESTART_HOST},
        {"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32", XID_IGNORE},
        {"nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Data {0x00000001}", XID_IGNORE},
        {"Xid (", XID_IGNORE},
        {"eth0: Link is Down", XID_IGNORE}};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(xid_action_in(lines[i].line), lines[i].action);
}

TEST(a_fault_outlasts_the_milder_xids_that_follow_it)
{
    struct xid_tally tally = {0};
    const long xids[] = {13, 63, 48, 79, 45, 154}, shown[] = {13, 63, 48, 79, 79, 79};
    for (size_t i = 0; i < COUNT_OF(xids); i++) {
        xid_tally_add(&tally, xids[i]);
        assert_int_equal(tally.last, shown[i]);
    }
    assert_int_equal(tally.faults, 3);
}

RUN_TESTS(CASE(only_what_calls_for_work_on_the_gpu_is_a_fault), CASE(the_kernels_lines),
          CASE(a_fault_outlasts_the_milder_xids_that_follow_it))
