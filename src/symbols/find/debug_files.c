#include "debug_files.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/gzip.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Only a debug file without a build id is read whole to see whether it belongs. */
enum { MAX_CHECKSUMMED_BYTES = 512 << 20 };

/* Where a debug file may be, as changes to the binary's folder. */
static const struct debug_folder {
	const char *before, *without, *after;
} folders[] = {
	{ "", "", "" },
	{ "", "", "/.debug" },
	{ DEBUG_ROOT, "", "" },
	/* The kernel says /usr/lib where a package, through the link, says /lib. */
	{ DEBUG_ROOT, "/usr", "" },
};

static bool has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_line") || elf_file_section(file, ".zdebug_line");
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted)
{
	uint64_t total = (uint64_t)file->info.st_size;
	uint8_t chunk[32768];
	uint32_t sum = 0;

	if (total > MAX_CHECKSUMMED_BYTES)
		return false;
	for (uint64_t at = 0; at < total; at += sizeof chunk) {
		size_t size = MIN(sizeof chunk, total - at);

		if (!elf_file_read_at(file, at, chunk, size))
			return false;
		sum = gzip_crc32(sum, chunk, size);
	}
	return sum == wanted;
}

static bool belongs(const struct elf_file *debug, const struct elf_file *file, uint32_t checksum)
{
	if (*debug->build_id || *file->build_id)
		return strcmp(debug->build_id, file->build_id) == 0;
	return has_checksum(debug, checksum);
}

static char *path_in(const struct debug_folder *folder, const char *binary, const char *name)
{
	if (text_starts_with(binary, folder->without))
		binary += strlen(folder->without);
	const char *slash = strrchr(binary, '/');

	return str_format("%s%.*s%s/%s", folder->before, slash ? (int)(slash - binary) : 0, binary,
			  folder->after, name);
}

static struct elf_file *find_by_build_id(const struct roots *roots, const char *id)
{
	if (!*id)
		return NULL;
	AUTO_FREE char *path = str_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);

	return roots_open_build(roots, path, id);
}

/* `.gnu_debuglink` holds a file's name, padding, and the checksum of its contents. */
static char *read_link(const struct elf_file *file, uint32_t *checksum)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debuglink");
	AUTO_FREE char *name = elf_file_string(file, section, 0);

	if (!name || strchr(name, '/') ||
	    !elf_file_read(file, section, roundup(strlen(name) + 1, 4), checksum, sizeof *checksum))
		return NULL;
	return TAKE(name);
}

static struct elf_file *find_by_link(const struct roots *roots, const struct elf_file *file,
				     const char *path, char **wrong_debug_file)
{
	uint32_t checksum = 0;
	AUTO_FREE char *name = read_link(file, &checksum);

	for (size_t i = 0; name && i < ARRAY_SIZE(folders) * ROOT_COUNT; i++) {
		AUTO_FREE char *candidate = path_in(&folders[i / ROOT_COUNT], path, name);
		AUTO(elf_file_cleanup)
		struct elf_file *debug = roots_open(roots, i % ROOT_COUNT, candidate);

		/* The debug file often has the binary's own name. */
		if (!debug || elf_file_same(debug, file))
			continue;
		if (belongs(debug, file, checksum))
			return TAKE(debug);
		if (!*wrong_debug_file && strcmp(candidate, path) != 0)
			*wrong_debug_file = TAKE(candidate);
	}
	return NULL;
}

char *debug_files_shared_link(const struct elf_file *dwarf, char build_id[ELF_BUILD_ID_SIZE])
{
	const struct elf_section *section = elf_file_section(dwarf, ".gnu_debugaltlink");
	char *link = elf_file_contents(dwarf, section, PATH_MAX);

	if (link) {
		size_t id_at = MIN(strlen(link) + 1, section->size);

		elf_format_build_id(build_id, (const uint8_t *)link + id_at, section->size - id_at);
	}
	return link;
}

static struct elf_file *find_shared(const struct roots *roots, const struct elf_file *dwarf,
				    const char *path)
{
	char id[ELF_BUILD_ID_SIZE];
	AUTO_FREE char *link = debug_files_shared_link(dwarf, id);

	if (!link)
		return NULL;
	bool absolute = *link == '/';
	struct elf_file *shared = absolute ? roots_open_build(roots, link, id) : NULL;

	if (!shared)
		shared = find_by_build_id(roots, id);
	/* A relative link starts at the debug file, which is in one of the usual folders. */
	for (size_t i = 0; !shared && !absolute && i < ARRAY_SIZE(folders); i++) {
		AUTO_FREE char *candidate = path_in(&folders[i], path, link);

		shared = roots_open_build(roots, candidate, id);
	}
	return shared;
}

static void replace(struct elf_file **slot, struct elf_file *file)
{
	struct elf_file *former = *slot;

	*slot = elf_file_ref(file);
	elf_file_unref(former);
}

void debug_files_add(struct debug_files *files, struct elf_file *debug,
		     struct elf_file *shared_dwarf)
{
	if (elf_file_section_of_type(debug, SHT_SYMTAB))
		replace(&files->symbols, debug);
	if (has_dwarf(debug)) {
		replace(&files->dwarf, debug);
		replace(&files->shared_dwarf, shared_dwarf);
	}
}

void debug_files_init(struct debug_files *files, struct elf_file *code, const char *path,
		      const struct roots *roots, char **wrong_debug_file)
{
	*files = (struct debug_files){ .code = elf_file_ref(code) };
	debug_files_add(files, code, NULL);
	if (!files->symbols || !files->dwarf) {
		AUTO(elf_file_cleanup)
		struct elf_file *debug = find_by_build_id(roots, code->build_id);

		if (!debug)
			debug = find_by_link(roots, code, path, wrong_debug_file);
		if (debug)
			debug_files_add(files, debug, NULL);
	}
	if (files->dwarf)
		files->shared_dwarf = find_shared(roots, files->dwarf, path);
}

void debug_files_copy(struct debug_files *to, const struct debug_files *from)
{
	*to = (struct debug_files){ elf_file_ref(from->code), elf_file_ref(from->symbols),
				    elf_file_ref(from->dwarf), elf_file_ref(from->shared_dwarf) };
}

void debug_files_deinit(struct debug_files *files)
{
	elf_file_unref(TAKE(files->code));
	elf_file_unref(TAKE(files->symbols));
	elf_file_unref(TAKE(files->dwarf));
	elf_file_unref(TAKE(files->shared_dwarf));
}
