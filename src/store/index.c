#include "index.h"

#include <fcntl.h>
#include <string.h>

#include "codec.h"
#include "late_names_codec.h"
#include "samptop/base/text.h"

enum { MAX_SECTION_NAME_SHOWN = 64 };

static bool times_are_sound(const struct interval_header *header, uint64_t earliest_ns)
{
	return earliest_ns <= header->start_ns && header->start_ns < header->end_ns &&
	       header->end_ns <= MAX_TIME_NS;
}

const char *rotation_name(const char *path)
{
	const char *last = strrchr(path, '/');
	const char *before = last ? memrchr(path, '/', (size_t)(last - path)) : NULL;

	return before ? before + 1 : path;
}

bool file_is_being_written(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The run and the plans come many times. The first sound copy counts; the rest are only checked. */
static bool take_run(struct result_index *index, struct body_reader body)
{
	if (body.unknown_required && !index->unknown_required) {
		AUTO_FREE char *name = str_ndup(body.unknown_required, MAX_SECTION_NAME_SHOWN);

		index->unknown_required = text_safe(name);
	}
	return index->rotation ? !body.sections[SECTION_MAIN].failed
			       : get_run(&body, &index->run, &index->rotation);
}

static bool take_plan(struct result_index *index, size_t number, struct body_reader body)
{
	size_t bytes = index->plan_bytes + body.size;

	if (number >= MAX_PLANS || body_failed(&body))
		return false;
	while (index->plans.count <= number)
		vec_push(&index->plans, NULL);
	if (!index->plans.items[number] && bytes <= MAX_PLAN_BYTES) {
		index->plans.items[number] = get_plan(&body);
		index->plan_bytes = bytes;
	}
	return index->plans.items[number];
}

/* Only names and lines may come late, and by one segment at most. So segments barely overlap, and
 * reading them all is linear in the file. */
static struct result_segment *segment_for(struct result_index *index,
					  const struct file_frame *frame)
{
	size_t count = index->segments.count;
	size_t reach = frame->type == FRAME_INTERVAL ? 1 : 2;

	if (!count || frame->segment > index->segments.items[count - 1].number) {
		vec_push(&index->segments, (struct result_segment){ .number = frame->segment,
								    .begin = frame->offset });
		return &index->segments.items[count];
	}
	for (size_t back = 1; back <= reach && back <= count; back++)
		if (index->segments.items[count - back].number == frame->segment)
			return &index->segments.items[count - back];
	return NULL;
}

static bool take_interval(struct result_index *index, struct result_segment *segment,
			  const struct file_frame *frame)
{
	const struct interval_header *header = &frame->header;

	if (!times_are_sound(header, index->extent.to_ns))
		return false;
	if (!index->extent.to_ns)
		index->extent.from_ns = header->start_ns;
	index->extent.to_ns = header->end_ns;
	vec_push(&segment->intervals,
		 (struct indexed_interval){ header->start_ns, header->end_ns, header->selected_ns,
					    frame->offset, frame->plan });
	return true;
}

static bool take_segment_frame(struct result_index *index, const struct file_frame *frame)
{
	struct result_segment *segment = segment_for(index, frame);

	if (!segment || (frame->type == FRAME_INTERVAL && !take_interval(index, segment, frame)))
		return false;
	segment->end = frame->offset + FRAME_HEADER_SIZE + frame->body_size;
	return true;
}

static bool take_late_names(struct result_index *index, struct body_reader body)
{
	return get_late_names(&body, &index->late_names, &index->late_name_bytes);
}

static bool take_frame(struct result_index *index, struct frame_reader *reader,
		       const struct file_frame *frame)
{
	switch (frame->type) {
	case FRAME_RUN:
		return take_run(index, frame_body(reader, frame));
	case FRAME_PLAN:
		return take_plan(index, frame->plan, frame_body(reader, frame));
	case FRAME_NAMES:
	case FRAME_LINES:
	case FRAME_INTERVAL:
		return take_segment_frame(index, frame);
	case FRAME_LATE_NAMES:
		return take_late_names(index, frame_body(reader, frame));
	case FRAME_END:
		index->finished = true;
		return true;
	default:
		return true;
	}
}

static void scan_from(struct result_index *index, struct frame_file *file, uint64_t offset)
{
	AUTO(frame_reader_deinit) struct frame_reader reader = { file };
	struct file_frame frame;

	*index = (struct result_index){ 0 };
	while (!index->finished && frame_next(file, &offset, file->size, &frame))
		if (!take_frame(index, &reader, &frame))
			note_damage(file,
				    frame.type == FRAME_INTERVAL ? DAMAGE_INTERVAL : DAMAGE_SKIPPED,
				    frame.offset);
	late_names_sort(&index->late_names);
	if (index->finished && offset < file->size)
		note_damage(file, DAMAGE_SKIPPED, offset);
}

void index_scan(struct result_index *index, struct frame_file *file)
{
	static const struct run_info unknown = {
		.host = (char *)"-",
		.kernel = (char *)"-",
		.arch = (char *)"-",
		.cpu_model = (char *)"-",
		.scope = (char *)"",
		.version = (char *)"-",
	};

	scan_from(index, file, PREAMBLE_SIZE);
	if (!index->rotation)
		run_info_copy(&index->run, &unknown);
}

void index_scan_ending(struct result_index *index, struct frame_file *file)
{
	struct file_frame end;

	if (frame_at(file, file->size - FRAME_HEADER_SIZE, &end) && end.type == FRAME_END &&
	    times_are_sound(&end.header, 0) && end.header.selected_ns < file->size) {
		scan_from(index, file, end.header.selected_ns);
		index->extent = (struct span){ end.header.start_ns, end.header.end_ns };
		if (index->rotation && index->finished && !frame_file_is_damaged(file))
			return;
		index_deinit(index);
	}
	index_scan(index, file);
}

void index_deinit(struct result_index *index)
{
	run_info_deinit(&index->run);
	free(index->rotation);
	plan_list_deinit(&index->plans);
	free(index->unknown_required);
	late_names_deinit(&index->late_names);
	vec_each (segment, &index->segments)
		vec_deinit(&segment->intervals);
	vec_deinit(&index->segments);
}

struct plan *index_plan(const struct result_index *index, size_t number)
{
	return number < index->plans.count ? index->plans.items[number] : NULL;
}
