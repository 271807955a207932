/* The verdict in words. What matters most comes first, and details only where there is room. */
#include "probes/common/memory.h"
#include "tui/screen/parts.h"
#include "tui/widgets/widgets.h"
#include "tui/words/life_words.h"

enum { TEXT_COLUMN = 12, MOST_ENTRIES = 200, MOST_NOTES = 2 };

/* Where room is short, the later ones are left out first. */
enum weight { ESSENTIAL, NEXT_STEP, COST, ENDED, COMMAND, EVIDENCE, WEIGHTS };

struct entry {
    struct phrase label;
    enum role role;
    char *text;
    enum weight weight;
    int rows; /* 0 for one that is left out */
};

struct entries {
    struct entry *items;
    int count;
};

static void add(struct entries *entries, const char *label, enum role role, const char *text,
                enum weight weight)
{
    if (entries->count == MOST_ENTRIES)
        return;
    struct entry entry = {.role = role, .text = duplicate_text(text), .weight = weight};
    snprintf(entry.label.text, sizeof entry.label.text, "%s", label);
    PUSH(entries->items, entries->count, entry);
}

static void add_finding(struct entries *entries, const struct frame *frame,
                        const struct finding *finding, bool with_details)
{
    const struct model *model = frame->model;
    struct buffer text = {0};
    write_cost(&text, finding);
    bool has_cost = text.length > 0;
    if (has_cost)
        add(entries, finding_label(finding).text, finding_role(finding, false), finding->summary,
            ESSENTIAL);
    else
        buffer_printf(&text, "%s", finding->summary);
    if (finding->since && with_details)
        buffer_printf(&text, ", since %s", local_phrase(model, finding->since, "%T").text);
    if (!has_cost)
        add(entries, finding_label(finding).text, finding_role(finding, false), text.data,
            ESSENTIAL);
    else if (with_details)
        add(entries, "", ROLE_TEXT, text.data, COST);
    buffer_free(&text);
    if (!with_details)
        return;
    if (finding->advice)
        add(entries, "      next", ROLE_KEY, finding->advice, NEXT_STEP);
    struct strings commands = finding_commands(frame, finding);
    for (int i = 0; i < commands.count; i++)
        add(entries, "         $", ROLE_DIM, commands.items[i], COMMAND);
    strings_free(&commands);
    for (int i = finding_first_evidence(finding), first = i; i < MIN(finding->evidence.count, 3);
         i++)
        add(entries, i == first ? "   because" : "", ROLE_DIM, finding->evidence.items[i],
            EVIDENCE);
}

/* It clears only what is measured, and the notes say how small a fault would have shown. */
static void add_health(struct entries *entries, const struct model *model)
{
    int count;
    struct channel **channels = model_channels(model, &count);
    bool sees_links = false;
    for (int c = 0; c < count; c++)
        sees_links |= channel_basis(channels[c])->times_pairs;
    free(channels);
    if (!model->job_count && !sees_links)
        return;
    add(entries, "HEALTHY", ROLE_GOOD,
        !model->job_count ? "no link is slow"
        : sees_links      ? "no rank or link is slow"
                          : "no rank is slow",
        ESSENTIAL);
    for (int i = 0; i < MIN(model->diagnosis->notes.count, MOST_NOTES); i++)
        add(entries, "", ROLE_DIM, model->diagnosis->notes.items[i], EVIDENCE);
}

static void add_last_job(struct entries *entries, const struct life *life)
{
    struct buffer text = {0};
    buffer_printf(&text, "job %s: ", life->name);
    write_life(&text, life);
    add(entries, "", ROLE_TEXT, text.data, entries->count ? ENDED : ESSENTIAL);
    buffer_free(&text);
}

static struct entries list_entries(const struct frame *frame)
{
    const struct model *model = frame->model;
    struct entries entries = {0};
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        add_finding(&entries, frame, &model->diagnosis->findings.items[i], i == 0);
    for (int i = 0; i < frame->unseen.count; i++)
        add(&entries, "UNSEEN", ROLE_WARNING, frame->unseen.items[i], ESSENTIAL);
    if (!entries.count)
        add_health(&entries, model);
    if (!model->job_count && model->life_count)
        add_last_job(&entries, model->lives[model->life_count - 1]);
    else if (!model->job_count && model->host_count)
        add(&entries, "", ROLE_DIM, NO_JOB_HINT, entries.count > 1 ? NEXT_STEP : ESSENTIAL);
    if (model->diagnosis->events.count) {
        const struct finding *last =
            &model->diagnosis->events.items[model->diagnosis->events.count - 1];
        struct buffer text = {0};
        buffer_printf(&text, "until %s: %s", local_phrase(model, last->until, "%T").text,
                      last->summary);
        add(&entries, "ended", ROLE_DIM, text.data, ENDED);
        buffer_free(&text);
    }
    return entries;
}

static int rows_for(const struct entry *entry, int width)
{
    return draw_wrapped((struct area){0, 0, 0, width}, 0, TEXT_COLUMN, ROLE_TEXT, entry->text);
}

/* Gives rows to as many of one weight as fit, and returns how many are left out. */
static int give_rows(struct entries *entries, enum weight weight, struct area *room)
{
    int hidden = 0;
    for (struct entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        if (entry->weight != weight)
            continue;
        int rows = rows_for(entry, room->width);
        hidden += hidden || (rows > room->height && entry > entries->items);
        entry->rows = hidden ? 0 : area_take(room, rows).height;
    }
    return hidden;
}

int verdict_draw(const struct frame *frame, struct area area)
{
    struct entries entries = list_entries(frame);
    struct area room = area;
    int needed = 0, hidden = give_rows(&entries, ESSENTIAL, &room);
    if (hidden) { /* the last row says how many */
        room = area;
        area_take(&room, -1);
        hidden = give_rows(&entries, ESSENTIAL, &room);
    }
    for (enum weight weight = NEXT_STEP; weight < WEIGHTS && !hidden; weight++)
        give_rows(&entries, weight, &room);
    for (const struct entry *entry = entries.items; entry < entries.items + entries.count;
         entry++) {
        struct area own = area_take(&area, entry->rows);
        draw_text(own, 0, 1, entry->role, "%s", entry->label.text);
        needed += draw_wrapped(own, 0, TEXT_COLUMN,
                               entry->weight && entry->role == ROLE_DIM ? ROLE_DIM : ROLE_TEXT,
                               entry->text);
        free(entry->text);
    }
    if (hidden)
        draw_text(area, 0, TEXT_COLUMN, ROLE_DIM, "and %d more: press 6", hidden);
    free(entries.items);
    return needed;
}
