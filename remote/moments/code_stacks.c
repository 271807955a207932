/*
 * A moment's stacks, with a tree of their own and deflated, since names make up most of it. For the
 * screen it has the recent sums, with narrow frames folded into their callers; as observations, the
 * fresh samples whole, of which the sums can be made again.
 */
#include <zlib.h>

#include "probes/common/memory.h"
#include "remote/moments/codec.h"

enum { MOST_BYTES = 1 << 28, BEST_DEFLATION = 1032 };
enum { RANKS_SHOWN = 64 }; /* of a larger job, only the ranks that findings name have sums */
enum { PARTS_OF_SAMPLE = 16 };
static const double NARROW_IN_JOB = 0.005, NARROW_IN_RANK = 0.03;

struct stack_codec {
    struct codec *codec;
    struct tree_copy copy; /* while writing: from the model's tree to the moment's */
    float *widths;         /* likewise: a zero for each stack, between uses */
};

static void code_stack(struct stack_codec *own, uint32_t *stack)
{
    if (!codec_reads(own->codec))
        code_number(own->codec, (int)tree_copy_stack(&own->copy, *stack), 0, 0);
    else
        *stack = (uint32_t)code_number(own->codec, 0, 0,
                                       MAX((int)own->codec->model->stacks.stack_count - 1, 0));
}

static void code_samples(struct codec *codec, float *samples, int parts)
{
    int whole =
        code_number(codec, (int)fminf(roundf(*samples * (float)parts), 0x1p30f), 0, 1 << 30);
    if (codec_reads(codec))
        *samples = (float)whole / (float)parts;
}

static void code_counts(struct stack_codec *own, struct stack_counts *counts, int parts)
{
    int count = code_count(own->codec, counts->count, MOST_STACKS);
    while (codec_reads(own->codec) && counts->count < count)
        PUSH(counts->items, counts->count, (struct stack_count){0});
    for (int i = 0; i < counts->count; i++) {
        code_stack(own, &counts->items[i].stack);
        code_samples(own->codec, &counts->items[i].samples, parts);
    }
    if (codec_reads(own->codec))
        counts_sort(counts);
}

static struct stack_counts folded(const struct stack_codec *own, const struct stack_counts *counts,
                                  double narrow)
{
    const struct stack_tree *tree = own->copy.from;
    const struct stack_count *end = counts->items + counts->count;
    struct stack_counts wide = {duplicate(counts->items, (size_t)counts->count, sizeof *end),
                                counts->count};
    double least = narrow * counts_total(counts);
    for (const struct stack_count *count = counts->items; count < end; count++)
        for (uint32_t at = count->stack; at; at = tree->stacks[at].caller)
            own->widths[at] += count->samples;
    for (struct stack_count *count = wide.items; count < wide.items + wide.count; count++)
        while (own->widths[count->stack] < least && tree_at(tree, count->stack)->caller)
            count->stack = tree->stacks[count->stack].caller;
    for (const struct stack_count *count = counts->items; count < end; count++)
        for (uint32_t at = count->stack; at && own->widths[at]; at = tree->stacks[at].caller)
            own->widths[at] = 0;
    counts_sort(&wide);
    return wide;
}

static void code_recent(struct stack_codec *own, struct rank_samples *recent, double narrow)
{
    struct stack_counts *both[] = {&recent->own, &recent->helpers};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        struct stack_counts wide = {0};
        if (!codec_reads(own->codec) && both[i]->count)
            wide = folded(own, both[i], i ? NARROW_IN_RANK : narrow);
        code_counts(own, codec_reads(own->codec) ? both[i] : &wide, PARTS_OF_SAMPLE);
        counts_free(&wide);
    }
    float seconds = (float)recent->seconds;
    code_samples(own->codec, &seconds, PARTS_OF_SAMPLE);
    recent->seconds = codec_reads(own->codec) ? seconds : recent->seconds;
}

static bool is_shown(const struct model *model, const struct job *job, int rank)
{
    const struct findings *findings = &model->diagnosis->findings;
    for (int i = 0; i < MIN(findings->count, 8); i++) {
        const struct ids *ranks = &findings->items[i].ranks;
        if (findings->items[i].job_id == job->id &&
            ids_contain(&(struct ids){ranks->items, MIN(ranks->count, 8)}, rank))
            return true;
    }
    return job->rank_count <= RANKS_SHOWN;
}

static void code_rank(struct stack_codec *own, const struct job *job, int number)
{
    struct codec *codec = own->codec;
    struct rank_code *rank = &job->code.ranks[number];
    int64_t still = rank->still / MILLISECOND;
    code_stack(own, &rank->last);
    code_stack(own, &rank->top);
    code_time(codec, &still);
    rank->still = MIN(still, INT64_MAX / 2 / MILLISECOND) * MILLISECOND;
    if (codec_reads(codec))
        rank->problem =
            (uint32_t)code_number(codec, 0, 0, MAX((int)codec->model->stacks.name_count - 1, 0));
    else
        code_number(codec, (int)tree_copy_name(&own->copy, rank->problem), 0, 0);
    code_samples(codec, &rank->unclear, 1);
    for (int phase = 0; phase < CODE_PHASES; phase++)
        code_samples(codec, &rank->phases[phase], 1);
    if (code_number(codec, is_shown(codec->model, job, number), 0, 1))
        code_recent(own, &rank->recent, NARROW_IN_RANK);
    if (!codec->has_observations)
        return;
    int span = (int)fmin(round(rank->fresh.seconds * 1000), INT32_MAX);
    code_int(codec, &span, 0, INT32_MAX);
    rank->fresh.seconds = codec_reads(codec) ? span / 1000.0 : rank->fresh.seconds;
    code_counts(own, &rank->fresh.own, 1);
    code_counts(own, &rank->fresh.helpers, 1);
}

