#include "remote/ssh/secrets.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "remote/system/loop.h"

enum { PROMPT_BYTES = 512, SECRET_BYTES = 512, MOST_TRIALS = 3 };
#define TRIAL_TIME (5 * SECOND)

struct secret {
    char prompt[PROMPT_BYTES];
    char text[SECRET_BYTES]; /* empty where there is none to give for this prompt */
    /* Until a password has worked, one host tries it at a time: failures lock accounts. */
    bool has_worked;
    int trials;
    pid_t on_trial_with;
    int64_t trial_ends_at;
};

struct request {
    int fd;
    pid_t ssh, program; /* the one that asks, and our child that it belongs to */
    char prompt[PROMPT_BYTES];
};

static struct {
    secret_asker *ask; /* NULL once nobody may be asked */
    int listener;
    char name[sizeof(struct sockaddr_un)], self[PATH_MAX];
    struct secret **secrets; /* oldest first */
    int secret_count;
    struct request *requests;
    int request_count;
    /* An ssh that asks again for what it was given shows that to be wrong. */
    struct {
        pid_t ssh;
        const struct secret *secret;
    } given[256];
    unsigned given_count;
} vault = {.listener = -1};

static void nudge(void *unused)
{
    (void)unused;
    loop_nudge();
}

static void accept_request(void *unused)
{
    (void)unused;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    struct process_stat helper, leader;
    int fd = accept4(vault.listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    /* Anyone can connect to it. Each of our children leads a session. */
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        peer.uid != geteuid() || !peer.pid || !process_read_stat(peer.pid, &helper) ||
        getsid(peer.pid) <= 0 || !process_read_stat(getsid(peer.pid), &leader) ||
        leader.parent != getpid()) {
        loop_close(&fd);
        return;
    }
    PUSH(vault.requests, vault.request_count,
         (struct request){fd, helper.parent, getsid(peer.pid), ""});
    loop_watch(fd, POLLIN, nudge, NULL);
}

void secrets_open(secret_asker *ask)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    vault.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Given no name, the kernel picks one that is no file. */
    if (vault.listener < 0 ||
        bind(vault.listener, (struct sockaddr *)&address, sizeof(sa_family_t)) ||
        listen(vault.listener, SOMAXCONN) ||
        getsockname(vault.listener, (struct sockaddr *)&address, &size)) {
        loop_close(&vault.listener);
        return;
    }
    snprintf(vault.name, sizeof vault.name, "%.100s", address.sun_path + 1);
    snprintf(vault.self, sizeof vault.self, "/proc/%d/exe", getpid());
    vault.ask = ask;
    loop_watch(vault.listener, POLLIN, accept_request, NULL);
}

void secrets_stop_asking(void)
{
    vault.ask = NULL;
}

bool secrets_are_at_hand(void)
{
    return vault.ask || vault.secret_count;
}

void secrets_start_command(struct strings *command)
{
    if (!secrets_are_at_hand())
        return;
    strings_add_words(command, "env SSH_ASKPASS_REQUIRE=force");
    if (!getenv("DISPLAY")) /* what ssh went by before 8.4 */
        strings_add(command, "DISPLAY=none");
    strings_addf(command, "SSH_ASKPASS=%s", vault.self);
    strings_addf(command, SECRETS_VARIABLE "=%s", vault.name);
}

/* ssh asks "USER@HOST's password: " or "(USER@HOST) Password: ". */
static bool is_for_password(const char *prompt)
{
    return strcasestr(prompt, "password") && !strcasestr(prompt, "time") &&
           !strstr(prompt, "passphrase");
}

static bool is_same_password(const char *a, const char *b)
{
    a += *a == '(';
    b += *b == '(';
    return is_for_password(a) && is_for_password(b) && strncmp(a, b, strcspn(a, "@") + 1) == 0;
}

