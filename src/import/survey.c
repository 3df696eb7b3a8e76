#include "survey.h"

#include <sys/param.h>

#include "file_features.h"
#include "record_fields.h"
#include "samptop/base/text.h"

#define KERNEL_PATH "[kernel.kallsyms]"
enum { EVENT_UPDATE_NAME = 2 };

static void count_sample(struct file_event *event, const struct sample_head *head)
{
	event->samples++;
	event->with_idle |= !head->pid;
}

/* The members of a sampling leader's group have no records of their own. */
static void count_members(struct recording *recording, const struct sample_head *head)
{
	struct sample_tail tail;
	struct counter_values *counters = &tail.counters;
	uint64_t value, id;

	if (!sample_tail_parse(&tail, head))
		return;
	while (counter_values_next(counters, &value, &id)) {
		struct file_event *member = file_events_find(&recording->events, id);

		if (!member || !value)
			continue;
		count_sample(member, head);
		member->leader = (uint32_t)(head->event - recording->events.list.items);
		member->times_read |= counters->enabled_ns > 0;
		member->was_off |= counters->running_ns < counters->enabled_ns;
	}
}

static void take_sample(struct recording *recording, const struct file_record *record)
{
	struct sample_head head;

	if (!sample_head_parse(&head, &recording->events, record))
		return;
	recording->samples++;
	if (file_event_reads_counters(head.event))
		count_members(recording, &head);
	else
		count_sample(head.event, &head);
	recording->cpus_sampled[sample_cpu(&head)] = true;
	recording->system_wide |= !head.pid;
	if (!head.time_ns || head.time_ns >= TIME_MADE_UP_NS)
		return;
	recording->first_ns =
		recording->first_ns ? MIN(recording->first_ns, head.time_ns) : head.time_ns;
	recording->last_ns = MAX(recording->last_ns, head.time_ns);
}

/* As kallsyms has it: `[snd_hda]` for `/lib/modules/snd-hda.ko.xz`. NULL if it is no module. */
static char *module_of_path(const char *path)
{
	const char *name = basename(path), *suffix = strstr(name, ".ko");

	if (*path == '[')
		return str_dup(path);
	if (!suffix)
		return NULL;
	char *module = str_format("[%.*s]", (int)(suffix - name), name);

	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	return module;
}

/* The kernel's path ends in the name of a symbol, whose address is in place of the offset. */
static void take_kernel(struct recorded_machine *machine, const struct map_fields *map,
			const char *symbol)
{
	free(machine->anchor);
	machine->anchor = *symbol ? str_dup(symbol) : NULL;
	machine->anchor_address = map->file_offset;
	if (map->build_id_size) {
		memcpy(machine->kernel_build_id, map->build_id, sizeof map->build_id);
		machine->kernel_build_id_size = map->build_id_size;
	}
}

static void take_kernel_map(struct recorded_machine *machine, const struct file_record *record)
{
	struct map_fields map;

	if (!map_fields_parse(&map, record) ||
	    machine->kernel_mappings.count == MAX_KERNEL_MAPPINGS)
		return;
	AUTO_FREE char *path = str_ndup((const char *)map.path.at, cursor_text_length(&map.path));
	bool is_kernel = text_starts_with(path, KERNEL_PATH);
	struct kernel_mapping mapping = { map.start, map.start + map.length };

	/* Whoever may not know the kernel's addresses records zeros. */
	if (mapping.end < mapping.start || (is_kernel && !mapping.end))
		mapping.end = UINT64_MAX;
	if (is_kernel)
		take_kernel(machine, &map, path + strlen(KERNEL_PATH));
	else if (!map.start)
		return;
	else
		mapping.module = module_of_path(path);
	vec_push(&machine->kernel_mappings, mapping);
}

