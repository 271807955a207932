#include "tui/widgets/flame.h"

#include <string.h>

#include "probes/common/memory.h"
#include "tui/widgets/job_parts.h"
#include "tui/widgets/widgets.h"

static const double LEAST_EXCESS = 0.02, DEVIATIONS = 3, NARROWEST = 0.002;

bool share_stands_out(double own, double peers, double samples)
{
    return own - peers >
           fmax(LEAST_EXCESS,
                DEVIATIONS * sqrt(fmax(own * (1 - own), peers * (1 - peers)) / fmax(samples, 1)));
}

/* Siblings are in the order of their names, so that the picture stands still. */
static int child_for(struct flame *flame, int parent, const struct code_stack *stack, bool adds)
{
    int before = 0, at = flame->frames[parent].child;
    for (; at; before = at, at = flame->frames[at].sibling) {
        const struct flame_frame *own = &flame->frames[at];
        if (own->function == stack->function && own->file == stack->file)
            return at;
        if (strcmp(tree_text(flame->tree, own->function), tree_text(flame->tree, stack->function)) >
            0)
            break;
    }
    if (!adds)
        return 0;
    struct flame_frame child = {stack->function, stack->file, .sibling = at,
                                .depth = flame->frames[parent].depth + 1};
    PUSH(flame->frames, flame->count, child);
    *(before ? &flame->frames[before].sibling : &flame->frames[parent].child) = flame->count - 1;
    flame->depth = MAX(flame->depth, child.depth);
    return flame->count - 1;
}

/* The frames to show, the innermost first. */
static int path_of(const struct flame *flame, uint32_t stack, uint32_t path[DEEPEST_STACK])
{
    uint32_t user = tree_at(flame->tree, stack)->user;
    int count = 0;
    for (; stack && count < DEEPEST_STACK; stack = tree_at(flame->tree, stack)->caller) {
        const struct code_stack *own = tree_at(flame->tree, stack);
        if (flame->has_libraries || !user || own->user == stack || own->caller == user ||
            !own->file)
            path[count++] = stack;
    }
    return count;
}

static void add_stack(struct flame *flame, struct stack_count count, bool is_of_all)
{
    uint32_t path[DEEPEST_STACK];
    enum code_phase phase = phase_at(flame->code, flame->tree, count.stack);
    *(is_of_all ? &flame->frames->of_all : &flame->frames->samples) += count.samples;
    for (int left = path_of(flame, count.stack, path), at = 0; left-- > 0;) {
        const struct code_stack *stack = tree_at(flame->tree, path[left]);
        if (!(at = child_for(flame, at, stack, !is_of_all)))
            return;
        struct flame_frame *own = &flame->frames[at];
        *(is_of_all ? &own->of_all : &own->samples) += count.samples;
        if (is_of_all)
            continue;
        own->phases[phase] += count.samples;
        own->line = count.samples > own->heaviest ? stack->line : own->line;
        own->heaviest = fmaxf(own->heaviest, count.samples);
    }
}

struct flame flame_of(const struct frame *frame, const struct job *job,
                      const struct stack_counts *counts, const struct stack_counts *all)
{
    struct flame flame = {.tree = &frame->model->stacks,
                          .code = &job->code,
                          .has_libraries = frame->screen->states[VIEW_CODE].zoom > 0};
    PUSH(flame.frames, flame.count, (struct flame_frame){0});
    double least = NARROWEST * counts_total(counts) / MAX(counts->count / 100, 1);
    for (int i = 0; i < counts->count; i++) {
        if (counts->items[i].samples >= least)
            add_stack(&flame, counts->items[i], false);
        else
            flame.frames->samples += counts->items[i].samples;
    }
    for (int i = 0; all && i < all->count; i++)
        add_stack(&flame, all->items[i], true);
    return flame;
}

void flame_free(struct flame *flame)
{
    free(flame->frames);
}

/* NaN where there are no peers. */
static double peers_share(const struct flame *flame, const struct flame_frame *own)
{
    double total = flame->frames->of_all - flame->frames->samples;
    return total >= 1 ? fmax(own->of_all - own->samples, 0) / total : NAN;
}

static enum role role_of(const struct flame *flame, const struct flame_frame *own)
{
    double share = own->samples / flame->frames->samples, peers = peers_share(flame, own);
    enum code_phase most = CODE_OTHER;
    for (enum code_phase phase = 0; phase < CODE_PHASES; phase++)
        most = own->phases[phase] > own->phases[most] ? phase : most;
    if (most != CODE_WAIT && share_stands_out(share, peers, flame->frames->samples))
        return ROLE_CRITICAL;
    return phase_role(own->phases[most] > 0.9 * own->samples ? most : CODE_OTHER);
}

enum detail { NAME, SHARE, PEERS, PLACE };

static void write_label(struct buffer *out, const struct flame *flame,
                        const struct flame_frame *own, enum detail detail)
{
    double share = own->samples / flame->frames->samples, peers = peers_share(flame, own);
    buffer_clear(out);
    buffer_printf(out, "%s", tree_text(flame->tree, own->function));
    if (detail >= PLACE && own->file)
        buffer_printf(out, " (%s:%u)", file_base_name(tree_text(flame->tree, own->file)),
                      own->line);
    if (detail >= SHARE)
        buffer_printf(out, " %.0f%%", 100 * share);
    if (detail >= PEERS && fabs(share - peers) >= LEAST_EXCESS)
        buffer_printf(out, ", peers %.0f%%", 100 * peers);
}

/* It says as much as fits. A click gives all of it in the footer. */
static void draw_frame(const struct flame *flame, const struct frame *frame,
                       const struct flame_frame *own, struct area area)
{
    struct buffer label = {0};
    enum detail detail = PLACE;
    write_label(&label, flame, own, detail);
    if (frame->request.clicks && area_holds(area, frame->request.row, frame->request.column)) {
        snprintf(frame->screen->message, sizeof frame->screen->message, "%s", label.data);
        frame->screen->is_outdated = true;
    }
    area.width -= area.width > 1;
    while (detail > NAME && text_width(label.data) > area.width)
        write_label(&label, flame, own, --detail);
    const char *text = function_within(label.data, area.width);
    draw_block(area, role_of(flame, own), text_width(text) <= area.width ? text : "");
    buffer_free(&label);
}

/* Where rows are short, the frames that all stacks share are left out first. */
static int trunk_to_skip(const struct flame *flame, int height)
{
    int skipped = 0;
    for (int at = flame->frames->child;
         flame->depth - skipped > height && at && !flame->frames[at].sibling;
         at = flame->frames[at].child)
        skipped++;
    return skipped;
}

void flame_draw(const struct flame *flame, const struct frame *frame, struct area area)
{
    double *starts = NEW(double, (size_t)flame->count), scale = area.width / flame->frames->samples;
    int skipped = trunk_to_skip(flame, area.height);
    for (int parent = 0; parent < flame->count; parent++) { /* each comes before its children */
        double start = starts[parent];
        for (int at = flame->frames[parent].child; at; at = flame->frames[at].sibling) {
            const struct flame_frame *own = &flame->frames[at];
            starts[at] = start;
            start += own->samples;
            int left = (int)lround(starts[at] * scale), width = (int)lround(start * scale) - left,
                row = own->depth - 1 - skipped;
            if (width > 0 && row >= 0 && row < area.height)
                draw_frame(flame, frame, own,
                           (struct area){area.top + row, area.left + left, 1, width});
        }
    }
    free(starts);
}
