#include "file_features.h"

#include <sys/param.h>

#include "samptop/base/text.h"

enum { MAX_TEXT_BYTES = 1024, COMPRESSION_ZSTD = 1, FOLDER_VERSION = 1 };

bool feature_is_needed(uint64_t feature)
{
	const uint32_t needed = 1 << FEATURE_BUILD_IDS | 1 << FEATURE_HOST | 1 << FEATURE_RELEASE |
				1 << FEATURE_ARCH | 1 << FEATURE_CPU_COUNT |
				1 << FEATURE_CPU_MODEL | 1 << FEATURE_CPU_ID |
				1 << FEATURE_COMMAND | 1 << FEATURE_EVENT_NAMES |
				1 << FEATURE_GROUPS | 1 << FEATURE_STAT | 1 << FEATURE_FOLDER |
				1 << FEATURE_COMPRESSION | 1 << FEATURE_CLOCK;

	return feature <= FEATURE_CLOCK && needed >> feature & 1;
}

/* A length, then text that is padded with NULs. */
static struct cursor take_string(struct cursor *bytes)
{
	return cursor_take(bytes, cursor_next(bytes, uint32_t));
}

static void keep_text(char **slot, const void *bytes, size_t length)
{
	AUTO_FREE char *text = str_ndup(bytes, MIN(length, MAX_TEXT_BYTES));

	free(*slot);
	*slot = *text ? text_safe(text) : NULL;
}

static void take_text(char **slot, struct cursor bytes)
{
	struct cursor text = take_string(&bytes);

	keep_text(slot, text.at, cursor_text_length(&text));
}

static void take_command(struct recording *recording, struct cursor bytes)
{
	AUTO(strbuf_deinit) struct strbuf line = { 0 };

	for (uint32_t left = cursor_next(&bytes, uint32_t);
	     left && !bytes.failed && line.length < MAX_TEXT_BYTES; left--) {
		struct cursor word = take_string(&bytes);

		strbuf_add(&line, line.length ? " " : "");
		strbuf_append(&line, word.at, cursor_text_length(&word));
	}
	keep_text(&recording->command, strbuf_text(&line), line.length);
}