static void take_cgroup(struct keyset *cgroups, struct cursor body)
{
	uint64_t id = cursor_next(&body, uint64_t);
	bool added;

	if (cgroups->count == MAX_CGROUPS)
		return;
	uint32_t index = keyset_add(cgroups, &id, &added);

	if (added)
		((struct recorded_cgroup *)keyset_item(cgroups, index))->path =
			str_ndup((const char *)body.at, MIN(cursor_text_length(&body), PATH_MAX));
}

/* The attr gives its own size, and ids fill the rest. */
static bool take_attr(struct file_events *events, struct cursor body, struct error *err)
{
	struct cursor peek = body;

	cursor_next(&peek, uint32_t);
	uint32_t size = cursor_next(&peek, uint32_t);

	return file_events_add(events, cursor_take(&body, size ? size : PERF_ATTR_SIZE_VER0),
			       err) &&
	       file_events_add_ids(events, events->list.count - 1, body, err);
}

static void take_update(struct file_events *events, struct cursor body)
{
	uint64_t kind = cursor_next(&body, uint64_t);
	struct file_event *event = file_events_find(events, cursor_next(&body, uint64_t));

	if (event && kind == EVENT_UPDATE_NAME)
		file_event_set_name(event, body);
}

/* simpleperf lists the ids of events that it opened late: pairs of an index and an id. */
static bool take_event_ids(struct file_events *events, struct cursor body, struct error *err)
{
	for (uint64_t left = cursor_next(&body, uint64_t); left && !body.failed; left--) {
		uint64_t event = cursor_next(&body, uint64_t);
		struct cursor id = cursor_take(&body, sizeof(uint64_t));

		if (event < events->list.count && !file_events_add_ids(events, event, id, err))
			return false;
	}
	return true;
}

/* All tasks are one thread of number -1. */
static bool maps_all_threads(struct cursor body)
{
	return cursor_next(&body, uint64_t) == 1 && cursor_next(&body, uint32_t) == UINT32_MAX;
}

static bool is_known(uint32_t type)
{
	return type <= FILE_RECORD_LAST_OF_KERNEL || type > FILE_RECORD_SIMPLEPERF ||
	       (type >= FILE_RECORD_ATTR && type <= FILE_RECORD_LAST_OF_PERF);
}

static bool take_record(struct recording *recording, const struct file_record *record,
			struct error *err)
{
	struct cursor body = record->body;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(recording, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (file_record_mode(record) == PERF_RECORD_MISC_KERNEL)
			take_kernel_map(&recording->machine, record);
		break;
	case PERF_RECORD_THROTTLE:
		recording->has_throttling = true;
		break;
	case FILE_RECORD_CGROUP:
		take_cgroup(&recording->cgroups, body);
		break;
	case FILE_RECORD_ATTR:
		return take_attr(&recording->events, body, err);
	case FILE_RECORD_EVENT_TYPE:
		feature_take_event_type(recording, body);
		break;
	case FILE_RECORD_BUILD_ID:
		feature_take_build_id(recording, *record);
		break;
	case FILE_RECORD_AUXTRACE:
		recording->has_trace = true;
		break;
	case FILE_RECORD_THREAD_MAP:
		recording->system_wide |= maps_all_threads(body);
		break;
	case FILE_RECORD_STAT_CONFIG:
		recording->has_counts_only = true;
		break;
	case FILE_RECORD_EVENT_UPDATE:
		take_update(&recording->events, body);
		break;
	case FILE_RECORD_FEATURE: {
		uint64_t feature = cursor_next(&body, uint64_t);

		return feature_take(recording, feature, body, err);
	}
	case FILE_RECORD_EVENT_IDS:
		return take_event_ids(&recording->events, body, err);
	default:
		if (!is_known(record->type))
			recording->unknown_record = record->type;
	}
	return true;
}

bool survey_record(struct recording *recording, const struct streamed_record *record,
		   struct error *err)
{
	return take_record(recording, &record->record, err) &&
	       record_chunks_add(&recording->chunks, &recording->events, record, err);
}
