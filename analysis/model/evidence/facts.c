#include "analysis/model/evidence/facts.h"

#include <stdio.h>
#include <string.h>

#include "analysis/model/model.h"
#include "probes/common/memory.h"

enum { MOST_FACT_BYTES = 8 << 20, MOST_SUBJECTS = 512, MOST_FACTS = 2048 };

const struct facts *facts_of(const struct host *host, int pid)
{
    for (int i = host->subject_count - 1; i >= 0; i--)
        if (host->subjects[i].pid == pid)
            return &host->subjects[i];
    return NULL;
}

const char *facts_ingest(struct host *host, struct cursor *payload)
{
    char key[128], value[FACT_BYTES];
    int pid = cursor_up_to(payload, INT32_MAX);
    cursor_text(payload, key, sizeof key);
    cursor_text(payload, value, sizeof value);
    struct facts *facts = (struct facts *)facts_of(host, pid);
    host->fact_bytes += strlen(key) + strlen(value);
    if (host->fact_bytes > MOST_FACT_BYTES ||
        (facts ? facts->keys.count == MOST_FACTS : host->subject_count == MOST_SUBJECTS))
        return "a host is over the limit on facts about its set-up";
    if (!facts) {
        PUSH(host->subjects, host->subject_count, (struct facts){.pid = pid});
        facts = &host->subjects[host->subject_count - 1];
    }
    facts_add(facts, key, value);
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
