#include "processor.h"

#include <string.h>

#include "samptop/base/text.h"
#include "samptop/os/fields.h"

static unsigned number(const struct strlist *fields, const char *key)
{
	uint64_t value;

	return text_to_u64(fields_get(fields, key), &value) ? (unsigned)value : 0;
}

static void identify(struct processor *processor)
{
	AUTO(strlist_deinit) struct strlist fields = { 0 };

	fields_read(&fields, processor->kernel->proc, "cpuinfo");
	const char *vendor = fields_get(&fields, "vendor_id");

	if (*vendor)
		processor->id = str_format("%s-%u-%02X", vendor, number(&fields, "cpu family"),
					   number(&fields, "model"));
	else if (number(&fields, "CPU implementer"))
		processor->id =
			str_format("arm-%02X-%03X-r%up%u", number(&fields, "CPU implementer"),
				   number(&fields, "CPU part"), number(&fields, "CPU variant"),
				   number(&fields, "CPU revision"));
	else
		processor->id = str_dup("unknown");
	processor->model = str_dup(fields_get(&fields, "model name"));
}

static void find_cores(struct processor *processor)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	sysfs_core_pmus(processor->kernel->sys, &names);
	vec_each (name, &names) {
		struct core_pmu core = { 0 };

		snprintf(core.name, sizeof core.name, "%s", *name);
		if (processor->cores.count < EVENT_MAX_ENCODINGS &&
		    sysfs_pmu_type(processor->kernel->sys, core.name, &core.type))
			vec_push(&processor->cores, core);
	}
}

void processor_init(struct processor *processor, struct kernel *kernel)
{
	*processor = (struct processor){ kernel, sysfs_pmus_folder(kernel->sys) };
	identify(processor);
	processor->smt = sysfs_smt_is_active(kernel->sys);
	find_cores(processor);
}

void processor_deinit(struct processor *processor)
{
	free(processor->devices);
	free(processor->id);
	free(processor->model);
	vec_deinit(&processor->cores);
}

const struct core_pmu *processor_core(const struct processor *processor, uint32_t type)
{
	vec_each (core, &processor->cores)
		if (core->type == type)
			return core;
	return NULL;
}

int processor_first_cpu(const struct processor *processor, const char *pmu)
{
	struct cpuset online, own;

	if (!cpuset_read_online(&online, processor->kernel->sys, NULL))
		return -1;
	if (*pmu && sysfs_pmu_cpus(processor->kernel->sys, pmu, &own))
		cpuset_intersect(&online, &own);
	return cpuset_next(&online, -1);
}

static void add_for_core(const struct core_pmu *core, struct event_encoding encoding,
			 struct event *event)
{
	if (core)
		memcpy(encoding.pmu, core->name, sizeof encoding.pmu);
	event->encodings[event->encoding_count++] = encoding;
}

void processor_add_pmu_encoding(const struct processor *processor, struct event_encoding encoding,
				struct event *event)
{
	add_for_core(processor->cores.count > 1 ? processor_core(processor, encoding.type) : NULL,
		     encoding, event);
}

void processor_add_encoding(const struct processor *processor, struct event_encoding encoding,
			    struct event *event)
{
	bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;

	if (processor->cores.count < 2 || !(generic || encoding.type == PERF_TYPE_RAW)) {
		processor_add_pmu_encoding(processor, encoding, event);
		return;
	}
	vec_each (core, &processor->cores) {
		struct event_encoding own = encoding;

		if (generic)
			own.config |= (uint64_t)core->type << GENERIC_PMU_SHIFT;
		else
			own.type = core->type;
		add_for_core(core, own, event);
	}
}
