#include "reel.h"

#include <fcntl.h>
#include <unistd.h>

#include "samptop/base/file.h"

int reel_setup(void **state)
{
	struct reel *reel = *state = mem_new(1, sizeof *reel);

	reel->folder = scratch_new();
	reel->path = str_format("%s/r.samptop", reel->folder);
	reel->scene = scene_new("cycles,cpu-clock,page-faults|instructions|branch-misses");
	reel->scene->plan->stacks = STACKS_FP;
	reel->writer = result_writer_new(open(reel->path, O_WRONLY | O_CREAT, 0600), reel->path,
					 &scene_timeline(reel->scene)->run, 0, NULL);
	return !reel->writer;
}

static void forget_reading(struct reel *reel)
{
	result_free(TAKE(reel->result));
	strlist_deinit(&reel->read);
	free(TAKE(reel->warning));
}

int reel_teardown(void **state)
{
	struct reel *reel = *state;

	forget_reading(reel);
	if (reel->writer)
		result_writer_finish(reel->writer, NULL);
	scene_free(reel->scene);
	strlist_deinit(&reel->written);
	vec_deinit(&reel->sizes);
	strbuf_deinit(&reel->bytes);
	scratch_remove(&reel->folder);
	free(reel->path);
	free(reel);
	return 0;
}

void reel_tick(struct reel *reel)
{
	struct interval *interval = scene_take(reel->scene);

	spell_interval(interval, &reel->written);
	assert_true(result_writer_add(reel->writer, interval, NULL));
	vec_push(&reel->sizes, (size_t)result_writer_bytes(reel->writer));
	interval_unref(interval);
}

void reel_finish(struct reel *reel)
{
	size_t size;

	assert_true(result_writer_finish(TAKE(reel->writer), NULL));
	AUTO_FREE char *bytes = file_read(reel->path, SIZE_MAX, &size, NULL);

	strbuf_append(&reel->bytes, bytes, size);
}

bool reel_read(struct reel *reel)
{
	forget_reading(reel);
	reel->result = result_open(reel->path, &reel->error);
	if (!reel->result)
		return false;
	spell_timeline(result_timeline(reel->result), SPAN_ALL, &reel->read);
	reel->warning = result_warning(reel->result);
	return true;
}

bool reel_read_bytes(struct reel *reel, const void *bytes, size_t size)
{
	AUTO_CLOSE int fd = open(reel->path, O_WRONLY);

	assert_true(file_write_all(fd, bytes, size));
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	return reel_read(reel);
}
