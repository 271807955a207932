/*
 * The C runtime's start-up code asks for __libc_start_main of glibc 2.34. The linker's --wrap
 * sends it here instead. Constructors then do not run on an older glibc, so the probe has none.
 */
#include "probes/common/old_glibc.h"

__asm__(".symver old_start_main,__libc_start_main@" OLDEST_GLIBC);

int old_start_main(void *entry, int argc, char **argv, void *init, void *fini, void *loader_fini,
                   void *stack_end);

int __wrap___libc_start_main(void *entry, int argc, char **argv, void *init, void *fini,
                             void *loader_fini, void *stack_end)
{
    return old_start_main(entry, argc, argv, init, fini, loader_fini, stack_end);
}