/* Older files pad a short id with zeros: one of 16 bytes, or of 8. */
static uint8_t guess_build_id_size(const uint8_t *bytes)
{
	static const uint8_t zeros[BUILD_ID_MAX];
	static const uint8_t sizes[] = { 0, 8, 16 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (memcmp(bytes + sizes[i], zeros, BUILD_ID_MAX - sizes[i]) == 0)
			return sizes[i];
	return BUILD_ID_MAX;
}

/* perf lists the kernel under the path of its vmlinux, if it found one. */
static bool names_kernel(const char *path, unsigned mode)
{
	return text_starts_with(path, "[kernel.kallsyms]") ||
	       (mode == PERF_RECORD_MISC_KERNEL && strstr(basename(path), "vmlinux"));
}

void feature_take_build_id(struct recording *recording, struct file_record record)
{
	struct recorded_build_id id = { 0 };
	unsigned mode = file_record_mode(&record);

	cursor_next(&record.body, uint32_t);
	const uint8_t *bytes = cursor_take(&record.body, BUILD_ID_MAX).at;
	uint8_t size = (uint8_t)cursor_next(&record.body, uint32_t);

	if (record.body.failed || mode > PERF_RECORD_MISC_USER ||
	    recording->build_ids.count == MAX_BUILD_IDS)
		return;
	id.size = record.misc & MISC_BUILD_ID_HAS_SIZE ? MIN(size, BUILD_ID_MAX)
						       : guess_build_id_size(bytes);
	memcpy(id.bytes, bytes, id.size);
	AUTO_FREE char *path =
		str_ndup((const char *)record.body.at, cursor_text_length(&record.body));

	if (names_kernel(path, mode)) {
		memcpy(recording->machine.kernel_build_id, id.bytes, sizeof id.bytes);
		recording->machine.kernel_build_id_size = id.size;
		return;
	}
	uint32_t index = intern_add(&recording->build_id_paths, path);

	if (index == recording->build_ids.count)
		vec_push(&recording->build_ids, id);
	else if (memcmp(&recording->build_ids.items[index], &id, sizeof id) != 0)
		recording->build_ids.items[index].size = 0;
}

static void take_build_ids(struct recording *recording, struct cursor bytes)
{
	while (cursor_left(&bytes) >= RECORD_HEADER_BYTES) {
		size_t size = file_record_size(bytes.at);
		struct cursor entry = cursor_take(&bytes, size);

		if (cursor_require(&bytes, size >= RECORD_HEADER_BYTES))
			feature_take_build_id(recording, file_record_at(entry.at, size));
	}
}

void feature_take_event_type(struct recording *recording, struct cursor entry)
{
	uint64_t config = cursor_next(&entry, uint64_t);

	vec_each (event, &recording->events.list)
		if (!event->name && event->attr.type == PERF_TYPE_TRACEPOINT &&
		    event->attr.config == config)
			file_event_set_name(event, entry);
}

/* An entry names its event by an id or, if it has none, by its place. */
static void take_event_names(struct file_events *events, struct cursor bytes)
{
	uint32_t count = cursor_next(&bytes, uint32_t), attr_size = cursor_next(&bytes, uint32_t);

	for (uint32_t i = 0; i < count && !bytes.failed; i++) {
		cursor_take(&bytes, attr_size);
		uint32_t id_count = cursor_next(&bytes, uint32_t);
		struct cursor name = take_string(&bytes);
		struct cursor ids = cursor_take_items(&bytes, id_count, sizeof(uint64_t));
		uint64_t id = cursor_next(&ids, uint64_t);
		struct file_event *event = id ? file_events_find(events, id) : NULL;

		if (!event && count == events->list.count)
			event = &events->list.items[i];
		if (event && !bytes.failed && (i == 0 || events->list.count > 1))
			file_event_set_name(event, name);
	}
}

static void take_groups(struct file_events *events, struct cursor bytes)
{
	size_t next = 0;

	for (uint32_t left = cursor_next(&bytes, uint32_t); left && !bytes.failed; left--) {
		take_string(&bytes);
		uint32_t leader = cursor_next(&bytes, uint32_t),
			 size = cursor_next(&bytes, uint32_t);

		for (next = MAX(next, leader); next - leader < size && next < events->list.count;
		     next++)
			events->list.items[next].leader = leader;
	}
}

static void take_cpu_count(struct recording *recording, struct cursor bytes)
{
	uint32_t available = cursor_next(&bytes, uint32_t), online = cursor_next(&bytes, uint32_t);

	/* Versions of perf differ in which comes first. */
	recording->cpu_count = MIN(MIN(available, online), INTERVAL_MAX_CPUS);
}

static void take_clock(struct recording *recording, struct cursor bytes)
{
	cursor_take(&bytes, 2 * sizeof(uint32_t));
	uint64_t wall_ns = cursor_next(&bytes, uint64_t);

	recording->wall_clock_shift_ns = wall_ns - cursor_next(&bytes, uint64_t);
	recording->has_wall_clock = !bytes.failed;
}

static bool check_compression(struct cursor bytes, struct error *err)
{
	cursor_next(&bytes, uint32_t);
	uint32_t method = cursor_next(&bytes, uint32_t);

	return method <= COMPRESSION_ZSTD ||
	       error_set(err,
			 "it is compressed by method %u, not zstd; unpack it with 'perf inject'",
			 method);
}

bool feature_take(struct recording *recording, uint64_t feature, struct cursor bytes,
		  struct error *err)
{
	char **texts[] = {
		[FEATURE_HOST] = &recording->host,     [FEATURE_RELEASE] = &recording->release,
		[FEATURE_ARCH] = &recording->arch,     [FEATURE_CPU_MODEL] = &recording->cpu_model,
		[FEATURE_CPU_ID] = &recording->cpu_id,
	};

	switch (feature) {
	case FEATURE_BUILD_IDS:
		take_build_ids(recording, bytes);
		return true;
	case FEATURE_CPU_COUNT:
		take_cpu_count(recording, bytes);
		return true;
	case FEATURE_COMMAND:
		take_command(recording, bytes);
		return true;
	case FEATURE_EVENT_NAMES:
		take_event_names(&recording->events, bytes);
		return true;
	case FEATURE_GROUPS:
		take_groups(&recording->events, bytes);
		return true;
	case FEATURE_STAT:
		recording->has_counts_only = true;
		return true;
	case FEATURE_FOLDER:
		recording->is_folder = true;
		return cursor_next(&bytes, uint64_t) == FOLDER_VERSION ||
		       error_set(
			       err,
			       "it is a folder of a newer kind; make one file of it with 'perf inject'");
	case FEATURE_COMPRESSION:
		return check_compression(bytes, err);
	case FEATURE_CLOCK:
		take_clock(recording, bytes);
		return true;
	default:
		if (feature < ARRAY_SIZE(texts) && texts[feature])
			take_text(texts[feature], bytes);
		return true;
	}
}
