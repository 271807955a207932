/* Each command is a file here, and a row of the table in main.c. */
#pragma once

#include "tui/options/options.h"

extern const struct command watch_command, snapshot_command, triage_command, check_command,
    profile_command, analyze_command, compare_command, replay_command, run_command, demo_command;
