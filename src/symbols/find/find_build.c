#include "find_build.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "find_mapped.h"
#include "samptop/base/file.h"

enum { RECORDED_DIGITS = 2 * BUILD_ID_MAX };

bool build_id_matches(const char *build_id, const char *wanted)
{
	size_t other = strlen(wanted), own = strnlen(build_id, MAX(other, RECORDED_DIGITS));
	size_t common = MIN(own, other);

	return common && strncmp(build_id, wanted, common) == 0 &&
	       strspn(build_id + common, "0") >= own - common &&
	       strspn(wanted + common, "0") == other - common;
}

bool build_has_code(const struct elf_file *file)
{
	vec_each (section, &file->sections)
		if (section->flags & SHF_EXECINSTR && section->type == SHT_NOBITS &&
		    strcmp(section->name, ".text") == 0)
			return false;
	return true;
}

char *build_cache_entry(const char *build_id)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	struct stat info;

	if (strlen(build_id) <= 2 || (!folder && !home))
		return NULL;
	AUTO_FREE char *path = str_format("%s%s/.build-id/%.2s/%s", folder ? folder : home,
					  folder ? "" : "/.debug", build_id, build_id + 2);
	int padding = RECORDED_DIGITS - (int)strlen(build_id);

	/* Older perf padded short ids here too. */
	return padding > 0 && stat(path, &info) < 0 ? str_format("%s%0*d", path, padding, 0)
						    : TAKE(path);
}

static void list_places(const char *path, const char *build_id, const struct strlist *folders,
			struct strlist *places)
{
	const char *rest = build_id + strnlen(build_id, 2);
	AUTO_FREE char *entry = build_cache_entry(build_id);

	strlist_add(places, path);
	for (size_t i = 0; folders && i < folders->count; i++) {
		strlist_format(places, "%s/%s", folders->items[i], basename(path));
		strlist_format(places, "%s/%s", folders->items[i], path);
	}
	strlist_add(places, basename(path));
	strlist_format(places, "/usr/lib/.build-id/%.2s/%s", build_id, rest);
	strlist_format(places, "/usr/lib/debug/.build-id/%.2s/%s", build_id, rest);
	if (!entry)
		return;
	/* An entry is a folder or, from older perf, the file itself. */
	strlist_format(places, "%s/%s", entry, strcmp(path, VDSO_PATH) == 0 ? "vdso" : "elf");
	strlist_add(places, entry);
}

struct elf_file *find_build(const char *path, const char *build_id, const struct strlist *folders,
			    char **found_at)
{
	AUTO(strlist_deinit) struct strlist places = { 0 };
	bool is_other_build = false;

	list_places(path, build_id, folders, &places);
	for (size_t i = 0; *build_id && i < places.count; i++) {
		AUTO(elf_file_cleanup)
		struct elf_file *file =
			strcmp(places.items[i], VDSO_PATH) == 0
				? find_mapped_vdso()
				: elf_file_new(file_open_regular(AT_FDCWD, places.items[i], NULL));

		if (file && build_id_matches(file->build_id, build_id) && build_has_code(file)) {
			if (found_at)
				*found_at = str_dup(places.items[i]);
			return TAKE(file);
		}
		is_other_build |= file && i == 0;
	}
	errno = is_other_build ? ESTALE : ENOENT;
	return NULL;
}
