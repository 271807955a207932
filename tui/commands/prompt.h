/* Asks the user for a passphrase or a password, on the terminal itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool prompt_is_possible(void); /* there is a terminal, and we are in its foreground */
bool prompt_for_secret(const char *prompt, char *answer, size_t size);
