#include "samptop/os/sysfs.h"

#include <glob.h>
#include <string.h>

#include "samptop/base/file.h"
#include "samptop/base/text.h"
#include "samptop/base/vec.h"

enum { SYSFS_FILE_LIMIT = 64 * 1024 };

char *sysfs_pmus_folder(const char *sys)
{
	return str_format("%s/bus/event_source/devices", sys);
}

void sysfs_glob(const char *folder, const char *pattern, struct strlist *paths)
{
	AUTO_FREE char *full = str_format("%s/%s", folder, pattern);
	glob_t found;

	if (glob(full, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			strlist_add(paths, found.gl_pathv[i] + strlen(folder) + 1);
	globfree(&found);
}

char *sysfs_pmu_read(const char *sys, const char *pmu, const char *file)
{
	AUTO_FREE char *folder = sysfs_pmus_folder(sys);
	AUTO_FREE char *path = str_format("%s/%s/%s", folder, pmu, file);
	AUTO_FREE char *text = file_read(path, SYSFS_FILE_LIMIT, NULL, NULL);

	return text ? str_dup(text_trim(text)) : NULL;
}

bool sysfs_pmu_type(const char *sys, const char *pmu, uint32_t *type)
{
	AUTO_FREE char *text = sysfs_pmu_read(sys, pmu, "type");
	uint64_t value;

	if (!text || !text_to_u64(text, &value))
		return false;
	*type = (uint32_t)value;
	return true;
}

/* The kernel calls a core PMU `cpu`, or else lists its CPUs in a file `cpus`. */
void sysfs_core_pmus(const char *sys, struct strlist *names)
{
	AUTO_FREE char *folder = sysfs_pmus_folder(sys);
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	sysfs_glob(folder, "cpu/type", &paths);
	if (!paths.count)
		sysfs_glob(folder, "*/cpus", &paths);
	vec_each (path, &paths)
		strlist_format(names, "%.*s", (int)strcspn(*path, "/"), *path);
}

bool sysfs_smt_is_active(const char *sys)
{
	AUTO_FREE char *path = str_format("%s/devices/system/cpu/smt/active", sys);
	AUTO_FREE char *text = file_read(path, SYSFS_FILE_LIMIT, NULL, NULL);

	return text && *text == '1';
}

bool sysfs_pmu_cpus(const char *sys, const char *pmu, struct cpuset *cpus)
{
	AUTO_FREE char *text = sysfs_pmu_read(sys, pmu, "cpus");

	return text && cpuset_parse(cpus, text);
}
