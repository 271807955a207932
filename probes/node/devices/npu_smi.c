/* Ascend NPUs through npu-smi, where DCMI cannot be loaded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/devices/tool.h"
#include "probes/node/worker.h"

static void read_details(struct round *round, const char *path, const struct listed_device *npu)
{
    static const char *const of_card[] = {"usages", "common", "ecc"}, *const of_chip[] = {"hccs",
                                                                                          "health"};
    struct sample details = sample_new(PART_NPU, npu->sample.index, SOURCE_DETAILS);
    for (size_t i = 0; i < COUNT_OF(of_card); i++)
        npu_smi_parse_details(
            tool_run(round->probe, path, "info -t %s -i %d", of_card[i], npu->card), npu->chip,
            &details);
    for (size_t i = 0; i < COUNT_OF(of_chip); i++)
        npu_smi_parse_details(tool_run(round->probe, path, "info -t %s -i %d -c %d", of_chip[i],
                                       npu->card, npu->chip),
                              0, &details);
    round_send(round, &details);
}

/* Logic ids number the chips that are visible, which is all there is to go by without a map. */
static void note_npus(struct round *round, const char *path, const struct device_list *list)
{
    const char *map = list->count ? tool_run(round->probe, path, "info -m") : "";
    for (int i = 0; i < list->count; i++) {
        const struct listed_device *npu = &list->devices[i];
        int logic_id = npu->is_950 ? npu->card : npu_smi_logic_id(map, npu->card, npu->chip);
        hccn_note_npu(&(struct known_npu){npu->sample.index, logic_id < 0 ? i : logic_id, npu->card,
                                          npu->is_950, false});
    }
}

static bool read_npus(struct round *round)
{
    static bool seen[MOST_DEVICES];
    static unsigned turn;
    char *path = tool_find("npu-smi"), said[128];
    if (!path)
        return false;
    struct device_list list = {0};
    char *text = tool_run(round->probe, path, "info");
    const char *first = text + strspn(text, "+-=| \t\r\n");
    snprintf(said, sizeof said, "%.*s", tool_line_length(first), first);
    bool found = npu_smi_parse_info(text, &list);
    if (!found)
        round_problem(round, "NPUs are not read: npu-smi gave an error or an unknown layout: %s",
                      said);
    device_list_send(&list, round, seen);
    if (list.count > board->npu_count || round->is_first)
        note_npus(round, path, &list);
    int64_t until = clock_now() + DETAILS_TIME;
    for (int i = 0; !round->is_first && i < list.count && clock_now() < until; i++)
        read_details(round, path, &list.devices[turn++ % (unsigned)list.count]);
    device_list_free(&list);
    free(path);
    return found;
}

const struct backend npu_smi_backend = {.read = read_npus};
