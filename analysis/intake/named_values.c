/* Records whose values go by name: facts about a set-up, and a service's measures. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_FACT_BYTES = 8 << 20, MOST_SUBJECTS = 512, MOST_FACTS = 2048 };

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

/* A total also gives its growth in a second, unless it has been reset. */
void measures_ingest(struct model *model, int host, struct cursor *payload)
{
    char subject[96], name[128], text[40];
    cursor_text(payload, subject, sizeof subject);
    struct metric_set *set = metric_set_for(model, model->hosts[host].name, subject);
    struct buffer rate = {0};
    while (set && cursor_left(payload)) {
        cursor_text(payload, name, sizeof name);
        cursor_text(payload, text, sizeof text);
        const struct measure *before = measure_find(set, name);
        double value = strtod(text, NULL), seconds = (double)(model->now - set->read_at) / SECOND;
        buffer_clear(&rate);
        buffer_printf(&rate, "%.*s_per_second", (int)strlen(name) - 6, name);
        if (text_ends_with(name, "_total") && before && value >= before->value && seconds > 0)
            measure_set(set, rate.data, (value - before->value) / seconds);
        measure_set(set, name, value);
    }
    if (set)
        set->read_at = model->now;
    buffer_free(&rate);
}
