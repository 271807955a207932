#include "probes/node/rdma/verbs.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/devices/vendor_library.h"
#include "probes/node/numbers.h"
#include "probes/node/rdma/choices.h"

USE_OLDEST(glob);

enum { FIRST_MULTICAST_LID = 0xc000, FIRST_ORDINARY_QUEUE_PAIR = 2, HOP_LIMIT = 64 };

struct verbs verbs;
struct verbs_port verbs_ports[HOST_PORTS];
int verbs_port_count;
static struct subnet allowed_network;

bool verbs_host_has_ports(void)
{
    glob_t states = {0};
    bool has = false;
    if (glob("/sys/class/infiniband/*/ports/*/state", 0, NULL, &states) == 0)
        for (size_t i = 0; !has && i < states.gl_pathc; i++)
            has = number_in_file("%s", states.gl_pathv[i]) == IBV_PORT_ACTIVE;
    globfree(&states);
    return has;
}

void verbs_explain(struct buffer *problem, const char *name, const char *action)
{
    int cause = errno;
    struct rlimit locked;
    if (problem->length)
        return;
    buffer_printf(problem, "%s: cannot %s: %s", name, action, strerror(cause));
    if ((cause == ENOMEM || cause == EPERM) && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
        locked.rlim_cur != RLIM_INFINITY)
        buffer_printf(problem, ". The locked-memory limit is %llu KiB: raise it (ulimit -l)",
                      (unsigned long long)locked.rlim_cur >> 10);
    else if (cause == EACCES || cause == EPERM || cause == ENOENT)
        buffer_printf(problem, ". Let this user or container open /dev/infiniband/uverbs*");
}

static bool load_library(void)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW);
    bool is_whole = library;
#define LOAD(name) is_whole = is_whole && (verbs.name = dlsym(library, "ibv_" #name))
    VERBS_FUNCTIONS(LOAD);
#undef LOAD
    return is_whole;
}

static void add_device(struct ibv_device *device, struct buffer *problem)
{
    struct ibv_device_attr attributes;
    struct ibv_context *context = verbs.open_device(device);
    struct ibv_pd *domain = context ? verbs.alloc_pd(context) : NULL;
    if (!domain || verbs.query_device(context, &attributes) != 0) {
        verbs_explain(problem, device->name, "open it");
        return;
    }
    for (int number = 1; number <= attributes.phys_port_cnt && verbs_port_count < HOST_PORTS;
         number++) {
        struct verbs_port *port = &verbs_ports[verbs_port_count++];
        *port =
            (struct verbs_port){.context = context, .domain = domain, .number = (uint8_t)number};
        snprintf(port->name, sizeof port->name, "%.*s:%d", PORT_NAME_BYTES - 5, device->name,
                 port->number);
    }
}

static void open_devices(struct buffer *problem)
{
    struct rlimit locked;
    if (getrlimit(RLIMIT_MEMLOCK, &locked) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){locked.rlim_max, locked.rlim_max});
    if (!load_library()) {
        buffer_printf(problem, "libibverbs.so.1 cannot be loaded: install rdma-core's libraries");
        return;
    }
    struct ibv_device **devices = verbs.get_device_list(NULL);
    for (int i = 0; devices && devices[i]; i++)
        if (devices[i]->transport_type == IBV_TRANSPORT_IB)
            add_device(devices[i], problem);
    if (!verbs_port_count && !problem->length)
        buffer_printf(problem, "libibverbs finds no InfiniBand or RoCE device: give the pod or "
                               "container /dev/infiniband, and install the adapter's provider");
}

static bool read_gid(const struct verbs_port *port, int index, struct address *gid)
{
    union ibv_gid own;
    if (verbs.query_gid(port->context, port->number, index, &own) != 0)
        return false;
    memcpy(gid->bytes, own.raw, sizeof gid->bytes);
    return !address_equal(gid, &(struct address){0});
}

static bool is_version_2(const struct verbs_port *port, int index)
{
    char path[IBV_SYSFS_PATH_MAX + 64], type[32];
    snprintf(path, sizeof path, "%s/ports/%d/gid_attrs/types/%d", port->context->device->ibdev_path,
             port->number, index);
    return read_small_file(path, type, sizeof type) && text_starts_with(type, "RoCE v2");
}

/* As NCCL does: a routable address of RoCE v2, and IPv4 where there is one. */
static int best_gid(const struct verbs_port *port, int count)
{
    int best = -1;
    struct address gid;
    for (int index = 0; index < MIN(count, UINT8_MAX + 1); index++) {
        if (!read_gid(port, index, &gid) || !address_is_routable(&gid) ||
            !subnet_contains(&allowed_network, &gid) || !is_version_2(port, index))
            continue;
        if (address_is_ipv4(&gid))
            return index;
        best = best < 0 ? index : best;
    }
    return best;
}

