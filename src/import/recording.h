/* A recording: all that a first reading of a perf.data finds out. */
#pragma once

#include "record_chunks.h"
#include "samptop/base/intern.h"
#include "samptop/model/interval.h"
#include "samptop/symbols/recorded_machine.h"

struct recorded_build_id {
	/* 0 if the path had several builds, of which nothing tells which a mapping is. */
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX];
};

struct recorded_cgroup {
	uint64_t id;
	char *path;
};

struct recording {
	/* The files that the chunks lie in. */
	VEC(int) fds;
	struct file_events events;
	struct record_chunks chunks;

	/* Safe text; NULL where the file does not say. */
	char *host, *release, *arch, *cpu_model, *cpu_id, *command;
	unsigned cpu_count;
	/* A sample's time plus this is the wall clock's, if that is known. */
	bool has_wall_clock;
	uint64_t wall_clock_shift_ns;

	struct recorded_machine machine;
	/* An id for each path. */
	struct intern build_id_paths;
	VEC(struct recorded_build_id) build_ids;
	struct keyset cgroups;

	/* Of the samples. The times are 0 if none has any. */
	uint64_t samples, first_ns, last_ns;
	bool cpus_sampled[INTERVAL_MAX_CPUS];
	bool system_wide;

	bool is_folder, has_counts_only, has_trace, has_throttling;
	/* A type of record that we don't know, or 0. */
	uint32_t unknown_record;
	/* What was lost to damage, a line each. */
	struct strlist warnings;
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);

/* NULL if there is none. */
const struct recorded_build_id *recording_find_build_id(const struct recording *recording,
							const char *path);
const char *recording_find_cgroup(const struct recording *recording, uint64_t id);
