#include "pfm.h"

/* After the kernel's header, which clashes with libpfm4's copy of it in the other order. */
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include "catalog.h"

#define FUNCTIONS(each)                                                                            \
	each(initialize) each(terminate) each(get_os_event_encoding) each(get_pmu_info)            \
		each(get_event_info) each(get_event_attr_info) each(get_event_next)
#define DECLARE(name) __typeof__(pfm_##name) *(name);
#define RESOLVE(name) &&(pfm->name = dlsym(pfm->handle, "pfm_" #name))

struct pfm {
	void *handle;
	bool tried, ready;
	FUNCTIONS(DECLARE)
};

struct pfm *pfm_new(void)
{
	return mem_new(1, sizeof(struct pfm));
}

void pfm_free(struct pfm *pfm)
{
	if (pfm && pfm->ready)
		pfm->terminate();
	if (pfm && pfm->handle)
		dlclose(pfm->handle);
	free(pfm);
}

static bool load(struct pfm *pfm)
{
	if (!pfm->tried) {
		pfm->tried = true;
		pfm->handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
		pfm->ready = pfm->handle FUNCTIONS(RESOLVE) && pfm->initialize() == PFM_SUCCESS;
	}
	return pfm->ready;
}

bool pfm_encode(struct pfm *pfm, const struct processor *processor, const char *name,
		struct event *event)
{
	/* The library may have been built for a longer perf_event_attr than ours. */
	union {
		struct perf_event_attr attr;
		char room[512];
	} out = { .room = { 0 } };
	pfm_perf_encode_arg_t argument = { .attr = &out.attr, .size = sizeof argument };

	if (!load(pfm) || pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						     &argument) != PFM_SUCCESS)
		return false;
	struct event_encoding encoding = { .type = out.attr.type,
					   .config = out.attr.config,
					   .config1 = out.attr.config1,
					   .config2 = out.attr.config2 };

	if (processor_core(processor, encoding.type))
		processor_add_pmu_encoding(processor, encoding, event);
	else
		processor_add_encoding(processor, encoding, event);
	event->exclude_user |= out.attr.exclude_user;
	event->exclude_kernel |= out.attr.exclude_kernel;
	return true;
}

/* Only a core's own events can be sampled. */
static bool describe_core(const struct pfm *pfm, int id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof *pmu };
	return pfm->get_pmu_info((pfm_pmu_t)id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

/* The table for this very model. Beside it may be the architectural events of every Intel CPU,
 * and those of a second kind of core. */
static bool describe_main_core(const struct pfm *pfm, pfm_pmu_info_t *pmu)
{
	for (int id = 0; id < PFM_PMU_MAX; id++)
		if (id != PFM_PMU_INTEL_X86_ARCH && describe_core(pfm, id, pmu))
			return true;
	return false;
}

/* An event with unit masks gets an entry for each. */
static void list_event(const struct pfm *pfm, const pfm_pmu_info_t *pmu, int index, bool bare,
		       struct catalog *catalog)
{
	pfm_event_info_t event = { .size = sizeof event };
	size_t before = catalog->count;

	if (pfm->get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	AUTO_FREE char *name =
		bare ? str_dup(event.name) : str_format("%s::%s", pmu->name, event.name);

	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof mask };

		if (pfm->get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		AUTO_FREE char *full = str_format("%s.%s", name, mask.name);
		AUTO_FREE char *description = str_format("%s: %s", event.desc, mask.desc);

		catalog_add(catalog, full, pmu->name, description);
	}
	if (catalog->count == before)
		catalog_add(catalog, name, pmu->name, event.desc);
}

void pfm_list(struct pfm *pfm, struct catalog *catalog)
{
	pfm_pmu_info_t pmu;

	if (!load(pfm))
		return;
	int main_id = describe_main_core(pfm, &pmu) ? (int)pmu.pmu : -1;

	for (int id = 0; id < PFM_PMU_MAX; id++)
		if (describe_core(pfm, id, &pmu))
			for (int i = pmu.first_event; i >= 0; i = pfm->get_event_next(i))
				list_event(pfm, &pmu, i, id == main_id, catalog);
}

const char *pfm_cpu_name(struct pfm *pfm)
{
	pfm_pmu_info_t pmu;

	if (!load(pfm))
		return NULL;
	return describe_main_core(pfm, &pmu) ? pmu.desc : "";
}
