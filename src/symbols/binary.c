/* A binary finds its file when first asked, and again if that was closed or rewritten. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "binary_lifetime.h"
#include "samptop/base/mem.h"

/* Searches for one missing file in one interval, however many processes map it. */
enum { MAX_SEARCHES = 8 };

struct binary {
	struct file_identity *identity;
	const char *proc;
	struct file_pool *pool;
	const struct recorded_files *recorded;
	unsigned refs;
	/* NULL until it is found. */
	struct symbol_file *file;
	uint32_t version;
	struct binary_user last_user;
	unsigned searches;
	int failure;
	/* The made-up texts of the latest answer. */
	char *name, *advice;
};

struct binary *binary_new(struct file_identity *identity, const char *proc, struct file_pool *pool,
			  const struct recorded_files *recorded)
{
	return mem_dup(&(struct binary){ identity, proc, pool, recorded }, 1,
		       sizeof(struct binary));
}

void binary_free(struct binary *binary)
{
	symbol_file_unref(binary->file);
	free(binary->name);
	free(binary->advice);
	free(binary);
}

static struct symbol_file *open_file(const struct binary *binary)
{
	return binary->file && binary->file->files.code ? binary->file : NULL;
}

const struct elf_file *binary_code(const struct binary *binary)
{
	return open_file(binary) ? binary->file->files.code : NULL;
}

bool binary_tidy(struct binary *binary)
{
	binary->searches = 0;
	return binary->refs;
}

struct binary *binary_ref(struct binary *binary)
{
	binary->refs++;
	return binary;
}

/* The cache frees it, unless its file may serve the next process. */
void binary_unref(struct binary *binary)
{
	if (binary)
		binary->refs--;
}

const char *binary_name(const struct binary *binary)
{
	return module_name(binary->identity->path);
}

static struct elf_file *find_file(const struct binary *binary, const struct roots *roots)
{
	if (strcmp(binary->identity->path, VDSO_PATH) != 0)
		return find_mapped_file(binary->identity, binary->proc, &binary->last_user, roots);
	errno = ENOTSUP;
	return binary->identity->device ? find_narrow_vdso(binary->proc, &binary->last_user)
					: find_mapped_vdso();
}

static void take_file(struct binary *binary, struct elf_file *code, const struct roots *roots)
{
	binary->version = binary_version(binary) + 1;
	symbol_file_unref(binary->file);
	binary->file = file_pool_get(binary->pool, code, binary->identity->path, roots);
}

/* A copy that is missing stays so, whichever process asks. */
static void search_recorded(struct binary *binary)
{
	const struct file_identity *identity = binary->identity;

	if (binary->failure)
		return;
	AUTO(elf_file_cleanup)
	struct elf_file *code =
		find_recorded_file(binary->recorded, identity->path, identity->build_id);

	binary->searches++;
	binary->failure = code ? 0 : errno;
	if (!code)
		return;
	take_file(binary, code, &binary->recorded->roots);
	if (!binary->file->symbolizer && binary->file->fetch == FETCH_NOT_ASKED) {
		find_recorded_debug_file(binary->recorded, &binary->file->files);
		binary->file->fetch = binary->recorded->debuginfod ? FETCH_DONE : FETCH_NOT_ASKED;
	}
}

/* If that fails, an outdated file stays: the names that it has read are still right. */
static void search_mapped(struct binary *binary)
{
	AUTO(roots_deinit) struct roots roots;

	/* File times are coarse, and may not show that the change came after the mapping. */
	if (open_file(binary) && elf_file_changed(binary->file->files.code))
		binary->identity->mapped_ns = 0;
	binary->searches++;
	roots_init(&roots, binary->proc, &binary->last_user);
	AUTO(elf_file_cleanup) struct elf_file *code = find_file(binary, &roots);

	binary->failure = code ? 0 : errno;
	if (code)
		take_file(binary, code, &roots);
}

static void search(struct binary *binary)
{
	(binary->recorded ? search_recorded : search_mapped)(binary);
}

void binary_load(struct binary *binary, const struct binary_user *user)
{
	const struct symbol_file *file = open_file(binary);
	bool tried = binary->searches && binary->failure && binary->last_user.pid == user->pid;

	binary->last_user = *user;
	if ((!file || symbol_file_outdated(file)) && !tried && binary->searches < MAX_SEARCHES)
		search(binary);
}

