/* What the user has asked for. */
#pragma once

#include <stdio.h>

#include "analysis/checks/msprof.h"
#include "remote/cluster.h"
#include "remote/history/recording_write.h"
#include "tui/options/config.h"

enum exit_code { EXIT_NOTHING_FOUND, EXIT_FINDINGS, EXIT_BAD_INPUT, EXIT_INCOMPLETE };

/* Each option lists the commands that take it. */
enum command_bit {
    FOR_WATCH = 1,
    FOR_SNAPSHOT = 2,
    FOR_DEMO = 4,
    FOR_ANALYZE = 8,
    FOR_RUN = 16,
    FOR_CHECK = 32,
    FOR_PROFILE = 64,
    FOR_REPLAY = 128,
    FOR_TRIAGE = 256,
    FOR_COMPARE = 512,
};

struct alert_settings {
    const char *webhook, *command; /* may be NULL */
};

struct options {
    struct strings operands;
    struct cluster_settings cluster;
    struct model_settings model;
    struct recording_settings recording;
    struct config config;
    int64_t memory;
    struct alert_settings alerts;
    struct strings muted;
    struct {
        int64_t every;
        int count;
        bool only_changes;
    } repeat;
    struct {
        const char *bundle;
        bool with_stacks;
    } triage;
    int64_t duration; /* 0 where it is not given */
    int method, format, product;
    const char *output, *theme;
    bool only_suspects;
    bool whole_matrices, help, version, completion, list, list_metrics, list_causes;
    struct {
        const char *variables_file, *rank_table;
        bool fabric, links, all_pairs, force;
        int devices, ports; /* NOT_ASKED where they are not given */
    } check;
    struct {
        struct msprof_wishes wishes;
        const char *folder;
        bool dry_run;
    } profile;
    struct {
        const char *library_folder, *report;
        bool print, nccl, no_mpi, no_python;
    } run;
    int slowdown;                   /* percent; 0 where it is not given */
    int demo_ranks, demo_slow_rank; /* the slow rank is -1 for none */
};

enum { DEMO_DEFAULT_RANK = -2 };

struct command {
    const char *name; /* "" for the one that needs no name */
    enum command_bit bit;
    const char *operands, *summary;
    const char *example, *page; /* for --help: the words after "ranktop", and a manual page */
    int (*run)(struct options *options);
};

/* Prints "ranktop: ..." on standard error, as text whatever it holds. Returns EXIT_BAD_INPUT. */
int complain(const char *format, ...) PRINTF_LIKE(1);
