/* Turns the kernel's records into ours. */
#pragma once

#include "perf_api.h"
#include "samptop/model/record_queue.h"

/* How every sample begins. */
struct raw_sample {
	struct perf_event_header header;
	uint64_t id, ip;
	uint32_t pid, tid;
	uint64_t time_ns, chain_length;
	uint64_t chain[];
};

struct word_slice {
	const uint64_t *items;
	size_t count;
};

/* The parts of a sample, which point into it. */
struct decoded_sample {
	const struct raw_sample *raw;
	uint16_t flags;
	uint64_t user_ip;
	struct word_slice kernel_frames, user_frames, registers;
	const void *stack;
	size_t stack_bytes;
};

/* False if the sample is shorter than it claims. */
bool decode_sample(struct decoded_sample *sample, const struct raw_sample *raw,
		   enum stack_mode stacks, unsigned max_frames);
/* False if the queue is full. */
bool decode_queue_sample(struct record_queue *queue, const struct decoded_sample *sample, int cpu,
			 unsigned lane);
/* The same record on the heap. */
struct record_sample *decode_new_sample(const struct decoded_sample *sample, int cpu,
					unsigned lane);
/* False if the queue is full. Records that tell nothing about tasks or code are skipped. */
bool decode_queue_side_band(struct record_queue *queue, const struct perf_event_header *header,
			    uint64_t time_ns);

/* FORK and EXIT. */
struct raw_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct raw_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

struct raw_lost {
	struct perf_event_header header;
	uint64_t id, count;
};

/* THROTTLE and UNTHROTTLE. */
struct raw_throttle {
	struct perf_event_header header;
	uint64_t time_ns, id;
};
