#include "samptop/wait/timesheet.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"

/* A running thread's times lag by up to a tick. One whose times stand still longer is queued. */
#define LAG_NS (30 * NS_PER_MS)
/* Blocked time that no look has met waits for the next that does, but no more than this. */
#define UNSEEN_NS (40 * NS_PER_MS)
/* The scheduler seldom cuts a shorter slice. */
#define BRIEF_SLICE_NS (700 * NS_PER_US)
/* A thread with fewer looks stands in for brief ones that had none. */
enum { MANY_LOOKS = 4 };

void timesheet_deinit(struct timesheet *sheet)
{
	vec_deinit(&sheet->shares);
}

static uint64_t since(uint64_t later, uint64_t earlier)
{
	return later > earlier ? later - earlier : 0;
}

static struct wait_share *current_share(struct timesheet *sheet)
{
	for (size_t i = sheet->shares.count; i-- > 0;)
		if (memcmp(&sheet->shares.items[i].place, &sheet->place, sizeof sheet->place) == 0)
			return &sheet->shares.items[i];
	/* Most threads have one, and there may be thousands. */
	if (!sheet->shares.items) {
		sheet->shares.items = mem_new(1, sizeof *sheet->shares.items);
		sheet->shares.capacity = 1;
	}
	vec_push(&sheet->shares, (struct wait_share){ sheet->place });
	return &sheet->shares.items[sheet->shares.count - 1];
}

/* Returns the time that it has added. */
static uint64_t advance(struct timesheet *sheet, uint64_t time_ns)
{
	uint64_t passed_ns = since(time_ns, sheet->until_ns);

	sheet->until_ns += passed_ns;
	sheet->blocked_due_ns += (int64_t)passed_ns;
	return passed_ns;
}

static void settle(struct timesheet *sheet, const struct proc_schedstat *times)
{
	uint64_t run_ns = since(times->run_ns, sheet->times.run_ns);
	uint64_t queued_ns = since(times->queued_ns, sheet->times.queued_ns);

	sheet->blocked_due_ns += (int64_t)sheet->unsettled_ns - (int64_t)(run_ns + queued_ns);
	sheet->queued_due_ns += (int64_t)queued_ns - (int64_t)sheet->advanced_ns;
	sheet->unsettled_ns = sheet->advanced_ns = 0;
	sheet->run_ns += run_ns;
	sheet->slices += since(times->slices, sheet->times.slices);
	sheet->times = *times;
	sheet->ran = true;
}

/* A wait that is older than the first look is taken to have lasted since polling began. */
static enum look_kind begin(struct timesheet *sheet, const struct look *look, uint64_t start_ns)
{
	if (look->born_ns) {
		sheet->until_ns = sheet->look_ns = look->born_ns;
		return look->kind;
	}
	sheet->times = look->times;
	sheet->until_ns = sheet->look_ns = look_is_blocked(look->kind) ? start_ns : look->time_ns;
	return look_is_blocked(look->kind) ? LOOK_STILL : look->kind;
}

void timesheet_add(struct timesheet *sheet, const struct look *look, const struct wait_place *place,
		   uint64_t start_ns)
{
	enum look_kind kind = sheet->looks++ ? look->kind : begin(sheet, look, start_ns);
	uint64_t passed_ns = advance(sheet, look->time_ns);

	if (memcmp(&look->times, &sheet->times, sizeof look->times) != 0) {
		settle(sheet, &look->times);
		sheet->awaits_cpu = false;
	} else if (kind == LOOK_RUNNABLE) {
		sheet->awaits_cpu |= sheet->looks > 1 && look_is_blocked(sheet->kind);
		sheet->unsettled_ns += passed_ns;
		sheet->blocked_due_ns -= (int64_t)passed_ns;
	}
	sheet->kind = kind;
	sheet->gap_ns = since(look->time_ns, sheet->look_ns);
	sheet->look_ns = look->time_ns;
	sheet->never_blocks |= look->never_blocks;
	if (!look_is_blocked(kind))
		return;
	sheet->place = *place;
	sheet->has_place = true;
	struct wait_share *share = current_share(sheet);

	if (kind == LOOK_STILL) {
		share->still_ns += passed_ns;
		share->still_looks++;
	} else {
		share->sampled_ns += MAX(passed_ns, 1);
		share->sampled_looks++;
	}
}

