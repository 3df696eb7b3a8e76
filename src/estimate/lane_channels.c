#include "lane_channels.h"

#include "samptop/estimate/estimator.h"

static void find_channels(const struct block *block, const struct cpu_kind *kind, struct lane lane,
			  struct lane_channels *out)
{
	const struct schema *schema = block->schema;

	out->watch_bits = mem_new(watch_word_count(schema), sizeof *out->watch_bits);
	for (uint32_t channel = 0; channel < schema->channels.count; channel++) {
		struct schedule schedule = kind->schedules[channel];
		uint32_t bits = 0;

		if (schedule.always || sets_count(schedule.sets))
			bits |= WATCH_COLLECTED;
		if (schedule.always || schedule_has(schedule, lane.set) ||
		    (bits && sets_count(schedule.sets) == sets_count(kind->running)))
			bits |= WATCH_COUNTING;
		out->watch_bits[channel / WATCH_CHANNELS_PER_WORD] |=
			bits << channel % WATCH_CHANNELS_PER_WORD * 2;
		if (block_channel_event(block, channel) == block->events[lane.event] &&
		    schedule_has(schedule, lane.set))
			vec_push(&out->channels, channel);
	}
}

struct lane_channels *lane_channels_new(const struct block *block)
{
	struct lane_channels *lanes =
		mem_new(block->kinds.count * block->plan->lanes.count, sizeof *lanes);
	size_t count = 0;

	vec_each (kind, &block->kinds)
		vec_each (lane, &block->plan->lanes)
			find_channels(block, kind, *lane, &lanes[count++]);
	return lanes;
}

void lane_channels_free(struct lane_channels *lanes, const struct block *block)
{
	for (size_t i = 0; i < block->kinds.count * block->plan->lanes.count; i++) {
		vec_deinit(&lanes[i].channels);
		free(lanes[i].watch_bits);
	}
	free(lanes);
}
