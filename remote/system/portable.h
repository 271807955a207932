/* `make portable` includes this first. It declares what glibc 2.17 lacks, and portable.c has. */
#pragma once

/* Its strcspn and others would be macros, which take no compound literal. */
#define __NO_STRING_INLINES

#include <sys/types.h>

#define GRND_NONBLOCK 1
#define MFD_CLOEXEC 1U

ssize_t getrandom(void *bytes, size_t length, unsigned flags);
int memfd_create(const char *name, unsigned flags);
void explicit_bzero(void *bytes, size_t length);
