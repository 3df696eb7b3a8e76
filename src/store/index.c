#include "index.h"

#include <fcntl.h>
#include <string.h>

#include "bodies.h"

bool outline_fits(const struct interval_header *header, uint64_t from_ns, uint64_t to_ns)
{
	return from_ns <= header->start_ns && header->start_ns < header->end_ns &&
	       header->end_ns <= to_ns;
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
static bool take_run(struct index *index, struct cursor body)
{
	return index->rotation ? !body.failed : get_run(&body, &index->run, &index->rotation);
}

static bool take_plan(struct index *index, size_t number, struct cursor body)
{
	size_t bytes = index->plan_bytes + (size_t)(body.end - body.at);

	if (number >= MAX_PLANS || body.failed)
		return false;
	while (index->plans.count <= number)
		vec_push(&index->plans, NULL);
	if (!index->plans.items[number] && bytes <= MAX_PLAN_BYTES) {
		index->plans.items[number] = get_plan(&body);
		index->plan_bytes = bytes;
	}
	return index->plans.items[number];
}

/* Only names and lines may come late, and by one stretch at most. So stretches barely overlap, and
 * reading them all is linear in the file. */
static struct stretch *stretch_for(struct index *index, const struct frame *frame)
{
	size_t count = index->stretches.count;
	size_t reach = frame->type == FRAME_INTERVAL ? 1 : 2;
	uint64_t now_ns = index->extent.to_ns;

	if (!count || frame->stretch > index->stretches.items[count - 1].number) {
		vec_push(&index->stretches, (struct stretch){ .number = frame->stretch,
							      .begin = frame->offset,
							      .extent = { now_ns, now_ns } });
		return &index->stretches.items[count];
	}
	for (size_t back = 1; back <= reach && back <= count; back++)
		if (index->stretches.items[count - back].number == frame->stretch)
			return &index->stretches.items[count - back];
	return NULL;
}

static void extend(struct span *extent, const struct interval_header *header)
{
	if (extent->from_ns == extent->to_ns)
		extent->from_ns = header->start_ns;
	extent->to_ns = header->end_ns;
}

static bool take_part(struct index *index, const struct frame *frame)
{
	struct stretch *stretch = stretch_for(index, frame);

	if (!stretch)
		return false;
	if (frame->type == FRAME_INTERVAL) {
		if (!outline_fits(&frame->header, index->extent.to_ns, MAX_TIME_NS))
			return false;
		extend(&stretch->extent, &frame->header);
		extend(&index->extent, &frame->header);
	}
	stretch->end = frame->offset + FRAME_HEADER_SIZE + frame->body_size;
	return true;
}

static bool take_frame(struct index *index, struct frame_file *file, const struct frame *frame)
{
	switch (frame->type) {
	case FRAME_RUN:
		return take_run(index, frame_body(file, frame));
	case FRAME_PLAN:
		return take_plan(index, frame->plan, frame_body(file, frame));
	case FRAME_NAMES:
	case FRAME_LINES:
	case FRAME_INTERVAL:
		return take_part(index, frame);
	case FRAME_END:
		index->finished = true;
		return true;
	default:
		return true;
	}
}

static void scan_from(struct index *index, struct frame_file *file, uint64_t offset)
{
	struct frame frame;

	*index = (struct index){ 0 };
	while (!index->finished && frame_next(file, &offset, file->size, &frame))
		if (!take_frame(index, file, &frame))
			frame_file_note(file,
					frame.type == FRAME_INTERVAL ? DAMAGE_INTERVAL
								     : DAMAGE_SKIPPED,
					frame.offset);
	if (index->finished && offset < file->size)
		frame_file_note(file, DAMAGE_SKIPPED, offset);
}

void index_scan(struct index *index, struct frame_file *file)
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

void index_skim(struct index *index, struct frame_file *file)
{
	struct frame end;

	if (frame_at(file, file->size - FRAME_HEADER_SIZE, &end) && end.type == FRAME_END &&
	    outline_fits(&end.header, 0, MAX_TIME_NS) && end.header.selected_ns < file->size) {
		scan_from(index, file, end.header.selected_ns);
		index->extent = (struct span){ end.header.start_ns, end.header.end_ns };
		if (index->rotation && index->finished && !file->damaged_places.count)
			return;
		index_deinit(index);
	}
	index_scan(index, file);
}

void index_deinit(struct index *index)
{
	run_info_deinit(&index->run);
	free(index->rotation);
	plan_list_deinit(&index->plans);
	vec_deinit(&index->stretches);
}
