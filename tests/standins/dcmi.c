/*
 * Stands in for libdcmi.so: cards with odd ids and two chips each, as on an A3, or with "v2=1" a
 * 950. Its layouts were checked against the driver's dcmi_interface_api.h of July 2026.
 */
#include <stdint.h>

#include "tests/standins/faults.h"

enum { NO_DEVICE = -8008, HELD = -8020, UNSUPPORTED = -8255, FIRST_CARD = 1792 };

struct hbm {
    unsigned long long size;
    unsigned frequency;
    unsigned long long used;
    int temperature;
    unsigned bandwidth;
};

struct process {
    int pid;
    unsigned long bytes;
};

#define IS(fault) (setting(fault "=") == index)
#define BODY(is_v2, statement)               \
    {                                        \
        hang_if_asked(index);                \
        if ((setting("v2=") > 0) != (is_v2)) \
            return UNSUPPORTED;              \
        if (IS("lost"))                      \
            return NO_DEVICE;                \
        statement;                           \
        return 0;                            \
    }
#define GETTER(name, statement, ...)                     \
    int dcmi_get_##name(int card, int chip, __VA_ARGS__) \
    {                                                    \
        int index = 2 * (card - FIRST_CARD) + chip;      \
        BODY(0, statement)                               \
    }
#define BOTH(name, statement, ...)       \
    GETTER(name, statement, __VA_ARGS__) \
    int dcmiv2_get_##name(int index, __VA_ARGS__) BODY(1, statement)

int dcmi_init(void)
{
    return setting("held=") > 0 ? HELD : setting("v2=") > 0 ? UNSUPPORTED : 0;
}

int dcmiv2_init(void)
{
    return 0;
}

int dcmi_get_card_list(int *count, int *cards, int room)
{
    for (*count = 0; *count < setting("npus=") / 2 && *count < room; ++*count)
        cards[*count] = FIRST_CARD + *count;
    return 0;
}

int dcmiv2_get_device_list(int *devices, int *count, int room)
{
    for (*count = 0; *count < setting("npus=") && *count < room; ++*count)
        devices[*count] = *count;
    return 0;
}

int dcmi_get_device_id_in_card(int card, int *chips, int *mcu, int *cpu)
{
    *chips = *mcu = 2;
    *cpu = -1;
    return card < FIRST_CARD ? NO_DEVICE : 0;
}

int dcmi_get_device_logic_id(int *logic, int card, int chip)
{
    *logic = 100 + 2 * (card - FIRST_CARD) + chip;
    return 0;
}

int dcmi_get_device_phyid_from_logicid(unsigned logic, unsigned *physical)
{
    *physical = logic - 100;
    return 0;
}

static int hccs(int index, unsigned what, unsigned *out, unsigned size)
{
    if (size != (what == 0 ? 12 : what == 1 ? 132 : 1024))
        return -8001;
    if (what == 0)
        out[1] = IS("unlinked") ? 1 : 3;
    for (int link = 0; what == 1 && link < 7; link++) {
        out[0] = 0xfe;
        out[1 + link] = !link && IS("lanes") ? 0x607 : 0x41f;
    }
    if (what == 5)
        ((uint64_t *)out)[1] = (uint64_t)(seconds_now() * 1e6);
    return 0;
}

// clang-format off
BOTH(device_health, *out = IS("alarm") ? 2 : 0, unsigned *out)
BOTH(device_chip_info, snprintf(out + 32, 32, "Ascend910"), char *out)
BOTH(device_utilization_rate, *out = type != 2 ? 10 : IS("idle") || IS("profiled") ? 0 : 90, int type, unsigned *out)
BOTH(device_frequency, *out = type == 7 && (IS("throttled") || IS("idle")) ? 800 : 1800, int type, unsigned *out)
BOTH(device_temperature, *out = IS("throttled") ? 91 : 55, int *out)
BOTH(device_power_info, *out = IS("idle") ? 900 : 3311, int *out)
BOTH(device_hbm_info, (*out = (struct hbm){65536, 1600, 61609, 50, 30}), struct hbm *out)
GETTER(device_resource_info, (*count = setting_for("pid", index) > 0, *out = (struct process){setting_for("pid", index), 1UL << 35}), struct process *out, int *count)
GETTER(device_errorcode_v2, (*count = room && IS("alarm"), *out = 0x8C084E00), int *count, unsigned *out, unsigned room)
GETTER(device_errorcode_string, snprintf(out, (size_t)size, "heartbeat %X lost", code), unsigned code, char *out, int size)
GETTER(device_info, return kind == 16 ? hccs(index, what, out, *size) : UNSUPPORTED, int kind, unsigned what, void *out, unsigned *size)
GETTER(netdev_pkt_stats_info, out[11] = port ? 0 : IS("paused") ? (uint64_t)(seconds_now() * 25000) : 5000000, int port, uint64_t *out)
// clang-format on
