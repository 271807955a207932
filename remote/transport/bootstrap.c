#include "remote/transport/bootstrap.h"

#include <string.h>

#include "probes/common/record.h"
#include "probes/common/text.h"

#define MARKER BOOTSTRAP_MARKER
enum { MOST_NOISE = 1 << 20 };

bool bootstrap_check(const struct probe_launch *launch, struct buffer *error)
{
    struct buffer quoted = {0};
    shell_quote(&quoted, launch->path ? launch->path : "/");
    bool is_plain = *quoted.data == '/' || *quoted.data == '.';
    buffer_free(&quoted);
    if (!is_plain)
        buffer_printf(error, "--probe-path takes a full path with no spaces or shell characters");
    return is_plain;
}

/*
 * It tries folders until one has room and allows execution, unlinks the file before the upload,
 * and runs it through its descriptor. The last two execs are apart, for dash.
 */
static void write_upload(struct buffer *script, const char *before, const char *after)
{
    buffer_printf(
        script,
        "umask 077; for folder in \"$XDG_RUNTIME_DIR\" /dev/shm /tmp /var/tmp \"$HOME\"; do "
        "[ -d \"$folder\" ] && file=$(mktemp \"$folder/.ranktop.XXXXXX\" 2>/dev/null) || continue; "
        "chmod 700 \"$file\"; "
        "if [ -x \"$file\" ] && head -c \"$size\" /dev/zero >\"$file\" 2>/dev/null; then "
        "exec 3>\"$file\" 4<\"$file\"; rm -f \"$file\"; %s; "
        "head -c \"$size\" >&3 && [ $(wc -c <&4) -eq \"$size\" ] || exit; %s"
        "exec 3>&-; exec /proc/self/fd/4 \"$@\"; fi; "
        "rm -f \"$file\"; done; echo " MARKER "nowhere",
        before, after);
}

/*
 * One line with no '!', for tcsh. The probe's arguments are set before sudo clears the
 * environment. Frees `upload`.
 */
static char *wrap(const struct probe_launch *launch, const char *opening, struct buffer *upload)
{
    struct buffer command = {0};
    const char *sudo = launch->sudo ? "sudo -n " : "";
    buffer_printf(&command, "exec /bin/sh -c 'echo; %s; ", opening);
    if (launch->path)
        buffer_printf(&command,
                      "[ -x %s ] || { echo " MARKER "absent; exit; }; echo " MARKER "run; "
                      "exec %s%s \"$@\"'",
                      launch->path, sudo, launch->path);
    else if (launch->sudo)
        buffer_printf(&command, "exec %s/bin/sh -c \"$0\" sh \"$@\"' '%s'", sudo, upload->data);
    else
        buffer_printf(&command, "%s'", upload->data);
    buffer_free(upload);
    return buffer_release(&command);
}

char *bootstrap_command(const struct probe_launch *launch)
{
    struct buffer upload = {0};
    buffer_printf(&upload, "echo " MARKER "arch $(uname -m); read size || exit; ");
    write_upload(&upload, "echo " MARKER "send", "");
    return wrap(launch, "set -- \"$SSH_CONNECTION\"", &upload);
}

char *bootstrap_step_command(const struct probe_launch *launch, struct buffer *input)
{
    struct buffer upload = {0};
    buffer_printf(&upload, "case $(uname -m) in ");
    for (const struct embedded *file = embedded_files; !launch->path && file->name; file++) {
        if (!text_starts_with(file->name, "probe/"))
            continue;
        buffer_printf(&upload, "%s) skip=%zu size=%zu;; ", strchr(file->name, '/') + 1,
                      input->length, embedded_size(file));
        buffer_append(input, file->start, embedded_size(file));
    }
    buffer_printf(&upload,
                  "*) echo " MARKER "arch $(uname -m); exit;; esac; rest=$((%zu-skip-size)); ",
                  input->length);
    write_upload(&upload, "head -c $skip >/dev/null",
                 "head -c $rest >/dev/null; echo " MARKER "run; ");
    /* With its task's number in its environment, the probe would pass for a rank. */
    return wrap(launch,
                "echo " MARKER
                "node $SLURMD_NODENAME; set -- \"\" $SLURM_PROCID; unset SLURM_PROCID",
                &upload);
}

static void choose_probe(struct bootstrap *bootstrap, struct transport *transport,
                         const char *machine)
{
    bootstrap->probe = embedded_find("probe", machine);
    if (bootstrap->probe)
        buffer_printf(&transport->to_send, "%zu\n", embedded_size(bootstrap->probe));
    else if (strcmp(machine, "aarch64") == 0 || strcmp(machine, "x86_64") == 0)
        transport_fail(transport, FAILURE_LASTING,
                       "this build has no probe for %s: install %s-linux-gnu-gcc (make deps-cross) "
                       "and build ranktop again",
                       machine, machine);
    else
        transport_fail(transport, FAILURE_LASTING,
                       "there is no probe for %.40s, only for x86_64 and aarch64", machine);
    transport->stage = "the probe did not start";
}

static void read_line(struct bootstrap *bootstrap, struct transport *transport, const char *line)
{
    if (!bootstrap->probe && text_starts_with(line, MARKER "arch ")) {
        choose_probe(bootstrap, transport, line + strlen(MARKER "arch "));
    } else if (bootstrap->probe && strcmp(line, MARKER "send") == 0) {
        buffer_append(&transport->to_send, bootstrap->probe->start,
                      embedded_size(bootstrap->probe));
        bootstrap->sent = true;
    } else if (strcmp(line, MARKER "run") == 0) {
        bootstrap->sent = true;
        transport->stage = "the probe did not start";
    } else if (strcmp(line, MARKER "absent") == 0) {
        transport->failure = FAILURE_NONE;
        transport_fail(transport, FAILURE_LASTING,
                       "there is no program at --probe-path on this host");
    } else if (strcmp(line, MARKER "nowhere") == 0) {
        transport->failure = FAILURE_NONE; /* it says more than that the connection ended */
        transport_fail(transport, FAILURE_LASTING,
                       "nowhere to run the probe from: $XDG_RUNTIME_DIR, /dev/shm, /tmp, /var/tmp "
                       "and $HOME are all full, read-only or noexec. Install the probe, and give "
                       "--probe-path");
    } else if (*line) { /* it may be why the shell is about to end */
        buffer_printf(&transport->errors, "%.200s\n", line);
        bootstrap->noise += strlen(line);
    }
}

bool bootstrap_advance(struct bootstrap *bootstrap, struct transport *transport)
{
    struct buffer *received = &transport->received;
    size_t used = 0;
    for (char *end; !bootstrap->sent && used < received->length &&
                    (end = memchr(received->data + used, '\n', received->length - used));) {
        *end = '\0';
        read_line(bootstrap, transport, text_trim(received->data + used));
        used = (size_t)(end - received->data) + 1;
    }
    buffer_consume(received, used);
    if (!bootstrap->sent && bootstrap->noise + received->length > MOST_NOISE)
        transport_fail(transport, FAILURE_LASTING,
                       "the login shell prints without end: check its start-up files");
    if (!bootstrap->sent || received->length < RECORD_GREETING_BYTES)
        return false;
    if (memcmp(received->data, RECORD_GREETING, RECORD_GREETING_BYTES) != 0) {
        transport_fail(transport, FAILURE_PASSING,
                       "something other than this version's probe answered");
        return false;
    }
    buffer_consume(received, RECORD_GREETING_BYTES);
    buffer_clear(&transport->errors);
    return true;
}
