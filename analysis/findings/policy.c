/* Muting and severities are applied to what is concluded, and so also when a recording is read. */
#include "analysis/findings/diagnosis.h"

bool policy_mutes_host(const struct policy *policy, const char *name)
{
    return strings_find(&policy->muted, name) >= 0;
}

/* A link is muted with either end; anything else only with all its hosts. */
bool policy_mutes(const struct policy *policy, const struct finding *finding)
{
    int hosts = 0;
    for (int i = 0; i < finding->hosts.count; i++)
        hosts += policy_mutes_host(policy, finding->hosts.items[i]);
    return (hosts && (finding->from.count || hosts == finding->hosts.count)) ||
           (policy->least_severity == SEVERITY_CRITICAL && !finding->critical) ||
           strings_find(&policy->muted, finding_kind_name(finding->kind)) >= 0 ||
           (finding->rule && strings_find(&policy->muted, finding->rule) >= 0);
}

void policy_apply(struct model *model)
{
    const struct policy *policy = &model->settings.policy;
    struct findings *findings = &model->diagnosis->findings, *events = &model->diagnosis->events;
    for (int i = 0; i < findings->count; i++) {
        struct finding *own = &findings->items[i];
        own->is_muted = policy_mutes(policy, own);
        own->is_young = policy->lasting && own->since &&
                        MAX(model->now, own->until) - own->since < policy->lasting;
    }
    for (int i = 0; i < events->count; i++)
        events->items[i].is_muted = policy_mutes(policy, &events->items[i]);
}
