/*
 * Reads known_hosts as ssh does. libssh2's reader ignores @revoked, knows no wildcards and stops at
 * a broken line, so it is given only the hashed names.
 */
#include <fnmatch.h>
#include <libssh2.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "remote/ssh/host_keys.h"

static bool hash_matches(LIBSSH2_SESSION *session, const char *hashed, const char *name)
{
    static const char key[] = "AAAAAAAAAAAAAAAAAAAAAAAA";
    char line[256];
    int length = snprintf(line, sizeof line, "%.128s ssh-rsa %s", hashed, key);
    LIBSSH2_KNOWNHOSTS *one = libssh2_knownhost_init(session);
    bool matches =
        one &&
        !libssh2_knownhost_readline(one, line, (size_t)length, LIBSSH2_KNOWNHOST_FILE_OPENSSH) &&
        libssh2_knownhost_check(one, name, key, 0,
                                LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_BASE64,
                                NULL) == LIBSSH2_KNOWNHOST_CHECK_MATCH;
    if (one)
        libssh2_knownhost_free(one);
    return matches;
}

static bool patterns_match(char *patterns, const char *name)
{
    bool matches = false;
    for (const char *pattern; (pattern = strsep(&patterns, ","));) {
        bool excludes = *pattern == '!';
        char escaped[1024];
        size_t used = 0;
        for (pattern += excludes; *pattern && used < sizeof escaped - 2; pattern++) {
            if (*pattern == '[' || *pattern == '\\')
                escaped[used++] = '\\';
            escaped[used++] = *pattern;
        }
        escaped[used] = '\0';
        if (*pattern || fnmatch(escaped, name, FNM_CASEFOLD) != 0)
            continue;
        if (excludes)
            return false;
        matches = true;
    }
    return matches;
}

static void read_entry(struct route *route, LIBSSH2_SESSION *session, char *line, const char *name)
{
    char *rest, *first = strtok_r(line, " \t\r\n", &rest);
    if (!first || *first == '#')
        return;
    char *hosts = *first == '@' ? strtok_r(NULL, " \t", &rest) : first;
    const char *type = strtok_r(NULL, " \t", &rest), *key = strtok_r(NULL, " \t\r\n", &rest);
    /* Base64 that is cut short is a broken line, and not another key. */
    if (!hosts || !type || !key || strlen(key) % 4 || strlen(key) < 68 ||
        !(*hosts == '|' ? hash_matches(session, hosts, name) : patterns_match(hosts, name)))
        return;
    if (hosts == first)
        strings_addf(&route->known_keys, "%s %s", type, key);
    else if (strcmp(first, "@revoked") == 0)
        strings_addf(&route->revoked_keys, "%s %s", type, key);
    else if (strcmp(first, "@cert-authority") == 0)
        route->has_authority = true;
}

static void search_file(struct route *route, const char *name, const char *path)
{
    FILE *file = fopen(path, "re");
    LIBSSH2_SESSION *session = libssh2_session_init();
    char *line = NULL;
    size_t size = 0;
    while (file && session && getline(&line, &size, file) > 0)
        read_entry(route, session, line, name);
    /* A file that cannot be searched might revoke the key, so that is no mere miss. */
    if (!file || !session || ferror(file))
        route->needs_ssh = "a known_hosts file that cannot be read";
    if (session)
        libssh2_session_free(session);
    if (file)
        fclose(file);
    free(line);
}

static void search_files(struct route *route, const char *name)
{
    const char *settings[] = {"userknownhostsfile", "globalknownhostsfile"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *paths = duplicate_text(route_setting(route, settings[i])), *rest = paths;
        for (char *word; (word = strsep(&rest, " "));) {
            char *path = route_expand(route, word);
            if (access(path, R_OK) == 0)
                search_file(route, name, path);
            else if (*word && !strchr("/~%", *word)) /* ssh -G does not quote it */
                route->needs_ssh = "a known_hosts file with a space in its path";
            free(path);
        }
        free(paths);
    }
}

void host_keys_look_up(struct route *route)
{
    const char *alias = route_setting(route, "hostkeyalias");
    bool is_listed_with_port = false;
    if (!*alias && strcmp(route->port, "22") != 0) {
        struct buffer name = {0};
        buffer_printf(&name, "[%s]:%s", route->host, route->port);
        search_files(route, buffer_text(&name));
        buffer_free(&name);
        is_listed_with_port = route->known_keys.count || route->has_authority;
        /* ssh also accepts the key that is listed without a port, but another is only unknown. */
        route->keys_are_for_another_port = !is_listed_with_port;
    }
    if (!is_listed_with_port)
        search_files(route, *alias ? alias : route->host);
    if (!route->known_keys.count && !route->revoked_keys.count &&
        host_keys_judge(route, "", 0) == KEY_FOR_SSH_TO_JUDGE)
        route->needs_ssh = route->has_authority ? "a host certificate" : "a new host key";
}
