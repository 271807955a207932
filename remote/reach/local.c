/* This machine, where no host is named. */
#include "remote/reach/reach.h"

static bool is_here(const struct reach *reach)
{
    return !reach->target.name;
}

static struct transport *start_here(struct reach *reach)
{
    return transport_shell(reach->ways->command, NULL);
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    (void)reach;
    buffer_printf(line, "%s", command);
}

const struct way local_way = {.leads_to = is_here, .open = start_here, .spell = spell};
