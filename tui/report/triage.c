/* Triage's verdict: as one screen of text, and in JSON. */
#include "tui/report/json.h"
#include "tui/report/report.h"
#include "tui/words/wording.h"

enum { MOST_SUSPECTS = 4, MOST_LINES = 5 };

static void write_suspect(struct buffer *out, const struct model *model,
                          const struct prime_suspect *suspect, int place)
{
    const struct finding *finding = suspect->finding;
    buffer_printf(out, "  %d %-10s %s", place + 1, finding ? finding_label(finding).text : "DOWN",
                  suspect->summary);
    if (finding && finding->since)
        buffer_printf(out, ", since %s", local_phrase(model, finding->since, "%T").text);
    buffer_printf(out, "\n");
    int first = finding && finding_first_evidence(finding);
    for (int i = first; finding && i < MIN(finding->evidence.count, first + (place ? 1 : 3)); i++)
        buffer_printf(out, "%15s%s\n", "", finding->evidence.items[i]);
    if (finding && finding->advice && !place)
        buffer_printf(out, "%15snext: %s\n", "", finding->advice);
}

static void write_some(struct buffer *out, const char *title, const struct strings *first,
                       const struct strings *second)
{
    int count = first->count + second->count;
    if (count)
        buffer_printf(out, "%s\n", title);
    for (int i = 0; i < MIN(count, MOST_LINES); i++)
        buffer_printf(out, "  %s\n",
                      i < first->count ? first->items[i] : second->items[i - first->count]);
    if (count > MOST_LINES)
        buffer_printf(out, "  (%d more in the bundle's report.json)\n", count - MOST_LINES);
}

void report_triage(struct buffer *out, const struct report *report)
{
    const struct triage *triage = report->triage;
    const struct strings none = {0};
    buffer_printf(out, triage->suspect_count ? "Suspects, the likeliest first\n"
                                             : "No suspect, in what could be seen\n");
    for (int i = 0; i < MIN(triage->suspect_count, MOST_SUSPECTS); i++)
        write_suspect(out, report->model, &triage->suspects[i], i);
    if (triage->suspect_count > MOST_SUSPECTS)
        buffer_printf(out, "  (%d more in the bundle's report.json)\n",
                      triage->suspect_count - MOST_SUSPECTS);
    for (int i = 0; i < triage->ruled_out.count; i++)
        buffer_printf(out, "%s  %s\n", i ? "" : "Ruled out\n", triage->ruled_out.items[i]);
    write_some(out, "Could not be seen", &report->unseen, &triage->beyond_sight);
    write_some(out, "Notes", &report->notes, &none);
    write_some(out, "Next commands, of which none has been run", &triage->commands, &none);
}

void json_add_triage(cJSON *root, const struct triage *triage)
{
    cJSON *suspects = cJSON_AddArrayToObject(root, "suspects");
    for (const struct prime_suspect *own = triage->suspects;
         own && own < triage->suspects + triage->suspect_count; own++) {
        cJSON *object = json_add_item(suspects);
        json_add_text(object, "kind",
                      own->finding ? finding_kind_name(own->finding->kind) : "down");
        json_add_strings(object, "hosts", &own->hosts);
        cJSON *ranks = cJSON_AddArrayToObject(object, "ranks");
        for (int i = 0; own->finding && i < own->finding->ranks.count; i++)
            cJSON_AddItemToArray(ranks, cJSON_CreateNumber(own->finding->ranks.items[i]));
        json_add_text(object, "summary", own->summary);
        json_add_strings(object, "evidence",
                         own->finding ? &own->finding->evidence : &(struct strings){0});
    }
    json_add_strings(root, "ruled_out", &triage->ruled_out);
    json_add_strings(root, "beyond_sight", &triage->beyond_sight);
    json_add_strings(root, "commands", &triage->commands);
}
