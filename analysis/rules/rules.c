#include "analysis/rules/rule.h"

#include "probes/common/memory.h"

extern const struct rule matrix_rule, late_ranks_rule, deepxtrace_rule, ping_rule, rdma_rule,
    loads_rule, tcp_rule, steps_rule, symptoms_rule, transfers_rule, pauses_rule, bottleneck_rule,
    deaths_rule, failures_rule, hangs_rule, slowdown_rule, outliers_rule, failed_checks_rule,
    host_faults_rule;

const struct rule *const rules[] = {
    &matrix_rule,   &late_ranks_rule, &deepxtrace_rule,    &ping_rule,        &rdma_rule,
    &loads_rule,    &tcp_rule,        &steps_rule,         &symptoms_rule,    &transfers_rule,
    &pauses_rule,   &bottleneck_rule, &deaths_rule,        &failures_rule,    &hangs_rule,
    &slowdown_rule, &outliers_rule,   &failed_checks_rule, &host_faults_rule, NULL};
const size_t rule_count = COUNT_OF(rules) - 1;

struct suspect *inquiry_suspect(struct inquiry *inquiry, struct finding draft)
{
    PUSH(inquiry->suspects, inquiry->suspect_count, (struct suspect){draft, .windows_to_start = 1});
    return &inquiry->suspects[inquiry->suspect_count - 1];
}
