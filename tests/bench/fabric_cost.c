/*
 * fabric_cost HOSTS simulates 8 ports on each. For a slow port, a lossy port and a slow leaf switch
 * it prints the seconds until a finding, and the findings and named ports 8 s later; then the
 * milliseconds of CPU that a second's diagnosis takes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "probes/common/clock.h"
#include "tests/support/fabric.h"

static int fault;

static struct harm harm_of(const struct port *from, const struct port *to, uint32_t flow_label)
{
    (void)flow_label;
    const struct port *ends[] = {from, to};
    for (int i = 0; i < 2; i++)
        if (ends[i]->slot == 3 && (fault == 2 ? ends[i]->host / 32 == 1 : ends[i]->host == 40))
            return fault == 1 ? (struct harm){.loss = 0.075} : (struct harm){.delay = 1e6};
    return (struct harm){0};
}

int main(int count, char **arguments)
{
    int64_t spent = 0;
    for (fault = 0; count == 2 && fault < 3; fault++) {
        struct fabric fabric = {.hosts = (int)strtol(arguments[1], NULL, 10), .rails = 8};
        fabric_start(&fabric);
        fabric_run(&fabric, 8);
        fabric.harm = harm_of;
        int seconds = 1;
        while (seconds < 60 && !fabric_run(&fabric, 1))
            seconds++;
        fabric_run(&fabric, 7);
        fabric_exchange(&fabric);
        int64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        feed_tick(&fabric.model);
        spent += clock_read(CLOCK_PROCESS_CPUTIME_ID) - began;
        const struct findings *findings = &fabric.model.diagnosis->findings;
        printf("%d %d %d\n", seconds, findings->count,
               findings->count ? findings->items[0].ports.count : 0);
        engine_close(&fabric.model);
    }
    printf("%.1f\n", (double)spent / 3 / MILLISECOND);
    return count != 2;
}
