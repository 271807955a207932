#include "remote/transport/gate.h"

#include "probes/common/clock.h"
#include "remote/system/loop.h"

enum { GATES = 1 << 16, PLACES = 8 };
static uint8_t taken[GATES];

int gate_of_server(uint64_t hash)
{
    return GATE_FIRST_SERVER + (int)(hash % (GATES - GATE_FIRST_SERVER));
}

bool gate_enter(struct gate_place *place, int gate)
{
    if (taken[gate] == PLACES)
        return false;
    taken[gate]++;
    *place = (struct gate_place){gate, clock_now() + SECOND};
    return true;
}

void gate_expire(struct gate_place *place)
{
    if (place->gate && clock_now() > place->until)
        gate_leave(place);
}

void gate_leave(struct gate_place *place)
{
    if (!place->gate)
        return;
    taken[place->gate]--;
    place->gate = GATE_NONE;
    loop_nudge();
}
