#include "push/destination.h"

#include "base/check.h"
#include "base/memory.h"

/* Two parts of the URL, of which the second may be absent. */
static char *join_parts(CURLU *url, CURLUPart first, const char *between, CURLUPart second)
{
    char *head = NULL, *tail = NULL;
    curl_url_get(url, first, &head, 0);
    curl_url_get(url, second, &tail, CURLU_NO_DEFAULT_PORT);
    char *joined = memory_printf("%s%s%s", head ? head : "", tail ? between : "", tail ? tail : "");
    curl_free(head);
    curl_free(tail);
    return joined;
}

void destination_set_url(struct destination *destination, const char *url)
{
    destination->url = curl_url();
    CHECK(destination->url);
    curl_url_set(destination->url, CURLUPART_URL, url, 0); /* if it is bad, each dial says so */
    destination->host = join_parts(destination->url, CURLUPART_HOST, ":", CURLUPART_PORT);
    destination->target = join_parts(destination->url, CURLUPART_PATH, "?", CURLUPART_QUERY);
}

void destination_clear(struct destination *destination)
{
    curl_url_cleanup(destination->url);
    free(destination->host);
    free(destination->target);
    identity_free(destination->identity);
}
