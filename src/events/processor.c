#include "processor.h"

#include <glob.h>
#include <string.h>

#include "samptop/base/file.h"
#include "samptop/base/text.h"
#include "samptop/os/cpuset.h"
#include "samptop/os/fields.h"

enum { SYSFS_FILE_LIMIT = 64 * 1024 };

/* Where a generic event's config names the PMU, if cores differ. */
enum { GENERIC_PMU_SHIFT = 32 };

void list_matching_paths(const char *folder, const char *pattern, struct strlist *paths)
{
	AUTO_FREE char *full = str_format("%s/%s", folder, pattern);
	glob_t found;

	if (glob(full, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			strlist_add(paths, found.gl_pathv[i] + strlen(folder) + 1);
	globfree(&found);
}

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

/* The kernel calls a core PMU `cpu`, or else lists its CPUs in a file `cpus`. */
static void find_cores(struct processor *processor)
{
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	list_matching_paths(processor->devices, "cpu/type", &paths);
	if (!paths.count)
		list_matching_paths(processor->devices, "*/cpus", &paths);
	vec_each (path, &paths) {
		struct core_pmu core = { 0 };

		snprintf(core.name, sizeof core.name, "%.*s", (int)strcspn(*path, "/"), *path);
		if (processor->cores.count < EVENT_MAX_ENCODINGS &&
		    processor_pmu_type(processor, core.name, &core.type))
			vec_push(&processor->cores, core);
	}
}

static bool smt_is_active(const struct kernel *kernel)
{
	AUTO_FREE char *path = str_format("%s/devices/system/cpu/smt/active", kernel->sys);
	AUTO_FREE char *text = file_read(path, SYSFS_FILE_LIMIT, NULL, NULL);

	return text && *text == '1';
}

void processor_init(struct processor *processor, struct kernel *kernel)
{
	*processor = (struct processor){ kernel,
					 str_format("%s/bus/event_source/devices", kernel->sys) };
	identify(processor);
	processor->smt = smt_is_active(kernel);
	find_cores(processor);
}

void processor_deinit(struct processor *processor)
{
	free(processor->devices);
	free(processor->id);
	free(processor->model);
	vec_deinit(&processor->cores);
}

char *processor_read(const struct processor *processor, const char *pmu, const char *file)
{
	AUTO_FREE char *path = str_format("%s/%s/%s", processor->devices, pmu, file);
	AUTO_FREE char *text = file_read(path, SYSFS_FILE_LIMIT, NULL, NULL);

	return text ? str_dup(text_trim(text)) : NULL;
}

bool processor_pmu_type(const struct processor *processor, const char *pmu, uint32_t *type)
{
	AUTO_FREE char *text = processor_read(processor, pmu, "type");
	uint64_t value;

	if (!text || !text_to_u64(text, &value))
		return false;
	*type = (uint32_t)value;
	return true;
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
	AUTO_FREE char *listed = *pmu ? processor_read(processor, pmu, "cpus") : NULL;
	struct cpuset online, own;

	if (!cpuset_read_online(&online, processor->kernel->sys, NULL))
		return -1;
	if (!listed || !cpuset_parse(&own, listed))
		own = online;
	int cpu = cpuset_next(&own, -1);

	while (cpu >= 0 && !cpuset_has(&online, cpu))
		cpu = cpuset_next(&own, cpu);
	return cpu;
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
