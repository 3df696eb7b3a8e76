#include "symbol_name.h"

#include <setjmp.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Fedora */
#endif
#undef ARRAY_SIZE

#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/model/names.h"

/* A short symbol can stand for gigabytes of text. */
enum { MAX_DEMANGLED_BYTES = 256 << 10 };
/* libiberty refuses longer C++ symbols, to protect the stack. */
enum { MAX_CXX_SYMBOL_BYTES = DEMANGLE_RECURSION_LIMIT / 2 };

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

struct output {
	struct strbuf text;
	jmp_buf give_up;
};

static void emit(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (output->text.length + length > MAX_DEMANGLED_BYTES)
		longjmp(output->give_up, 1);
	strbuf_append(&output->text, text, length);
}

/* The demanglers that take a callback keep their state on the stack, so a jump may leave them. */
static bool run(demangler *demangle, const char *symbol, int options, struct output *output)
{
	strbuf_truncate(&output->text, 0);
	if (setjmp(output->give_up))
		return false;
	return demangle(symbol, options, emit, output) && output->text.length;
}

static bool demangle(const char *symbol, struct output *output)
{
	/* Rust first: its older symbols are valid C++ too. */
	if (run(rust_demangle_callback, symbol, DMGL_NO_OPTS, output) ||
	    run(cplus_demangle_v3_callback, symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
		output))
		return true;
	/* Without its parameters, the beginning of a symbol is enough. */
	AUTO_FREE char *head = str_ndup(symbol, MAX_CXX_SYMBOL_BYTES);

	return run(cplus_demangle_v3_callback, head, DMGL_ANSI, output);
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

/* `name@@VERSION`, and `name.llvm.123`, whose number changes with every build. */
static size_t length_without_suffix(const char *symbol)
{
	const char *hash = strstr(symbol, ".llvm.");
	size_t length = hash ? (size_t)(hash - symbol) : strcspn(symbol, "@");

	return length ? length : strlen(symbol);
}

char *symbol_name_readable(const char *symbol)
{
	AUTO_FREE char *bare = str_ndup(symbol, length_without_suffix(symbol));

	if (!text_starts_with(bare, "_Z") && !text_starts_with(bare, "_R"))
		return TAKE(bare);
	struct output output = { 0 };
	bool demangled = demangle(bare, &output);
	AUTO_FREE char *name = strbuf_take(&output.text);

	if (!demangled)
		return TAKE(bare);
	return strlen(name) > NAMES_MAX_STRING ? without_arguments(name) : TAKE(name);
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
