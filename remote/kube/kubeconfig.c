/* kubectl merges the files and picks the context. A credential plugin is run as it would run it. */
#include "remote/kube/kubeconfig.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/util/base64.h"
#include "probes/common/clock.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"
#include "remote/system/subprocess.h"

/* Tokens in files are rotated, and client-go reads them again as often. */
#define LONGEST_USE (60 * SECOND)
#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

/* Any other setting, such as impersonation, would be lost here. */
static bool has_only(const cJSON *object, const char *names)
{
    struct strings known = {0};
    strings_add_words(&known, names);
    const cJSON *item = object ? object->child : NULL;
    while (item && item->string && strings_find(&known, item->string) >= 0)
        item = item->next;
    strings_free(&known);
    return !item;
}

static cJSON *ask(const struct strings *command, const char *input, int64_t deadline)
{
    struct buffer output = {0}, errors = {0};
    int status = subprocess_feed(command, input, deadline, &output, &errors);
    cJSON *answer = status ? NULL : cJSON_Parse(buffer_text(&output));
    buffer_free(&output);
    buffer_free(&errors);
    return answer;
}

static bool read_file(struct buffer *out, const char *path)
{
    char text[1 << 15];
    buffer_clear(out);
    if (*path == '/' && read_small_file(path, text, sizeof text))
        buffer_printf(out, "%s", text_trim(text));
    return out->length;
}

static void write_export(struct buffer *script, const char *name, const char *value)
{
    buffer_printf(script, "export ");
    shell_quote(script, name);
    buffer_printf(script, "=");
    shell_quote(script, value);
    buffer_printf(script, "\n");
}

/* Through a shell's input, since its variables may be secrets, and arguments are public. */
static void write_plugin_call(struct buffer *script, const cJSON *plugin, const cJSON *cluster)
{
    cJSON *request = cJSON_CreateObject(), *spec = cJSON_AddObjectToObject(request, "spec");
    cJSON_AddStringToObject(request, "kind", "ExecCredential");
    cJSON_AddStringToObject(request, "apiVersion", json_text(plugin, "apiVersion"));
    cJSON_AddFalseToObject(spec, "interactive");
    if (cJSON_IsTrue(json_at(plugin, "provideClusterInfo")))
        cJSON_AddItemToObject(spec, "cluster", cJSON_Duplicate(cluster, true));
    char *text = cJSON_PrintUnformatted(request);
    write_export(script, "KUBERNETES_EXEC_INFO", text ? text : "");
    free(text);
    cJSON_Delete(request);
    const cJSON *item, *variables = json_at(plugin, "env"), *arguments = json_at(plugin, "args");
    cJSON_ArrayForEach(item, variables)
        write_export(script, json_text(item, "name"), json_text(item, "value"));
    buffer_printf(script, "exec ");
    shell_quote(script, json_text(plugin, "command"));
    cJSON_ArrayForEach(item, arguments)
    {
        buffer_printf(script, " ");
        shell_quote(script, item->valuestring ? item->valuestring : "");
    }
}

static bool run_plugin(struct kubeconfig *config, const cJSON *plugin, const cJSON *cluster,
                       int64_t deadline)
{
    const char *command = json_text(plugin, "command");
    if (*command != '/' && strchr(command, '/')) /* relative to a file that only kubectl knows */
        return false;
    struct buffer script = {0};
    write_plugin_call(&script, plugin, cluster);
    cJSON *answer = ask(&(struct strings){(char *[]){"/bin/sh"}, 1}, script.data, deadline);
    const cJSON *status = json_at(answer, "status");
    buffer_printf(&config->token, "%s", json_text(status, "token"));
    buffer_printf(&config->certificate, "%s", json_text(status, "clientCertificateData"));
    buffer_printf(&config->key, "%s", json_text(status, "clientKeyData"));
    buffer_free(&script);
    cJSON_Delete(answer);
    return config->token.length || config->certificate.length;
}

