#include "remote/ssh/host_keys.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/subprocess.h"

static void read_entry(struct route *route, char *line)
{
    char *rest, *first = strtok_r(line, " \t", &rest);
    if (!first || *first == '#')
        return;
    if (*first == '@')
        strtok_r(NULL, " \t", &rest); /* the host's patterns follow a marker */
    const char *type = strtok_r(NULL, " \t", &rest), *key = strtok_r(NULL, " \t\r", &rest);
    if (!type || !key)
        return;
    if (strcmp(first, "@cert-authority") == 0)
        route->has_authority = true;
    else if (strcmp(first, "@revoked") == 0)
        strings_addf(&route->revoked_keys, "%s %s", type, key);
    else if (*first != '@')
        strings_addf(&route->known_keys, "%s %s", type, key);
}

static void search_file(struct route *route, const char *name, const char *path, int64_t deadline)
{
    struct strings command = {0};
    struct buffer output = {0}, errors = {0};
    const char *words[] = {"ssh-keygen", "-F", name, "-f", path};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strings_add(&command, words[i]);
    /* A file that cannot be searched might revoke the key, so that is no mere miss. */
    if (subprocess_capture(&command, deadline, &output, &errors) < 0)
        buffer_printf(&route->error, "cannot search %s: %s", path, last_line(&errors));
    for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));)
        read_entry(route, line);
    strings_free(&command);
    buffer_free(&output);
    buffer_free(&errors);
}

static void search_files(struct route *route, const char *name, int64_t deadline)
{
    const char *settings[] = {"userknownhostsfile", "globalknownhostsfile"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        char *paths = duplicate_text(route_setting(route, settings[i])), *rest = paths;
        for (char *word; (word = strsep(&rest, " "));) {
            char *path = route_expand(route, word);
            if (*word && access(path, R_OK) == 0)
                search_file(route, name, path, deadline);
            /* ssh -G does not quote a path that has a space in it. */
            route->needs_ssh |= *word && !strchr("/~%", *word) && access(path, R_OK) != 0;
            free(path);
        }
        free(paths);
    }
}

void host_keys_look_up(struct route *route, int64_t deadline)
{
    const char *alias = route_setting(route, "hostkeyalias");
    if (!*alias && strcmp(route->port, "22") != 0) {
        struct buffer name = {0};
        buffer_printf(&name, "[%s]:%s", route->host, route->port);
        search_files(route, buffer_text(&name), deadline);
        buffer_free(&name);
        if (route->known_keys.count || route->has_authority)
            return;
        /* ssh also accepts the key that is listed without a port, but another is only unknown. */
        route->keys_are_for_another_port = true;
    }
    search_files(route, *alias ? alias : route->host, deadline);
}

static bool lists_type(const struct strings *keys, const char *type)
{
    for (int i = 0; i < keys->count; i++)
        if (text_starts_with(keys->items[i], type))
            return true;
    return false;
}

void host_keys_algorithms(const struct route *route, struct buffer *out)
{
    static const char *const types[] = {"ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
                                        "ecdsa-sha2-nistp521", "ssh-rsa"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!lists_type(&route->known_keys, types[i]) &&
            (route->known_keys.count || !lists_type(&route->revoked_keys, types[i])))
            continue;
        bool rsa = strcmp(types[i], "ssh-rsa") == 0; /* never with SHA-1 signatures */
        buffer_printf(out, "%s%s", out->length ? "," : "",
                      rsa ? "rsa-sha2-512,rsa-sha2-256" : types[i]);
    }
}

static void append_base64(struct buffer *out, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_append(out, at + i <= length ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

static bool lists_key(const struct strings *keys, const char *encoded)
{
    for (int i = 0; i < keys->count; i++)
        if (strcmp(strchr(keys->items[i], ' ') + 1, encoded) == 0)
            return true;
    return false;
}

enum key_verdict host_keys_judge(const struct route *route, const void *key, size_t length)
{
    struct buffer encoded = {0};
    append_base64(&encoded, key, length);
    bool revoked = lists_key(&route->revoked_keys, buffer_text(&encoded));
    bool known = lists_key(&route->known_keys, buffer_text(&encoded));
    buffer_free(&encoded);
    if (revoked)
        return KEY_REVOKED;
    if (known)
        return KEY_TRUSTED;
    if (route->has_authority)
        return KEY_FOR_SSH_TO_JUDGE;
    if (route->known_keys.count && !route->keys_are_for_another_port)
        return KEY_CHANGED;
    /* Where the user accepts new keys, ssh is the one to write them down. */
    const char *strict = route_setting(route, "stricthostkeychecking");
    return !*strict || strcmp(strict, "accept-new") == 0 ? KEY_FOR_SSH_TO_JUDGE : KEY_UNKNOWN;
}

void host_keys_refuse(struct transport *transport, enum key_verdict verdict)
{
    static const char *const reasons[] = {
        [KEY_UNKNOWN] = "unknown host key: log in once with ssh to check and accept it, or set "
                        "StrictHostKeyChecking accept-new in ssh_config",
        [KEY_CHANGED] = "the host key has changed: if the node was reinstalled, remove the old key "
                        "with ssh-keygen -R",
        [KEY_REVOKED] = "the host key is revoked in known_hosts: the node needs a new one",
    };
    transport_fail(transport, FAILURE_LASTING, "%s", reasons[verdict]);
}
