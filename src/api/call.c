#include "api/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/served.h"
#include "base/check.h"

static struct served *served_of(const struct call *call)
{
    return CONTAINER_OF(call, struct served, call);
}

void call_reply(struct call *call, const void *reply)
{
    CHECK(reply || call->method->streaming);
    served_end(served_of(call), reply, NULL);
}

void call_fail(struct call *call, const struct error *err)
{
    CHECK(err->status != STATUS_OK);
    served_end(served_of(call), NULL, err);
}

void call_refuse(struct call *call, enum status status, const char *format, ...)
{
    struct error err = {.status = status};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    call_fail(call, &err);
}

void call_send(struct call *call, const void *reply)
{
    struct served *served = served_of(call);
    CHECK(call->method->streaming && served->codec->send);
    if (served->exchange)
        served->codec->send(served, reply);
}

bool call_has_room(const struct call *call)
{
    const struct exchange *exchange = served_of(call)->exchange;
    return exchange && exchange->transport->has_room(exchange);
}
