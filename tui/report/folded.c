/* The sampled stacks, a line each with its count, as flamegraph.pl and speedscope read them. */
#include <string.h>

#include "tui/report/report.h"

static void write_name(struct buffer *out, const char *name)
{
    for (size_t length; *name; name += length + (name[length] != '\0')) {
        length = strcspn(name, ";");
        buffer_printf(out, "%.*s%s", (int)length, name, name[length] ? "," : "");
    }
}

static void write_frames(struct buffer *out, const struct stack_tree *tree, uint32_t stack)
{
    const struct code_stack *frame = tree_at(tree, stack);
    if (frame->caller)
        write_frames(out, tree, frame->caller);
    buffer_printf(out, ";");
    write_name(out, tree_text(tree, frame->function));
    if (!frame->file)
        return;
    buffer_printf(out, " (");
    write_name(out, tree_text(tree, frame->file));
    buffer_printf(out, ":%u)", frame->line);
}

static void write_folded(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    size_t start = out->length;
    for (int j = 0; j < model->job_count; j++) {
        const struct stack_counts *counts = &model->jobs[j]->code.total;
        for (int i = 0; i < counts->count; i++) {
            buffer_printf(out, "job ");
            write_name(out, model->jobs[j]->name);
            write_frames(out, &model->stacks, counts->items[i].stack);
            buffer_printf(out, " %.0f\n", counts->items[i].samples);
        }
    }
    if (out->length == start)
        complain("no Python stacks were sampled%s%s", report->unseen.count ? ": " : "",
                 report->unseen.count ? report->unseen.items[0] : "");
}

const struct format folded_format = {
    .name = "folded", .write = write_folded, .replaces_its_file = true};
