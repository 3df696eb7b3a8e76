/* The line worker: fills in the source lines of locations, on a thread of its own. DWARF is
 * opened only when asked for, and closed again when asking stops. Safe from any thread. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/symbols/binary_cache.h"

struct line_worker;

/* `done` is called on the worker's thread after lines were added. It may be NULL. */
struct line_worker *line_worker_new(struct binary_cache *cache, void (*done)(void *context),
				    void *context);
/* Drops the work that is left. */
void line_worker_free(struct line_worker *worker);

/* Asks for the line of every location that `names` has by now, and returns at once. Cheap if
 * there is nothing new. */
void line_worker_ask(struct line_worker *worker, struct names *names);
/* The same for the modules of one name, and only where their DWARF is small. NULL is all. */
void line_worker_ask_if_cheap(struct line_worker *worker, struct names *names, const char *module);
/* Waits until all that was asked before this call is answered. */
void line_worker_wait(struct line_worker *worker);
