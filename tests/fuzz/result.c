/* Fuzzes the result reader, and the reports and exports of whatever opens. Every input is a result
 * file, so `samptop view` can show a finding again. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../src/store/frame.h"
#include "samptop/base/file.h"
#include "samptop/base/rng.h"
#include "samptop/export/export.h"
#include "samptop/present/table_layout.h"
#include "samptop/query/calls.h"
#include "samptop/store/result.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

struct memory_file {
	int fd;
	char *path;
};

static struct memory_file memory_file_new(const uint8_t *data, size_t size)
{
	int fd = memfd_create("result", 0);

	if (!file_write_all(fd, data, size))
		abort();
	return (struct memory_file){ fd, str_format("/proc/self/fd/%d", fd) };
}

static void memory_file_deinit(struct memory_file *file)
{
	close(file->fd);
	free(file->path);
}

static void mutate_bytes(struct strbuf *bytes)
{
	enum { GROWTH = 64 };
	size_t size = bytes->length;

	strbuf_append(bytes, (char[GROWTH]){ 0 }, GROWTH);
	strbuf_truncate(bytes, LLVMFuzzerMutate((uint8_t *)bytes->data, size, bytes->length));
}

/* Changes, adds or drops one section, and keeps the sizes of all of them right. */
static void mutate_section(struct strbuf *bytes, unsigned version, struct rng *rng)
{
	struct body_reader old = body_split(cursor_over(bytes->data, bytes->length), version);
	AUTO(body_writer_deinit) struct body_writer body = { 0 };
	struct strbuf *chosen = &body.sections[rng_below(rng, SECTION_COUNT)];

	for (enum section_id i = 0; i < SECTION_COUNT; i++)
		if (body_has(&old, i))
			strbuf_append(&body.sections[i], old.sections[i].at,
				      (size_t)(old.sections[i].end - old.sections[i].at));
	if (rng_below(rng, 8))
		mutate_bytes(chosen);
	else
		strbuf_deinit(chosen);
	strbuf_truncate(bytes, 0);
	body_join(&body, bytes);
}

/* Changes, drops or repeats a frame, and writes it with sound checksums. */
static void put_mutant(struct strbuf *out, struct frame_file *file, struct file_frame frame,
		       struct rng *rng)
{
	AUTO(frame_reader_deinit) struct frame_reader reader = { file };
	AUTO(strbuf_deinit) struct strbuf body = { 0 };
	struct cursor old = frame_bytes(&reader, &frame);
	unsigned choice = rng_below(rng, 16), copies = choice < 2 ? 2 * choice : 1;

	strbuf_append(&body, old.at, (size_t)(old.end - old.at));
	if (choice == 2) {
		LLVMFuzzerMutate((uint8_t *)&frame, offsetof(struct file_frame, offset),
				 offsetof(struct file_frame, offset));
	} else if (choice >= 8) {
		mutate_section(&body, frame.version, rng);
		frame.version = FORMAT_VERSION;
	} else if (choice > 2) {
		mutate_bytes(&body);
	}
	while (copies--)
		frame_put(out, &reader.compressor, &frame, &body);
}

/* Changed bytes alone would never get past the checksums and the compression. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	AUTO(memory_file_deinit) struct memory_file input = memory_file_new(data, size);
	AUTO(frame_file_deinit) struct frame_file file;
	AUTO(strbuf_deinit) struct strbuf out = { 0 };
	struct rng rng = { seed };
	struct file_frame frame, chosen = { 0 };
	uint32_t count = 0;

	if (frame_file_open(&file, input.path, NULL))
		for (uint64_t at = PREAMBLE_SIZE; frame_next(&file, &at, size, &frame);)
			if (rng_below(&rng, ++count) == 0)
				chosen = frame;
	if (!count || rng_below(&rng, 8) == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	size_t end = (size_t)chosen.offset + FRAME_HEADER_SIZE + chosen.body_size;

	strbuf_append(&out, data, (size_t)chosen.offset);
	put_mutant(&out, &file, chosen, &rng);
	strbuf_append(&out, data + end, size - end);
	strbuf_truncate(&out, max_size);
	memcpy(data, out.data, out.length);
	return out.length;
}

static void check_headers(struct timeline *timeline)
{
	struct interval_header_list headers = { 0 };
	uint64_t now_ns = 0;

	timeline->ops->headers(timeline, SPAN_ALL, &headers);
	vec_each (header, &headers) {
		if (header->start_ns < now_ns || header->end_ns <= header->start_ns)
			abort();
		now_ns = header->end_ns;
	}
	vec_deinit(&headers);
}

/* Every number of a cell must lead to an entry, and every stack end within the limit. */
static bool check_cells(void *context, struct interval *interval)
{
	const struct names *names = interval->names;

	(void)context;
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		unsigned depth = 0;

		if (cell->detail >= names_count(names, NAMES_DETAILS) ||
		    names_detail(names, cell->detail)->reason >=
			    names_count(names, NAMES_STRINGS) ||
		    names_detail(names, cell->detail)->holder >= names_count(names, NAMES_TASKS) ||
		    cell->stack >= names_count(names, NAMES_STACKS) ||
		    (!cell_events(interval, cell) && !cell->account) ||
		    cell->account > interval->accounts.count)
			abort();
		for (uint32_t id = cell->stack; id; id = names_stack(names, id)->caller)
			if (++depth > NAMES_MAX_STACK_DEPTH ||
			    names_stack(names, id)->caller >= id ||
			    names_stack(names, id)->call_site >=
				    names_count(names, NAMES_LOCATIONS))
				abort();
	}
	return true;
}

/* One of the many ways to read a result. */
static void print_somehow(struct timeline *timeline, struct rng *rng)
{
	static const char *const tables[] = { "table", "csv", "json" };
	static const char *const profiles[] = { "folded", "pprof" };
	AUTO_FCLOSE FILE *out = fopen("/dev/null", "w");
	struct query query = { .span = SPAN_ALL, .keys = 1 + rng_below(rng, 2 * BY_INLINED - 1) };
	struct error err;

	query.kernel = rng_below(rng, KERNEL_HIDE + 1);
	query.totals = rng_below(rng, 2);
	struct table *table = layout_view(timeline, &query, &(struct table_layout){ 0 }, &err);

	if (table)
		export_table_format(tables[rng_below(rng, 3)], NULL)->write(out, table);
	table_free(table);
	export_profile_format(profiles[rng_below(rng, 2)], NULL)
		->write(out, timeline, &query, NULL, &err);
	report_free(calls_tree(timeline, &query, NULL, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(memory_file_deinit) struct memory_file input = memory_file_new(data, size);
	AUTO(result_info_deinit) struct result_info info;
	struct result *result = result_open(input.path, NULL);

	result_describe(input.path, &info, NULL);
	if (result) {
		check_headers(result_timeline(result));
		result_timeline(result)->ops->each(result_timeline(result), SPAN_ALL, check_cells,
						   NULL);
		print_somehow(result_timeline(result), &(struct rng){ hash_bytes(data, size) });
		free(result_warning(result));
	}
	result_free(result);
	return 0;
}
