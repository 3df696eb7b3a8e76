/* The binaries: one for each file that the kernel reported as mapped, and the way from each to
 * its image. */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "find/fetcher.h"
#include "find/locate.h"
#include "kernel/kernel_symbols.h"
#include "registry.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "samptop/symbols/binary.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"

/* Searches for one missing file between two tidyings, however many processes map it. */
enum { MAX_SEARCHES = 8 };

struct binary {
	struct identity identity;
	struct binary_cache *owner;
	unsigned refs;
	bool indexed;
	/* NULL until the file is found. */
	struct image *image;
	uint32_t version;
	struct binary_user last_user;
	unsigned searches;
	int failure;
	char path[];
};

struct binary_cache {
	const struct kernel *kernel;
	struct fetcher *fetcher;
	struct images *images;
	struct kernel_symbols *kernel_symbols;
	/* A tsearch() tree of the binaries that new mappings may share. */
	void *index;
	VEC(struct binary *) all;
	/* The made-up texts of the latest answer. */
	char *name, *advice;
};

static int compare_identities(const void *left, const void *right)
{
	const struct identity *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	int order = strcmp(a->build_id, b->build_id);

	return order ? order : strcmp(a->path, b->path);
}

static void unindex(struct binary *binary)
{
	if (binary->indexed)
		tdelete(&binary->identity, &binary->owner->index, compare_identities);
	binary->indexed = false;
}

static void binary_free(struct binary *binary)
{
	unindex(binary);
	image_unref(binary->image);
	free(binary);
}

static struct binary *binary_new(struct binary_cache *binaries, const struct identity *identity)
{
	size_t path_size = strlen(identity->path) + 1;
	struct binary *binary = mem_new(1, sizeof *binary + path_size);

	binary->identity = *identity;
	binary->identity.path = memcpy(binary->path, identity->path, path_size);
	binary->owner = binaries;
	binary->indexed = tsearch(&binary->identity, &binaries->index, compare_identities);
	vec_push(&binaries->all, binary);
	return binary;
}

static struct image *open_image(const struct binary *binary)
{
	return binary->image && !binary->image->closed ? binary->image : NULL;
}

/* An inode may have been rewritten, or used again, since an earlier process mapped it. Only
 * holding it open shows that it was not. */
static bool serves_new_mapping(const struct binary *binary)
{
	const struct image *image = open_image(binary);

	return !binary->identity.inode || (image && !elf_file_changed(image->files.code));
}

static uint64_t wall_time_of(const struct binary_cache *binaries, uint64_t time_ns)
{
	struct kernel *kernel = (struct kernel *)binaries->kernel;

	return clock_ns(CLOCK_REALTIME) - (time_ns ? kernel->ops->now(kernel) - time_ns : 0);
}

struct binary *binary_cache_get(struct binary_cache *binaries, const struct record_map *map,
				const char *path)
{
	AUTO_FREE char *former_path = text_ends_with(path, DELETED)
					      ? str_ndup(path, strlen(path) - strlen(DELETED))
					      : NULL;
	struct identity identity = { .path = former_path ? former_path : path };

	if (strcmp(path, VDSO) == 0) {
		/* That of a 32-bit process is another file, which we lack. */
		identity.device = sizeof(void *) > 4 && map->start <= UINT32_MAX;
	} else if (map->build_id_size) {
		elf_format_build_id(identity.build_id, map->build_id,
				    MIN(map->build_id_size, BUILD_ID_MAX));
	} else {
		identity.device = makedev(map->major, map->minor);
		identity.inode = map->inode;
		identity.mapped_ns = wall_time_of(binaries, map->time_ns);
	}
	struct binary **known = tfind(&identity, &binaries->index, compare_identities);

	if (known && (!map->time_ns || serves_new_mapping(*known)))
		return binary_ref(*known);
	if (known)
		unindex(*known);
	return binary_ref(binary_new(binaries, &identity));
}

struct binary *binary_ref(struct binary *binary)
{
	binary->refs++;
	return binary;
}

/* Tidying frees it, unless its image may serve the next process. */
void binary_unref(struct binary *binary)
{
	if (binary)
		binary->refs--;
}

static struct elf_file *find_file(const struct binary *binary, const struct roots *roots)
{
	if (strcmp(binary->path, VDSO) != 0)
		return locate_mapped(&binary->identity, binary->owner->kernel->proc,
				     &binary->last_user, roots);
	errno = ENOTSUP;
	return binary->identity.device ? NULL : locate_vdso();
}

/* If that fails, an outdated image stays: the names that it has read are still right. */
static void search(struct binary *binary)
{
	AUTO(roots_deinit) struct roots roots;

	/* File times are coarse, and may not show that the change came after the mapping. */
	if (open_image(binary) && elf_file_changed(binary->image->files.code))
		binary->identity.mapped_ns = 0;
	binary->searches++;
	roots_init(&roots, binary->owner->kernel->proc, &binary->last_user);
	AUTO(elf_file_cleanup) struct elf_file *file = find_file(binary, &roots);

	binary->failure = file ? 0 : errno;
	if (!file)
		return;
	binary->version = binary_version(binary) + 1;
	image_unref(binary->image);
	binary->image = images_get(binary->owner->images, file, binary->path, &roots);
}

void binary_load(struct binary *binary, const struct binary_user *user)
{
	const struct image *image = open_image(binary);
	bool tried = binary->searches && binary->failure && binary->last_user.pid == user->pid;

	binary->last_user = *user;
	if ((!image || image_outdated(image)) && !tried && binary->searches < MAX_SEARCHES)
		search(binary);
}

