#include "cli/client/client.h"

#include <curl/curl.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"
#include "cli/client/document.h"
#include "model/json.h"
#include "model/url.h"

#define CONNECT_TIMEOUT (10 * SECOND)
#define LARGEST_REPLY (256 * MIB)

struct client {
    struct remote remote;
    CURL *curl;
    struct curl_slist *headers;
    struct buffer url, request, response;
    char problem[CURL_ERROR_SIZE];

    /* Of the latest call. */
    bool was_sent;
    CURLcode result;
    long http_code;
    json_object *reply;
};

static size_t on_response(char *data, UNUSED size_t one, size_t size, void *arg)
{
    struct buffer *response = arg;
    if (response->size + size > LARGEST_REPLY)
        return 0;
    buffer_add(response, data, size);
    return size;
}

static int on_sending(void *arg, UNUSED char *peer, UNUSED char *local, UNUSED int peer_port,
                      UNUSED int local_port)
{
    ((struct client *)arg)->was_sent = true;
    return CURL_PREREQFUNC_OK;
}

struct client *client_new(const struct remote *remote)
{
    struct client *client = NEW(struct client);
    client->remote = *remote;
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    CURL *curl = client->curl = curl_easy_init();
    client->headers = curl_slist_append(NULL, "Content-Type: application/json");
    CHECK(curl && client->headers && curl_slist_append(client->headers, "Expect:"));

    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "penstock-cli/" PENSTOCK_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(remote->timeout / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->problem);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_response);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &client->response);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, client);
    if (url_is_plaintext(remote->url) || url_is_loopback(remote->url))
        curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* $http_proxy would read the token */
    if (remote->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, remote->ca_file);
    if (remote->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, remote->token);
    }
    return client;
}

void client_allow_wait(struct client *client, micros wait)
{
    if (client->remote.timeout > 0)
        curl_easy_setopt(client->curl, CURLOPT_TIMEOUT_MS,
                         (long)((client->remote.timeout + wait) / MILLISECOND));
}

static void prepare(struct client *client, const char *verb, const char *name, const char *suffix,
                    const void *request)
{
    client->url.size = client->request.size = client->response.size = 0;
    buffer_printf(&client->url, "%s/v1/", client->remote.url);
    for (; *name; name++) /* of all that a valid name may hold, only % is special in a path */
        buffer_printf(&client->url, *name == '%' ? "%c25" : "%c", *name);
    buffer_add_text(&client->url, suffix);
    curl_easy_setopt(client->curl, CURLOPT_URL, buffer_text(&client->url));
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, verb);
    if (request) {
        json_encode(request, false, &client->request);
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)client->request.size);
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, client->request.data);
    } else {
        curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    }
}

static enum status status_named(const char *name)
{
#define STATUS_ROW(id, grpc, http) STATUS_##id,
    static const enum status all[] = {STATUS_CODES(STATUS_ROW)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(status_name(all[i]), name) == 0)
            return all[i];
    return STATUS_INTERNAL;
}

static bool is_distrust(CURLcode result)
{
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
}

static bool judge(const struct client *client, struct error *err)
{
    const char *url = client->remote.url;
    if (client->result != CURLE_OK)
        return error_set(err, is_distrust(client->result) ? STATUS_INTERNAL : STATUS_UNAVAILABLE,
                         "%s %.200s: %s", client->was_sent ? "no answer from" : "cannot reach", url,
                         *client->problem ? client->problem : curl_easy_strerror(client->result));
    if (client->http_code == 200 && client->reply)
        return true;
    const char *message = document_text(client->reply, "/error/message");
    if (*message)
        return error_set(err, status_named(document_text(client->reply, "/error/status")), "%s",
                         message);
    return error_set(err, client->http_code >= 500 ? STATUS_UNAVAILABLE : STATUS_INTERNAL,
                     "%.200s answered HTTP %ld, and not as a gateway would", url,
                     client->http_code);
}

json_object *client_call(struct client *client, const char *verb, const char *name,
                         const char *suffix, const void *request, struct error *err)
{
    prepare(client, verb, name, suffix, request);
    client->was_sent = false;
    client->result = curl_easy_perform(client->curl);
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &client->http_code);
    json_object_put(client->reply);
    client->reply = document_parse(client->response.data, client->response.size);
    return judge(client, err) ? client->reply : NULL;
}

bool client_is_in_doubt(const struct client *client)
{
    return client->was_sent && client->http_code / 100 != 4;
}

const char *client_advice(const struct client *client)
{
    if (is_distrust(client->result))
        return "Give its authority's certificate with --ca-file, and use a name that it is for.";
    switch (client->result) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
        return "Start a gateway with \"penstock serve\", or name yours with --server or "
               "PENSTOCK_SERVER.";
    case CURLE_SSL_CONNECT_ERROR:
        return "If the gateway has no TLS, start its address with http://.";
    case CURLE_OPERATION_TIMEDOUT:
        return client->was_sent ? "The call may still take effect. --timeout allows it longer."
                                : NULL;
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return url_is_plaintext(client->remote.url)
                   ? "If the gateway has TLS, start its address with https://."
                   : NULL;
    default:
        return NULL;
    }
}

void client_free(struct client *client)
{
    if (!client)
        return;
    json_object_put(client->reply);
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    curl_global_cleanup();
    buffer_clear(&client->url);
    buffer_clear(&client->request);
    buffer_clear(&client->response);
    free(client);
}
