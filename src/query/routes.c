#include "routes.h"

static void find_route(const struct block *block, const struct core_kind *kind, struct lane lane,
		       struct route *route)
{
	const struct schema *schema = block->schema;

	route->presence = mem_new(presence_words(schema), sizeof *route->presence);
	for (uint32_t channel = 0; channel < schema->channels.count; channel++) {
		struct schedule schedule = kind->schedules[channel];
		uint64_t bits = 0;

		if (schedule.always || sets_count(schedule.sets))
			bits |= PRESENCE_COLLECTED;
		if (schedule.always || schedule_has(schedule, lane.set) ||
		    (bits && sets_count(schedule.sets) == sets_count(kind->running)))
			bits |= PRESENCE_WATCHED;
		route->presence[channel / 32] |= bits << channel % 32 * 2;
		if (schema->channels.items[channel].event == block->binding.events[lane.event] &&
		    schedule_has(schedule, lane.set))
			vec_push(&route->channels, channel);
	}
}

void routes_init(struct routes *routes, const struct block *block)
{
	const struct plan *plan = block->binding.plan;

	routes->lane_count = plan->lanes.count;
	routes->count = block->kinds.count * plan->lanes.count;
	struct route *route = routes->items = mem_new(routes->count, sizeof *route);

	vec_each (kind, &block->kinds)
		vec_each (lane, &plan->lanes)
			find_route(block, kind, *lane, route++);
}

void routes_deinit(struct routes *routes)
{
	for (size_t i = 0; i < routes->count; i++) {
		vec_deinit(&routes->items[i].channels);
		free(routes->items[i].presence);
	}
	free(routes->items);
}
