/* Finds out what opens by opening it: that a name has an encoding proves nothing. */
#include <errno.h>

#include "internal.h"

/* Long enough that no trial ever takes a sample. */
enum { TRIAL_PERIOD = 1000000007 };

struct trial {
	struct trial_key {
		uint64_t config, config1, config2;
		uint32_t type;
		uint8_t exclude_user, exclude_kernel, precise, whole_cpus;
	} key;
	int error;
};

void probe_init(struct registry *registry)
{
	keyset_init(&registry->trials, sizeof(struct trial_key), sizeof(struct trial));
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
		.sample_period = TRIAL_PERIOD,
		.disabled = true,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
		.exclude_hv = event->exclude_kernel,
		.precise_ip = event->precise,
	};
}

/* On a CPU where we may: the first event on any task makes the kernel wait for an RCU grace
 * period, which takes longer than the rest of our start. */
static int open_trial(const struct machine *machine, const struct rights *rights,
		      const struct perf_event_attr *attr, const char *pmu)
{
	struct kernel *kernel = machine->kernel;

	if (!rights->whole_cpus)
		return kernel->ops->open(kernel, attr, 0, -1, -1);
	int cpu = machine_first_cpu(machine, pmu);

	return cpu < 0 ? -ENODEV : kernel->ops->open(kernel, attr, -1, cpu, -1);
}

static int try_encoding(struct registry *registry, const struct rights *rights,
			const struct event *event, const struct event_encoding *encoding)
{
	struct kernel *kernel = registry->machine.kernel;
	struct trial_key key = { encoding->config, encoding->config1,   encoding->config2,
				 encoding->type,   event->exclude_user, event->exclude_kernel,
				 event->precise,   rights->whole_cpus };
	bool added;
	uint32_t index = keyset_add(&registry->trials, &key, &added);
	struct trial *trial = keyset_item(&registry->trials, index);

	/* Running out of descriptors says nothing about the event. */
	if (added || trial->error == EMFILE) {
		struct perf_event_attr attr = attr_for(event, encoding);
		int fd = open_trial(&registry->machine, rights, &attr, encoding->pmu);

		if (fd >= 0)
			kernel->ops->close(kernel, fd);
		trial->error = fd < 0 ? -fd : 0;
	}
	return trial->error;
}

int probe_event(struct registry *registry, const struct rights *rights, struct event *event)
{
	for (;; event->precise--) {
		unsigned kept = 0;
		int error = 0;

		for (unsigned i = 0; i < event->encoding_count; i++) {
			error = try_encoding(registry, rights, event, &event->encodings[i]);
			if (!error)
				event->encodings[kept++] = event->encodings[i];
		}
		if (kept || !event->precise) {
			event->encoding_count = kept;
			return kept ? 0 : error;
		}
	}
}

/* Some hypervisors offer a PMU whose counters never move. Enabling and reading an event takes
 * cycles on its CPU, so a working one that has run cannot read 0. */
static enum pmu_state try_counting(const struct machine *machine, const struct rights *rights,
				   const struct event *cycles,
				   const struct event_encoding *encoding)
{
	struct kernel *kernel = machine->kernel;
	struct perf_event_attr attr = attr_for(cycles, encoding);
	struct {
		uint64_t count, running_ns;
	} reading = { 0 };

	attr.disabled = false;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	int fd = open_trial(machine, rights, &attr, encoding->pmu);

	if (fd < 0)
		return PMU_MISSING;
	ssize_t size = kernel->ops->read(kernel, fd, &reading, sizeof reading);

	kernel->ops->close(kernel, fd);
	return size > 0 && reading.running_ns && !reading.count ? PMU_DEAD : PMU_WORKS;
}

enum pmu_state probe_pmu(struct registry *registry, const struct rights *rights)
{
	struct event cycles = { .exclude_kernel = !rights->kernel_mode };

	if (registry->pmu != PMU_UNTRIED)
		return registry->pmu;
	generic_encode(&registry->machine, "cycles", &cycles);
	for (unsigned i = 0; i < cycles.encoding_count && registry->pmu != PMU_WORKS; i++)
		registry->pmu =
			try_counting(&registry->machine, rights, &cycles, &cycles.encodings[i]);
	return registry->pmu;
}
