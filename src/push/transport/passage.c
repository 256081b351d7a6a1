#include "push/transport/passage.h"

#include <stdio.h>

#include "push/transport/driver.h"
#include "push/transport/failure.h"

static bool uses_proxy(const struct passage *passage)
{
    return passage->rules->way != EGRESS_DIRECT && !passage->scouting;
}

static void choose_proxy(const struct passage *passage, CURL *easy)
{
    /* "" means none, whatever the environment says. */
    SET_OPTION(easy, PROXY, uses_proxy(passage) ? passage->rules->egress->proxy : "");
    SET_OPTION(easy, CONNECT_TO,
               uses_proxy(passage) && passage->target.data ? &passage->target : NULL);
}

void passage_attach(const struct passage *passage, CURL *easy)
{
    choose_proxy(passage, easy);
    SET_OPTION(easy, NOPROXY, "");
    /* Plain HTTP too, so that the proxy's replies are never taken for the endpoint's. */
    SET_OPTION(easy, HTTPPROXYTUNNEL, 1L);
    SET_OPTION(easy, PROXY_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2); /* or later */
    SET_OPTION(easy, PROXY_CAINFO, NULL);
    SET_OPTION(easy, PROXY_CAPATH, NULL);
}

static void aim(struct passage *passage)
{
    char host[ADDRESS_HOST_SIZE];
    address_format_host(&passage->found[passage->turn % passage->found_count], host);
    /* Whatever the URL's host and port: this address, and the same port. */
    snprintf(passage->target_text, sizeof passage->target_text, "::%s:", host);
    passage->target.data = passage->target_text;
}

void passage_prepare(struct passage *passage, CURL *easy)
{
    passage->refusal = NULL;
    passage->admitted = false;
    if (passage->rules->way != EGRESS_PROXY_BY_ADDRESS)
        return;
    passage->scouting = passage->untried == 0;
    if (passage->scouting)
        passage->found_count = 0;
    else
        aim(passage);
    choose_proxy(passage, easy);
}

bool passage_admit(struct passage *passage, const struct sockaddr *address)
{
    const struct passage_rules *rules = passage->rules;
    if (uses_proxy(passage)) /* the address is the proxy's, which is the operator's word */
        return true;
    struct address wanted = address_of_socket(address);
    const char *refusal = egress_refusal(rules->egress, rules->class, rules->way, &wanted);
    if (refusal) {
        passage->refusal = refusal;
        return false;
    }
    passage->admitted = true;
    if (!passage->scouting)
        return true;
    if (passage->found_count < PASSAGE_MAX_ADDRESSES)
        passage->found[passage->found_count++] = wanted;
    return false;
}

/* The proxy's answer to CONNECT, or 0. */
static long tunnel_status(CURL *easy)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &status);
    return status;
}

static bool has_arrived(const struct passage *passage, CURL *easy)
{
    return !uses_proxy(passage) || tunnel_status(easy) / 100 == 2;
}

/* The status with which the proxy refused a tunnel, or 0. */
static long proxy_refusal(CURL *easy)
{
    long status = tunnel_status(easy);
    return status >= 300 ? status : 0;
}

bool passage_goes_on(struct passage *passage, CURL *easy)
{
    if (passage->scouting) {
        passage->untried = passage->found_count;
    } else if (passage->untried > 1 && proxy_refusal(easy)) {
        passage->untried--;
        passage->turn++;
    } else {
        return false;
    }
    return passage->untried > 0;
}

struct outcome passage_failure(const struct passage *passage, CURL *easy, CURLcode code)
{
    if (passage->refusal && !passage->admitted)
        return outcome_failure(OUTCOME_FORBIDDEN, passage->refusal);

    struct outcome outcome = failure_to_connect(easy, code);
    if (has_arrived(passage, easy) || outcome.kind == OUTCOME_NOT_SENT)
        return outcome;
    if (proxy_refusal(easy))
        snprintf(outcome.reason, sizeof outcome.reason, "HTTP %ld", proxy_refusal(easy));
    return outcome_failure(OUTCOME_PROXY_FAILED, outcome.reason);
}

void passage_end(struct passage *passage, bool is_connected)
{
    if (!is_connected)
        passage->turn++;
    passage->untried = 0;
}
