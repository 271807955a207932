/*
 * Included first in everything that runs on a node, so that it loads on glibc 2.17 although it
 * is built against a newer one. The build checks the result.
 */
#pragma once

#include <features.h>

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define OLDEST_GLIBC "GLIBC_2.17"
#else
#error "ranktop's probe supports x86-64 and aarch64"
#endif

/* From glibc 2.38 these would turn strtol and sscanf into new __isoc23_ symbols. */
#undef __GLIBC_USE_C2X_STRTOL
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C2X_STRTOL 0
#define __GLIBC_USE_C23_STRTOL 0

/* Binds a function to the version that every glibc has. Use it in the file that calls it. */
#define USE_OLDEST(function) __asm__(".symver " #function "," #function "@" OLDEST_GLIBC)
