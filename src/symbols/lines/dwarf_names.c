#include "dwarf_names.h"

#include <string.h>
#include <sys/param.h>

#include "../symbol_name.h"
#include "samptop/base/mem.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"
#include "samptop/model/names.h"

/* Entries may refer to each other in a circle. */
enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 32 };

struct known_function {
	const void *entry;
	const char *name;
};

/* Only the declaration is sure to lie in its namespace or class. With LTO or dwz it is in another
 * unit. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < MAX_REFERENCES &&
			(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
			 dwarf_attr(&die, DW_AT_specification, &attribute)) &&
			dwarf_formref_die(&attribute, &next);
	     i++)
		die = next;
	return die;
}

/* In C this is only a name that `asm` gave, such as glibc's `__GI_memcpy`. */
static const char *mangled_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = NULL;

	if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ||
	    dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
		name = dwarf_formstring(&attribute);
	return name && (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) ? name : NULL;
}

/* Lambdas have no name, and are told apart by their lines where the compiler gives those. */
static void add_nameless(Dwarf_Die *scope, bool is_called, struct strbuf *out)
{
	int line;

	if (dwarf_tag(scope) == DW_TAG_namespace)
		strbuf_add(out, "(anonymous namespace)");
	else if (is_called && dwarf_decl_line(scope, &line) == 0)
		strbuf_format(out, "{lambda:%d}", line);
	else
		strbuf_add(out, is_called ? "{lambda}" : "{unnamed type}");
}

/* `is_called` says that the member to come is a call operator. */
static void add_qualified(struct dwarf_names *names, Dwarf_Die *die, bool is_called, int depth,
			  struct strbuf *out)
{
	const char *mangled =
		dwarf_tag(die) == DW_TAG_subprogram || !depth ? mangled_name(die) : NULL;
	const char *name = dwarf_diename(die);
	Dwarf_Die declaration = declaration_of(*die), scope;

	if (mangled) {
		AUTO_FREE char *readable = symbol_name_readable(mangled, &names->demangler_hung);

		strbuf_add(out, readable);
		return;
	}
	if (depth < MAX_QUALIFIERS && dwarf_scopes_around(names->scopes, &declaration, &scope)) {
		add_qualified(names, &scope, name && text_starts_with(name, "operator()"),
			      depth + 1, out);
		strbuf_add(out, "::");
	}
	if (name && *name)
		strbuf_append(out, name, strnlen(name, NAMES_MAX_STRING));
	else if (depth)
		add_nameless(die, is_called, out);
	else
		strbuf_add(out, "[inlined]");
}

const char *dwarf_names_get(struct dwarf_names *names, Dwarf_Die *function)
{
	Dwarf_Die declaration = declaration_of(*function);
	struct known_function *known =
		keyset_item(&names->known, keyset_add(&names->known, &declaration.addr, NULL));

	if (!known->name) {
		AUTO(strbuf_deinit) struct strbuf text = { 0 };

		add_qualified(names, function, false, 0, &text);
		strbuf_truncate(&text, MIN(text.length, (size_t)NAMES_MAX_STRING + 1));
		uint32_t number = intern_add(&names->texts, strbuf_text(&text));

		known->name = intern_text(&names->texts, number);
	}
	return known->name;
}

void dwarf_names_init(struct dwarf_names *names, struct dwarf_scopes *scopes)
{
	*names = (struct dwarf_names){ scopes };
	keyset_init(&names->known, offsetof(struct known_function, name),
		    sizeof(struct known_function));
}

void dwarf_names_deinit(struct dwarf_names *names)
{
	keyset_deinit(&names->known);
	intern_deinit(&names->texts);
}
