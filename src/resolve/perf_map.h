/* A process's perf map: /tmp/perf-PID.map, in which a JIT compiler names the code that it makes,
 * a line of `START SIZE NAME` each. Where entries overlap, the latest holds. */
#pragma once

#include "samptop/resolve/task_source.h"
#include "samptop/symbols/binary.h"

struct perf_map;

/* Reads nothing yet. */
struct perf_map *perf_map_new(struct task_source *source);
void perf_map_free(struct perf_map *map);

/* Catches up with the file, which may appear, grow or be rewritten. Cheap to repeat. `program` is
 * the process's name. Returns a number that changes with the map's answers. */
uint32_t perf_map_update(struct perf_map *map, struct task_id task, const char *program);
/* Whether it has not been updated for so long that its memory is better freed. */
bool perf_map_is_idle(const struct perf_map *map);

/* The function at an address. Always an answer, which lasts until the next call. */
void perf_map_symbol(struct perf_map *map, uint64_t address, struct symbol *out);
