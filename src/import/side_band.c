#include "side_band.h"

#include <sys/param.h>

#include "record_fields.h"

/* Zeroed, with a copy of the text that `text` begins with at its end. */
static void *new_record(enum record_type type, size_t text_offset, struct cursor text)
{
	size_t length = cursor_text_length(&text), size = roundup(text_offset + length + 1, 8);
	struct record *record = mem_new(1, size);

	*record = (struct record){ type, (uint32_t)size };
	memcpy((char *)record + text_offset, text.at, length);
	return record;
}

/* A 64-bit kernel has another vdso for 32-bit tasks. */
static const struct recorded_build_id *find_build_id(const struct recording *recording,
						     const struct record_map *map)
{
	const struct recorded_build_id *narrow =
		map->start <= UINT32_MAX && strcmp(map->path, "[vdso]") == 0
			? recording_find_build_id(recording, "[vdso32]")
			: NULL;

	return narrow ? narrow : recording_find_build_id(recording, map->path);
}

static bool send_map(struct resolver *resolver, const struct recording *recording,
		     const struct file_record *record, uint64_t time_ns)
{
	unsigned mode = file_record_mode(record);
	struct map_fields fields;

	if (!map_fields_parse(&fields, record))
		return false;
	if ((mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN) ||
	    record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return true;
	AUTO_FREE struct record_map *map =
		new_record(RECORD_MAP, offsetof(struct record_map, path), fields.path);

	map->time_ns = time_ns;
	map->pid = fields.pid;
	map->tid = fields.tid;
	map->start = fields.start;
	map->length = fields.length;
	map->file_offset = fields.file_offset;
	const struct recorded_build_id *listed =
		fields.build_id_size ? NULL : find_build_id(recording, map);

	map->build_id_size = listed ? listed->size : fields.build_id_size;
	memcpy(map->build_id, listed ? listed->bytes : fields.build_id, BUILD_ID_MAX);
	resolver_take(resolver, &map->head);
	return true;
}

static bool send_comm(struct resolver *resolver, const struct file_record *record, uint64_t time_ns)
{
	struct record_comm comm = { { RECORD_COMM, sizeof comm }, time_ns };
	struct cursor body = record->body;

	comm.pid = cursor_next(&body, uint32_t);
	comm.tid = cursor_next(&body, uint32_t);
	comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	/* simpleperf gives an app's whole name, of which the end tells most. */
	size_t length = cursor_text_length(&body), kept = MIN(length, sizeof comm.name - 1);

	memcpy(comm.name, body.at + length - kept, kept);
	if (!body.failed)
		resolver_take(resolver, &comm.head);
	return !body.failed;
}

static bool send_task(struct resolver *resolver, const struct file_record *record, uint64_t time_ns)
{
	bool is_fork = record->type == PERF_RECORD_FORK;
	struct record_task task = { { is_fork ? RECORD_FORK : RECORD_EXIT, sizeof task }, time_ns };
	struct cursor body = record->body;

	task.pid = cursor_next(&body, uint32_t);
	task.parent_pid = cursor_next(&body, uint32_t);
	task.tid = cursor_next(&body, uint32_t);
	task.parent_tid = cursor_next(&body, uint32_t);
	/* perf makes one up for each task that was there, which has long had mappings of its own.
	 */
	if (!body.failed && !(is_fork && record->misc & MISC_FORK_SYNTHESIZED))
		resolver_take(resolver, &task.head);
	return !body.failed;
}

static bool send_ksymbol(struct resolver *resolver, struct cursor body)
{
	uint64_t start = cursor_next(&body, uint64_t);
	uint32_t length = cursor_next(&body, uint32_t);
	uint16_t type = cursor_next(&body, uint16_t), flags = cursor_next(&body, uint16_t);
	AUTO_FREE struct record_ksymbol *symbol =
		new_record(RECORD_KSYMBOL, offsetof(struct record_ksymbol, name), body);

	symbol->start = start;
	symbol->length = length;
	symbol->bpf = type == PERF_RECORD_KSYMBOL_TYPE_BPF;
	symbol->removed = flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	if (!body.failed)
		resolver_take(resolver, &symbol->head);
	return !body.failed;
}

bool side_band_send(struct resolver *resolver, const struct recording *recording,
		    const struct file_record *record, uint64_t time_ns)
{
	/* What perf made up has time 0, which to the resolver is that of its own reads. */
	time_ns = MAX(time_ns, 1);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return send_map(resolver, recording, record, time_ns);
	case PERF_RECORD_COMM:
		return send_comm(resolver, record, time_ns);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return send_task(resolver, record, time_ns);
	case PERF_RECORD_KSYMBOL:
		return send_ksymbol(resolver, record->body);
	default:
		return true;
	}
}

void side_band_send_cgroup(struct resolver *resolver, const struct record_sample *sample,
			   const char *path)
{
	AUTO_FREE struct record_cgroup *cgroup =
		new_record(RECORD_CGROUP, offsetof(struct record_cgroup, path),
			   cursor_over(path, strlen(path)));

	cgroup->pid = sample->pid;
	cgroup->tid = sample->tid;
	resolver_take(resolver, &cgroup->head);
}
