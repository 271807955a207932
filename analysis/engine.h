/* The one door to analysis, for live data, files and recordings: intake, then rules, then findings.
 */
#pragma once

#include "analysis/findings/diagnosis.h"
#include "analysis/intake/intake.h"

void engine_open(struct model *model, const struct model_settings *settings);
void engine_close(struct model *model);

/* Live: once each host's sample is in, tick, and then step until that gives false. */
void engine_tick(struct model *model);
bool engine_step(struct model *model); /* one slice: a channel, the parts, or the conclusion */
void engine_run(struct model *model);  /* all the slices */

/* Files: each window is concluded on, and the end is said. */
void engine_take_window(struct model *model, struct channel *channel, struct window window);
void engine_finish(struct model *model);

/*
 * Recordings: `observed` is a moment with its observations. It takes the place of the model's last,
 * which it gets in return, and is diagnosed by the model's method and policy.
 */
void engine_take_moment(struct model *model, struct model *observed);
