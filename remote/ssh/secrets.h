/*
 * Passphrases and passwords, asked for once and handed to each ssh that wants them. ssh runs this
 * program as its SSH_ASKPASS, which asks the console over a socket. They stay in memory alone.
 */
#pragma once

#include <sys/types.h>

#include "analysis/util/words.h"

#define SECRET_WITHHELD "no password that works is known"
#define SECRETS_VARIABLE "RANKTOP_ASKPASS"

/* Blocks until the user has answered. Returns false where they would not. */
typedef bool secret_asker(const char *prompt, char *answer, size_t size);

void secrets_open(secret_asker *ask);
void secrets_stop_asking(void);
bool secrets_are_at_hand(void);                      /* or can be asked for */
void secrets_start_command(struct strings *command); /* so that an ssh in it asks us */
void secrets_note_login(pid_t program);              /* what it was given is right */
void secrets_service(void);
void secrets_close(void);

/* askpass.c: the whole of this program, where SECRETS_VARIABLE is set. */
int askpass_main(const char *socket_name, const char *prompt);
