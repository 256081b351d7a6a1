/* failure.h - why a POST got no reply, from what libcurl and the kernel say. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

#include "push/transport/outcome.h"

/* For a dial that ended with `code`. */
struct outcome failure_to_connect(CURL *easy, CURLcode code);

/* For a connection that was not ready by its deadline. */
struct outcome failure_too_slow(void);

/* After the peer's orderly close of `socket`: whether it is certain that this came before any of
 * the `written` bytes of a request. Ask before our side is closed. */
bool failure_preceded_request(curl_socket_t socket, size_t written);

/* Whether an errno from making a socket means that this machine is short of something. */
bool failure_is_local(int error);
