#include "analysis/model/facts.h"

#include <stdio.h>
#include <string.h>

#include "analysis/model/model.h"
#include "probes/common/memory.h"

const struct facts *facts_of(const struct host *host, int pid)
{
    for (int i = host->subject_count - 1; i >= 0; i--)
        if (host->subjects[i].pid == pid)
            return &host->subjects[i];
    return NULL;
}

void facts_add(struct facts *facts, const char *key, const char *value)
{
    strings_add(&facts->keys, key);
    strings_add(&facts->values, value);
}

const char *fact(const struct facts *facts, const char *key)
{
    int at = facts ? strings_find(&facts->keys, key) : -1;
    return at < 0 ? NULL : facts->values.items[at];
}

const char *fact_of_npu(const struct facts *facts, const char *key, int npu)
{
    char whole[96];
    snprintf(whole, sizeof whole, "%s of npu %d", key, npu);
    return fact(facts, whole);
}

bool fact_is(const struct facts *facts, const char *key, const char *value)
{
    const char *found = fact(facts, key);
    return found && strcmp(found, value) == 0;
}

void facts_free(struct facts *facts)
{
    strings_free(&facts->keys);
    strings_free(&facts->values);
}
