#include "decode.h"

#include <string.h>

#include "samptop/base/cursor.h"

struct raw_map {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, file_offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, inode_generation;
		};
		struct {
			uint8_t build_id_size, reserved[3];
			uint8_t build_id[BUILD_ID_MAX];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct raw_ksymbol {
	struct perf_event_header header;
	uint64_t start;
	uint32_t length;
	uint16_t type, flags;
	char name[];
};

/* None if there are fewer than `count`. */
static struct word_slice take_words(struct cursor *rest, uint64_t count)
{
	cursor_require(rest, count <= UINT16_MAX);
	const void *words = cursor_take(rest, 8 * count).at;

	return (struct word_slice){ words, rest->failed ? 0 : (size_t)count };
}

/* A marker stands before the frames of each context. */
static void split_chain(struct decoded_sample *sample, struct word_slice chain)
{
	for (size_t from = 0, to = 1; from < chain.count; from = to++) {
		while (to < chain.count && chain.items[to] < (uint64_t)PERF_CONTEXT_MAX)
			to++;
		struct word_slice frames = { &chain.items[from + 1], to - from - 1 };

		if (chain.items[from] == (uint64_t)PERF_CONTEXT_KERNEL)
			sample->kernel_frames = frames;
		else if (chain.items[from] == (uint64_t)PERF_CONTEXT_USER)
			sample->user_frames = frames;
	}
}

/* A kernel thread has neither registers nor a stack. */
static void decode_user_state(struct decoded_sample *sample, struct cursor *rest)
{
	uint64_t abi = cursor_next(rest, uint64_t);

	if (abi == PERF_SAMPLE_REGS_ABI_32)
		sample->flags |= SAMPLE_ABI_32;
	if (abi)
		sample->registers =
			take_words(rest, (uint64_t)__builtin_popcountll(USER_REGISTER_MASK));
	uint64_t room = cursor_next(rest, uint64_t);

	sample->stack = cursor_take(rest, room).at;
	sample->stack_bytes = room ? cursor_next(rest, uint64_t) : 0;
	cursor_require(rest, sample->stack_bytes <= room);
}

bool decode_sample(struct decoded_sample *sample, const struct raw_sample *raw,
		   enum stack_mode stacks, unsigned max_frames)
{
	unsigned mode = raw->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct cursor rest = cursor_over(raw, raw->header.size);

	*sample = (struct decoded_sample){ .raw = raw };
	if (cursor_take(&rest, sizeof *raw).failed)
		return false;
	split_chain(sample, take_words(&rest, raw->chain_length));
	if (mode == PERF_RECORD_MISC_KERNEL) {
		sample->flags = SAMPLE_KERNEL;
		sample->user_ip = sample->user_frames.count ? sample->user_frames.items[0] : 0;
	} else if (mode != PERF_RECORD_MISC_USER) {
		sample->flags = SAMPLE_FOREIGN;
	}
	if (stacks == STACKS_NONE) {
		sample->kernel_frames.count = sample->user_frames.count = 0;
		if (rest.at < rest.end)
			decode_user_state(sample, &rest);
		return !rest.failed;
	}
	if (sample->kernel_frames.count + sample->user_frames.count >= max_frames)
		sample->flags |= SAMPLE_CHAIN_CUT;
	if (USER_REGISTER_MASK)
		decode_user_state(sample, &rest);
	return !rest.failed;
}

static void *append(void *to, const void *bytes, size_t size)
{
	return size ? mempcpy(to, bytes, size) : to;
}

static size_t record_size(const struct decoded_sample *sample)
{
	size_t words =
		sample->kernel_frames.count + sample->user_frames.count + sample->registers.count;

	return sizeof(struct record_sample) + 8 * words + sample->stack_bytes;
}

static void fill_record(struct record_sample *record, const struct decoded_sample *sample, int cpu,
			unsigned lane)
{
	*record = (struct record_sample){
		.head = record->head,
		.time_ns = sample->raw->time_ns,
		.ip = sample->raw->ip,
		.user_ip = sample->user_ip,
		.pid = sample->raw->pid,
		.tid = sample->raw->tid,
		.cpu = (uint16_t)cpu,
		.lane = (uint16_t)lane,
		.flags = sample->flags,
		.kernel_frames = (uint16_t)sample->kernel_frames.count,
		.user_frames = (uint16_t)sample->user_frames.count,
		.machine = HOST_MACHINE,
		.register_mask = sample->registers.count ? USER_REGISTER_MASK : 0,
		.stack_bytes = (uint32_t)sample->stack_bytes,
	};
	void *to =
		append(record->data, sample->kernel_frames.items, 8 * sample->kernel_frames.count);

	to = append(to, sample->user_frames.items, 8 * sample->user_frames.count);
	to = append(to, sample->registers.items, 8 * sample->registers.count);
	append(to, sample->stack, sample->stack_bytes);
}

bool decode_queue_sample(struct record_queue *queue, const struct decoded_sample *sample, int cpu,
			 unsigned lane)
{
	struct record_sample *record = record_queue_add(queue, RECORD_SAMPLE, record_size(sample));

	if (record)
		fill_record(record, sample, cpu, lane);
	return record;
}

struct record_sample *decode_new_sample(const struct decoded_sample *sample, int cpu, unsigned lane)
{
	struct record_sample *record = mem_resize(NULL, 1, record_size(sample));

	record->head = (struct record){ RECORD_SAMPLE, (uint32_t)record_size(sample) };
	fill_record(record, sample, cpu, lane);
	return record;
}

/* The length of the text that ends a record. */
static size_t text_length(const struct perf_event_header *header, const char *text)
{
	size_t offset = (size_t)(text - (const char *)header);

	return header->size > offset ? strnlen(text, header->size - offset) : 0;
}

/* A record that is zeroed after its head. */
static void *add_blank(struct record_queue *queue, enum record_type type, size_t size)
{
	struct record *record = record_queue_add(queue, type, size);

	if (record)
		memset(record + 1, 0, record->size - sizeof *record);
	return record;
}

static bool queue_map(struct record_queue *queue, const struct raw_map *raw, uint64_t time_ns)
{
	size_t length = text_length(&raw->header, raw->path);
	struct record_map *map = add_blank(queue, RECORD_MAP, sizeof *map + length + 1);

	if (!map)
		return false;
	map->time_ns = time_ns;
	map->pid = raw->pid;
	map->tid = raw->tid;
	map->start = raw->start;
	map->length = raw->length;
	map->file_offset = raw->file_offset;
	if (raw->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		map->build_id_size =
			raw->build_id_size < BUILD_ID_MAX ? raw->build_id_size : BUILD_ID_MAX;
		memcpy(map->build_id, raw->build_id, map->build_id_size);
	} else {
		map->major = raw->major;
		map->minor = raw->minor;
		map->inode = raw->inode;
	}
	memcpy(map->path, raw->path, length);
	return true;
}

static bool queue_comm(struct record_queue *queue, const struct raw_comm *raw, uint64_t time_ns)
{
	size_t length = text_length(&raw->header, raw->name);
	struct record_comm *comm = add_blank(queue, RECORD_COMM, sizeof *comm);

	if (!comm)
		return false;
	comm->time_ns = time_ns;
	comm->pid = raw->pid;
	comm->tid = raw->tid;
	comm->exec = raw->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	memcpy(comm->name, raw->name, length < sizeof comm->name ? length : sizeof comm->name - 1);
	return true;
}

static bool queue_task(struct record_queue *queue, enum record_type type,
		       const struct raw_task *raw, uint64_t time_ns)
{
	struct record_task *task = add_blank(queue, type, sizeof *task);

	if (!task)
		return false;
	task->time_ns = time_ns;
	task->pid = raw->pid;
	task->tid = raw->tid;
	task->parent_pid = raw->parent_pid;
	task->parent_tid = raw->parent_tid;
	return true;
}

static bool queue_ksymbol(struct record_queue *queue, const struct raw_ksymbol *raw)
{
	size_t length = text_length(&raw->header, raw->name);
	struct record_ksymbol *symbol =
		add_blank(queue, RECORD_KSYMBOL, sizeof *symbol + length + 1);

	if (!symbol)
		return false;
	symbol->start = raw->start;
	symbol->length = raw->length;
	symbol->bpf = raw->type == PERF_RECORD_KSYMBOL_TYPE_BPF;
	symbol->removed = raw->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	memcpy(symbol->name, raw->name, length);
	return true;
}

bool decode_queue_side_band(struct record_queue *queue, const struct perf_event_header *header,
			    uint64_t time_ns)
{
	const void *raw = header;

	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return queue_map(queue, raw, time_ns);
	case PERF_RECORD_COMM:
		return queue_comm(queue, raw, time_ns);
	case PERF_RECORD_FORK:
		return queue_task(queue, RECORD_FORK, raw, time_ns);
	case PERF_RECORD_EXIT:
		return queue_task(queue, RECORD_EXIT, raw, time_ns);
	case PERF_RECORD_KSYMBOL:
		return queue_ksymbol(queue, raw);
	default:
		return true;
	}
}
