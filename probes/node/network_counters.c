#include "probes/node/network_counters.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/text.h"
#include "probes/node/numbers.h"

int network_counters_each(network_counters_found *found, void *context)
{
    enum { BYTES = 0, ERRORS = 2, DROPS = 3, SENT = 8, FIELDS = 16 };
    FILE *file = fopen("/proc/net/dev", "re");
    int count = 0;
    for (char line[512]; file && fgets(line, sizeof line, file);) {
        double fields[FIELDS];
        char *colon = strchr(line, ':');
        if (!colon || numbers_in(colon + 1, fields, FIELDS) != FIELDS)
            continue;
        *colon = '\0';
        const char *name = text_trim(line);
        if (strcmp(name, "lo") == 0)
            continue;
        struct sample counters = sample_new(PART_INTERFACE, 0, SOURCE_COSTLY);
        counters.values[METRIC_RECEIVED] = fields[BYTES];
        counters.values[METRIC_SENT] = fields[SENT + BYTES];
        counters.values[METRIC_ERRORS] = fields[ERRORS] + fields[SENT + ERRORS];
        counters.values[METRIC_DROPS] = fields[DROPS] + fields[SENT + DROPS];
        found(name, &counters, context);
        count++;
    }
    if (file)
        fclose(file);
    return count;
}
