#include "outermost.h"

#include "fixed_rules.h"
#include "samptop/base/text.h"

/* Lists end in NULL. The scheduler runs below mcall, for no goroutine in particular. */
static const char *const go_functions[] = { "runtime.goexit", "runtime.rt0_go", "runtime.mstart",
					    "runtime.mcall", NULL };
static const char *const program_functions[] = { "main", "_start", NULL };
/* Not clone, in which the parent runs too. Its table says where a child starts. */
static const char *const libc_functions[] = {
	"__libc_start_main",
	"__libc_start_call_main",
	"libc_start_main_stage2",
	"start_thread",
	"thread_start",
	"_dl_start_user",
	NULL,
};
static const char *const libc_modules[] = { "libc.so", "libc-2.", "libpthread", "ld-linux",
					    "ld-2.",   "ld-musl", NULL };

/* In a stripped glibc, what calls main and what calls a thread's function have no names, but lie
 * just before these. */
static const char *const after_libc_functions[] = { "__libc_start_main", "pthread_create", NULL };
enum { SEARCH_BYTES = 1024, FUNCTION_ALIGNMENT = 16 };

static bool is_one_of(const char *name, const char *const *list)
{
	while (*list && !is_function_named(name, *list))
		list++;
	return *list;
}

static bool is_libc(const char *module)
{
	const char *const *prefix = libc_modules;

	while (*prefix && !text_starts_with(module, *prefix))
		prefix++;
	return *prefix;
}

static bool lies_before_outermost(const struct code_address *code, const char *name)
{
	struct symbol next;

	for (uint64_t ahead = 0; ahead < SEARCH_BYTES; ahead += FUNCTION_ALIGNMENT) {
		binary_symbol(code->binary, (code->offset | (FUNCTION_ALIGNMENT - 1)) + 1 + ahead,
			      &next);
		if (strcmp(next.name, name) != 0)
			return is_one_of(next.name, after_libc_functions);
	}
	return false;
}

static unsigned flags_by_name(const struct code_address *code, const char *name, const char *module)
{
	if (is_one_of(name, go_functions))
		return CFI_OUTERMOST;
	if (is_one_of(name, program_functions))
		return CFI_LIKELY_OUTERMOST;
	if (!is_one_of(name, libc_functions))
		return 0;
	if (is_libc(module))
		return CFI_OUTERMOST;
	return binary_is_static(code->binary) ? CFI_LIKELY_OUTERMOST : 0;
}

unsigned outermost_flags(const struct names *names, const struct code_address *code, bool *ordinary)
{
	const struct function *function = names_function(names, code->function);
	const char *name = names_string(names, function->name);
	const char *module = names_string(names, names_module(names, function->module)->name);

	/* Code that is not even known to be one function goes by its module's name, in brackets. */
	if (function->flags & FUNCTION_UNNAMED) {
		*ordinary = !is_libc(module) || *name == '[';
		return !*ordinary && lies_before_outermost(code, name) ? CFI_OUTERMOST : 0;
	}
	unsigned flags = flags_by_name(code, name, module);

	*ordinary = !flags;
	return flags;
}
