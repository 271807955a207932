#include "remote/ssh/policy.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"
#include "remote/ssh/host_keys.h"

enum { USUAL_LEAST_RSA_BITS = 1024 };

static const struct method {
    int type;
    const char *key, *setting; /* as `ssh -G` and ssh_config spell it */
} methods[] = {
    {LIBSSH2_METHOD_KEX, "kexalgorithms", "these KexAlgorithms"},
    {LIBSSH2_METHOD_HOSTKEY, "hostkeyalgorithms", "this host's key under these HostKeyAlgorithms"},
    {LIBSSH2_METHOD_CRYPT_CS, "ciphers", "these Ciphers"},
    {LIBSSH2_METHOD_CRYPT_SC, "ciphers", "these Ciphers"},
    {LIBSSH2_METHOD_MAC_CS, "macs", "these MACs"},
    {LIBSSH2_METHOD_MAC_SC, "macs", "these MACs"},
};

static bool lists(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* libssh2 does not measure a key, and before 1.11 it signs only with SHA-1. */
static bool may_use_rsa(const struct route *route)
{
    return libssh2_version(0x010b00) &&
           strtol(route_setting(route, "requiredrsasize"), NULL, 10) <= USUAL_LEAST_RSA_BITS;
}

bool ssh_policy_accepts_key(const struct route *route, const char *type)
{
    const char *accepted = route_setting(route, "pubkeyacceptedalgorithms");
    if (!*accepted) /* its name before OpenSSH 8.5 */
        accepted = route_setting(route, "pubkeyacceptedkeytypes");
    if (strcmp(type, "ssh-rsa") == 0) /* libssh2 chooses the signature's hash */
        return may_use_rsa(route) && lists(accepted, "rsa-sha2-512") &&
               lists(accepted, "rsa-sha2-256");
    return !strstr(type, "-cert-") && lists(accepted, type);
}

static bool is_supported(const char **supported, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(supported[i], name) == 0)
            return true;
    return false;
}

/* What both the user and libssh2 allow, in the user's order. */
static void find_shared(const struct route *route, LIBSSH2_SESSION *session,
                        const struct method *method, struct buffer *shared)
{
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(session, method->type, &supported);
    struct buffer allowed = {0}, known = {0};
    buffer_printf(&allowed, "%s", route_setting(route, method->key));
    /* Left alone, libssh2 may agree on a type of key that known_hosts does not list. */
    if (method->type == LIBSSH2_METHOD_HOSTKEY)
        host_keys_algorithms(route, &known);
    for (char *rest = allowed.data, *name; (name = strsep(&rest, ","));)
        if (is_supported(supported, count, name) && !strstr(name, "-cert-") &&
            (!known.length || lists(known.data, name)) &&
            (!strstr(name, "rsa") || may_use_rsa(route)))
            buffer_printf(shared, "%s%s", shared->length ? "," : "", name);
    /* Before 1.11.1 libssh2 drops these if not named, and garbles a list with one it lacks. */
    for (int i = 0; shared->length && !libssh2_version(0x010b01) && i < count; i++)
        if (lists("ext-info-c,kex-strict-c-v00@openssh.com", supported[i]))
            buffer_printf(shared, ",%s", supported[i]);
    if (count > 0)
        libssh2_free(session, (void *)supported);
    buffer_free(&allowed);
    buffer_free(&known);
}

const char *ssh_policy_obstacle(const struct route *route)
{
    const char *order = route_setting(route, "preferredauthentications");
    if (*order && !text_starts_with(order, "publickey"))
        return "these PreferredAuthentications";
    LIBSSH2_SESSION *session = libssh2_session_init();
    const char *obstacle = NULL;
    for (size_t i = 0; session && !obstacle && i < COUNT_OF(methods); i++) {
        struct buffer shared = {0};
        find_shared(route, session, &methods[i], &shared);
        obstacle = shared.length ? NULL : methods[i].setting;
        buffer_free(&shared);
    }
    if (session)
        libssh2_session_free(session);
    return obstacle;
}

int ssh_policy_apply(const struct route *route, LIBSSH2_SESSION *session)
{
    int result = 0;
    for (size_t i = 0; !result && i < COUNT_OF(methods); i++) {
        struct buffer shared = {0};
        find_shared(route, session, &methods[i], &shared);
        result = libssh2_session_method_pref(session, methods[i].type, buffer_text(&shared));
        buffer_free(&shared);
    }
    return result;
}
