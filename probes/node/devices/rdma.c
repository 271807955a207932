/* InfiniBand and RoCE ports in sysfs. Each read asks the device, so all are costly. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/old_glibc.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "probes/node/devices/devices.h"
#include "probes/node/numbers.h"

USE_OLDEST(glob);

#define DEVICES "/sys/class/infiniband/"
enum { ACTIVE = 4, MOST_PORTS = 128 };

/* The narrow counters stop at their ceiling, where no growth says nothing. */
static const struct counter {
    const char *file;
    enum metric_id metric;
    double scale, ceiling;
} counters[] = {
    {"counters/port_xmit_data", METRIC_SENT, 4, UINT32_MAX},
    {"counters/port_rcv_data", METRIC_RECEIVED, 4, UINT32_MAX},
    {"counters/symbol_error", METRIC_ERRORS, 1, UINT16_MAX},
    {"counters/port_rcv_errors", METRIC_ERRORS, 1, UINT16_MAX},
    {"counters/link_error_recovery", METRIC_ERRORS, 1, UINT8_MAX},
    {"counters/local_link_integrity_errors", METRIC_ERRORS, 1, 15},
    {"counters/excessive_buffer_overrun_errors", METRIC_ERRORS, 1, 15},
    {"counters/port_xmit_discards", METRIC_DROPS, 1, UINT16_MAX},
    {"counters/link_downed", METRIC_LINK_DOWNS, 1, UINT8_MAX},
    {"counters/port_xmit_wait", METRIC_SEND_WAITS, 1, UINT32_MAX},
    {"hw_counters/rx_icrc_encapsulated", METRIC_ERRORS, 1, NAN},
    {"hw_counters/out_of_buffer", METRIC_DROPS, 1, NAN},
    {"hw_counters/local_ack_timeout_err", METRIC_RETRANSMITS, 1, NAN},
    {"hw_counters/packet_seq_err", METRIC_RETRANSMITS, 1, NAN},
    {"hw_counters/roce_adp_retrans", METRIC_RETRANSMITS, 1, NAN},
    {"hw_counters/rp_cnp_handled", METRIC_CONGESTION_NOTICES, 1, NAN},
};

static struct port {
    char name[80];
    char *place;       /* on the PCIe tree; NULL unless it is active */
    uint32_t readable; /* a bit for each counter */
} * ports;
static int port_count;

static struct port *port_named(const char *name)
{
    for (int i = 0; i < port_count; i++)
        if (strcmp(ports[i].name, name) == 0)
            return &ports[i];
    if (port_count == MOST_PORTS)
        return NULL;
    PUSH(ports, port_count, (struct port){0});
    snprintf(ports[port_count - 1].name, sizeof ports->name, "%s", name);
    return &ports[port_count - 1];
}

static void read_counters(const char *folder, struct port *port, struct sample *sample)
{
    struct buffer note = {0};
    uint32_t readable = 0;
    for (const struct counter *counter = counters; counter < counters + COUNT_OF(counters);
         counter++) {
        const char *name = strchr(counter->file, '/') + 1;
        double value =
            counter->scale > 1 ? number_in_file("%s/counters_ext/%s_64", folder, name) : NAN;
        value = isnan(value) ? number_in_file("%s/%s", folder, counter->file) : value;
        if (value == counter->ceiling)
            buffer_printf(&note, "%s%s",
                          note.length ? ", " : "stuck at its ceiling until it is reset: ", name);
        else
            sample_add(sample, counter->metric, value * counter->scale);
        readable |= (uint32_t)(!isnan(value) && value != counter->ceiling) << (counter - counters);
    }
    /* A sum that gains a term jumps. A gap in the totals hides that. */
    for (size_t i = 0; port->readable && i < COUNT_OF(counters); i++)
        if ((readable & ~port->readable) >> i & 1)
            sample->values[counters[i].metric] = NAN;
    port->readable = readable;
    sample_label(sample, LABEL_NOTE, "%s", buffer_text(&note));
    buffer_free(&note);
}

static void read_port(struct round *round, const char *folder)
{
    char name[80], path[PATH_MAX], text[64];
    const char *device = folder + strlen(DEVICES);
    snprintf(name, sizeof name, "%.*s:%.8s", (int)MIN(strcspn(device, "/"), 64), device,
             strrchr(folder, '/') + 1);
    struct port *port = port_named(name);
    if (!port)
        return;
    struct sample sample = sample_new(PART_RDMA_PORT, (int)(port - ports), SOURCE_COSTLY);
    double state = number_in_file("%s/state", folder);
    sample_label(&sample, LABEL_NAME, "%s", name);
    sample.values[METRIC_UP] = isnan(state) ? NAN : (double)(state == ACTIVE);
    sample.values[METRIC_RATE] = state == ACTIVE ? number_in_file("%s/rate", folder) : NAN;
    read_counters(folder, port, &sample);
    queue_pairs_add_holders(&sample, name);
    snprintf(path, sizeof path, "%s/gid_attrs/ndevs/0", folder);
    if (read_small_file(path, text, sizeof text))
        interface_add_pauses(&sample, text_trim(text));
    snprintf(path, sizeof path, "%s/../../device", folder);
    if (!port->place && state == ACTIVE)
        port->place = realpath(path, NULL);
    if (port->place)
        round_add_bus(&sample, strrchr(port->place, '/') + 1);
    round_send(round, &sample);
}

static int shared_depth(const char *a, const char *b)
{
    int depth = 0;
    for (; b && *a && *a == *b; a++, b++)
        depth += *a == '/';
    return depth;
}

const char *rdma_nearest_port(const char *device_folder, int turn)
{
    enum { UNDER_ONE_ROOT_PORT = 5 }; /* /sys/devices/pci0000:00/0000:00:01.0/ */
    char *place = port_count ? realpath(device_folder, NULL) : NULL;
    int best = UNDER_ONE_ROOT_PORT, ties = 0;
    const struct port *nearest[MOST_PORTS];
    for (int i = 0; place && i < port_count; i++) {
        int depth = shared_depth(place, ports[i].place);
        ties = depth > best ? 0 : ties;
        if (depth >= best)
            nearest[ties++] = &ports[i];
        best = MAX(best, depth);
    }
    free(place);
    return ties ? nearest[turn % ties]->name : NULL;
}

static bool read_ports(struct round *round)
{
    glob_t folders = {0};
    if (round->is_costly && glob(DEVICES "*/ports/[0-9]*", 0, NULL, &folders) == 0)
        queue_pairs_update();
    for (size_t i = 0; i < folders.gl_pathc; i++)
        read_port(round, folders.gl_pathv[i]);
    globfree(&folders);
    return true;
}

const struct backend rdma_backend = {.read = read_ports};
