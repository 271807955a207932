#include "tui/words/life_words.h"

void write_life(struct buffer *out, const struct life *life)
{
    static const char *const sources[] = {[STEPS_LOG] = "its log",
                                          [STEPS_STACKS] = "the period of its stacks",
                                          [STEPS_COLLECTIVES] = "the period of its collectives",
                                          [STEPS_OPTIMIZER] = "its optimizer"};
    const char *state = job_state_name(life->account.state);
    buffer_printf(out, "%s%s", state ? state : "", state ? ", " : "");
    if (life->step > 0 && life->source)
        buffer_printf(out, "%s a step (by %s)", phrase_time(life->step).text,
                      sources[life->source]);
    else
        buffer_printf(out, "no step time");
    if (life->restarts)
        buffer_printf(out, ", %d restart%s", life->restarts, life->restarts == 1 ? "" : "s");
}

void write_cost(struct buffer *out, const struct finding *finding)
{
    double share = finding_lost_share(finding), hours = finding_lost_device_hours(finding);
    if (share > 0 && share < 1)
        buffer_printf(out, "costs %.0f%% of the job, %.*f device-hours an hour", 100 * share,
                      share * finding->job_ranks < 10, share * finding->job_ranks);
    else if (finding->lost >= SECOND && finding->job_ranks)
        buffer_printf(out, "has cost %s of the whole job, %.*f device-hours",
                      phrase_time(finding->lost).text, hours < 1 ? 2 : hours < 10, hours);
}

const char *spending_words(enum spending line)
{
    static const char *const words[SPENDINGS] = {
        "useful steps", "start-up",  "checkpoints", "other pauses", "shut-down",
        "stragglers",   "imbalance", "slowdown",    "hangs",        "restarts"};
    return words[line];
}
