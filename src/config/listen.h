/* listen.h - the address that the gateway serves on. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* Reads "127.0.0.1:8085", "[::1]:8085" or "localhost:8085". It looks no name up. */
bool listen_parse(const char *text, struct sockaddr_storage *address, socklen_t *size);

bool listen_is_loopback(const struct sockaddr_storage *address);
