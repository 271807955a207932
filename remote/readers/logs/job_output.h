/* Any job's output, in a file or followed: its steps, and the messages that the table knows. */
#pragma once

#include "analysis/engine.h"
#include "remote/readers/logs/step_times.h"

struct job_output {
    const char *name;
    const char *step_pattern; /* may be NULL */
    struct writer owner;      /* what the file's name says */
    long lines;               /* that it knew */
    bool has_prefixes;        /* so it is some job's output, whatever it says */

    long taken, number, last_known;
    struct step_times steps;
    int steps_since_failure;
    struct voice *voices; /* what each writer is in the middle of */
    int open_tracebacks;
    char first_host[64];
    struct message table; /* where nvidia-smi's begins, while nothing else has followed it */
    bool wants_sockets;
    long probed_at; /* the line on which the kernel last found a network card */
};

struct job_output job_output_new(const char *name, const char *step_pattern);
void job_output_take(struct job_output *output, struct job_log *log, const char *line, long number);
void job_output_free(struct job_output *output);
bool job_output_knows(const char *line); /* surely enough to tell a log from a table */
