/* What the stacks of a job with no timings leave unseen. */
#include <string.h>

#include "analysis/findings/dossier.h"

enum { MOST_PROBLEMS = 3 };

/* Ranks that cannot be read for the same reason share a line. */
static void add_unread(struct strings *unseen, const struct model *model, const struct job *job)
{
    uint32_t problems[MOST_PROBLEMS] = {0}; /* the first is for ranks that give no reason */
    struct ids ranks[MOST_PROBLEMS] = {0};
    for (int r = 0; r < job->rank_count; r++) {
        const struct rank_code *rank = job_code_rank(&job->code, r);
        int at = 0;
        while (at < MOST_PROBLEMS - 1 && problems[at] != rank->problem && (!at || problems[at]))
            at++;
        if (!rank->last) {
            problems[at] = rank->problem;
            ids_add(&ranks[at], r);
        }
    }
    for (int i = 0; i < MOST_PROBLEMS; ids_free(&ranks[i++])) {
        struct buffer text = {0};
        if (!ranks[i].count)
            continue;
        buffer_printf(&text, "job %s: no stacks of ", job->name);
        ids_describe(&text, "rank", &ranks[i]);
        buffer_printf(&text, ": %s",
                      i ? tree_text(&model->stacks, problems[i]) : "not found on a watched host");
        strings_take(unseen, &text);
    }
}

static void add_standstill(struct strings *unseen, const struct model *model, const struct job *job)
{
    const struct channel *channel = job->sampled;
    int64_t still = model->sampled_at - channel->moved_at;
    if (still / 3 >= MAX(channel->window.span, MAX(model->settings.interval, SECOND)))
        strings_addf(unseen, "job %s: most of its ranks have not moved for %s", job->name,
                     phrase_time((double)still).text);
    else if (!channel->window_count)
        strings_addf(unseen, TOO_FEW_STEPS, job->name);
}

static bool sees_waits(const struct job_code *code, const struct stack_tree *tree)
{
    for (int i = 0; i < code->recent.own.count; i++)
        if (tree_at(tree, code->recent.own.items[i].stack)->awaited)
            return true;
    return false;
}

bool unseen_by_stacks(struct strings *unseen, const struct model *model, const struct job *job)
{
    const struct job_code *code = &job->code;
    bool is_python = false;
    for (int r = 0; r < code->rank_count; r++)
        is_python |=
            code->ranks[r].problem &&
            strcmp(tree_text(&model->stacks, code->ranks[r].problem), STACKS_NO_PYTHON) != 0;
    if (job->sampled || is_python)
        add_unread(unseen, model, job);
    if (!job->sampled)
        return false;
    add_standstill(unseen, model, job);
    if (code->is_on_devices)
        strings_addf(unseen,
                     "job %s: stacks show only the hosts' side, so they cannot clear its devices: "
                     "start it with ranktop run",
                     job->name);
    return code->is_on_devices || sees_waits(code, &model->stacks);
}
