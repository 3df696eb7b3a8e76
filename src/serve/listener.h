/* The socket that the server listens on. */
#pragma once

#include "samptop/base/error.h"

/* `address` is ADDR:PORT, [ADDR]:PORT, or :PORT for all addresses. Returns the socket, or -1. */
int listener_open(const char *address, bool loopback_only, struct error *err);
/* Its address in the same form, for the caller to free. */
char *listener_address(int fd);
