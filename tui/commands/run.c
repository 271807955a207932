/* Sets up the environment that times a job, and becomes the job. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/identity.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/job/writer.h"
#include "tui/commands/commands.h"
#include "tui/commands/run_files.h"
#include "tui/commands/run_pyxis.h"
#include "tui/commands/run_report.h"
#include "tui/report/report.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* Puts `first` and `second`, joined, in front of what the user has. `changed` gains the name. */
static void prepend(struct strings *changed, const char *name, const char *first,
                    const char *second, const char *separator)
{
    struct buffer value = {0};
    buffer_printf(&value, "%s%s", first, second);
    if (!strstr(value_of(name), value.data)) { /* or it is run inside itself */
        buffer_printf(&value, "%s%s", *value_of(name) ? separator : "", value_of(name));
        setenv(name, value.data, 1);
    }
    strings_add(changed, name);
    buffer_free(&value);
}

static void name_the_job(struct strings *changed)
{
    int rank, size;
    if (*value_of("RANKTOP_JOB") || identity_launched_rank(environ, &rank, &size))
        return;
    char host[64] = "", name[JOB_NAME_BYTES];
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    snprintf(name, sizeof name, "%.64s-%d",
             *value_of("SLURM_JOB_ID") ? value_of("SLURM_JOB_ID") : host, (int)getpid());
    prepend(changed, "RANKTOP_JOB", name, "", "");
    setenv("RANKTOP_JOB_MADE_UP", name, 1);
}

/* Open MPI takes other variables to its remote ranks only when a file names them. */
static void forward_through_open_mpi(struct strings *changed, const char *folder)
{
    const char *users_own[] = {"RANKTOP_JOB", "RANKTOP_DIR"};
    struct buffer text = {0}, name = {0};
    for (int i = 0; i < changed->count; i++)
        buffer_printf(&text, "-x %s\n", changed->items[i]);
    for (size_t i = 0; i < COUNT_OF(users_own); i++)
        if (*value_of(users_own[i]) && strings_find(changed, users_own[i]) < 0)
            buffer_printf(&text, "-x %s\n", users_own[i]);
    buffer_printf(&name, "%s/open-mpi-%08" PRIx32 ".conf", folder,
                  (uint32_t)hash_bytes(HASH_START, text.data, text.length));
    if (run_files_write(name.data, text.data, text.length))
        prepend(changed, "OMPI_MCA_mca_base_envar_file_prefix", name.data, "", ",");
    buffer_free(&text);
    buffer_free(&name);
}

static void set_up(struct strings *changed, const char *folder, const struct options *options)
{
    if (!options->run.no_python)
        prepend(changed, "PYTHONPATH", folder, "/python", ":");
    if (options->cluster.no_stacks)
        prepend(changed, "RANKTOP_NO_STACKS", "1", "", "");
    if (!options->run.no_mpi) {
        prepend(changed, "LD_PRELOAD", folder, "/libranktop-mpi.so", ":");
        /* A program built with AddressSanitizer refuses to start after any preload. */
        prepend(changed, "ASAN_OPTIONS", "verify_asan_link_order=0", "", ":");
    }
    const char *plugin = value_of("NCCL_PROFILER_PLUGIN");
    if (options->run.nccl && *plugin && !text_ends_with(plugin, "/libranktop-nccl.so"))
        complain("--nccl is ignored: NCCL takes one profiler, and NCCL_PROFILER_PLUGIN is set");
    else if (options->run.nccl && unsetenv("NCCL_PROFILER_PLUGIN") == 0)
        prepend(changed, "NCCL_PROFILER_PLUGIN", folder, "/libranktop-nccl.so", "");
    if (!options->run.print) /* each node or pod would print another name */
        name_the_job(changed);
    forward_through_open_mpi(changed, folder);
}

static void print_settings(const struct strings *changed)
{
    for (int i = 0; i < changed->count; i++) {
        struct buffer value = {0};
        shell_quote(&value, value_of(changed->items[i]));
        printf("export %s=%s\n", changed->items[i], value.data);
        buffer_free(&value);
    }
}

static int become(const struct strings *command)
{
    char **arguments = NEW(char *, (size_t)command->count + 1);
    memcpy(arguments, command->items, (size_t)command->count * sizeof *arguments);
    execvp(arguments[0], arguments);
    int cause = errno;
    complain("cannot run %s: %s", arguments[0], strerror(cause));
    free(arguments);
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run_job(struct options *options)
{
    if (options->run.print == (options->operands.count > 0))
        return complain(
            "give a command, as in ranktop run -- torchrun train.py, or else --print-env");
    if (options->run.report && formats[options->format] != &text_format &&
        formats[options->format] != &json_format)
        return complain("the summary of --report is text or json");
    struct buffer error = {0};
    struct strings changed = {0};
    bool is_wanted = options->run.print || !writer_is_disabled();
    char *folder = is_wanted ? run_files_unpack(options->run.library_folder, &error) : NULL;
    int code = EXIT_NOTHING_FOUND;
    if (folder)
        set_up(&changed, folder, options);
    else if (is_wanted)
        code = complain(
            "%s%s", options->run.print ? "" : "the job goes on, but is not timed: ", error.data);
    if (folder && !options->run.print)
        run_pyxis_adapt(&options->operands, folder);
    int rank = 0, size;
    identity_launched_rank(environ, &rank, &size); /* inside a launcher, one monitor is enough */
    if (options->run.report && !options->run.print && rank <= 0)
        run_with_monitor(options);
    if (options->run.print)
        print_settings(&changed);
    else
        code = become(&options->operands);
    free(folder);
    strings_free(&changed);
    buffer_free(&error);
    return code;
}

const struct command run_command = {
    .name = "run",
    .bit = FOR_RUN,
    .operands = "-- COMMAND...",
    .summary = "run a job with its communication timed",
    .example = "run --report summary.txt -- torchrun --nproc-per-node 8 train.py",
    .page = "ranktop-jobs",
    .run = run_job,
};