static struct secret *find_secret(const char *prompt)
{
    struct secret *alike = NULL;
    for (int i = vault.secret_count - 1; i >= 0; i--) {
        struct secret *secret = vault.secrets[i];
        if (strcmp(secret->prompt, prompt) == 0)
            return secret;
        if (!alike && (*secret->text || !secret->has_worked) &&
            is_same_password(secret->prompt, prompt))
            alike = secret;
    }
    return alike;
}

static bool was_given(const struct request *request, const struct secret *secret)
{
    for (size_t i = 0; i < COUNT_OF(vault.given); i++)
        if (vault.given[i].ssh == request->ssh && vault.given[i].secret == secret)
            return true;
    return false;
}

static struct secret *add_secret(const struct request *request, const struct secret *wrong)
{
    struct secret *secret = NEW(struct secret, 1);
    memcpy(secret->prompt, request->prompt, sizeof secret->prompt);
    char prompt[PROMPT_BYTES + 32];
    snprintf(prompt, sizeof prompt, "%s%s", wrong ? "That did not work. " : "", request->prompt);
    if (!vault.ask || !vault.ask(prompt, secret->text, sizeof secret->text)) {
        *secret->text = '\0';
        secret->has_worked = wrong && wrong->has_worked; /* then only this host goes without */
    }
    PUSH(vault.secrets, vault.secret_count, secret);
    return secret;
}

static bool admits_trial(struct secret *secret, const struct request *request)
{
    if (secret->has_worked || !*secret->text || !is_for_password(request->prompt) ||
        secret->on_trial_with == request->program)
        return true;
    if (clock_now() < secret->trial_ends_at && kill(secret->on_trial_with, 0) == 0)
        return false;
    if (++secret->trials > MOST_TRIALS)
        *secret->text = '\0';
    secret->on_trial_with = request->program;
    secret->trial_ends_at = clock_now() + TRIAL_TIME;
    return true;
}

/* Returns false where it has to wait. */
static bool answer(struct request *request)
{
    if (!*request->prompt) {
        char text[PROMPT_BYTES];
        ssize_t got = recv(request->fd, text, sizeof text, 0);
        if (got < 0)
            return false;
        text_printable(request->prompt, sizeof request->prompt, text, strnlen(text, (size_t)got));
        loop_forget(request->fd);
    }
    if (!*request->prompt || strstr(request->prompt, "(yes/no") ||
        strstr(request->prompt, "uthenticity of"))
        return true;
    bool lasts = is_for_password(request->prompt) || strstr(request->prompt, "passphrase");
    struct secret *secret = lasts ? find_secret(request->prompt) : NULL;
    if (!secret && !vault.ask)
        return true;
    if (!secret || (*secret->text && was_given(request, secret)))
        secret = add_secret(request, secret);
    if (!admits_trial(secret, request))
        return false;
    if (*secret->text)
        send(request->fd, secret->text, strlen(secret->text), MSG_NOSIGNAL);
    unsigned slot = vault.given_count++ % COUNT_OF(vault.given);
    vault.given[slot].ssh = request->ssh;
    vault.given[slot].secret = secret;
    return true;
}

void secrets_service(void)
{
    int kept = 0;
    for (int i = 0; i < vault.request_count; i++) {
        if (answer(&vault.requests[i]))
            loop_close(&vault.requests[i].fd);
        else
            vault.requests[kept++] = vault.requests[i];
    }
    vault.request_count = kept;
}

void secrets_note_login(pid_t program)
{
    for (int i = vault.secret_count - 1; program && i >= 0; i--) {
        if (vault.secrets[i]->on_trial_with == program) {
            vault.secrets[i]->has_worked = true;
            return;
        }
    }
}

void secrets_close(void)
{
    while (vault.secret_count) {
        explicit_bzero(vault.secrets[--vault.secret_count], sizeof(struct secret));
        free(vault.secrets[vault.secret_count]);
    }
    loop_close(&vault.listener);
}