uint32_t binary_version(const struct binary *binary)
{
	return binary->version + (binary->image ? binary->image->version : 0);
}

static char *explain_failure(const char *name, int failure)
{
	switch (failure) {
	case ENOTSUP:
		return str_dup("the vdso of 32-bit processes has no names");
	case ENOEXEC:
		return str_format("%s is not an ELF file, so it has no symbols", name);
	case 0: /* found, and closed again to make room */
	case EMFILE:
	case ENFILE:
		return str_format("no descriptor is left to read %s: raise 'ulimit -n'", name);
	case EACCES:
	case EPERM:
		return str_format("%s cannot be read with these rights: run samptop as root", name);
	case ESTALE:
	case ENOENT:
		return str_format("%s was deleted or replaced: run samptop as root while it runs",
				  name);
	default:
		return str_format("%s cannot be read: %s", name, strerror(failure));
	}
}

static const char *keep(char **slot, char *text)
{
	free(*slot);
	return *slot = text;
}

static void look_up(struct binary *binary, uint64_t file_offset, struct symbol *out)
{
	struct image *image = open_image(binary);

	*out = (struct symbol){ .module = { module_name(binary->path), binary->path,
					    binary->identity.build_id },
				.offset = file_offset };
	if (!image)
		return;
	if (elf_file_address(image->files.code, file_offset, &out->offset)) {
		functions_find(image_functions(image), out);
		out->module.binary = images_handle(image);
	}
	out->module.build_id = image->files.code->build_id;
	out->module.advice = image_advice(image);
}

void binary_prefetch(const struct binary *binary, uint64_t file_offset)
{
	const struct image *image = open_image(binary);
	uint64_t address;

	if (image && image->functions && elf_file_address(image->files.code, file_offset, &address))
		functions_prefetch(image->functions, address);
}

void binary_symbol(struct binary *binary, uint64_t file_offset, struct symbol *out)
{
	struct binary_cache *binaries = binary->owner;
	const struct image *image = open_image(binary);
	bool was_sound = image && !image_outdated(image);

	look_up(binary, file_offset, out);
	if (was_sound && image_outdated(image) && binary->searches < MAX_SEARCHES) {
		/* It may only have been touched, or copied over with the same contents. */
		search(binary);
		look_up(binary, file_offset, out);
	}
	const char *module = out->module.name;

	if (!out->name) {
		out->unnamed = true;
		out->name =
			*module == '[' ? module : keep(&binaries->name, str_format("[%s]", module));
	}
	image = open_image(binary);
	if (!image || (out->unnamed && image_outdated(image)))
		out->module.advice =
			keep(&binaries->advice,
			     explain_failure(module, image ? ESTALE : binary->failure));
}

int binary_open(struct binary *binary)
{
	const struct image *image = open_image(binary);

	if (!image || elf_file_changed(image->files.code))
		return -1;
	return fcntl(image->files.code->fd, F_DUPFD_CLOEXEC, 0);
}

enum fde_answer binary_find_fde(struct binary *binary, uint64_t file_offset, struct fde *entry)
{
	struct image *image = open_image(binary);
	uint64_t address;

	if (!image || !elf_file_address(image->files.code, file_offset, &address))
		return FDE_UNREADABLE;
	return functions_frame_entry(image_functions(image), address, entry);
}

void binary_cache_kernel_symbol(struct binary_cache *binaries, uint64_t address, struct symbol *out)
{
	kernel_symbols_find(binaries->kernel_symbols, address, out);
}

uint32_t binary_cache_kernel_version(const struct binary_cache *binaries)
{
	return kernel_symbols_version(binaries->kernel_symbols);
}

void binary_cache_note_ksymbol(struct binary_cache *binaries, const struct record_ksymbol *record)
{
	kernel_symbols_note(binaries->kernel_symbols, record);
}

void binary_cache_tidy(struct binary_cache *binaries)
{
	struct kernel *kernel = (struct kernel *)binaries->kernel;
	uint64_t now_ns = kernel->ops->now(kernel);
	size_t kept = 0;

	images_tidy(binaries->images, now_ns);
	kernel_symbols_tidy(binaries->kernel_symbols, now_ns);
	vec_each (slot, &binaries->all) {
		struct binary *binary = *slot;

		binary->searches = 0;
		if (binary->refs || (binary->indexed && open_image(binary)))
			binaries->all.items[kept++] = binary;
		else
			binary_free(binary);
	}
	binaries->all.count = kept;
}

struct binary_cache *binary_cache_new(const struct binary_cache_options *options)
{
	struct binary_cache *binaries = mem_new(1, sizeof *binaries);

	binaries->kernel = options->kernel;
	binaries->kernel_symbols = kernel_symbols_new(options->kernel);
	binaries->fetcher = options->debuginfod ? fetcher_new() : NULL;
	binaries->images = images_new(binaries->fetcher);
	return binaries;
}

void binary_cache_free(struct binary_cache *binaries)
{
	if (!binaries)
		return;
	vec_each (binary, &binaries->all)
		binary_free(*binary);
	vec_deinit(&binaries->all);
	images_free(binaries->images);
	fetcher_free(binaries->fetcher);
	kernel_symbols_free(binaries->kernel_symbols);
	free(binaries->name);
	free(binaries->advice);
	free(binaries);
}

bool binary_cache_can_fetch(void)
{
	return fetcher_available();
}

char *binary_cache_progress(struct binary_cache *binaries)
{
	return binaries->fetcher ? fetcher_progress(binaries->fetcher) : NULL;
}

struct images *binary_cache_images(struct binary_cache *binaries)
{
	return binaries->images;
}
