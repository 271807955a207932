#include "analysis/checks/msprof.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

#define SWITCH "on|off"
#define OF_APPLICATION .needs_application = true, .excludes_instructions = true
enum { LONGEST_PERIOD = 2592000, DEFAULT_PERIOD = 10, MOST_REGISTERS = 8 };

// clang-format off
const struct msprof_option msprof_options[] = {
    {"--sys-devices", "all|ID,...", .help = "the devices, by logic id (all)"},
    {"--sys-period", NULL, "the same as --duration, in seconds", .least = 1, .most = LONGEST_PERIOD},
    {"--ai-core", SWITCH, "AI Core counters", "ai-core", .excludes_instructions = true},
    {"--aic-mode", "task-based|sample-based", "task-based needs an application",
     .needs = "--ai-core", .excludes_instructions = true},
    {"--aic-freq", NULL, "samples a second", .needs = "--ai-core", .least = 1, .most = 100,
     .excludes_instructions = true},
    {"--aic-metrics", "NAME|Custom:REGISTER,...", "a group such as PipeUtilization, or 8 registers",
     .needs = "--ai-core", .excludes_instructions = true},
    {"--sys-hardware-mem", SWITCH, "memory and LLC", "memory", .is_default = true},
    {"--sys-hardware-mem-freq", NULL, "samples a second; up to 10000 on a 950",
     .needs = "--sys-hardware-mem", .least = 1, .most = 100},
    {"--llc-profiling", "read|write", "which side of the LLC", .needs = "--sys-hardware-mem"},
    {"--sys-cpu-profiling", SWITCH, "the AI and control CPUs", "cpu", .shares_os = true},
    {"--sys-cpu-freq", NULL, "samples a second", .needs = "--sys-cpu-profiling", .least = 1,
     .most = 50},
    {"--sys-profiling", SWITCH, "the device's system CPU and memory", "system", .shares_os = true},
    {"--sys-sampling-freq", NULL, "samples a second", .needs = "--sys-profiling", .least = 1,
     .most = 10},
    {"--sys-pid-profiling", SWITCH, "the device's processes", "processes", .shares_os = true},
    {"--sys-pid-sampling-freq", NULL, "samples a second", .needs = "--sys-pid-profiling",
     .least = 1, .most = 10},
    {"--sys-io-profiling", SWITCH, "NIC and RoCE, or UB", "io", .products = ON_ALL & ~ON_310P,
     .is_default = true},
    {"--sys-io-sampling-freq", NULL, "samples a second", .needs = "--sys-io-profiling",
     .products = ON_ALL & ~ON_310P & ~ON_200I, .least = 1, .most = 100},
    {"--sys-interconnection-profiling", SWITCH, "HCCS, PCIe and SIO", "interconnect",
     .products = ON_ALL & ~ON_200I, .is_default = true},
    {"--sys-interconnection-freq", NULL, "samples a second",
     .needs = "--sys-interconnection-profiling", .least = 1, .most = 50},
    {"--dvpp-profiling", SWITCH, "the media engines", .collects = "dvpp"},
    {"--dvpp-freq", NULL, "samples a second", .needs = "--dvpp-profiling", .least = 1, .most = 100},
    {"--instr-profiling", SWITCH, "AI Core bandwidth and latency", "instructions",
     .products = ON_A2 | ON_A3 | ON_950, .needs_application = true},
    {"--instr-profiling-freq", NULL, "cycles between samples", .needs = "--instr-profiling",
     .products = ON_A2 | ON_A3, .least = 300, .most = 30000},
    {"--ascendcl", SWITCH, "AscendCL calls", OF_APPLICATION},
    {"--model-execution", SWITCH, "model execution", OF_APPLICATION},
    {"--runtime-api", SWITCH, "runtime calls", OF_APPLICATION},
    {"--hccl", SWITCH, "HCCL operations", OF_APPLICATION},
    {"--task-time", SWITCH "|l0|l1|l2|l3", "task times", OF_APPLICATION},
    {"--aicpu", SWITCH, "AI CPU operators", OF_APPLICATION},
    {"--l2", SWITCH, "the L2 cache", OF_APPLICATION},
    {"--msproftx", SWITCH, "the application's own marks", .needs_application = true},
    {0},
};
// clang-format on

struct choice {
    const struct msprof_wishes *wishes;
    enum product product;
    const char *values[COUNT_OF(msprof_options)];
    struct buffer *error;
};

const struct msprof_option *msprof_option_called(const char *name, size_t length)
{
    for (const struct msprof_option *option = msprof_options; option->name; option++)
        if (strlen(option->name) == length && strncmp(option->name, name, length) == 0)
            return option;
    return NULL;
}

