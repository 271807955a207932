/* Chooses how to get to one host: on this machine, by a command, through Slurm or over SSH. */
#pragma once

#include "remote/hosts/roster.h"
#include "remote/ssh/login.h"
#include "remote/transport/bootstrap.h"

struct reach_settings {
    struct ssh_options ssh;
    struct probe_launch probe;
    const char *exec; /* a template, with "{}" for the host; may be NULL */
};

/* What all hosts share. */
struct ways {
    const struct reach_settings *settings;
    const struct kube_settings *kube;
    const struct roster *roster;
    char *command; /* that starts the probe */
};

struct reach {
    const struct ways *ways;
    struct target target;  /* with no name for this machine */
    bool is_named;         /* by the user, and so none of Slurm's or Kubernetes' */
    const struct way *way; /* of this attempt */
    struct gate_place place;
    struct ssh_login ssh;
    struct detour { /* a way that has failed lets the next one try for a while */
        int failures;
        int64_t until;
        char *reason;
    } detour;
};

/* One way to a host. Each is a file here and a row in reach.c. It needs `open` and `spell`. */
struct way {
    bool (*leads_to)(const struct reach *reach);
    struct transport *(*open)(struct reach *reach);
    void (*spell)(const struct reach *reach, const char *command, struct buffer *line);
    void (*note_success)(struct reach *reach, const struct transport *transport);
    bool (*note_failure)(struct reach *reach, struct transport *transport);
    void (*end_attempt)(struct reach *reach);
    void (*service)(void), (*close)(void); /* once for all hosts */
    bool may_ask;                          /* the user for a secret */
    bool ends_with_job;                    /* so a host that is up is still the job's */
};

/* Returns false, with the cause and the fix in `error`. */
bool reach_check(const struct reach_settings *settings, const struct roster *roster,
                 struct buffer *error);
/* Gives NULL until it is this host's turn. */
struct transport *reach_open(struct reach *reach);
/* Writes the line that a user would type to run a shell command on the host. */
void reach_spell(const struct reach *reach, const char *command, struct buffer *line);
void reach_service(struct reach *reach);
void reach_note_success(struct reach *reach, const struct transport *transport);
/* Returns whether there is another way to try at once. May add to the transport's reason. */
bool reach_note_failure(struct reach *reach, struct transport *transport);
void reach_end_attempt(struct reach *reach);
void reach_forget(struct reach *reach); /* what earlier attempts have taught */
/* Once for all hosts. */
void ways_service(void);
void ways_close(struct ways *ways);