static bool take_context(struct kubeconfig *config, const cJSON *view, int64_t deadline)
{
    const cJSON *cluster = json_at(cJSON_GetArrayItem(json_at(view, "clusters"), 0), "cluster");
    const cJSON *user = json_at(cJSON_GetArrayItem(json_at(view, "users"), 0), "user");
    if (!has_only(cluster, "server certificate-authority-data insecure-skip-tls-verify proxy-url "
                           "disable-compression extensions") ||
        !has_only(user, "token tokenFile client-certificate-data client-key-data exec extensions"))
        return false;
    buffer_printf(&config->server, "%s", json_text(cluster, "server"));
    buffer_printf(&config->proxy, "%s", json_text(cluster, "proxy-url"));
    base64_decode(&config->authority, json_text(cluster, "certificate-authority-data"));
    config->is_insecure = cJSON_IsTrue(json_at(cluster, "insecure-skip-tls-verify"));
    base64_decode(&config->certificate, json_text(user, "client-certificate-data"));
    base64_decode(&config->key, json_text(user, "client-key-data"));
    buffer_printf(&config->token, "%s", json_text(user, "token"));
    if (*json_text(user, "tokenFile"))
        return read_file(&config->token, json_text(user, "tokenFile"));
    return config->token.length || config->certificate.length || !json_at(user, "exec") ||
           run_plugin(config, json_at(user, "exec"), cluster, deadline);
}

/* Inside a pod, kubectl needs no configuration. */
static bool take_service_account(struct kubeconfig *config)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return false;
    buffer_printf(&config->server, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
                  port);
    return read_file(&config->token, SERVICE_ACCOUNT "token") &&
           read_file(&config->authority, SERVICE_ACCOUNT "ca.crt");
}

static bool fits_header(const struct buffer *text)
{
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] <= ' ' || text->data[i] > '~')
            return false;
    return true;
}

bool kubeconfig_load(struct kubeconfig *config, int64_t deadline)
{
    struct strings command = {0};
    strings_add_words(&command, "kubectl config view --minify --flatten --raw -o json");
    cJSON *view = ask(&command, "", deadline);
    bool is_loaded = view ? take_context(config, view, deadline) : take_service_account(config);
    cJSON_Delete(view);
    strings_free(&command);
    config->good_until = clock_now() + LONGEST_USE;
    while (text_ends_with(buffer_text(&config->server), "/"))
        config->server.data[--config->server.length] = '\0';
    return is_loaded && text_starts_with(buffer_text(&config->server), "https://") &&
           fits_header(&config->server) && fits_header(&config->token);
}

#if LIBCURL_VERSION_NUM >= 0x074d00
static bool set_pem(CURL *handle, CURLoption option, const struct buffer *pem)
{
    struct curl_blob blob = {pem->data, pem->length, CURL_BLOB_COPY};
    return !pem->length || curl_easy_setopt(handle, option, &blob) == CURLE_OK;
}

bool kubeconfig_apply(const struct kubeconfig *config, CURL *handle)
{
    if (config->proxy.length)
        curl_easy_setopt(handle, CURLOPT_PROXY, config->proxy.data);
    curl_easy_setopt(handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, config->is_insecure ? 0L : 1L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, config->is_insecure ? 0L : 2L);
    if (config->authority.length) { /* and then no other is trusted */
        curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    return set_pem(handle, CURLOPT_CAINFO_BLOB, &config->authority) &&
           set_pem(handle, CURLOPT_SSLCERT_BLOB, &config->certificate) &&
           set_pem(handle, CURLOPT_SSLKEY_BLOB, &config->key);
}
#else
bool kubeconfig_apply(const struct kubeconfig *config, CURL *handle)
{
    (void)config, (void)handle;
    return false;
}
#endif

void kubeconfig_free(struct kubeconfig *config)
{
    struct buffer *texts[] = {&config->server,    &config->proxy,       &config->token,
                              &config->authority, &config->certificate, &config->key};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_free(texts[i]);
}
