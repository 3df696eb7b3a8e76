/* Finds out which processor this is and which PMUs count for its cores. */
#include "machine.h"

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

static void identify(struct machine *machine)
{
	AUTO(strlist_deinit) struct strlist fields = { 0 };

	fields_read(&fields, machine->kernel->proc, "cpuinfo");
	const char *vendor = fields_get(&fields, "vendor_id");

	if (*vendor)
		machine->id = str_format("%s-%u-%02X", vendor, number(&fields, "cpu family"),
					 number(&fields, "model"));
	else if (number(&fields, "CPU implementer"))
		machine->id =
			str_format("arm-%02X-%03X-r%up%u", number(&fields, "CPU implementer"),
				   number(&fields, "CPU part"), number(&fields, "CPU variant"),
				   number(&fields, "CPU revision"));
	else
		machine->id = str_dup("unknown");
	machine->model = str_dup(fields_get(&fields, "model name"));
}

/* The kernel calls a core PMU `cpu`, or else lists its CPUs in a file `cpus`. */
static void find_cores(struct machine *machine)
{
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	list_matching_paths(machine->devices, "cpu/type", &paths);
	if (!paths.count)
		list_matching_paths(machine->devices, "*/cpus", &paths);
	vec_each (path, &paths) {
		struct core_pmu core = { 0 };

		snprintf(core.name, sizeof core.name, "%.*s", (int)strcspn(*path, "/"), *path);
		if (machine->cores.count < EVENT_MAX_ENCODINGS &&
		    machine_pmu_type(machine, core.name, &core.type))
			vec_push(&machine->cores, core);
	}
}

void machine_init(struct machine *machine, struct kernel *kernel)
{
	*machine =
		(struct machine){ kernel, str_format("%s/bus/event_source/devices", kernel->sys) };
	identify(machine);
	find_cores(machine);
}

void machine_deinit(struct machine *machine)
{
	free(machine->devices);
	free(machine->id);
	free(machine->model);
	vec_deinit(&machine->cores);
}

char *machine_read(const struct machine *machine, const char *pmu, const char *file)
{
	AUTO_FREE char *path = str_format("%s/%s/%s", machine->devices, pmu, file);
	AUTO_FREE char *text = file_read(path, SYSFS_FILE_LIMIT, NULL, NULL);

	return text ? str_dup(text_trim(text)) : NULL;
}

bool machine_pmu_type(const struct machine *machine, const char *pmu, uint32_t *type)
{
	AUTO_FREE char *text = machine_read(machine, pmu, "type");
	uint64_t value;

	if (!text || !text_to_u64(text, &value))
		return false;
	*type = (uint32_t)value;
	return true;
}

const struct core_pmu *machine_core(const struct machine *machine, uint32_t type)
{
	vec_each (core, &machine->cores)
		if (core->type == type)
			return core;
	return NULL;
}

int machine_first_cpu(const struct machine *machine, const char *pmu)
{
	AUTO_FREE char *listed = *pmu ? machine_read(machine, pmu, "cpus") : NULL;
	struct cpuset online, own;

	if (!cpuset_read_online(&online, machine->kernel->sys, NULL))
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

void machine_add_pmu_encoding(const struct machine *machine, struct event_encoding encoding,
			      struct event *event)
{
	add_for_core(machine->cores.count > 1 ? machine_core(machine, encoding.type) : NULL,
		     encoding, event);
}

void machine_add_encoding(const struct machine *machine, struct event_encoding encoding,
			  struct event *event)
{
	bool generic = encoding.type == PERF_TYPE_HARDWARE || encoding.type == PERF_TYPE_HW_CACHE;

	if (machine->cores.count < 2 || !(generic || encoding.type == PERF_TYPE_RAW)) {
		machine_add_pmu_encoding(machine, encoding, event);
		return;
	}
	vec_each (core, &machine->cores) {
		struct event_encoding own = encoding;

		if (generic)
			own.config |= (uint64_t)core->type << GENERIC_PMU_SHIFT;
		else
			own.type = core->type;
		add_for_core(core, own, event);
	}
}
