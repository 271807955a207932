/* Prints the nanoseconds that one ranktop_wait takes, in the best of several rounds. */
#include <stdio.h>

#include "probes/common/clock.h"
#include "probes/job/ranktop.h"

enum { SIZE = 256, CALLS = 1 << 24, ROUNDS = 7 };

int main(void)
{
    struct ranktop *handle = ranktop_open("bench", 0, SIZE);
    if (!handle)
        return 1;
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_now();
        for (int call = 0; call < CALLS; call++)
            ranktop_wait(handle, call % SIZE, 1000);
        int64_t time = clock_now() - start;
        best = MIN(best, time);
    }
    ranktop_close(handle);
    printf("%f\n", (double)best / CALLS);
    return 0;
}
