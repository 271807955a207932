/* The verdict in words. What matters most comes first, and details only where there is room. */
#include "probes/common/memory.h"
#include "tui/screen/parts.h"
#include "tui/views/widgets.h"

enum { TEXT_COLUMN = 12, MOST_ENTRIES = 200 };

struct entry {
    struct phrase label;
    enum role role;
    char *text;
    bool is_detail;
};

struct entries {
    struct entry *items;
    int count;
};

static void add(struct entries *entries, const char *label, enum role role, const char *text,
                bool is_detail)
{
    if (entries->count == MOST_ENTRIES)
        return;
    struct entry entry = {.role = role, .text = duplicate_text(text), .is_detail = is_detail};
    snprintf(entry.label.text, sizeof entry.label.text, "%s", label);
    PUSH(entries->items, entries->count, entry);
}

static void add_finding(struct entries *entries, const struct finding *finding, bool with_details)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s", finding->summary);
    if (finding->since)
        buffer_printf(&text, ", since %s", clock_phrase(finding->since, "%T").text);
    add(entries, finding_label(finding).text, finding_role(finding, false), text.data, false);
    buffer_free(&text);
    for (int i = finding->rule != NULL; with_details && i < MIN(finding->evidence.count, 3); i++)
        add(entries, "", ROLE_DIM, finding->evidence.items[i], true);
    if (with_details && finding->advice)
        add(entries, "", ROLE_DIM, finding->advice, true);
}

static struct entries list_entries(const struct frame *frame)
{
    const struct model *model = frame->model;
    struct entries entries = {0};
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        add_finding(&entries, &model->diagnosis->findings.items[i], i == 0);
    for (int i = 0; i < frame->unseen.count; i++)
        add(&entries, "UNSEEN", ROLE_WARNING, frame->unseen.items[i], false);
    if (!entries.count && (model->job_count || model->network_count))
        add(&entries, "HEALTHY", ROLE_GOOD,
            model->job_count ? "no rank or link is slow" : "no link is slow", false);
    if (!model->job_count && model->host_count)
        add(&entries, "", ROLE_DIM, NO_JOB_HINT, entries.count > 1);
    if (model->diagnosis->events.count) {
        const struct finding *last =
            &model->diagnosis->events.items[model->diagnosis->events.count - 1];
        struct buffer text = {0};
        buffer_printf(&text, "until %s: %s", clock_phrase(last->until, "%T").text, last->summary);
        add(&entries, "ended", ROLE_DIM, text.data, true);
        buffer_free(&text);
    }
    return entries;
}

static int rows_for(const struct entry *entry, int width)
{
    return draw_wrapped((struct area){0, 0, 0, width}, 0, TEXT_COLUMN, ROLE_TEXT, entry->text);
}

int verdict_draw(const struct frame *frame, struct area area)
{
    struct entries entries = list_entries(frame);
    int needed = 0, essential = 0, row = 0, hidden = 0;
    for (int i = 0; i < entries.count; i++) {
        int rows = rows_for(&entries.items[i], area.width);
        needed += rows;
        essential += entries.items[i].is_detail ? 0 : rows;
    }
    int spare = area.height - essential;
    for (int i = 0; i < entries.count; i++) {
        const struct entry *entry = &entries.items[i];
        int rows = rows_for(entry, area.width);
        /* The last row is kept for saying how much is hidden. */
        if (entry->is_detail ? rows > spare
                             : i && (hidden || row + rows > area.height - (spare < 0))) {
            hidden += !entry->is_detail;
        } else {
            spare -= entry->is_detail ? rows : 0;
            draw_text(area, row, 1, entry->role, "%s", entry->label.text);
            row += draw_wrapped(area, row, TEXT_COLUMN, entry->is_detail ? ROLE_DIM : ROLE_TEXT,
                                entry->text);
        }
        free(entry->text);
    }
    if (hidden)
        draw_text(area, row, TEXT_COLUMN, ROLE_DIM, "and %d more: press 6", hidden);
    free(entries.items);
    return needed;
}
