/* Tests a set-up against HCCL's and Mooncake's rules, and the hosts against each other. */
#pragma once

#include "analysis/checks/layout.h"

/* What the user adds to what the hosts show. */
struct plan {
    const struct facts *variables; /* of a job that has not started; may be NULL */
    struct layouts layouts;        /* the rank tables */
    enum product product;
    bool pings_fabric;
    bool (*is_json_object)(const char *text);
};

/* Fills in the model's verdicts. */
void checks_run(struct model *model, struct plan *plan);

/* fabric.c: appends a host's rounds of pings, as a TASK_FABRIC takes them. */
void fabric_plan(const struct model *model, int host, struct buffer *request);

/* What a rule is asked about. Only the fields of its scope are set. */
struct checking {
    struct model *model;
    const struct plan *plan;
    const struct check_rule *rule;
    int first_verdict; /* of this rule */
    enum product product;
    int host; /* -1 where there is none */
    const struct facts *of_host, *process;
    const struct layout *layout;
};

enum scope { EACH_HOST, EACH_LAYOUT, EACH_HOST_AND_PLAN, EACH_MOONCAKE, ALL_HOSTS };

struct check_rule {
    const char *id;
    enum scope scope;
    unsigned products;
    void (*check)(struct checking *checking);
    const char *demand, *fix;
    const char *subject; /* what `check` looks at, where it serves several rules */
    int limit;
    bool only_advises, is_about_links;
};

extern const struct check_rule check_rules[]; /* ends with a NULL id */

/* Says it of the host in hand, or of the layout's hosts. */
void judge(struct checking *checking, enum result result, const char *format, ...) PRINTF_LIKE(3);
static inline enum result pass_if(bool condition)
{
    return condition ? RESULT_PASS : RESULT_FAIL;
}
bool host_was_inspected(const struct host *host);

typedef void check(struct checking *checking);
/* hccl_hosts.c */
check check_vnpus, check_containers, check_kernel, check_first_group, check_crowding,
    check_sharing_driver, cannot_be_seen;
/* hccl_layouts.c */
check check_equal_servers, check_a2_counts, check_one_910_server, check_910_servers,
    check_one_server, check_rank_table;
/* mooncake.c */
check check_outer_timeout, check_retransmission, check_feature, check_fabric_memory,
    check_hccn_conf, check_buffer_pool, check_pool_with_async, check_transport, check_traffic_class,
    check_free_ports, check_alignment, check_device_chosen, check_switches, check_lease;
/* likeness.c and fabric.c */
check check_alike, check_device_counts, check_link_rates, check_settings, check_fabric;
