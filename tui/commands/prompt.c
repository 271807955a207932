#include "tui/commands/prompt.h"

#include <fcntl.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

bool prompt_is_possible(void)
{
    return isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

bool prompt_for_secret(const char *prompt, char *answer, size_t size)
{
    struct termios before;
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return false;
    ssize_t got = -1;
    if (tcgetattr(terminal, &before) == 0) {
        struct termios silent = before;
        silent.c_lflag = (silent.c_lflag | ICANON) & ~(tcflag_t)ECHO;
        tcsetattr(terminal, TCSAFLUSH, &silent);
        dprintf(terminal, "%s", prompt);
        got = read(terminal, answer, size - 1); /* Ctrl-C interrupts it */
        tcsetattr(terminal, TCSAFLUSH, &before);
        dprintf(terminal, "\n");
    }
    close(terminal);
    if (got > 0)
        answer[got - (answer[got - 1] == '\n')] = '\0';
    return got > 1;
}
