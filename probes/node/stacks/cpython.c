#include "probes/node/stacks/cpython.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/stacks.h"
#include "probes/node/files.h"
#include "probes/node/numbers.h"
#include "probes/node/stacks/symbols.h"

enum { OLDEST_MINOR = 9, FIRST_WITH_TABLE = 13, NEWEST_MINOR = 14 };

#define IN_ALL_BEFORE_13                                                                           \
    .next_thread = 8, .thread_interpreter = 16, .type = 8, .length = 16, .bytes = 32, .items = 24, \
    .text_state = 32, .text_kind_bit = 2
#define IN_9_AND_10                                                                             \
    IN_ALL_BEFORE_13, .interpreters = 32, .threads = 8, .collecting = 816, .frame = 24,         \
                      .caller = 24, .code = 32, .function = 112, .file = 104, .first_line = 40, \
                      .line_table = 120, .names = 64, .bytecode = 48, .ascii_text = 48,         \
                      .wide_text = 72
#define IN_11_AND_12                                                                    \
    IN_ALL_BEFORE_13, .interpreters = 40, .frame = 56, .position = 56, .function = 128, \
                      .file = 112, .line_table = 136, .names = 32

static const struct offsets fixed[] = {
    {IN_9_AND_10, .position = 104},
    {IN_9_AND_10, .position = 96},
    {IN_11_AND_12, .threads = 16, .collecting = 848, .cframe_frame = 8, .caller = 48, .code = 32,
     .first_line = 72, .bytecode = 184, .ascii_text = 48, .wide_text = 72},
    {IN_11_AND_12, .threads = 72, .collecting = 312, .caller = 8, .owner = 70, .first_line = 68,
     .bytecode = 192, .ascii_text = 40, .wide_text = 56},
};

/* From 3.13 the runtime opens with a table of its offsets, whose own layout differs by version. */
static bool read_table(struct cpython *python)
{
    uint64_t table[96];
    if (!remote_read(&python->remote, python->runtime, table, sizeof table) ||
        memcmp(table, "xdebugpy", 8) != 0)
        return false;
    bool is_free_threaded = table[2], is_14 = python->minor == 14;
#define ENTRY(in_13, in_14) ((uint16_t)table[(int[]){in_13, in_14}[is_14] / 8])
    python->at = (struct offsets){
        .interpreters = ENTRY(40, 40),
        .next_interpreter = ENTRY(64, 64),
        .threads = ENTRY(72, 72),
        .collecting = ENTRY(80, 88) + ENTRY(576, 656),
        .previous_thread = ENTRY(160, 184),
        .next_thread = ENTRY(168, 192),
        .thread_interpreter = ENTRY(176, 200),
        .frame = ENTRY(184, 208),
        .caller = ENTRY(232, 256),
        .code = ENTRY(240, 264),
        .position = ENTRY(248, 272),
        .owner = ENTRY(264, 288),
        .file = ENTRY(280, 320),
        .function = ENTRY(296, 336),
        .line_table = ENTRY(304, 344),
        .first_line = ENTRY(312, 352),
        .names = ENTRY(312, 352) - 36, /* not in the table */
        .bytecode = ENTRY(344, 384),
        .thread_bytecodes = is_14 ? ENTRY(0, 392) : 0,
        .type = ENTRY(360, 408),
        .items = ENTRY(408, 456),
        .length = ENTRY(520, 600),
        .bytes = ENTRY(528, 608),
        .text_state = ENTRY(544, 624),
        .text_kind_bit = is_free_threaded && is_14 ? 8 : 2,
        .ascii_text = ENTRY(560, 640),
        .wide_text = ENTRY(560, 640) + 16,
    };
    return true;
}

/* As in sys.hexversion. Before 3.11 only the functions that it has tell. */
static uint32_t version_of(const struct symbols *symbols)
{
    uint64_t address = symbols_find(symbols, "Py_Version");
    if (address)
        return (uint32_t)remote_word(symbols->remote, address);
    return symbols_find(symbols, "Py_NewRef")         ? 0x030a00f0
           : symbols_find(symbols, "PyFrame_GetCode") ? 0x030900f0
                                                      : 0x030800f0;
}

