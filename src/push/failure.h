/* failure.h - why a POST got no reply, from what libcurl and the kernel say. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

#include "push/outcome.h"

/* For a transfer that ended with `code` before its request was written. */
struct outcome failure_to_connect(CURL *easy, CURLcode code);

/* For one that ended after that. */
struct outcome failure_to_reply(CURLcode code);

/* Whether it is certain that the peer had closed `socket` before the request got there. Ask
 * before our side is closed. `first_error` is the transfer's error buffer. */
bool failure_preceded_request(CURL *easy, curl_socket_t socket, const char *first_error);

/* Whether an errno from making a socket means that this machine is short of something. */
bool failure_is_local(int error);
