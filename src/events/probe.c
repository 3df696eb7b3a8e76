#include "probe.h"

#include <errno.h>

#include "generic.h"
#include "samptop/base/keyset.h"

/* Long enough that no probe ever takes a sample. */
enum { PROBE_PERIOD = 1000000007 };

struct probe_result {
	struct probe_key {
		uint64_t config, config1, config2;
		uint32_t type;
		uint8_t exclude_user, exclude_kernel, precise, whole_cpus;
		char pmu[PMU_NAME_SIZE];
	} key;
	int error;
};

struct probe {
	const struct processor *processor;
	enum pmu_state pmu;
	struct keyset results;
};

struct probe *probe_new(const struct processor *processor)
{
	struct probe *probe = mem_new(1, sizeof *probe);

	probe->processor = processor;
	keyset_init(&probe->results, sizeof(struct probe_key), sizeof(struct probe_result));
	return probe;
}

void probe_free(struct probe *probe)
{
	if (probe)
		keyset_deinit(&probe->results);
	free(probe);
}

static struct perf_event_attr attr_for(const struct event *event,
				       const struct event_encoding *encoding)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = encoding->type,
		.config = encoding->config,
		.config1 = encoding->config1,
		.config2 = encoding->config2,
		.sample_period = PROBE_PERIOD,
		.disabled = true,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
		.exclude_hv = event->exclude_kernel,
		/* As in sampling. Apple's PMU opens nothing without it. */
		.exclude_guest = !!(event->flags & EVENT_HARDWARE),
		.precise_ip = event->precise,
	};
}

/* On a CPU where we may: the first event on any task makes the kernel wait for an RCU grace
 * period, which takes longer than the rest of our start. */
static int open_probe(const struct processor *processor, const struct rights *rights,
		      const struct perf_event_attr *attr, const char *pmu)
{
	struct kernel *kernel = processor->kernel;

	if (!rights->whole_cpus && !*pmu)
		return kernel->ops->open(kernel, attr, 0, -1, -1);
	int cpu = processor_first_cpu(processor, pmu);

	return cpu < 0 ? -ENODEV
		       : kernel->ops->open(kernel, attr, rights->whole_cpus ? -1 : 0, cpu, -1);
}

static int try_encoding(struct probe *probe, const struct rights *rights, const struct event *event,
			const struct event_encoding *encoding)
{
	struct kernel *kernel = probe->processor->kernel;
	struct probe_key key = { encoding->config, encoding->config1,   encoding->config2,
				 encoding->type,   event->exclude_user, event->exclude_kernel,
				 event->precise,   rights->whole_cpus };
	bool added;

	snprintf(key.pmu, sizeof key.pmu, "%s", encoding->pmu);
	uint32_t index = keyset_add(&probe->results, &key, &added);
	struct probe_result *result = keyset_item(&probe->results, index);

	/* Running out of descriptors says nothing about the event. */
	if (added || result->error == EMFILE) {
		struct perf_event_attr attr = attr_for(event, encoding);
		int fd = open_probe(probe->processor, rights, &attr, encoding->pmu);

		if (fd >= 0)
			kernel->ops->close(kernel, fd);
		result->error = fd < 0 ? -fd : 0;
	}
	return result->error;
}

/* Before Linux 6.6, Arm's driver knows no PMU in a generic event's config. It goes by the CPU. */
static int try_or_simplify(struct probe *probe, const struct rights *rights,
			   const struct event *event, struct event_encoding *encoding)
{
	int error = try_encoding(probe, rights, event, encoding);

	if (error != ENOENT || !(encoding->config >> GENERIC_PMU_SHIFT) ||
	    (encoding->type != PERF_TYPE_HARDWARE && encoding->type != PERF_TYPE_HW_CACHE))
		return error;
	encoding->config = (uint32_t)encoding->config;
	return try_encoding(probe, rights, event, encoding);
}

int probe_event(struct probe *probe, const struct rights *rights, struct event *event)
{
	unsigned kept = 0;
	int error = 0;

	for (unsigned i = 0; i < event->encoding_count; i++) {
		struct event attempt = *event;
		struct event_encoding encoding;

		for (;; attempt.precise--) {
			encoding = event->encodings[i];
			error = try_or_simplify(probe, rights, &attempt, &encoding);
			if (!error || !attempt.precise)
				break;
		}
		if (error)
			continue;
		event->encodings[kept++] = encoding;
		event->precise = attempt.precise;
	}
	event->encoding_count = kept;
	return kept ? 0 : error;
}

/* Some hypervisors offer a PMU whose counters never move. Enabling and reading an event takes
 * cycles on its CPU, so a working one that has run cannot read 0. */
static enum pmu_state try_counting(const struct processor *processor, const struct rights *rights,
				   const struct event *cycles,
				   const struct event_encoding *encoding)
{
	struct kernel *kernel = processor->kernel;
	struct perf_event_attr attr = attr_for(cycles, encoding);
	struct {
		uint64_t count, running_ns;
	} reading = { 0 };

	attr.disabled = false;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	int fd = open_probe(processor, rights, &attr, encoding->pmu);

	if (fd < 0)
		return PMU_MISSING;
	ssize_t size = kernel->ops->read(kernel, fd, &reading, sizeof reading);

	kernel->ops->close(kernel, fd);
	return size > 0 && reading.running_ns && !reading.count ? PMU_DEAD : PMU_WORKS;
}

enum pmu_state probe_pmu(struct probe *probe, const struct rights *rights)
{
	struct event cycles = { .flags = EVENT_HARDWARE, .exclude_kernel = !rights->kernel_mode };

	if (probe->pmu != PMU_UNTRIED)
		return probe->pmu;
	generic_encode(probe->processor, "cycles", &cycles);
	probe->pmu = PMU_MISSING;
	if (cycles.encoding_count > 1)
		probe_event(probe, rights, &cycles);
	for (unsigned i = 0; i < cycles.encoding_count && probe->pmu != PMU_WORKS; i++)
		probe->pmu = try_counting(probe->processor, rights, &cycles, &cycles.encodings[i]);
	return probe->pmu;
}
