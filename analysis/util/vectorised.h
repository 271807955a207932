/*
 * For a hot loop. It is not inlined, where the compiler would forget that its arrays are apart, and
 * on x86-64 it has a twin for wider vectors, which gives the same results.
 */
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED __attribute__((noinline))
#endif
