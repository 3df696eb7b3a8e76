#include "samptop/wait/ledger.h"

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

void ledger_deinit(struct ledger *ledger)
{
	vec_deinit(&ledger->shares);
}

static uint64_t since(uint64_t later, uint64_t earlier)
{
	return later > earlier ? later - earlier : 0;
}

static struct wait_share *current_share(struct ledger *ledger)
{
	for (size_t i = ledger->shares.count; i-- > 0;)
		if (memcmp(&ledger->shares.items[i].place, &ledger->place, sizeof ledger->place) ==
		    0)
			return &ledger->shares.items[i];
	/* Most threads have one, and there may be thousands. */
	if (!ledger->shares.items) {
		ledger->shares.items = mem_new(1, sizeof *ledger->shares.items);
		ledger->shares.capacity = 1;
	}
	vec_push(&ledger->shares, (struct wait_share){ ledger->place });
	return &ledger->shares.items[ledger->shares.count - 1];
}

/* Returns the time that it has added. */
static uint64_t advance(struct ledger *ledger, uint64_t time_ns)
{
	uint64_t passed_ns = since(time_ns, ledger->until_ns);

	ledger->until_ns += passed_ns;
	ledger->blocked_due_ns += (int64_t)passed_ns;
	return passed_ns;
}

static void settle(struct ledger *ledger, const struct proc_schedstat *times)
{
	uint64_t run_ns = since(times->run_ns, ledger->times.run_ns);
	uint64_t queued_ns = since(times->queued_ns, ledger->times.queued_ns);

	ledger->blocked_due_ns += (int64_t)ledger->unsettled_ns - (int64_t)(run_ns + queued_ns);
	ledger->queued_due_ns += (int64_t)queued_ns - (int64_t)ledger->advanced_ns;
	ledger->unsettled_ns = ledger->advanced_ns = 0;
	ledger->run_ns += run_ns;
	ledger->slices += since(times->slices, ledger->times.slices);
	ledger->times = *times;
	ledger->ran = true;
}

/* A wait that is older than the first look is taken to have lasted since polling began. */
static enum look_kind begin(struct ledger *ledger, const struct look *look, uint64_t start_ns)
{
	if (look->born_ns) {
		ledger->until_ns = ledger->look_ns = look->born_ns;
		return look->kind;
	}
	ledger->times = look->times;
	ledger->until_ns = ledger->look_ns = look_is_blocked(look->kind) ? start_ns : look->time_ns;
	return look_is_blocked(look->kind) ? LOOK_STILL : look->kind;
}

void ledger_add(struct ledger *ledger, const struct look *look, const struct wait_place *place,
		uint64_t start_ns)
{
	enum look_kind kind = ledger->looks++ ? look->kind : begin(ledger, look, start_ns);
	uint64_t passed_ns = advance(ledger, look->time_ns);

	if (memcmp(&look->times, &ledger->times, sizeof look->times) != 0) {
		settle(ledger, &look->times);
	} else if (kind == LOOK_RUNNABLE) {
		ledger->unsettled_ns += passed_ns;
		ledger->blocked_due_ns -= (int64_t)passed_ns;
	}
	ledger->kind = kind;
	ledger->gap_ns = since(look->time_ns, ledger->look_ns);
	ledger->look_ns = look->time_ns;
	ledger->never_blocks |= look->never_blocks;
	if (!look_is_blocked(kind))
		return;
	ledger->place = *place;
	ledger->has_place = true;
	struct wait_share *share = current_share(ledger);

	if (kind == LOOK_STILL) {
		share->still_ns += passed_ns;
		share->still_looks++;
	} else {
		share->sampled_ns += MAX(passed_ns, 1);
		share->sampled_looks++;
	}
}

static void stay_blocked(struct ledger *ledger, uint64_t until_ns)
{
	uint64_t passed_ns = look_is_blocked(ledger->kind) ? advance(ledger, until_ns) : 0;

	if (passed_ns && ledger->kind == LOOK_STILL)
		current_share(ledger)->still_ns += passed_ns;
	else if (passed_ns)
		current_share(ledger)->sampled_ns += passed_ns;
}

void ledger_end(struct ledger *ledger, uint64_t exit_ns, uint64_t noticed_ns)
{
	if (!exit_ns || ledger->looks < MANY_LOOKS)
		exit_ns = ledger->look_ns + since(noticed_ns, ledger->look_ns) / 2;
	stay_blocked(ledger, exit_ns);
	ledger->kind = LOOK_GONE;
}

bool ledger_runs_briefly(const struct ledger *ledger)
{
	return ledger->run_ns < ledger->slices * BRIEF_SLICE_NS;
}

static uint64_t take_due(int64_t *due_ns)
{
	int64_t taken_ns = MAX(*due_ns, 0);

	*due_ns -= taken_ns;
	return (uint64_t)taken_ns;
}

/* Finds a use for blocked time that no look has met, and returns what is to be handed out now. */
static uint64_t place_unseen(struct ledger *ledger, uint64_t unseen_ns)
{
	uint64_t now_ns = 0;

	if (ledger->never_blocks && !ledger->shares.count) {
		ledger->queued_due_ns += (int64_t)unseen_ns;
		return 0;
	}
	/* A long wait has ended between two looks. */
	if (ledger->ran && ledger->shares.count)
		now_ns = MIN(unseen_ns, ledger->gap_ns);
	/* Since the look before the last, it may have been queued instead. */
	if (ledger->ran && unseen_ns > UNSEEN_NS + 2 * ledger->gap_ns)
		now_ns = unseen_ns - ledger->gap_ns;
	ledger->blocked_due_ns += (int64_t)(unseen_ns - now_ns);
	if (now_ns)
		current_share(ledger)->sampled_ns = now_ns;
	return now_ns;
}

static uint64_t scale(uint64_t part, uint64_t wanted, uint64_t sum)
{
	return wanted == sum ? part
			     : (uint64_t)((double)part * (double)wanted / (double)MAX(sum, 1));
}

uint64_t ledger_close(struct ledger *ledger, uint64_t end_ns)
{
	uint64_t still_ns = 0, sampled_ns = 0;

	stay_blocked(ledger, end_ns);
	vec_each (share, &ledger->shares) {
		still_ns += share->still_ns;
		sampled_ns += share->sampled_ns;
	}
	uint64_t blocked_ns = take_due(&ledger->blocked_due_ns);
	uint64_t rest_ns = since(blocked_ns, still_ns);

	if (!sampled_ns)
		sampled_ns = rest_ns = place_unseen(ledger, rest_ns);
	vec_each (share, &ledger->shares) {
		share->still_ns = scale(share->still_ns, MIN(blocked_ns, still_ns), still_ns);
		share->sampled_ns = scale(share->sampled_ns, rest_ns, sampled_ns);
	}
	if (ledger->unsettled_ns > LAG_NS) {
		ledger->queued_due_ns += (int64_t)(ledger->unsettled_ns - ledger->advanced_ns);
		ledger->advanced_ns = ledger->unsettled_ns;
	}
	ledger->ran = ledger->never_blocks = false;
	ledger->run_ns = ledger->slices = 0;
	return take_due(&ledger->queued_due_ns);
}
