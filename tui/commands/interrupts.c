#include "tui/commands/interrupts.h"

#include <signal.h>

#include "probes/common/basics.h"

static volatile sig_atomic_t interrupt, hangup;

static void note_interrupt(int number)
{
    interrupt = number;
}

static void note_hangup(int number)
{
    hangup = number;
}

void interrupts_ignore_full_files(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

void interrupts_catch(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction before;
        sigaction(endings[i], NULL, &before);
        if (before.sa_handler == SIG_DFL) /* not under nohup */
            sigaction(endings[i], &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    interrupts_ignore_full_files();
}

bool interrupted(void)
{
    return interrupt;
}

void interrupts_keep_hangups(void)
{
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_hangup, .sa_flags = SA_RESTART}, NULL);
}

bool interrupts_take_hangup(void)
{
    bool has_come = hangup;
    hangup = 0;
    return has_come;
}
