#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "remote/ssh/secrets.h"

int askpass_main(const char *socket_name, const char *prompt)
{
    if (getenv("SSH_ASKPASS_PROMPT")) /* a notice or a confirmation, not a secret */
        return 1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%.100s", socket_name);
    struct ucred console;
    socklen_t size = sizeof console;
    char answer[1024];
    ssize_t got = 0;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (fd >= 0 &&
        connect(fd, (struct sockaddr *)&address,
                (socklen_t)(sizeof(sa_family_t) + 1 + (size_t)length)) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &console, &size) == 0 && console.uid == geteuid() &&
        send(fd, prompt, strlen(prompt) + 1, MSG_NOSIGNAL) > 0)
        got = recv(fd, answer, sizeof answer, 0);
    if (got > 0)
        return write(STDOUT_FILENO, answer, (size_t)got) != got;
    if (!strstr(prompt, "passphrase") && !strstr(prompt, "(yes/no")) {
        /* Left alone, ssh would try an empty password, and count as a failed login. */
        fputs(SECRET_WITHHELD "\n", stderr);
        kill(getppid(), SIGTERM);
    }
    return 1;
}
