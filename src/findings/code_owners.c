#include "code_owners.h"

#include <string.h>

#include "samptop/base/keyset.h"
#include "samptop/wait/code_rules.h"

/* A screen may stay open for weeks. */
enum { MOST_REMEMBERED = 1 << 16 };

struct judged_function {
	/* Hashes of its name and its module's path, which hold from one `struct names` to the next.
	 */
	uint64_t name, path;
	enum frame_owner owner;
	bool in_library, is_call;
	const char *entry;
};

struct code_owners {
	struct keyset functions;
};

static const char *const system_call_prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						    "__se_sys_",  "__do_sys_",    "ksys_" };
/* Parts of the paths of source files that come with a compiler or from a package manager. */
static const char *const library_folders[] = {
	"/usr/include/", "/include/c++/",   "/lib/gcc/",       "/lib/clang/",
	"/rustc/",       "/rust/deps/",     "/.cargo/",        "/pkg/mod/",
	"/lib/go-",      "/lib/go/",        "/local/go/",      "/share/go-",
	"/lib/python3",  "/site-packages/", "/dist-packages/", "<frozen ",
};

struct code_owners *code_owners_new(void)
{
	struct code_owners *owners = mem_new(1, sizeof *owners);

	keyset_init(&owners->functions, offsetof(struct judged_function, owner),
		    sizeof(struct judged_function));
	return owners;
}

void code_owners_free(struct code_owners *owners)
{
	if (!owners)
		return;
	keyset_deinit(&owners->functions);
	free(owners);
}

static const char *system_call_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_call_prefixes); i++)
		if (text_starts_with(name, system_call_prefixes[i]))
			return name + strlen(system_call_prefixes[i]);
	return NULL;
}

static bool is_library_source(const char *file)
{
	for (size_t i = 0; file && i < ARRAY_SIZE(library_folders); i++)
		if (strstr(file, library_folders[i]))
			return true;
	return false;
}

/* The few lines of Python that start an installed program. */
static bool is_launcher(const char *function, const char *path)
{
	return strcmp(function, "<module>") == 0 && text_matches(path, "*/bin/!(*/*|*.py)");
}

static void judge_kernel_function(struct judged_function *known, const char *name)
{
	known->owner = OWNER_KERNEL;
	known->is_call = system_call_of(name);
	if (text_ends_with(name, "exc_page_fault") || strcmp(name, "do_mem_abort") == 0)
		known->entry = ENTRY_PAGE_FAULTS;
	else if (strstr(name, "sysvec_") || text_ends_with(name, "_interrupt"))
		known->entry = ENTRY_INTERRUPTS;
}

static void judge_function(struct judged_function *known, const struct names *names, uint32_t id)
{
	const struct function *function = names_function(names, id);
	const char *name = names_string(names, function->name);
	const char *path = names_string(names, names_module(names, function->module)->path);
	enum code_owner owner = code_owner_of(names, id);

	if (owner == CODE_KERNEL) {
		judge_kernel_function(known, name);
		return;
	}
	known->in_library = text_matches(path, "?(/usr)/lib*/*.so*") || is_library_source(path) ||
			    is_launcher(name, path);
	if (!id || function->flags & (FUNCTION_CUT_OFF | FUNCTION_NOT_SAMPLED) ||
	    strcmp(name, "_start") == 0)
		known->owner = OWNER_NONE;
	else if (function->flags & FUNCTION_INTERPRETER)
		known->owner = OWNER_INTERPRETER;
	else if (owner != CODE_OWN)
		known->owner = owner == CODE_RUNTIME ? OWNER_RUNTIME : OWNER_C_LIBRARY;
	else if (function->flags & FUNCTION_UNNAMED)
		known->owner = known->in_library ? OWNER_RUNTIME : OWNER_UNNAMED;
	else
		known->owner = known->in_library ? OWNER_LIBRARY : OWNER_USER;
}

static const struct judged_function *find_function(struct code_owners *owners,
						   const struct names *names, uint32_t id)
{
	const struct function *function = names_function(names, id);
	struct judged_function key = {
		names_hashed_string(names, function->name)->hash,
		names_hashed_string(names, names_module(names, function->module)->path)->hash,
	};
	bool added;

	if (owners->functions.count == MOST_REMEMBERED)
		keyset_clear(&owners->functions);
	uint32_t index = keyset_add(&owners->functions, &key, &added);
	struct judged_function *known = keyset_item(&owners->functions, index);

	if (added)
		judge_function(known, names, id);
	return known;
}

struct frame_verdict code_owners_judge(struct code_owners *owners, const struct names *names,
				       const struct cell_frame *frame)
{
	const struct judged_function *known = find_function(owners, names, frame->function);
	struct frame_verdict verdict = { known->owner, known->is_call ? system_call_of(frame->name)
								      : known->entry };
	/* As a thread's body is into a template of std::thread. */
	bool inlined_into_runtime = known->owner == OWNER_RUNTIME && frame->inlined &&
				    frame->file && !known->in_library;

	if (known->owner == OWNER_USER || inlined_into_runtime)
		verdict.owner = is_library_source(frame->file) ? OWNER_RUNTIME : OWNER_USER;
	return verdict;
}
