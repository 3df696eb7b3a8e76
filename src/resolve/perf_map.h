/* A process's perf map: /tmp/perf-PID.map, in which a JIT compiler names the code that it makes,
 * a line of `START SIZE NAME` each. Where entries overlap, the latest holds. */
#pragma once

#include "samptop/resolve/task_source.h"

struct perf_map;

/* Reads nothing yet. */
struct perf_map *perf_map_new(struct task_source *source);
void perf_map_free(struct perf_map *map);

/* Catches up with the file, which may appear, grow or be rewritten. Cheap to repeat. `program` is
 * the process's name. Returns a number that changes with the map's answers. */
uint32_t perf_map_update(struct perf_map *map, struct task_id task, const char *program);
/* Whether it has not been updated for so long that its memory is better freed. */
bool perf_map_is_idle(const struct perf_map *map);

/* The name of the code at an address for the caller to free, and where it starts; or NULL. */
char *perf_map_find(struct perf_map *map, uint64_t address, uint64_t *start);
/* As the process sees it; NULL unless the file is in use. */
const char *perf_map_path(const struct perf_map *map);
/* Why there are no names and how to get some; NULL if the file is in use. */
const char *perf_map_advice(const struct perf_map *map);
