/*
 * A gate lets a few hosts at a time do something costly: look up a route, start a program, or log
 * in to one server, which drops connections beyond its MaxStartups. A place is given up after a
 * second whatever happens, so that dead hosts delay no others.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { GATE_NONE, GATE_ROUTING, GATE_PROGRAM, GATE_FIRST_SERVER };

struct gate_place {
    int gate;
    int64_t until;
};

int gate_of_server(uint64_t hash);
bool gate_enter(struct gate_place *place, int gate);
void gate_expire(struct gate_place *place);
void gate_leave(struct gate_place *place);
