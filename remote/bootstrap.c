#include "remote/bootstrap.h"

#include <string.h>

#include "probes/common/record.h"
#include "probes/common/text.h"

#define MARKER "@ranktop "
enum { MOST_NOISE = 1 << 20 };

/*
 * It tries folders until one has room and allows execution, unlinks the file before the upload,
 * and runs it through its descriptor. It is one line with no '!', for tcsh; and the last two
 * execs are apart, for dash.
 */
const char bootstrap_command[] =
    "exec /bin/sh -c 'umask 077; echo; echo " MARKER "arch $(uname -m); read size || exit; "
    "for folder in \"$XDG_RUNTIME_DIR\" /dev/shm /tmp /var/tmp \"$HOME\"; do "
    "[ -d \"$folder\" ] && file=$(mktemp \"$folder/.ranktop.XXXXXX\" 2>/dev/null) || continue; "
    "chmod 700 \"$file\"; "
    "if [ -x \"$file\" ] && head -c \"$size\" /dev/zero >\"$file\" 2>/dev/null; then "
    "exec 3>\"$file\" 4<\"$file\"; rm -f \"$file\"; echo " MARKER "send; "
    "head -c \"$size\" >&3 && [ $(wc -c <&4) -eq \"$size\" ] || exit; "
    "exec 3>&-; exec /proc/self/fd/4; fi; "
    "rm -f \"$file\"; done; echo " MARKER "nowhere'";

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
    } else if (strcmp(line, MARKER "nowhere") == 0) {
        transport->failure = FAILURE_NONE; /* it says more than that the connection ended */
        transport_fail(transport, FAILURE_LASTING,
                       "nowhere to run the probe from: $XDG_RUNTIME_DIR, /dev/shm, /tmp, /var/tmp "
                       "and $HOME are all full, read-only or noexec");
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
        transport_fail(transport, FAILURE_PASSING, "something other than the probe answered");
        return false;
    }
    buffer_consume(received, RECORD_GREETING_BYTES);
    buffer_clear(&transport->errors);
    return true;
}
