/* format.h - turns a message into a request, in the subscription's format.
 *
 * The subscription's own settings win over whatever the message says. An attribute that cannot be
 * a header is left out, and the message still goes. */
#pragma once

#include "push/transport/request.h"
#include "queue/fetch.h"

/* Fills a zeroed request, all but its credentials. Returns NULL, or as static text why the
 * message can never be sent. */
const char *format_request(const Subscription *subscription, const struct message *message,
                           struct request *out);
