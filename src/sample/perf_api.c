#include "perf_api.h"

void perf_close(const struct perf_api *perf, int fd)
{
	if (fd >= 0)
		perf->kernel->ops->close(perf->kernel, fd);
}

bool perf_read(const struct perf_api *perf, int fd, struct group_reading *reading)
{
	uint64_t words[3 + 2 * PLAN_MAX_EVENTS];
	ssize_t size = perf->kernel->ops->read(perf->kernel, fd, words, sizeof words);
	size_t stride = perf->counts_lost ? 2 : 1;

	if (!perf_reads_groups(perf) && size == 4 * sizeof *words) {
		reading->count = 1;
		reading->members[0].value = words[0];
		reading->enabled_ns = words[1];
		reading->running_ns = words[2];
		reading->members[0].lost = words[3];
		return true;
	}
	if (size < (ssize_t)(3 * sizeof *words) || words[0] > PLAN_MAX_EVENTS ||
	    (size_t)size != (3 + stride * words[0]) * sizeof *words)
		return false;
	reading->count = (unsigned)words[0];
	reading->enabled_ns = words[1];
	reading->running_ns = words[2];
	for (unsigned i = 0; i < reading->count; i++) {
		reading->members[i].value = words[3 + stride * i];
		reading->members[i].lost = perf->counts_lost ? words[4 + stride * i] : 0;
	}
	return true;
}

/* A kernel refuses an event that asks for what it does not know. */
static bool supports(const struct perf_api *perf, struct perf_event_attr attr)
{
	attr.size = sizeof attr;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = attr.exclude_hv = 1;
	int fd = perf_open(perf, &attr, 0, -1, -1);

	perf_close(perf, fd);
	return fd >= 0;
}

void perf_api_init(struct perf_api *perf, struct kernel *kernel, const struct rights *rights)
{
	*perf = (struct perf_api){
		.kernel = kernel,
		.rights = *rights,
		.max_frames = (unsigned)kernel_setting(kernel, "perf_event_max_stack",
						       PERF_MAX_STACK_DEPTH),
		.file_limit = kernel->ops->raise_file_limit(kernel),
		.async_close = async_close_new(kernel),
	};
	perf->has_ksymbols = supports(perf, (struct perf_event_attr){ .ksymbol = 1 });
	perf->has_build_ids = supports(perf, (struct perf_event_attr){ .build_id = 1 });
	perf->counts_lost =
		supports(perf, (struct perf_event_attr){ .read_format = PERF_FORMAT_LOST });
}

void perf_api_deinit(struct perf_api *perf)
{
	async_close_free(TAKE(perf->async_close));
}
