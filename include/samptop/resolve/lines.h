/* The line worker: fills in the source lines of locations, on a thread of its own. DWARF is
 * opened only when asked for, and closed again when asking stops. Safe from any thread. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/resolve/binaries.h"

struct lines;

/* `done` is called on the worker's thread after lines were added. It may be NULL. */
struct lines *lines_new(struct binaries *binaries, void (*done)(void *context), void *context);
/* Drops the work that is left. */
void lines_free(struct lines *lines);

/* Asks for the line of every location that `names` has by now, and returns at once. Cheap if
 * there is nothing new. */
void lines_ask(struct lines *lines, struct names *names);
/* The same for the modules of one name, and only where their DWARF is small. */
void lines_ask_if_cheap(struct lines *lines, struct names *names, const char *module);
/* Waits until all that was asked before this call is answered. */
void lines_wait(struct lines *lines);