/* Asking a port for its state is a call to its firmware, so only a change leads to that. */
static bool keeps_address(const struct verbs_port *port, int given)
{
    struct address gid;
    return port->is_chosen && (given < 0 ? !port->gid_was_given : given == port->gid_index) &&
           (!read_gid(port, port->gid_index, &gid) || address_equal(&gid, &port->address.gid));
}

static bool find_address(struct verbs_port *port, int given)
{
    struct ibv_port_attr state = {0};
    if (verbs.query_port(port->context, port->number, (void *)&state) != 0 ||
        state.state != IBV_PORT_ACTIVE)
        return port->is_chosen; /* one that has gone down stays, to be seen as cut */
    bool is_roce = state.link_layer == IBV_LINK_LAYER_ETHERNET;
    int index = given >= 0 ? given : is_roce ? best_gid(port, state.gid_tbl_len) : 0;
    port->gid_was_given = given >= 0;
    port->gid_index = (uint8_t)index;
    port->address = (struct port_address){.lid = is_roce ? 0 : state.lid, .mtu = state.active_mtu};
    return !is_roce || (index >= 0 && read_gid(port, index, &port->address.gid) &&
                        subnet_contains(&allowed_network, &port->address.gid));
}

void verbs_update(const struct subnet *allowed, struct buffer *problem)
{
    static bool has_opened;
    static struct buffer lasting;
    if (!has_opened)
        open_devices(&lasting);
    has_opened = true;
    allowed_network = *allowed;
    buffer_printf(problem, "%s", buffer_text(&lasting));
    const struct choices *choices = choices_of_ranks();
    bool has_chosen = false;
    for (struct verbs_port *port = verbs_ports; port < verbs_ports + verbs_port_count; port++) {
        port->traffic_class = (uint8_t)choices->traffic_class;
        port->service_level = (uint8_t)choices->service_level;
        has_chosen |= port->is_chosen =
            choices_allow(choices, port->context->device->name, port->number) &&
            (keeps_address(port, choices->gid_index) || find_address(port, choices->gid_index));
    }
    if (!has_chosen && !problem->length && !allowed->prefix)
        buffer_printf(problem, "%s",
                      choices->adapters.length || choices->gid_index >= 0
                          ? "NCCL_IB_HCA and NCCL_IB_GID_INDEX leave no active port"
                          : "no active port has a RoCE v2 address: give its interface one");
}

bool verbs_route(const struct verbs_port *port, const struct port_address *to, uint32_t flow_label,
                 struct ibv_ah_attr *route)
{
    memset(route, 0, sizeof *route); /* its padding too, since routes are compared */
    route->port_num = port->number;
    route->sl = port->service_level;
    route->dlid = to->lid;
    if (to->queue_pair < FIRST_ORDINARY_QUEUE_PAIR || !to->lid != !port->address.lid)
        return false;
    if (to->lid)
        return to->lid < FIRST_MULTICAST_LID;
    route->is_global = true;
    memcpy(route->grh.dgid.raw, to->gid.bytes, sizeof to->gid.bytes);
    route->grh.sgid_index = port->gid_index;
    route->grh.traffic_class = port->traffic_class;
    route->grh.hop_limit = HOP_LIMIT;
    route->grh.flow_label = flow_label % FLOW_LABELS;
    bool is_link_local = to->gid.bytes[0] == 0xfe && port->address.gid.bytes[0] == 0xfe;
    return (is_link_local || address_is_routable(&to->gid)) &&
           address_is_ipv4(&to->gid) == address_is_ipv4(&port->address.gid) &&
           subnet_contains(&allowed_network, &to->gid);
}

void ports_put_entry(struct buffer *payload, int slot, const char *name, enum port_kind kind,
                     bool is_stamped, const void *address, size_t length)
{
    buffer_put_uint(payload, (uint64_t)slot);
    buffer_put_string(payload, name);
    buffer_put_uint(payload, kind);
    buffer_put_uint(payload, is_stamped);
    buffer_put_uint(payload, length);
    buffer_append(payload, address, length);
}

void verbs_put_port(struct buffer *payload, const struct verbs_port *port, bool is_stamped,
                    const void *address, size_t length)
{
    ports_put_entry(payload, (int)(port - verbs_ports), port->name,
                    port->address.lid ? PORT_INFINIBAND : PORT_ROCE, is_stamped, address, length);
}