int binary_failure(const struct binary *binary)
{
	return open_file(binary) ? 0 : binary->failure;
}

uint32_t binary_version(const struct binary *binary)
{
	return binary->version + (binary->file && binary->file->fetch > FETCH_UNDER_WAY);
}

static char *explain_failure(const char *name, int failure)
{
	switch (failure) {
	case ENOTSUP:
		return str_dup(
			"the 32-bit vdso has names only if a running process lets it be read");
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
	struct symbol_file *file = open_file(binary);

	*out = (struct symbol){ .module = { module_name(binary->identity->path),
					    binary->identity->path, binary->identity->build_id },
				.offset = file_offset };
	if (!file)
		return;
	if (elf_file_address(file->files.code, file_offset, &out->offset)) {
		symbolizer_find(symbol_file_symbolizer(file), out);
		out->module.binary = file_pool_handle(file);
	}
	out->module.build_id = file->files.code->build_id;
	out->module.advice = file->advice;
}

void binary_symbol(struct binary *binary, uint64_t file_offset, struct symbol *out)
{
	const struct symbol_file *file = open_file(binary);
	bool was_current = file && !symbol_file_outdated(file);

	look_up(binary, file_offset, out);
	if (was_current && symbol_file_outdated(file) && binary->searches < MAX_SEARCHES) {
		/* It may only have been touched, or copied over with the same contents. */
		search(binary);
		look_up(binary, file_offset, out);
	}
	const char *module = out->module.name;

	/* Its owner can look an offset up where the file is. */
	if (!out->name && binary->recorded && binary->failure) {
		out->unnamed = true;
		out->name = keep(&binary->name, str_format("%s+0x%" PRIx64, module, file_offset));
		out->module.advice =
			keep(&binary->advice,
			     explain_recorded_failure(binary->recorded, module,
						      binary->identity->build_id, binary->failure));
		return;
	}
	if (!out->name) {
		out->unnamed = true;
		out->name =
			*module == '[' ? module : keep(&binary->name, str_format("[%s]", module));
	}
	file = open_file(binary);
	if (!file || (out->unnamed && symbol_file_outdated(file)))
		out->module.advice = keep(&binary->advice,
					  explain_failure(module, file ? ESTALE : binary->failure));
}

bool binary_read(const struct binary *binary, uint64_t file_offset, void *out, size_t size)
{
	const struct elf_file *code = binary_code(binary);

	return code && elf_file_read_at(code, file_offset, out, size) && !elf_file_changed(code);
}

/* NULL unless the file is open, and loads the offset. */
static struct symbolizer *tables_at(const struct binary *binary, uint64_t file_offset,
				    uint64_t *address)
{
	struct symbol_file *file = open_file(binary);

	return file && elf_file_address(file->files.code, file_offset, address)
		       ? symbol_file_symbolizer(file)
		       : NULL;
}

bool binary_function_start(struct binary *binary, uint64_t file_offset, uint64_t *start_offset)
{
	uint64_t address, start;
	struct symbolizer *symbolizer = tables_at(binary, file_offset, &address);

	if (!symbolizer || !symbolizer_function_start(symbolizer, address, &start))
		return false;
	*start_offset = file_offset - (address - start);
	return true;
}

/* A shared library has no interpreter either, but needs versions of the C library's symbols. */
bool binary_is_static(const struct binary *binary)
{
	const struct elf_file *code = binary_code(binary);

	return code && !elf_file_segment(code, PT_INTERP) &&
	       !elf_file_section_of_type(code, SHT_GNU_verneed);
}

bool binary_go_frame(struct binary *binary, uint64_t file_offset, struct go_frame *frame)
{
	uint64_t address;
	struct symbolizer *symbolizer = tables_at(binary, file_offset, &address);

	return symbolizer && symbolizer_go_frame(symbolizer, address, frame);
}

enum fde_answer binary_find_fde(struct binary *binary, uint64_t file_offset, struct fde *fde)
{
	uint64_t address;
	struct symbolizer *symbolizer = tables_at(binary, file_offset, &address);

	return symbolizer ? symbolizer_find_fde(symbolizer, address, fde) : FDE_UNREADABLE;
}
