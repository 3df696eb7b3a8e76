#include "symbol_name.h"

#include <setjmp.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora */
#endif
#undef ARRAY_SIZE

#include "cpu_timeout.h"
#include "samptop/base/clock.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/model/names.h"

/* A short symbol can stand for gigabytes of text, or for years of work that yields none. */
enum { MAX_DEMANGLED_BYTES = 64 << 10 };
#define MAX_DEMANGLING_NS (100 * NS_PER_MS)
/* libiberty refuses longer C++ symbols, to protect the stack. */
enum { MAX_CXX_SYMBOL_BYTES = DEMANGLE_RECURSION_LIMIT / 2 };

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

struct demangling {
	const char *symbol, *head;
	bool demangled;
	jmp_buf too_long;
	char *text;
	size_t length;
};

static void emit(const char *text, size_t length, void *context)
{
	struct demangling *job = context;

	if (job->length + length >= MAX_DEMANGLED_BYTES)
		longjmp(job->too_long, 1);
	*(char *)mempcpy(job->text + job->length, text, length) = '\0';
	job->length += length;
}

/* The demanglers that take a callback keep their state on the stack, so a jump may leave them. */
static bool attempt(struct demangling *job, demangler *demangle, const char *symbol, int options)
{
	job->length = 0;
	if (setjmp(job->too_long))
		return false;
	return demangle(symbol, options, emit, job) && job->length;
}

/* Rust comes first, since its older symbols are valid C++ too. The last resort is a C++ name
 * without its parameters, for which the head of the symbol is enough. */
static void demangle(void *context)
{
	struct demangling *job = context;

	job->demangled = attempt(job, rust_demangle_callback, job->symbol, DMGL_NO_OPTS) ||
			 attempt(job, cplus_demangle_v3_callback, job->symbol,
				 DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP) ||
			 attempt(job, cplus_demangle_v3_callback, job->head, DMGL_ANSI);
}

/* Drops template arguments, so that the function's own name outlasts the limit on strings. */
static char *without_arguments(const char *name)
{
	struct strbuf text = { 0 };
	size_t depth = 0;

	for (const char *at = name; *at; at++) {
		bool in_operator = !depth && (text_ends_with(strbuf_text(&text), "operator") ||
					      text_ends_with(strbuf_text(&text), "operator<"));

		if (*at == '<' && !in_operator) {
			if (depth++ == 0)
				strbuf_add(&text, "<...>");
		} else if (!depth) {
			strbuf_append(&text, at, 1);
		} else if (*at == '>' && at[-1] != '-') {
			depth--;
		}
		if (text.length > NAMES_MAX_STRING)
			break;
	}
	return strbuf_take(&text);
}

size_t symbol_name_length_without_suffix(const char *symbol)
{
	const char *hash = strstr(symbol, ".llvm.");
	size_t length = hash ? (size_t)(hash - symbol) : strcspn(symbol, "@");

	return length ? length : strlen(symbol);
}

char *symbol_name_readable(const char *symbol, bool *demangler_hung)
{
	AUTO_FREE char *bare = str_ndup(symbol, symbol_name_length_without_suffix(symbol));

	if (*demangler_hung || !(text_starts_with(bare, "_Z") || text_starts_with(bare, "_R")))
		return TAKE(bare);
	AUTO_FREE char *head = str_ndup(bare, strnlen(bare, MAX_CXX_SYMBOL_BYTES));
	AUTO_FREE char *text = mem_resize(NULL, MAX_DEMANGLED_BYTES, 1);
	struct demangling job = { bare, head, .text = text };

	*demangler_hung = !cpu_timeout_run(MAX_DEMANGLING_NS, demangle, &job);
	if (!job.demangled)
		return TAKE(bare);
	return job.length > NAMES_MAX_STRING ? without_arguments(text) : str_dup(text);
}

/* Lower is better. */
static size_t obscurity(const char *name)
{
	const char *version = strchr(name, '@');
	bool outdated = version && version[1] != '@';
	bool marks_section = text_ends_with(name, "text_start") || text_ends_with(name, "text_end");

	return strspn(name, "_") + (outdated ? 10 : 0) + (marks_section ? 100 : 0);
}

bool symbol_name_is_better(const char *name, const char *other)
{
	if (obscurity(name) != obscurity(other))
		return obscurity(name) < obscurity(other);
	if (strcspn(name, "@") != strcspn(other, "@"))
		return strcspn(name, "@") < strcspn(other, "@");
	return strcmp(name, other) < 0;
}
