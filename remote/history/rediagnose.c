/* Diagnoses a recording again, moment by moment, as if it were happening. */
#include <stdlib.h>

#include "remote/history/history.h"
#include "remote/system/progress.h"

static bool read_observed(struct model *observed, const struct chunk *moment,
                          const struct buffer *evidence)
{
    char *copy;
    bool is_read = moment_read(observed, chunk_bytes(moment, &copy), moment->version) &&
                   moment->flags & MOMENT_HAS_OBSERVATIONS &&
                   moment_read_evidence(observed, cursor_over(evidence->data, evidence->length));
    free(copy);
    return is_read;
}

/* A rule may have known more at the time, such as a baseline from pieces that are gone. */
static void note_differences(struct model *model, const struct findings *then)
{
    const struct findings *now = &model->diagnosis->findings;
    for (int i = 0; i < MIN(then->count, 3); i++) {
        int at = 0;
        while (at < now->count && !finding_same_cause(&now->items[at], &then->items[i]))
            at++;
        if (at == now->count)
            strings_addf(&model->remarks, "when it was recorded, ranktop also found: %s",
                         then->items[i].summary);
    }
}

void rediagnose(struct model *model, const struct history *recorded)
{
    const struct model_settings given = model->settings;
    struct buffer evidence = {0};
    struct findings then = {0};
    int damaged = 0, count = recorded->moments.count;
    for (int number = 0, change = 0; number < count; number++) {
        for (char *copy;
             change < recorded->evidence.count && recorded->evidence.items[change].time <= number;
             free(copy))
            evidence_apply_change(&evidence,
                                  chunk_bytes(&recorded->evidence.items[change++], &copy));
        struct model observed;
        if (read_observed(&observed, &recorded->moments.items[number], &evidence)) {
            struct model_settings *settings = &observed.settings;
            settings->hang_after = given.hang_after ? given.hang_after : settings->hang_after;
            settings->ranks_per_host =
                given.ranks_per_host ? given.ranks_per_host : settings->ranks_per_host;
            engine_take_moment(model, &observed);
            findings_free(&then);
            then = observed.diagnosis->findings;
            observed.diagnosis->findings = (struct findings){0};
        } else {
            damaged++;
        }
        engine_close(&observed);
        if (number % 256 == 255)
            progress_show((double)number / count, "%d of %d moments diagnosed", number, count);
    }
    progress_clear();
    note_differences(model, &then);
    if (!model->diagnosis->concluded)
        diagnosis_sum_up(model);
    if (damaged)
        strings_addf(&model->gaps, "%d of the recording's %d moments are damaged, and are left out",
                     damaged, count);
    findings_free(&then);
    buffer_free(&evidence);
}