static void code_sums(struct stack_codec *own)
{
    struct codec *codec = own->codec;
    for (int j = 0; j < codec->model->job_count && !codec->in.failed; j++) {
        struct job *job = codec->model->jobs[j];
        struct job_code *code = &job->code;
        job_code_add_ranks(code, code_count(codec, code->rank_count, job->rank_count));
        if (!code->rank_count)
            continue;
        code_flag(codec, &code->is_pipeline);
        code_flag(codec, &code->is_on_devices);
        code_stack(own, &code->guessed_wait);
        code_samples(codec, &code->least_unclear, 10000);
        code_recent(own, &code->recent, NARROW_IN_JOB);
        for (int r = 0; r < code->rank_count; r++)
            code_rank(own, job, r);
    }
}

/* Neither names nor stacks repeat, so while reading each gets the id that it had. */
static void code_tree(struct codec *codec, struct stack_tree *tree)
{
    int names = code_count(codec, MAX((int)tree->name_count - 1, 0), MOST_STACK_NAMES - 1);
    for (int id = 1; id <= names && !codec->in.failed; id++) {
        char text[STACK_NAME_BYTES];
        code_chars(codec, codec_reads(codec) ? text : (char *)tree_text(tree, (uint32_t)id),
                   sizeof text);
        codec->in.failed |= codec_reads(codec) && tree_name(tree, text) != (uint32_t)id;
    }
    int stacks = code_count(codec, MAX((int)tree->stack_count - 1, 0), MOST_STACKS - 1);
    for (int id = 1; id <= stacks && !codec->in.failed; id++) {
        struct code_stack frame =
            codec_reads(codec) ? (struct code_stack){0} : *tree_at(tree, (uint32_t)id);
        frame.caller = (uint32_t)(id - code_number(codec, id - (int)frame.caller, 1, id));
        frame.function = (uint32_t)code_number(codec, (int)frame.function, 0, names);
        frame.file = (uint32_t)code_number(codec, (int)frame.file, 0, names);
        frame.line = (uint32_t)code_number(codec, (int)frame.line, 0, INT32_MAX);
        codec->in.failed |= codec_reads(codec) && tree_stack(tree, frame) != (uint32_t)id;
    }
}

static void write_stacks(const struct codec *moment)
{
    struct buffer plain = {0}, sums = {0};
    struct stack_tree tree = {0};
    struct codec codec = *moment;
    struct stack_codec own = {&codec,
                              {.from = &codec.model->stacks, .to = &tree},
                              NEW(float, codec.model->stacks.stack_count + 1)};
    codec.out = &sums;
    code_sums(&own);
    codec.out = &plain;
    code_tree(&codec, &tree);
    buffer_append(&plain, sums.data, sums.length);
    uLongf length = compressBound(plain.length);
    Bytef *deflated = reallocate(NULL, length, 1);
    compress2(deflated, &length, (const Bytef *)plain.data, plain.length, Z_BEST_SPEED);
    buffer_put_uint(moment->out, plain.length);
    buffer_put_uint(moment->out, length);
    buffer_append(moment->out, deflated, length);
    free(deflated);
    free(own.copy.ids);
    free(own.widths);
    tree_free(&tree);
    buffer_free(&plain);
    buffer_free(&sums);
}

static void read_stacks(struct codec *moment)
{
    uLongf length = (uLongf)cursor_up_to(&moment->in, MOST_BYTES);
    struct cursor deflated = cursor_slice(&moment->in);
    if ((moment->in.failed |= length > BEST_DEFLATION * cursor_left(&deflated)))
        return;
    Bytef *plain = reallocate(NULL, length + 1, 1);
    struct codec codec = *moment;
    bool is_whole = uncompress(plain, &length, deflated.at, cursor_left(&deflated)) == Z_OK;
    codec.in = cursor_over(plain, is_whole ? length : 0);
    code_tree(&codec, &codec.model->stacks);
    code_sums(&(struct stack_codec){.codec = &codec});
    moment->in.failed = codec.in.failed;
    free(plain);
}

void code_stacks(struct codec *codec)
{
    bool has_any = false;
    for (int j = 0; j < codec->model->job_count; j++)
        has_any |= codec->model->jobs[j]->code.rank_count > 0;
    if (!code_number(codec, has_any, 0, 1))
        return;
    if (codec_reads(codec))
        read_stacks(codec);
    else
        write_stacks(codec);
}