static const char **value_of(struct choice *choice, const char *name)
{
    return &choice->values[msprof_option_called(name, strlen(name)) - msprof_options];
}

static bool is_on(const char *value)
{
    return value && strcmp(value, "off") != 0;
}

PRINTF_LIKE(2) static void refuse(struct choice *choice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!choice->error->length)
        buffer_vprintf(choice->error, format, arguments);
    va_end(arguments);
}

static bool is_listed(const char *list, char separator, const char *word, size_t length)
{
    for (const char *end; *list; list = end + (*end != '\0'))
        if ((size_t)((end = strchrnul(list, separator)) - list) == length &&
            strncmp(list, word, length) == 0)
            return true;
    return false;
}

static bool is_supported(const struct choice *choice, unsigned products)
{
    return !products || !choice->product || products >> choice->product & 1;
}

static void apply_collect(struct choice *choice)
{
    const char *collect = choice->wishes->collect;
    struct buffer words = {0};
    bool has_chosen = collect, wants_all = collect && strcmp(collect, "all") == 0;
    for (const struct msprof_option *option = msprof_options; option->name; option++) {
        choice->values[option - msprof_options] = fact(&choice->wishes->given, option->name);
        has_chosen |= option->collects && is_on(fact(&choice->wishes->given, option->name));
        if (option->collects)
            buffer_printf(&words, "%s,", option->collects);
    }
    for (const char *at = collect, *end; at && !wants_all; at = *end ? end + 1 : NULL)
        if (!is_listed(buffer_text(&words), ',', at, (size_t)((end = strchrnul(at, ',')) - at)))
            refuse(choice, "--collect cannot be '%s': choose from %sor all", collect, words.data);
    for (const struct msprof_option *option = msprof_options; option->name; option++) {
        const char **value = &choice->values[option - msprof_options];
        bool is_named = collect && option->collects &&
                        is_listed(collect, ',', option->collects, strlen(option->collects));
        bool is_implied = wants_all ? option->collects && !option->needs_application
                                    : option->is_default && !has_chosen;
        if (is_named && *value && !is_on(*value))
            refuse(choice, "--collect %s and %s off contradict each other", option->collects,
                   option->name);
        if (!*value && (is_named || (is_implied && is_supported(choice, option->products))))
            *value = "on";
    }
    buffer_free(&words);
}

static void check_metrics(struct choice *choice, const char *value)
{
    static const struct {
        const char *names;
        unsigned products;
    } groups[] = {
        {"ArithmeticUtilization|PipeUtilization|Memory|MemoryL0|MemoryUB|ResourceConflictRatio",
         ON_ALL},
        {"L2Cache", ON_ALL & ~ON_310P},
        {"PipelineExecuteUtilization", ON_200I},
        {"MemoryAccess", ON_A2 | ON_A3}};
    struct buffer names = {0};
    bool is_good = text_starts_with(value, "Custom:");
    int count = 0;
    for (const char *at = is_good ? value + strlen("Custom:") : NULL; at && is_good;) {
        char *end;
        long long number = strtoll(at, &end, strncasecmp(at, "0x", 2) == 0 ? 16 : 10);
        is_good = *at >= '0' && *at <= '9' && number >= 1 && number <= INT32_MAX &&
                  (!*end || *end == ',') && ++count <= MOST_REGISTERS;
        at = *end ? end + 1 : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (is_supported(choice, groups[i].products)) {
            is_good |= is_listed(groups[i].names, '|', value, strlen(value));
            buffer_printf(&names, "%s|", groups[i].names);
        }
    }
    if (!is_good)
        refuse(choice,
               "--aic-metrics cannot be '%s'%s%s: give %sCustom: and up to 8 registers from 0x1 to "
               "0x7FFFFFFF",
               value, choice->product ? " on " : "",
               choice->product ? product_name(choice->product) : "", buffer_text(&names));
    buffer_free(&names);
}

static void check_value(struct choice *choice, const struct msprof_option *option,
                        const char *value)
{
    bool goes_higher = strcmp(option->name, "--sys-hardware-mem-freq") == 0 &&
                       (!choice->product || choice->product == PRODUCT_950);
    int most = goes_higher ? 10000 : option->most, number;
    if (strcmp(option->name, "--aic-metrics") == 0)
        check_metrics(choice, value);
    else if (!option->values && !text_to_int(value, option->least, most, &number))
        refuse(choice, "%s cannot be '%s': give a whole number from %d to %d", option->name, value,
               option->least, most);
    else if (option->values && option != msprof_options &&
             !is_listed(option->values, '|', value, strlen(value)))
        refuse(choice, "%s cannot be '%s': give %s", option->name, value, option->values);
}

