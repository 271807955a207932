/*
 * What a frame's names say of it: whose code it is, which phase of a step, and whether it waits. A
 * frame is what its caller is, unless a row here says otherwise.
 */
#include <string.h>
#include <strings.h>

#include "analysis/model/stacks.h"
#include "probes/common/text.h"

/* Lists are words with a space on each side. */
static const char LIBRARY_PATHS[] =
    " /site-packages/ /dist-packages/ /lib/python3 /lib64/python3 /python/ranktop/ /torchinductor_ "
    "/torch/_ /torch/autograd/ /torch/cuda/ /torch/distributed/ /torch/nn/ /torch/optim/ "
    "/torch/utils/ ";

/* Of two phases the later row holds, so a collective in a checkpoint is still the checkpoint. */
static const struct {
    enum code_phase phase;
    const char *paths; /* of libraries */
    const char *words; /* in a function's name */
} phases[] = {
    {CODE_OTHER, " ", " "},
    {CODE_COMPUTE,
     " /torch/nn/ /torch/autograd/ /torch/optim/ /pipelining/ /pipeline_parallel/ /runtime/pipe/ ",
     " forward backward "},
    {CODE_INPUT, " /torch/utils/data/ /torchdata/ /datasets/ /webdataset/ /streaming/ /dali/ ",
     " load loader dataloader dataset read fetch prefetch decode tokenize augment collate "},
    {CODE_CHECKPOINT,
     " /torch/serialization.py /distributed/checkpoint/ /safetensors/ /dist_checkpointing/ ",
     " checkpoint ckpt "},
    {CODE_COMPILATION,
     " /_dynamo/convert_frame.py /_inductor/compile_fx.py /triton/compiler/ "
     "/triton/runtime/autotuner.py ",
     " "},
};

static const char GROUP_PATHS[] =
    " /distributed_c10d.py /_functional_collectives.py /torch/futures/ "
    "/ranktop/_collectives.py /ranktop/_works.py /horovod/ /deep_ep/ ";
static const char GROUP_FUNCTIONS[] =
    " all_reduce allreduce all_gather allgather reduce_scatter all_to_all alltoall barrier "
    "_distributed_broadcast_coalesced ";
static const char PIPELINE_FUNCTIONS[] = " send recv isend irecv batch_isend_irecv _wait_batch_p2p "
                                         "send_object_list recv_object_list ";
static const char ROOTED_FUNCTIONS[] =
    " broadcast broadcast_object_list scatter scatter_object_list ";
static const char PIPELINE_PATHS[] = " /pipelining/ /pipeline_parallel/ /runtime/pipe/ ";

static bool has_any(const char *text, const char *list)
{
    for (size_t length; (length = strcspn(++list, " ")); list += length)
        if (memmem(text, strlen(text), list, length))
            return true;
    return false;
}

static bool is_listed(const char *word, size_t length, const char *list)
{
    for (size_t own; (own = strcspn(++list, " ")); list += own)
        if (own == length && strncasecmp(word, list, length) == 0)
            return true;
    return false;
}

static bool has_word(const char *function, const char *list)
{
    for (size_t length; *function; function += length + (function[length] != '\0'))
        if ((length = strcspn(function, "_")) && is_listed(function, length, list))
            return true;
    return false;
}

/* Inside a model, `decode` and `checkpoint` mean other things, so words count only outside one. */
static enum code_phase phase_of(enum code_phase callers, const char *function, const char *library)
{
    size_t row = 0;
    while (row < COUNT_OF(phases) - 1 && phases[row].phase != callers)
        row++;
    if (phases[row].phase != callers) /* a finalizer, say */
        return callers;
    for (size_t later = COUNT_OF(phases) - 1; later > row; later--)
        if (library ? has_any(library, phases[later].paths)
                    : callers == CODE_OTHER && has_word(function, phases[later].words))
            return phases[later].phase;
    return callers;
}

static void classify_mark(struct code_stack *stack, const char *mark)
{
    if (strcmp(mark, FRAME_COLLECTING) == 0)
        stack->phase = CODE_COLLECTION;
    if (*mark == '(')
        stack->awaited = AWAITS_NOTHING;
    else if (strcmp(mark, "wait") == 0)
        stack->awaited = stack->awaited == AWAITS_SENDER ? AWAITS_SENDER : AWAITS_GROUP;
    else if (!stack->awaited && (stack->phase == CODE_OTHER || stack->phase == CODE_COMPUTE))
        stack->awaited = AWAITS_DEVICE;
}

static void classify_library(struct code_stack *stack, const char *function, const char *file)
{
    size_t length = strlen(function);
    bool is_distributed = strstr(file, "/torch/distributed/");
    bool passes_on = is_distributed && is_listed(function, length, PIPELINE_FUNCTIONS);
    stack->is_pipelined |= passes_on || has_any(file, PIPELINE_PATHS);
    if (stack->awaited > AWAITS_BACKWARD)
        return;
    if (passes_on || (is_distributed && is_listed(function, length, ROOTED_FUNCTIONS)))
        stack->awaited = AWAITS_SENDER;
    else if (has_any(file, GROUP_PATHS) || is_listed(function, length, GROUP_FUNCTIONS))
        stack->awaited = AWAITS_GROUP;
    else if (is_listed(function, length, " synchronize block_until_ready "))
        stack->awaited = AWAITS_DEVICE;
    else if (has_any(file, " /torch/autograd/graph.py /torch/autograd/__init__.py ") &&
             is_listed(function, length, " _engine_run_backward backward grad "))
        stack->awaited = AWAITS_BACKWARD;
    else
        stack->awaited = AWAITS_NOTHING;
}

void stack_classify(const struct stack_tree *tree, struct code_stack *stack, uint32_t id)
{
    const struct code_stack *caller = tree_at(tree, stack->caller);
    const char *file = tree_text(tree, stack->file), *function = tree_text(tree, stack->function);
    stack->user = caller->user;
    stack->phase = caller->phase;
    stack->awaited = caller->awaited;
    stack->is_pipelined = caller->is_pipelined;
    stack->is_starting = caller->is_starting || strcmp(function, "_find_and_load") == 0 ||
                         strcmp(function, "init_process_group") == 0;
    if (!*file) {
        classify_mark(stack, function);
        return;
    }
    bool is_library = (*file == '<' && caller->depth) || text_starts_with(file, "<frozen") ||
                      has_any(file, LIBRARY_PATHS);
    function = strrchr(function, '.') ? strrchr(function, '.') + 1 : function;
    if (strcmp(function, "<module>") != 0) /* to import a compiler is not to compile */
        stack->phase = (uint8_t)phase_of(stack->phase, function, is_library ? file : NULL);
    if (is_library) {
        classify_library(stack, function, file);
    } else {
        stack->user = id;
        stack->awaited = AWAITS_NOTHING;
    }
}

const char *code_phase_name(enum code_phase phase)
{
    static const char *const names[CODE_PHASES] = {
        "other", "input", "compute", "wait", "checkpoint", "garbage collection", "compilation"};
    return names[phase];
}

bool stack_awaits_helper(const struct stack_tree *tree, uint32_t stack)
{
    const struct code_stack *frame = tree_at(tree, stack);
    if (!frame->file && frame->phase != CODE_COLLECTION)
        frame = tree_at(tree, frame->caller);
    return stack_file_blocks(tree_text(tree, frame->file));
}