static void stay_blocked(struct timesheet *sheet, uint64_t until_ns)
{
	uint64_t passed_ns = look_is_blocked(sheet->kind) ? advance(sheet, until_ns) : 0;

	if (passed_ns && sheet->kind == LOOK_STILL)
		current_share(sheet)->still_ns += passed_ns;
	else if (passed_ns)
		current_share(sheet)->sampled_ns += passed_ns;
}

/* Counts the time since its times last changed as queued, ahead of the kernel. */
static void advance_queued(struct timesheet *sheet)
{
	sheet->queued_due_ns += (int64_t)(sheet->unsettled_ns - sheet->advanced_ns);
	sheet->advanced_ns = sheet->unsettled_ns;
}

void timesheet_end(struct timesheet *sheet, uint64_t exit_ns, uint64_t noticed_ns)
{
	if (!exit_ns || sheet->looks < MANY_LOOKS)
		exit_ns = sheet->look_ns + since(noticed_ns, sheet->look_ns) / 2;
	stay_blocked(sheet, exit_ns);
	/* The kernel's account of that wait has gone with the thread. */
	if (sheet->awaits_cpu && sheet->kind == LOOK_RUNNABLE) {
		sheet->unsettled_ns +=
			sheet->looks < MANY_LOOKS ? since(exit_ns, sheet->look_ns) : 0;
		advance_queued(sheet);
	}
	sheet->kind = LOOK_GONE;
}

bool timesheet_runs_briefly(const struct timesheet *sheet)
{
	return sheet->run_ns < sheet->slices * BRIEF_SLICE_NS;
}

static uint64_t take_due(int64_t *due_ns)
{
	int64_t taken_ns = MAX(*due_ns, 0);

	*due_ns -= taken_ns;
	return (uint64_t)taken_ns;
}

/* Finds a use for blocked time that no look has met, and returns what is to be handed out now. */
static uint64_t place_unseen(struct timesheet *sheet, uint64_t unseen_ns)
{
	uint64_t now_ns = 0;

	if (sheet->never_blocks && !sheet->shares.count) {
		sheet->queued_due_ns += (int64_t)unseen_ns;
		return 0;
	}
	/* A long wait has ended between two looks. */
	if (sheet->ran && sheet->shares.count)
		now_ns = MIN(unseen_ns, sheet->gap_ns);
	/* Since the look before the last, it may have been queued instead. */
	if (sheet->ran && unseen_ns > UNSEEN_NS + 2 * sheet->gap_ns)
		now_ns = unseen_ns - sheet->gap_ns;
	sheet->blocked_due_ns += (int64_t)(unseen_ns - now_ns);
	if (now_ns)
		current_share(sheet)->sampled_ns = now_ns;
	return now_ns;
}

static uint64_t scale(uint64_t part, uint64_t wanted, uint64_t sum)
{
	return wanted == sum ? part
			     : (uint64_t)((double)part * (double)wanted / (double)MAX(sum, 1));
}

uint64_t timesheet_close(struct timesheet *sheet, uint64_t end_ns)
{
	uint64_t still_ns = 0, sampled_ns = 0;

	stay_blocked(sheet, end_ns);
	vec_each (share, &sheet->shares) {
		still_ns += share->still_ns;
		sampled_ns += share->sampled_ns;
	}
	uint64_t blocked_ns = take_due(&sheet->blocked_due_ns);
	uint64_t rest_ns = since(blocked_ns, still_ns);

	if (!sampled_ns)
		sampled_ns = rest_ns = place_unseen(sheet, rest_ns);
	vec_each (share, &sheet->shares) {
		share->still_ns = scale(share->still_ns, MIN(blocked_ns, still_ns), still_ns);
		share->sampled_ns = scale(share->sampled_ns, rest_ns, sampled_ns);
	}
	if (sheet->unsettled_ns > LAG_NS)
		advance_queued(sheet);
	sheet->ran = sheet->never_blocks = false;
	sheet->run_ns = sheet->slices = 0;
	return take_due(&sheet->queued_due_ns);
}