static void check_option(struct choice *choice, const struct msprof_option *option,
                         const char *value)
{
    struct buffer products = {0};
    products_describe(&products, option->products);
    check_value(choice, option, value);
    if (is_on(value) && !is_supported(choice, option->products))
        refuse(choice, "%s is not supported on %s, only on %s", option->name,
               product_name(choice->product), buffer_text(&products));
    if (option->needs && !is_on(*value_of(choice, option->needs)))
        refuse(choice, "%s needs %s on", option->name, option->needs);
    if (option->excludes_instructions && is_on(value) &&
        is_on(*value_of(choice, "--instr-profiling")))
        refuse(choice, "--instr-profiling excludes %s: profile twice", option->name);
    if ((option->needs_application || strcmp(value, "task-based") == 0) && is_on(value) &&
        !choice->wishes->application.count)
        refuse(choice, "%s %s needs an application: ranktop profile HOST -- APP", option->name,
               value);
    buffer_free(&products);
}

struct msprof_devices msprof_devices_of(const struct host *host)
{
    struct msprof_devices devices = {0};
    struct ids npus = npus_of(host);
    for (int i = 0; i < MIN(npus.count, MOST_DEVICES); i++) {
        const char *text = fact_of_npu(facts_of(host, 0), "logic id", npus.items[i]);
        int logic_id = i;
        if (text)
            text_to_int(text, 0, MOST_DEVICES - 1, &logic_id);
        ids_add(&devices.logic_ids, logic_id);
        devices.physical_ids[logic_id] = npus.items[i];
    }
    ids_free(&npus);
    return devices;
}

static void refuse_device(struct choice *choice, int id, const struct ids *npus)
{
    struct buffer known = {0};
    ids_describe(&known, "logic id", npus);
    refuse(choice, "--sys-devices names %d, and there is no such NPU: it has %s", id, known.data);
    buffer_free(&known);
}

static struct ids chosen_devices(struct choice *choice, const struct ids *npus)
{
    const char *list = *value_of(choice, "--sys-devices");
    struct ids chosen = {0};
    char *copy = duplicate_text(list && strcmp(list, "all") != 0 ? list : "all"),
         *rest = strcmp(copy, "all") ? copy : NULL;
    for (char *word; (word = strsep(&rest, ","));) {
        int id = 0;
        if (!text_to_int(word, 0, MOST_DEVICES - 1, &id))
            refuse(choice, "--sys-devices cannot be '%s': give all, or ids below 64 such as 0,1,4",
                   list);
        else if (npus->count && !ids_contain(npus, id))
            refuse_device(choice, id, npus);
        ids_add(&chosen, id);
    }
    free(copy);
    return chosen;
}

/*
 * On an A3 or a 950, chips 2n and 2n + 1 share an OS, which one run can profile for only one. In a
 * container their logic ids are still neighbours, so odd and even ones always part them.
 */
static int count_passes(const struct choice *choice, struct ids *devices,
                        const struct msprof_devices *known)
{
    const struct ids *npus = &known->logic_ids;
    bool reads_os = false, has_pair = false;
    for (const struct msprof_option *option = msprof_options; option->name; option++)
        reads_os |= option->shares_os && is_on(choice->values[option - msprof_options]);
    if (!reads_os || choice->wishes->application.count ||
        (choice->product != PRODUCT_A3 && choice->product != PRODUCT_950))
        return 1;
    for (int i = devices->count ? INT32_MAX : 0; i < (npus->count                     ? npus->count
                                                      : choice->product == PRODUCT_A3 ? 16
                                                                                      : 8);
         i++)
        ids_add(devices, npus->count ? npus->items[i] : i);
    for (int i = 1; i < devices->count; i++) {
        int low = devices->items[i - 1], high = devices->items[i];
        has_pair |= (low ^ 1) == high ||
                    (npus->count && (known->physical_ids[low] ^ 1) == known->physical_ids[high]);
    }
    return 1 + has_pair;
}

