/* Gives each name and each stack a number, so that the console is told of it only once. */
#pragma once

#include "probes/common/stacks.h"
#include "probes/node/probe.h"

struct frame {
    uint16_t function, file; /* names; 0 is the empty one */
    uint32_t line;           /* 0 where it has none */
};

/* These give 0 once their table is full. */
uint16_t names_add(const char *text);
uint16_t names_add_stack(uint16_t caller, struct frame frame); /* a caller of 0 is none */
const char *names_text(uint16_t name);

void names_send_new(struct probe *probe);
/* Empties the tables where one is nearly full, which ends the meaning of every number. */
bool names_make_room(void);
