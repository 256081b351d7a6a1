#include "push/transport/outcome.h"

#include <stdio.h>

static const struct {
    const char *name, *reason;
} kinds[] = {
    [OUTCOME_REPLIED] = {"replied", "replied"},
    [OUTCOME_TIMED_OUT] = {"timed_out", "timed out"},
    [OUTCOME_UNKNOWN_HOST] = {"unknown_host", "unknown host"},
    [OUTCOME_REFUSED] = {"refused", "connection refused"},
    [OUTCOME_UNREACHABLE] = {"unreachable", "host unreachable"},
    [OUTCOME_FORBIDDEN] = {"forbidden", "forbidden"},
    [OUTCOME_PROXY_FAILED] = {"proxy_failed", "egress.proxy failed"},
    [OUTCOME_BAD_CERTIFICATE] = {"bad_certificate", "bad certificate"},
    [OUTCOME_TLS_FAILED] = {"tls_failed", "TLS handshake failed"},
    [OUTCOME_NO_HTTP2] = {"no_http2",
                          "the endpoint lacks HTTP/2, which delivery.http_version demands"},
    [OUTCOME_RESET] = {"reset", "connection reset or closed before a reply"},
    [OUTCOME_MALFORMED] = {"malformed", "malformed reply"},
    [OUTCOME_UNSENDABLE] = {"unsendable", "cannot be sent"},
    [OUTCOME_DECLINED] = {"declined", "the endpoint declines HTTP/2 requests unread"},
    [OUTCOME_NOT_SENT] = {"not_sent", "not sent"},
};

const char *outcome_kind_name(enum outcome_kind kind)
{
    return kinds[kind].name;
}

bool outcome_is_attempt(const struct outcome *outcome)
{
    return outcome->kind != OUTCOME_DECLINED && outcome->kind != OUTCOME_NOT_SENT;
}

struct outcome outcome_failure(enum outcome_kind kind, const char *detail)
{
    struct outcome outcome = {.kind = kind};
    snprintf(outcome.reason, sizeof outcome.reason, detail ? "%s: %s" : "%s", kinds[kind].reason,
             detail);
    return outcome;
}
