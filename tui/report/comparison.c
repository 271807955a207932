/* What `compare` prints. ranktop(1) lists the fields of its JSON. */
#include "tui/report/comparison.h"

#include <stdlib.h>

#include "tui/report/json.h"
#include "tui/report/svg.h"
#include "tui/words/wording.h"

enum { LONGEST_BAR = 420, BAR_LEFT = 330, BAR_HEIGHT = 9 };

static const char *const sides[SIDES] = {"before", "after"};

static const char *verdict_of(const struct comparison *comparison)
{
    return comparison->verdict > 0 ? "slower" : comparison->verdict < 0 ? "faster" : "same";
}

static bool is_told(const double times[SIDES])
{
    return !isnan(times[BEFORE]) && !isnan(times[AFTER]) && times[BEFORE] + times[AFTER] > 0;
}

static void write_headline(struct buffer *out, const struct comparison *comparison)
{
    const struct run *runs = comparison->runs;
    buffer_printf(out, "%s  a %s takes %s, and took %s: %+.1f%%, give or take %.1f",
                  comparison->verdict > 0   ? "SLOWER"
                  : comparison->verdict < 0 ? "FASTER"
                                            : "THE SAME",
                  runs[AFTER].unit, phrase_time(runs[AFTER].step).text,
                  phrase_time(runs[BEFORE].step).text, 100 * comparison->change,
                  100 * comparison->margin);
}

static void write_site(struct buffer *out, const struct where *site)
{
    if (*site->file)
        where_describe(out, site);
    else
        buffer_printf(out, "%.60s", site->function);
}

static void write_times(struct buffer *out, const double times[SIDES])
{
    double growth = times[AFTER] - times[BEFORE];
    struct phrase signed_growth;
    snprintf(signed_growth.text, sizeof signed_growth.text, "%c%.40s", growth < 0 ? '-' : '+',
             phrase_time(fabs(growth)).text);
    buffer_printf(out, "  %9s %9s %9s  ", phrase_time(times[BEFORE]).text,
                  phrase_time(times[AFTER]).text, signed_growth.text);
}

static struct strings other_changes(const struct comparison *comparison)
{
    struct strings lines = {0};
    for (int side = AFTER; side >= BEFORE; side--)
        for (int i = 0; i < comparison->only_in[side].count; i++)
            strings_addf(&lines, "only %s: %s  %s", sides[side],
                         finding_label(&comparison->only_in[side].items[i]).text,
                         comparison->only_in[side].items[i].summary);
    for (int i = 0; i < comparison->difference_count; i++) {
        const struct difference *own = &comparison->differences[i];
        strings_addf(&lines, "%s: %s, and was %s", own->name,
                     own->values[AFTER] ? own->values[AFTER] : "not set",
                     own->values[BEFORE] ? own->values[BEFORE] : "not set");
    }
    return lines;
}

static void write_text(struct buffer *out, const struct comparison *comparison, char *const *paths)
{
    write_headline(out, comparison);
    buffer_printf(out, "\n\n");
    for (int side = 0; side < SIDES; side++) {
        char *path = printable_copy(paths[side]);
        buffer_printf(out, "%-7s %s: %.0f steps\n", sides[side], path,
                      comparison->runs[side].steps);
        free(path);
    }
    const char *heading = "\n     before     after    change  phase\n";
    for (enum code_phase phase = 0; phase < CODE_PHASES; phase++) {
        if (!is_told(comparison->phases[phase]))
            continue;
        buffer_printf(out, "%s", heading);
        write_times(out, comparison->phases[phase]);
        buffer_printf(out, "%s\n", code_phase_name(phase));
        heading = "";
    }
    for (int i = 0; i < comparison->site_count; i++) {
        buffer_printf(out, "%s", i ? "" : "\n     before     after    change  code\n");
        write_times(out, comparison->sites[i].times);
        write_site(out, comparison->sites[i].site);
        buffer_printf(out, "\n");
    }
    struct strings lines = other_changes(comparison);
    report_list(out, "What else differs", &lines);
    report_list(out, "Could not be compared", &comparison->unseen);
    strings_free(&lines);
}

static void add_times(cJSON *object, const double times[SIDES])
{
    json_add_known(object, "before_seconds", round(times[BEFORE] / 1e3) / 1e6);
    json_add_known(object, "after_seconds", round(times[AFTER] / 1e3) / 1e6);
    json_add_known(object, "change_seconds", round((times[AFTER] - times[BEFORE]) / 1e3) / 1e6);
}

static void add_run(cJSON *object, const struct comparison *comparison, const struct model *model,
                    int side, const char *path)
{
    const struct run *run = &comparison->runs[side];
    char *name = printable_copy(path);
    json_add_text(object, "path", name);
    free(name);
    json_add_text(object, "job", run->life->name);
    json_add_known(object, "step_seconds", run->step / SECOND);
    json_add_text(object, "step_source", step_source_name(run->life->source));
    json_add_text(object, "unit", run->unit);
    json_add_known(object, "steps", run->steps);
    cJSON *findings = cJSON_AddArrayToObject(object, "findings");
    for (int i = 0; i < comparison->only_in[side].count; i++)
        json_describe_finding(json_add_item(findings), model, &comparison->only_in[side].items[i],
                              true);
}