static void write_pass(struct choice *choice, struct msprof_passes *passes, int pass,
                       const struct ids *devices)
{
    const struct strings *application = &choice->wishes->application;
    struct strings *words = &passes->words[pass];
    struct buffer list = {0};
    for (int i = 0; i < devices->count; i++)
        if (passes->count == 1 || devices->items[i] % 2 == pass)
            buffer_printf(&list, "%s%d", list.length ? "," : "", devices->items[i]);
    if (!application->count) {
        strings_addf(words, "--sys-devices=%s", list.length ? list.data : "all");
        strings_addf(words, "--sys-period=%d", passes->seconds);
    }
    for (size_t i = 2; i < COUNT_OF(msprof_options); i++)
        if (choice->values[i])
            strings_addf(words, "%s=%s", msprof_options[i].name, choice->values[i]);
    for (int i = 0; i < application->count; i++)
        strings_add(words, application->items[i]);
    buffer_free(&list);
}

static void check_together(struct choice *choice, struct msprof_passes *passes)
{
    const struct msprof_wishes *wishes = choice->wishes;
    const char *period = *value_of(choice, "--sys-period"), **mode = value_of(choice, "--aic-mode");
    bool collects = wishes->application.count;
    for (const struct msprof_option *option = msprof_options; option->name; option++)
        collects |= option->collects && is_on(choice->values[option - msprof_options]);
    if (!collects)
        refuse(choice, "everything is switched off: choose something with --collect");
    if (wishes->application.count &&
        (period || wishes->duration || *value_of(choice, "--sys-devices")))
        refuse(choice, "an application is profiled to its end, on its own devices: leave out "
                       "--duration, --sys-period and --sys-devices");
    if (wishes->application.count && wishes->application.items[0][0] == '-')
        refuse(choice, "the application cannot start with '-': put msprof's options before the --");
    if (wishes->duration > LONGEST_PERIOD * SECOND || (period && wishes->duration))
        refuse(choice, "give --duration or --sys-period, of at most %d seconds", LONGEST_PERIOD);
    if (*mode && strcmp(*mode, "task-based") == 0 && *value_of(choice, "--aic-freq"))
        refuse(choice, "--aic-freq needs --aic-mode sample-based");
    if (!*mode && is_on(*value_of(choice, "--ai-core")) &&
        (!wishes->application.count || *value_of(choice, "--aic-freq")))
        *mode = "sample-based";
    passes->seconds = wishes->application.count ? 0
                      : wishes->duration        ? (int)((wishes->duration + SECOND - 1) / SECOND)
                                                : DEFAULT_PERIOD;
    if (period)
        text_to_int(period, 1, LONGEST_PERIOD, &passes->seconds);
}

bool msprof_plan(const struct msprof_wishes *wishes, enum product product,
                 const struct msprof_devices *npus, struct msprof_passes *passes,
                 struct buffer *error)
{
    struct choice choice = {.wishes = wishes, .product = product, .error = error};
    *passes = (struct msprof_passes){0};
    apply_collect(&choice);
    for (const struct msprof_option *option = msprof_options; option->name; option++)
        if (choice.values[option - msprof_options])
            check_option(&choice, option, choice.values[option - msprof_options]);
    check_together(&choice, passes);
    struct ids devices = chosen_devices(&choice, &npus->logic_ids);
    passes->count = error->length ? 0 : count_passes(&choice, &devices, npus);
    for (int pass = 0; pass < passes->count; pass++)
        write_pass(&choice, passes, pass, &devices);
    ids_free(&devices);
    return !error->length;
}

void msprof_caveats(const struct msprof_passes *passes, const struct host *host,
                    struct strings *caveats)
{
    static const char *const of_system[] = {"--llc-profiling=read", "--llc-profiling=write",
                                            "--sys-profiling=on", "--sys-pid-profiling=on",
                                            "--sys-cpu-profiling=on"};
    int glibc = host ? version_number(fact(facts_of(host, 0), "glibc")) : -1;
    for (size_t i = 0; passes->count && !passes->seconds && i < COUNT_OF(of_system); i++)
        if (strings_find(passes->words, of_system[i]) >= 0)
            strings_add_once(
                caveats, "with a whole-network inference application on a PCIe card (EP mode), "
                         "--llc-profiling, --sys-profiling and --sys-pid-profiling give nothing, "
                         "and --sys-cpu-profiling only the TS CPU: profile without the "
                         "application for those");
    if (glibc >= 0 && glibc < 234 && strings_find(passes->words, "--sys-hardware-mem=on") >= 0)
        strings_add_once(caveats, "with a glibc before 2.34, --sys-hardware-mem can hit its bug "
                                  "19329: if msprof crashes, give --sys-hardware-mem off");
}

void msprof_passes_free(struct msprof_passes *passes)
{
    for (size_t i = 0; i < COUNT_OF(passes->words); i++)
        strings_free(&passes->words[i]);
}
