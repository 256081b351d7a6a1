/* http2.h - HTTP/2 on nghttp2: the session, and its streams' requests. */
#pragma once

#include "http/connection.h"

extern const struct protocol http2_protocol;
