#include "push/reply.h"

#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "push/driver.h"
#include "push/retry_after.h"

/* The rest of a reply is read only to keep the connection. Past this, a new one is cheaper. */
#define MAX_COST (128 * KIB)

/* libcurl stores each header line in a block of its own. */
#define HEADER_OVERHEAD 128

static size_t charge(struct reply *reply, size_t size, size_t overhead)
{
    reply->cost += size + overhead;
    return reply->cost <= MAX_COST ? size : CURL_WRITEFUNC_ERROR;
}

static size_t on_header(UNUSED char *line, UNUSED size_t one, size_t size, void *arg)
{
    struct reply *reply = arg;
    if (!reply->status) {
        long status = 0;
        curl_easy_getinfo(reply->easy, CURLINFO_RESPONSE_CODE, &status);
        reply->status = status >= 200 && status <= 999 ? (int)status : 0;
    }
    return charge(reply, size, HEADER_OVERHEAD);
}

static size_t on_body(char *data, UNUSED size_t one, size_t size, void *arg)
{
    struct reply *reply = arg;
    size_t kept = MIN(size, sizeof reply->excerpt - reply->excerpt_size);
    memcpy(reply->excerpt + reply->excerpt_size, data, kept);
    reply->excerpt_size += kept;
    if (reply->body)
        buffer_add(reply->body, data, size);
    return charge(reply, size, 0);
}

void reply_attach(struct reply *reply, CURL *easy)
{
    reply->easy = easy;
    SET_OPTION(easy, HEADERFUNCTION, on_header);
    SET_OPTION(easy, HEADERDATA, reply);
    SET_OPTION(easy, WRITEFUNCTION, on_body);
    SET_OPTION(easy, WRITEDATA, reply);
}

void reply_reset(struct reply *reply, struct buffer *body)
{
    *reply = (struct reply){.easy = reply->easy, .body = body};
}

static const char *find_header(const struct reply *reply, const char *name)
{
    struct curl_header *header;
    CURLHcode code = curl_easy_header(reply->easy, name, 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : NULL;
}

struct outcome reply_outcome(const struct reply *reply)
{
    struct outcome outcome = {
        .kind = OUTCOME_REPLIED, .status = reply->status, .excerpt_size = reply->excerpt_size};
    snprintf(outcome.reason, sizeof outcome.reason, "HTTP %d", reply->status);
    memcpy(outcome.excerpt, reply->excerpt, reply->excerpt_size);

    if (reply->status == 429 || reply->status == 503) {
        const char *wait = find_header(reply, "Retry-After");
        if (wait)
            outcome.retry_after = retry_after_parse(wait, find_header(reply, "Date"), clock_wall());
    }
    return outcome;
}