static void write_json(struct buffer *out, const struct comparison *comparison,
                       const struct model *models, char *const *paths, int64_t now)
{
    cJSON *root = json_start(now);
    json_add_text(root, "status",
                  report_status_name(comparison->verdict > 0 ? STATUS_FINDINGS : STATUS_OK));
    json_add_text(root, "verdict", verdict_of(comparison));
    json_add_known(root, "change", round(comparison->change * 1e5) / 1e5);
    json_add_known(root, "uncertainty", round(comparison->margin * 1e5) / 1e5);
    for (int side = 0; side < SIDES; side++)
        add_run(cJSON_AddObjectToObject(root, sides[side]), comparison, &models[side], side,
                paths[side]);
    cJSON *phases = cJSON_AddObjectToObject(root, "phases"),
          *functions = cJSON_AddArrayToObject(root, "functions"),
          *differences = cJSON_AddArrayToObject(root, "differences");
    for (enum code_phase phase = 0; phase < CODE_PHASES; phase++)
        if (is_told(comparison->phases[phase]))
            add_times(cJSON_AddObjectToObject(phases, code_phase_name(phase)),
                      comparison->phases[phase]);
    for (int i = 0; i < comparison->site_count; i++) {
        const struct where *site = comparison->sites[i].site;
        cJSON *object = json_add_item(functions);
        json_add_text(object, "function", site->function);
        json_add_text(object, "file", file_base_name(site->file));
        json_add_known(object, "line", *site->file ? (double)site->line : NAN);
        json_add_text(object, "phase", *site->file ? code_phase_name(site->phase) : NULL);
        add_times(object, comparison->sites[i].times);
    }
    for (int i = 0; i < comparison->difference_count; i++) {
        cJSON *object = json_add_item(differences);
        json_add_text(object, "name", comparison->differences[i].name);
        for (int side = 0; side < SIDES; side++)
            json_add_text(object, sides[side], comparison->differences[i].values[side]);
    }
    json_add_strings(root, "unseen", &comparison->unseen);
    json_finish(out, root);
}

/* Empties `label`. */
static void draw_pair(struct page *page, struct buffer *label, const double times[SIDES],
                      double longest)
{
    page->top += 2 * BAR_HEIGHT + 12;
    label->data[MIN(label->length, 38)] = '\0';
    svg_label(page, SVG_LEFT, page->top - 4, SVG_INK, "", label->data);
    for (int side = 0; side < SIDES; side++) {
        int y = page->top - (2 - side) * (BAR_HEIGHT + 1),
            width = (int)(LONGEST_BAR * fmin(times[side] / longest, 1));
        buffer_printf(&page->body,
                      "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
                      BAR_LEFT, y, MAX(width, 1), BAR_HEIGHT, side ? "#f58a2b" : "#9ecae9");
        buffer_clear(label);
        buffer_printf(label, "%s %s", phrase_time(times[side]).text, sides[side]);
        svg_label(page, BAR_LEFT + width + 6, y + BAR_HEIGHT - 1, SVG_FAINT, " font-size=\"10\"",
                  label->data);
    }
    buffer_clear(label);
}

static void write_svg(struct buffer *out, const struct comparison *comparison)
{
    struct page page = {.top = 8};
    struct buffer text = {0};
    const double steps[SIDES] = {comparison->runs[BEFORE].step, comparison->runs[AFTER].step};
    double longest = fmax(steps[BEFORE], steps[AFTER]);
    write_headline(&text, comparison);
    svg_paragraph(&page, 0, comparison->verdict > 0 ? SVG_ALARM : SVG_INK, true, text.data);
    buffer_clear(&text);
    buffer_printf(&text, "the whole %s", comparison->runs[AFTER].unit);
    draw_pair(&page, &text, steps, longest);
    for (int i = 0; i < CODE_PHASES + comparison->site_count; i++) {
        if (i < CODE_PHASES && !is_told(comparison->phases[i]))
            continue;
        if (i < CODE_PHASES)
            buffer_printf(&text, "phase: %s", code_phase_name((enum code_phase)i));
        else
            write_site(&text, comparison->sites[i - CODE_PHASES].site);
        draw_pair(&page, &text,
                  i < CODE_PHASES ? comparison->phases[i]
                                  : comparison->sites[i - CODE_PHASES].times,
                  longest);
    }
    struct strings lines = other_changes(comparison);
    for (int i = 0; i < comparison->unseen.count; i++)
        strings_addf(&lines, "could not be compared: %s", comparison->unseen.items[i]);
    page.top += 8;
    for (int i = 0; i < lines.count; i++)
        svg_paragraph(&page, 0, SVG_FAINT, false, lines.items[i]);
    strings_free(&lines);
    buffer_free(&text);
    svg_finish(out, &page);
}

void report_comparison(struct buffer *out, const struct format *format,
                       const struct comparison *comparison, const struct model models[SIDES],
                       char *const paths[SIDES], int64_t now)
{
    if (format == &json_format)
        write_json(out, comparison, models, paths, now);
    else if (format == &svg_format)
        write_svg(out, comparison);
    else
        write_text(out, comparison, paths);
    lines_repair(out, 0);
}
