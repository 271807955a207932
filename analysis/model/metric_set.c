#include "analysis/model/metric_set.h"

#include <ctype.h>
#include <string.h>

#include "analysis/model/model.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_SUBJECTS = 1 << 16, MOST_MEASURES = 1024 };

struct metric_set *metric_set_find(const struct model *model, const char *source,
                                   const char *subject)
{
    struct metric_set wanted;
    text_copy(wanted.source, sizeof wanted.source, source);
    text_copy(wanted.subject, sizeof wanted.subject, subject);
    for (int i = model->metric_set_count - 1; i >= 0; i--)
        if (strcmp(model->metric_sets[i]->subject, wanted.subject) == 0 &&
            strcmp(model->metric_sets[i]->source, wanted.source) == 0)
            return model->metric_sets[i];
    return NULL;
}

struct metric_set *metric_set_for(struct model *model, const char *source, const char *subject)
{
    struct metric_set *set = metric_set_find(model, source, subject);
    if (model->metric_set_count == MOST_SUBJECTS)
        strings_add_once(&model->gaps,
                         "some measurements are left out: the limit is 65536 subjects");
    if (set || model->metric_set_count == MOST_SUBJECTS)
        return set;
    set = NEW(struct metric_set, 1);
    set->device = -1;
    text_copy(set->source, sizeof set->source, source);
    text_copy(set->subject, sizeof set->subject, subject);
    PUSH(model->metric_sets, model->metric_set_count, set);
    return set;
}

struct measure *measure_find(const struct metric_set *set, const char *name)
{
    for (int i = 0; set && i < set->count; i++)
        if (strcmp(set->items[i].name, name) == 0)
            return &set->items[i];
    return NULL;
}

void measure_average(struct metric_set *set, const char *name, double value)
{
    struct measure *measure = measure_find(set, name);
    if (!set || !(fabs(value) < 1e100))
        return;
    if (measure)
        measure->value =
            measure->count++ ? measure->value + (value - measure->value) / measure->count : value;
    else if (set->count < MOST_MEASURES)
        PUSH(set->items, set->count, (struct measure){duplicate_text(name), value, 1, false});
    else
        text_copy(set->note, sizeof set->note, "the rest is over the limit of 1024 measures");
}

void measure_set(struct metric_set *set, const char *name, double value)
{
    struct measure *measure = measure_find(set, name);
    if (measure)
        measure->count = 0;
    measure_average(set, name, value);
}

void measures_free(struct model *model)
{
    for (int i = 0; i < model->metric_set_count; i++) {
        for (int k = 0; k < model->metric_sets[i]->count; k++)
            free(model->metric_sets[i]->items[k].name);
        free(model->metric_sets[i]->items);
        free(model->metric_sets[i]);
    }
    free(model->metric_sets);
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
