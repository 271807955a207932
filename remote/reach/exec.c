/* Any command that gives a shell on the host: --exec. */
#include <string.h>

#include "remote/reach/reach.h"

static bool has_template(const struct reach *reach)
{
    return reach->ways->settings->exec;
}

static void write_shell(const struct reach *reach, struct buffer *script)
{
    const char *template = reach->ways->settings->exec;
    /* A host's name holds nothing that a shell would act on, even inside the user's quotes. */
    for (const char *at; (at = strstr(template, "{}")); template = at + 2)
        buffer_printf(script, "%.*s%s", (int)(at - template), template,
                      reach->target.name ? reach->target.name : "");
    buffer_printf(script, "%s sh", template);
}

static struct transport *run_template(struct reach *reach)
{
    if (!gate_enter(&reach->place, GATE_PROGRAM))
        return NULL;
    struct buffer script = {0};
    write_shell(reach, &script);
    struct transport *transport = transport_shell(script.data, transport_explain_end);
    buffer_free(&script);
    /* On standard input, since some programs parse their arguments again. */
    buffer_printf(&transport->to_send, "%s\n", reach->ways->command);
    return transport;
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    bool is_compound = strpbrk(reach->ways->settings->exec, ";&|");
    buffer_printf(line, "echo ");
    shell_quote(line, command);
    buffer_printf(line, is_compound ? " | (" : " | ");
    write_shell(reach, line);
    buffer_printf(line, "%s", is_compound ? ")" : "");
}

const struct way exec_way = {.leads_to = has_template, .open = run_template, .spell = spell};
