/* The cluster's hosts and what each has running, kept in step with a roster that may change. */
#pragma once

#include "remote/exporter/exporters.h"
#include "remote/pod_output.h"
#include "remote/session.h"

struct fleet_host {
    struct session *session;   /* NULL where only exporters are read */
    struct pod_output *output; /* NULL unless it is a pod */
};

struct fleet {
    struct session_context *context;
    const struct roster_settings *settings;
    struct exporters *exporters;
    bool has_sessions, stays_fixed;
    struct roster roster;  /* the latest good one */
    struct hostlist known; /* all that there have been, in the model's order */
    struct fleet_host *hosts;
    int count;
    struct roster_search *search; /* in a thread; NULL between searches */
    int64_t next_search;
    char *trouble; /* why the last search failed; may be NULL */
};

void fleet_start(struct fleet *fleet); /* from its roster */
void fleet_service(struct fleet *fleet);
/* Takes in a new roster where there is one. Only between diagnoses. */
void fleet_update(struct fleet *fleet);
void fleet_note_gaps(const struct fleet *fleet);
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet);