enum attachment cpython_attach_at(struct cpython *python, uint64_t start,
                                  char problem[PROBLEM_BYTES])
{
    static uint64_t serial;
    struct symbols symbols;
    errno = 0;
    if (!symbols_open(&symbols, &python->remote, start))
        return errno == EPERM ? ATTACH_DENIED : ATTACH_NO_PYTHON;
    python->runtime = symbols_find(&symbols, "_PyRuntime");
    python->code_type = symbols_find(&symbols, "PyCode_Type");
    if (!python->runtime || !python->code_type)
        return ATTACH_NO_PYTHON;
    uint32_t version = version_of(&symbols);
    bool is_early = (version & 0xf0) < 0xc0; /* offsets move until the first release candidate */
    python->minor = (int)(version >> 16) - 0x300;
    python->serial = ++serial;
    if (python->minor >= OLDEST_MINOR && python->minor < FIRST_WITH_TABLE && !is_early) {
        python->at = fixed[python->minor - OLDEST_MINOR];
        return ATTACHED;
    }
    if (python->minor >= FIRST_WITH_TABLE && python->minor <= NEWEST_MINOR && !is_early &&
        read_table(python))
        return ATTACHED;
    snprintf(problem, PROBLEM_BYTES, "this is Python %u.%u%s, and ranktop reads 3.%d to 3.%d",
             version >> 24, version >> 16 & 0xff,
             python->minor == 8 ? " or older"
             : is_early         ? " before its release"
                                : "",
             OLDEST_MINOR, NEWEST_MINOR);
    return ATTACH_UNKNOWN_VERSION;
}

/* The one thing that would help. */
static const char *remedy_for(pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    double scope = number_in_file("/proc/sys/kernel/yama/ptrace_scope");
    if (scope >= 3)
        return "kernel.yama.ptrace_scope is 3, which only a reboot undoes";
    if (geteuid() == 0)
        return "give this container the capability SYS_PTRACE, or watch from its host";
    if (file_status_at(AT_FDCWD, path, true, &status) && status.st_uid != geteuid())
        return "log in as the job's user, or add --sudo";
    if (scope == 1)
        return "add --sudo, or set kernel.yama.ptrace_scope to 0";
    return "add --sudo";
}

/* The interpreter is in the program, which is mapped first, or in a libpython. */
static enum attachment search_maps(struct cpython *python, FILE *maps, char problem[PROBLEM_BYTES])
{
    enum attachment outcome = ATTACH_NO_PYTHON;
    char line[4352];
    for (int files = 0; outcome == ATTACH_NO_PYTHON && fgets(line, sizeof line, maps);) {
        const char *name = strrchr(line, '/');
        if (name && strstr(line, "p 00000000 ") &&
            (!files++ || strstr(name, "/libpython3") || strstr(name, "/python3")))
            outcome = cpython_attach_at(python, strtoull(line, NULL, 16), problem);
    }
    return outcome;
}

enum attachment cpython_attach(struct cpython *python, pid_t pid, char problem[PROBLEM_BYTES])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", (int)pid);
    *problem = '\0';
    FILE *maps = remote_open(&python->remote, pid) ? fopen(path, "re") : NULL;
    enum attachment outcome = maps ? search_maps(python, maps, problem)
                              : errno == EACCES || errno == EPERM ? ATTACH_DENIED
                                                                  : ATTACH_NO_PYTHON;
    if (maps)
        fclose(maps);
    if (outcome == ATTACH_DENIED)
        snprintf(problem, PROBLEM_BYTES, "no permission to read its memory: %s", remedy_for(pid));
    else if (outcome == ATTACH_NO_PYTHON)
        snprintf(problem, PROBLEM_BYTES, STACKS_NO_PYTHON);
    if (outcome != ATTACHED)
        remote_close(&python->remote);
    return outcome;
}
