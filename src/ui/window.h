/* The window: which stretch of a timeline the screen adds up, and the ways to move it. */
#pragma once

#include "samptop/base/clock.h"
#include "samptop/model/timeline.h"

#define WINDOW_DEFAULT_NS (5 * NS_PER_S)

struct window {
	struct timeline *timeline;
	/* Of the whole timeline as far as `known_ns`, oldest first. */
	struct interval_header_list headers;
	uint64_t known_ns;
	/* 0, unless there were too many. Then neighbours are joined into headers of about this
	 * length, each as busy as its busiest interval. */
	uint64_t grain_ns;
	uint64_t length_ns;
	uint64_t end_ns;
	/* Live, and not paused: each refresh moves it to the newest interval. */
	bool following;
};

void window_deinit(struct window *window);
/* Catches up with the timeline, and says whether that has grown. */
bool window_update(struct window *window, struct timeline *timeline);

struct span window_extent(const struct window *window);
/* Always within the extent. */
struct span window_span(const struct window *window);
bool window_is_whole(const struct window *window);
/* The index of the first interval whose middle is at `time_ns` or later. */
size_t window_find(const struct window *window, uint64_t time_ns);

/* The plan of the window's last interval; NULL if the timeline is empty. */
const struct plan *window_plan(const struct window *window);
/* How much of a span is no gap. */
uint64_t window_recorded_ns(const struct window *window, struct span span);
/* The part of its time in which stacks were collected, from 0 to 1. */
double window_stack_share(const struct window *window);

void window_to_end(struct window *window);
/* These stop following, and stop at the ends of the timeline. A shift skips gaps. */
void window_shift(struct window *window, int64_t step_ns);
void window_centre(struct window *window, uint64_t time_ns);
/* To the next longer (1) or shorter (-1) round length. */
void window_resize(struct window *window, int direction);

typedef bool plan_test(const struct plan *plan, const char *name);
/* Moves to the first stretch whose plans pass the test, or to `most_ns` of it, if there is one. */
void window_seek(struct window *window, plan_test *test, const char *name, uint64_t most_ns);

/* The middle of the stretch, as long as the window, in which the CPUs were busiest. */
uint64_t window_peak(const struct window *window);
/* Reads a time of the run: `-20s` or `-1m30s` before its end, `+90` or `500ms` after its start, or
 * `14:02`, `14:02:31` or `2026-12-28 14:02` on the clock. */
bool window_parse_time(const struct window *window, uint64_t start_unix_ns, const char *text,
		       uint64_t *time_ns, struct error *err);

/* The smallest round length of at least `least_ns`: 1, 2, 5, 10, 20, 30 s, 1, 2, 5 min... */
uint64_t round_length(uint64_t least_ns);
