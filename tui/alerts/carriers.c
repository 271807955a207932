#include "probes/common/clock.h"
#include "remote/system/http.h"
#include "remote/system/subprocess.h"
#include "tui/alerts/courier.h"

static size_t discard(const char *bytes, size_t size, size_t count, void *context)
{
    (void)bytes;
    (void)context;
    return size * count;
}

void carry_by_webhook(struct delivery *attempt)
{
    CURL *transfer = http_handle();
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    curl_easy_setopt(transfer, CURLOPT_URL, attempt->address);
    curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, attempt->message);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)(ATTEMPT_TIME / MILLISECOND));
    CURLcode result = curl_easy_perform(transfer);
    long status = 0;
    curl_off_t wait = 0;
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
#if LIBCURL_VERSION_NUM >= 0x074200
    curl_easy_getinfo(transfer, CURLINFO_RETRY_AFTER, &wait);
#endif
    if (result)
        buffer_printf(&attempt->problem, "the webhook failed: %s", curl_easy_strerror(result));
    else if (status < 200 || status > 299)
        buffer_printf(&attempt->problem, "the webhook answered with HTTP status %ld", status);
    attempt->is_hopeless = result ? result == CURLE_PEER_FAILED_VERIFICATION
                                  : status < 500 && status != 429 && status != 408;
    attempt->wait = MAX(MIN(wait, 3600), 0) * SECOND;
    curl_slist_free_all(headers);
    curl_easy_cleanup(transfer);
}

void carry_by_command(struct delivery *attempt)
{
    struct strings command = {0};
    struct buffer output = {0}, errors = {0};
    strings_add_words(&command, "/bin/sh -c");
    strings_add(&command, attempt->address);
    int status =
        subprocess_feed(&command, attempt->message, clock_now() + ATTEMPT_TIME, &output, &errors);
    if (status)
        buffer_printf(&attempt->problem,
                      "the command of --on-finding failed, with status %d: %.200s", status,
                      last_line(&errors));
    attempt->is_hopeless = status == 126 || status == 127;
    strings_free(&command);
    buffer_free(&output);
    buffer_free(&errors);
}
