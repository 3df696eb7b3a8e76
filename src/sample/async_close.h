/* Closes descriptors on another thread. Closing the last one of a tracepoint blocks for some
 * 60 ms, during which no tracepoint opens. */
#pragma once

#include "samptop/os/kernel.h"

struct async_close;

struct async_close *async_close_new(struct kernel *kernel);
/* Waits until all are closed. */
void async_close_free(struct async_close *closing);
void async_close_add(struct async_close *closing, int fd);
/* Closes nothing for a moment, because events are about to be opened. */
void async_close_delay(struct async_close *closing);
