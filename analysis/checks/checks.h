/* Tests a set-up against the libraries' rules, and the hosts against each other. */
#pragma once

#include "analysis/checks/layout.h"

/* What the user adds to what the hosts show. */
struct plan {
    const struct facts *variables;  /* of a job that has not started; may be NULL */
    const struct facts *shell;      /* which it would inherit; may be NULL */
    struct layouts layouts;         /* the rank tables */
    bool asks_fitness;              /* for a job to come, and not only what ails one that runs */
    int least_devices, least_ports; /* of a fit host; may be NOT_ASKED */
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
    bool clears_hosts;   /* what is said next is none of their fault */
    const char *unknown; /* a variable that was read, and that only running the script would tell */
    bool read_plan;      /* some variable of the script was read */
};

enum scope {
    EACH_HOST,
    EACH_LAYOUT,
    EACH_HOST_AND_PLAN,
    EACH_MOONCAKE,
    EACH_ASCEND_RDMA, /* Mooncake, and any other process or plan that sets HCCL's RDMA */
    EACH_START,       /* a process with variables, and a job to come */
    ALL_HOSTS
};

struct check_rule {
    const char *id;
    enum scope scope;
    unsigned products;
    void (*check)(struct checking *checking);
    const char *demand, *fix;
    const char *subject; /* what `check` looks at, where it serves several rules */
    int limit;
    bool only_advises, is_about_links;
    bool names_parts; /* its settings do, and a host may lack them */
};

extern const struct check_rule check_rules[]; /* ends with a NULL id */

/* Says it of the host in hand, or of the layout's hosts. */
void judge(struct checking *checking, enum result result, const char *format, ...) PRINTF_LIKE(3);
static inline enum result pass_if(bool condition)
{
    return condition ? RESULT_PASS : RESULT_FAIL;
}
/* A variable, with its '$'. Where the script leaves it in doubt, so is what `judge` says next. */
const char *variable_of(struct checking *checking, const struct facts *process, const char *key);
bool host_was_inspected(const struct host *host);
uint64_t peers_of(const struct model *model, int host); /* equal for hosts that should be alike */

typedef void check(struct checking *checking);
/* hccl_hosts.c */
check check_vnpus, check_containers, check_kernel, check_first_group, check_crowding,
    check_sharing_driver, check_expansion_mode, check_firmware_fit, cannot_be_seen;
/* hccl_layouts.c */
check check_equal_servers, check_a2_counts, check_one_910_server, check_910_servers,
    check_one_server, check_rank_table;
/* mooncake.c */
check check_outer_timeout, check_retransmission, check_feature, check_fabric_memory,
    check_hccn_conf, check_buffer_pool, check_pool_with_async, check_transport, check_traffic_class,
    check_free_ports, check_alignment, check_device_chosen, check_switches, check_lease;
/* network_settings.c */
check check_interface_names, check_adapter_names, check_rdma_is_on;
/* likeness.c, counts.c and fabric.c */
check check_alike, check_link_rates, check_settings, check_device_counts, check_port_counts,
    check_fabric;
