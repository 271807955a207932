/* What Huawei's tools say of the NPUs' set-up. All NPUs are asked at once, one question at a time.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/numbers.h"
#include "probes/node/tasks/tasks.h"

static void send_for_npu(struct probe *probe, const char *key, const struct known_npu *npu,
                         const char *value, const char *ends)
{
    char name[32], text[64];
    snprintf(name, sizeof name, "npu %d", npu->physical_id);
    snprintf(text, sizeof text, "%.*s", value ? (int)strcspn(value, ends) : 0, value ? value : "");
    fact_send_of(probe, key, name, text);
}

static void send_count(struct probe *probe, const char *key, const struct known_npu *npu, int count)
{
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    send_for_npu(probe, key, npu, text, "");
}

static void send_after(struct probe *probe, const char *key, const struct known_npu *npu,
                       const char *output, const char *before)
{
    const char *at = strstr(output, before);
    if (at && !isnan(number_in(at += strlen(before))))
        send_for_npu(probe, key, npu, at, " ]\r\n");
}

static void take_port(struct probe *probe, const struct known_npu *npu, const char *output)
{
    struct ub_port ports[MOST_UB_PORTS];
    const char *link = tool_value(output, "link status", 0);
    int count = hccn_parse_ub_ports(output, ports), up = tool_says(link, "UP");
    for (int i = 0; i < count; i++)
        up += ports[i].is_up;
    if (count || up || tool_says(link, "DOWN"))
        send_count(probe, "ports up", npu, up);
    send_after(probe, "address", npu, output, "ipaddr:");
    send_after(probe, "tls switch", npu, output, "tls switch[");
    send_after(probe, "link rate", npu, output, "Speed: ");
}

static void take_board(struct probe *probe, const struct known_npu *npu, const char *output)
{
    const char *firmware = tool_value(output, "Firmware Version", 0),
               *device = tool_value(output, "PCI Device ID", 0);
    send_for_npu(probe, "compatibility", npu, tool_value(output, "Compatibility", 0), "\r\n");
    if (!isnan(number_in(firmware)))
        send_for_npu(probe, "firmware", npu, firmware, " \r\n");
    if (tool_says(device, "0x"))
        fact_send(probe, 0, "pci device", "%#lx", strtoul(device, NULL, 16));
}

typedef void answer_taker(struct probe *probe, const struct known_npu *npu, const char *output);

struct question {
    const char *tool;
    const char *before, *after; /* the NPU's number */
    enum { BY_PHYSICAL_ID, BY_LOGIC_ID, BY_CARD } number;
    enum { OF_ALL, OF_950, OF_OTHERS } products;
    answer_taker *take;
};

static bool is_asked(const struct question *question, int index)
{
    const struct known_npu *npu = &board->npus[index];
    if (question->number == BY_CARD && index && npu[-1].card == npu->card)
        return false;
    return question->products == OF_ALL || (question->products == OF_950) == npu->is_950;
}

/* Returns false where the tool hung. */
static bool ask_all(struct probe *probe, const struct question *question)
{
    struct tool tools[MOST_DEVICES];
    const struct known_npu *asked[MOST_DEVICES];
    char *path = tool_find(question->tool), words[64];
    int count = 0;
    for (int i = 0; path && i < MIN(board->npu_count, MOST_DEVICES); i++) {
        const struct known_npu *npu = asked[count] = &board->npus[i];
        const int numbers[] = {npu->physical_id, npu->logic_id, npu->card};
        snprintf(words, sizeof words, "%s %d%s", question->before, numbers[question->number],
                 question->after);
        if (is_asked(question, i))
            tools[count++] = tool_start_with(path, words);
    }
    bool has_answered = tool_wait(tools, count, clock_now() + TOOL_TIME);
    for (int i = 0; i < count; i++) {
        question->take(probe, asked[i], buffer_text(&tools[i].output));
        tool_end(&tools[i]);
    }
    probe_send(probe, RECORD_HEARTBEAT);
    free(path);
    return has_answered;
}

static void send_topology(struct probe *probe)
{
    char *path = tool_find("npu-smi"), name[32];
    if (!path)
        return;
    struct buffer links = {0};
    struct tool tool = tool_start_with(path, "info -t topo");
    bool is_whole = tool_wait(&tool, 1, clock_now() + TOOL_TIME);
    int count = npu_smi_parse_topology(buffer_text(&tool.output), &links);
    snprintf(name, sizeof name, "%d NPUs", count);
    if (is_whole && count > 1)
        fact_send_of(probe, "topology", name, links.data);
    probe_send(probe, RECORD_HEARTBEAT);
    buffer_free(&links);
    tool_end(&tool);
    free(path);
}

void inspect_npus(struct probe *probe)
{
    static const struct question questions[] = {
        {"hccn_tool", "-i", " -link -g", BY_PHYSICAL_ID, OF_OTHERS, take_port},
        {"hccn_tool", "-i", " -ip -g", BY_PHYSICAL_ID, OF_OTHERS, take_port},
        {"hccn_tool", "-i", " -tls -g", BY_PHYSICAL_ID, OF_OTHERS, take_port},
        {"hccn_tool", "-i", " -speed -g", BY_PHYSICAL_ID, OF_OTHERS, take_port},
        {"hccn_tool", "-g -dev_info -i", "", BY_LOGIC_ID, OF_950, take_port},
        {"hccn_tool", "-g -tls -i", "", BY_LOGIC_ID, OF_950, take_port},
        {"npu-smi", "info -t board -i", "", BY_CARD, OF_ALL, take_board}};
    if (!board->npu_count)
        return;
    const char *hung = ""; /* it is not asked again, since triage has little time */
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (strcmp(questions[i].tool, hung) != 0 && !ask_all(probe, &questions[i]))
            hung = questions[i].tool;
    if (strcmp(hung, "npu-smi") != 0)
        send_topology(probe);
    for (int i = 0; i < MIN(board->npu_count, MOST_DEVICES); i++) {
        const struct known_npu *npu = &board->npus[i];
        send_count(probe, "logic id", npu, npu->logic_id);
        if (npu->is_950)
            continue;
        send_for_npu(probe, "configured address", npu,
                     npu_configuration("address", npu->physical_id), " ");
        send_for_npu(probe, "mtu", npu, npu_configuration("mtu", npu->physical_id), " ");
    }
}
