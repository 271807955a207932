#include "analysis/model/policy.h"

#include "analysis/model/model.h"

bool policy_mutes_host(const struct policy *policy, const char *name)
{
    return strings_find(&policy->muted, name) >= 0;
}

/* A link is muted with either end; anything else only with all its hosts. */
static bool is_muted(const struct policy *policy, const struct finding *finding)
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
    for (int i = 0; i < model->findings.count; i++) {
        struct finding *finding = &model->findings.items[i];
        finding->is_muted |= is_muted(policy, finding);
        finding->is_young |=
            finding->since && MAX(model->now, finding->until) - finding->since < policy->lasting;
    }
}

bool finding_counts(const struct finding *finding)
{
    return !finding->is_muted && !finding->is_young;
}
