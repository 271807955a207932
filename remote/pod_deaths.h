/* Adds what Kubernetes says of dead containers to the job's log, where the first cause is sought.
 */
#pragma once

#include "analysis/engine.h"
#include "remote/hosts/hostlist.h"

/* What was said before, and is no longer so, becomes an earlier run's. */
void pod_deaths_tell(struct model *model, const struct hostlist *listed);
/* So do the errors that this pod has printed. */
void pod_deaths_outlive(struct model *model, const char *pod);
