/* http1.h - HTTP/1.1 on llhttp. Pipelined requests are served one after another. */
#pragma once

#include "http/connection.h"

extern const struct protocol http1_protocol;
