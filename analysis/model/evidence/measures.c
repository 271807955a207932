#include "analysis/model/evidence/measures.h"

#include <ctype.h>
#include <string.h>

#include "analysis/model/model.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_SUBJECTS = 1 << 16, MOST_MEASURES = 1024 };

struct measured *measured_find(const struct model *model, const char *source, const char *subject)
{
    struct measured wanted;
    text_copy(wanted.source, sizeof wanted.source, source);
    text_copy(wanted.subject, sizeof wanted.subject, subject);
    for (int i = model->measured_count - 1; i >= 0; i--)
        if (strcmp(model->measured[i]->subject, wanted.subject) == 0 &&
            strcmp(model->measured[i]->source, wanted.source) == 0)
            return model->measured[i];
    return NULL;
}

struct measured *measured_for(struct model *model, const char *source, const char *subject)
{
    struct measured *measured = measured_find(model, source, subject);
    if (model->measured_count == MOST_SUBJECTS)
        strings_add_once(&model->unchecked,
                         "some measurements are left out: the limit is 65536 subjects");
    if (measured || model->measured_count == MOST_SUBJECTS)
        return measured;
    measured = NEW(struct measured, 1);
    measured->device = -1;
    text_copy(measured->source, sizeof measured->source, source);
    text_copy(measured->subject, sizeof measured->subject, subject);
    PUSH(model->measured, model->measured_count, measured);
    return measured;
}

struct measure *measure_find(const struct measured *measured, const char *name)
{
    for (int i = 0; measured && i < measured->count; i++)
        if (strcmp(measured->items[i].name, name) == 0)
            return &measured->items[i];
    return NULL;
}

void measure_average(struct measured *measured, const char *name, double value)
{
    struct measure *measure = measure_find(measured, name);
    if (!measured || !(fabs(value) < 1e100))
        return;
    if (measure)
        measure->value =
            measure->count++ ? measure->value + (value - measure->value) / measure->count : value;
    else if (measured->count < MOST_MEASURES)
        PUSH(measured->items, measured->count,
             (struct measure){duplicate_text(name), value, 1, false});
    else
        text_copy(measured->note, sizeof measured->note,
                  "the rest is over the limit of 1024 measures");
}

void measure_set(struct measured *measured, const char *name, double value)
{
    struct measure *measure = measure_find(measured, name);
    if (measure)
        measure->count = 0;
    measure_average(measured, name, value);
}

/* A total also gives its growth in a second, unless it has been reset. */
void measures_ingest(struct model *model, int host, struct cursor *payload)
{
    char subject[96], name[128], text[40];
    cursor_text(payload, subject, sizeof subject);
    struct measured *measured = measured_for(model, model->hosts[host].name, subject);
    struct buffer rate = {0};
    while (measured && cursor_left(payload)) {
        cursor_text(payload, name, sizeof name);
        cursor_text(payload, text, sizeof text);
        const struct measure *before = measure_find(measured, name);
        double value = strtod(text, NULL),
               seconds = (double)(model->now - measured->read_at) / SECOND;
        buffer_clear(&rate);
        buffer_printf(&rate, "%.*s_per_second", (int)strlen(name) - 6, name);
        if (text_ends_with(name, "_total") && before && value >= before->value && seconds > 0)
            measure_set(measured, rate.data, (value - before->value) / seconds);
        measure_set(measured, name, value);
    }
    if (measured)
        measured->read_at = model->now;
    buffer_free(&rate);
}

void measures_free(struct model *model)
{
    for (int i = 0; i < model->measured_count; i++) {
        for (int k = 0; k < model->measured[i]->count; k++)
            free(model->measured[i]->items[k].name);
        free(model->measured[i]->items);
        free(model->measured[i]);
    }
    free(model->measured);
}

void measure_name_add(struct buffer *name, const char *words)
{
    for (bool needs_gap = true; *words && name->length < 120; words++) {
        char letter[2] = {(char)tolower((unsigned char)*words)};
        const char *word = *words == '%'                   ? "percent"
                           : *words == '/'                 ? "per"
                           : *words > 0 && isalnum(*words) ? letter
                                                           : "";
        needs_gap |= word != letter;
        if (*word)
            buffer_printf(name, "%s%s", needs_gap && name->length ? "_" : "", word);
        needs_gap = word != letter;
    }
}
