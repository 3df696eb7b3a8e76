/* What a list shows of a result. */
#include <string.h>

#include "index.h"
#include "samptop/store/result.h"

static void add_collected_events(struct strlist *events, const struct plan *plan)
{
	uint64_t collected = 0;

	vec_each (lane, &plan->lanes)
		collected |= UINT64_C(1) << lane->event;
	for (size_t i = 0; i < plan->events.count && events->count < PLAN_MAX_LANES; i++) {
		const struct event *event = &plan->events.items[i];

		if (collected >> i & 1 && !(event->flags & EVENT_AUXILIARY) &&
		    strlist_find(events, event->name) < 0)
			strlist_add(events, event->name);
	}
}

bool result_describe(const char *path, struct result_info *info, struct error *err)
{
	AUTO(frame_file_deinit) struct frame_file file;
	AUTO(index_deinit) struct result_index index = { 0 };

	*info = (struct result_info){ 0 };
	if (!frame_file_open(&file, path, err))
		return false;
	index_scan_ending(&index, &file);
	run_info_copy(&info->run, &index.run);
	info->extent = index.extent;
	info->bytes = file.size;
	info->finished = index.finished;
	info->being_written = !index.finished && file_is_being_written(file.fd);
	if (index.rotation && strcmp(index.rotation, rotation_name(path)) == 0)
		info->marks = RESULT_ROTATING;
	vec_each (plan, &index.plans)
		if (*plan)
			add_collected_events(&info->events, *plan);
	return true;
}

void result_info_deinit(struct result_info *info)
{
	run_info_deinit(&info->run);
	strlist_deinit(&info->events);
}
