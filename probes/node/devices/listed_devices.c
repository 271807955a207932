#include "probes/common/memory.h"
#include "probes/node/devices/devices.h"
#include "probes/node/devices/parsers.h"

struct listed_device *device_list_add(struct device_list *list, enum part_kind kind, int index)
{
    for (int i = 0; i < list->count; i++)
        if (list->devices[i].sample.index == index)
            return NULL;
    if (index < 0 || list->count == MOST_DEVICES)
        return NULL;
    PUSH(list->devices, list->count,
         (struct listed_device){.sample = sample_new(kind, index, SOURCE_COSTLY)});
    list->devices[list->count - 1].sample.values[METRIC_LOST] = 0;
    return &list->devices[list->count - 1];
}

void device_list_free(struct device_list *list)
{
    while (list->count)
        sample_free(&list->devices[--list->count].sample);
    free(list->devices);
    list->devices = NULL;
}

void device_list_send(struct device_list *list, struct round *round, bool seen[MOST_DEVICES])
{
    bool is_listed[MOST_DEVICES] = {0};
    for (struct listed_device *device = list->devices; device < list->devices + list->count;
         device++) {
        if (device->sample.index < MOST_DEVICES)
            seen[device->sample.index] = is_listed[device->sample.index] = true;
        round_add_bus(&device->sample, device->bus);
        round_send(round, &device->sample);
    }
    for (int index = 0; list->count && index < MOST_DEVICES; index++) {
        if (seen[index] && !is_listed[index]) {
            struct sample lost = sample_new(list->devices->sample.kind, index, SOURCE_COSTLY);
            lost.values[METRIC_LOST] = 1;
            round_send(round, &lost);
        }
    }
}
