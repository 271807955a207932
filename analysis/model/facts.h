/* How a host or a process is set up, as named texts. ranktop-records(5) lists the names. */
#pragma once

#include "analysis/util/words.h"

struct facts {
    int pid;                     /* 0 for the host */
    struct strings keys, values; /* a key may repeat */
};

struct host;

const struct facts *facts_of(const struct host *host, int pid); /* may be NULL */
void facts_add(struct facts *facts, const char *key, const char *value);
/* The last value, or NULL. `facts` may be NULL. A variable's key is its name after a '$'. */
const char *fact(const struct facts *facts, const char *key);
const char *fact_of_npu(const struct facts *facts, const char *key, int npu);
bool fact_is(const struct facts *facts, const char *key, const char *value);
void facts_free(struct facts *facts);
