/* Opens what `analyze` and `replay` are given, and diagnoses it by the settings given. */
#pragma once

#include "remote/history/recorder.h"

bool has_recording(const struct strings *paths);
/* Each takes recordings, bundles or the files of read_files, and returns false with the cause. */
bool open_as_model(struct model *model, const struct strings *paths, struct buffer *error);
bool open_as_history(struct history *history, const struct model_settings *settings,
                     const struct strings *paths, struct buffer *error);
