/*
 * One description serves both to write a value and to read it back, so the two cannot drift apart.
 * Writing changes nothing. Reading checks every bound, and makes all text printable.
 */
#pragma once

#include "analysis/findings/diagnosis.h"

struct codec {
    struct buffer *out; /* NULL while reading */
    struct cursor in;
    struct model *model;
    int version;
    bool has_observations; /* all that the rules read, and not only what the screen shows */
    struct cursor series;  /* while reading: the whole moment, for its matrices */
};

static inline bool codec_reads(const struct codec *codec)
{
    return !codec->out;
}

int code_number(struct codec *codec, int value, int least, int most); /* gives `least` on failure */
/* Of things that each take at least a byte. */
int code_count(struct codec *codec, int count, int most);
void code_int(struct codec *codec, int *value, int least, int most);
void code_flag(struct codec *codec, bool *value);
void code_time(struct codec *codec, int64_t *value);
void code_real(struct codec *codec, double *value);
void code_float(struct codec *codec, double *value); /* to 7 digits */
void code_since(struct codec *codec, int64_t *time); /* of the model's recent past */
void code_chars(struct codec *codec, char *text, size_t size);
void code_text(struct codec *codec, char **text); /* may be NULL */
void code_strings(struct codec *codec, struct strings *list);
void code_ids(struct codec *codec, struct ids *ids, int most);

void code_hosts(struct codec *codec); /* code_hosts.c */
void code_rank_process(struct codec *codec, struct job *job, int rank);
void code_observed_channel(struct codec *codec, struct channel *channel); /* code_observed.c */
void code_testimony(struct codec *codec, struct testimony *testimony, const struct job *job);
void code_evidence(struct codec *codec);                         /* likewise */
void code_log(struct codec *codec, struct job_log *log);         /* code_log.c */
void code_jobs(struct codec *codec);                             /* code_channels.c */
void code_pings(struct codec *codec);                            /* likewise */
void code_stacks(struct codec *codec);                           /* code_stacks.c */
void code_ports(struct codec *codec);                            /* code_ports.c */
void code_lives(struct codec *codec);                            /* code_lives.c */
void code_finding(struct codec *codec, struct finding *finding); /* code_results.c */
void code_results(struct codec *codec);                          /* likewise */
