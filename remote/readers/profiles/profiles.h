/* Ascend's profiles: msprof's PROF_* folders, and the PyTorch profiler's. */
#pragma once

#include "remote/readers/input/input.h"

/* profile_folder.c: finds them at any depth. Returns false, with the cause in `error`. */
bool read_profile_folders(struct model *model, const struct strings *paths, struct buffer *error);

/* msprof_table.c */
#define NPU_IDS_FILE "npu-ids.csv" /* which `profile` puts in a host's folder */
struct npu_ids {
    int offsets[MOST_DEVICES]; /* from each logic id to the physical one */
};
void read_npu_ids(struct input *input, struct npu_ids *ids);
bool is_msprof_table(const char *file_name);
/* `source` is the host, and `run` the PROF_* folder, which tells apart two that have one device. */
void read_msprof_table(struct input *input, const char *source, const char *run,
                       const struct npu_ids *ids); /* may be NULL */

/* torch_profile.c: `folders` are those with a communication.json, one for each rank of a job. */
void read_torch_profile(struct model *model, const char *name, const struct strings *folders,
                        struct buffer *error);
