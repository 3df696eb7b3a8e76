/* Events as a PMU's driver describes them in sysfs: named terms, and aliases made of terms. */
#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"
#include "sources.h"

/* An event being put together on one PMU. */
struct draft {
	const struct machine *machine;
	const char *pmu;
	struct event_encoding encoding;
	struct error *err;
};

/* The contents of the PMU's file `folder/name`, with the name in any letter case. */
static char *read_named(const struct draft *draft, const char *folder, const char *name)
{
	AUTO_FREE char *path = str_format("%s/%s/%s", draft->machine->devices, draft->pmu, folder);
	AUTO(strlist_deinit) struct strlist names = { 0 };

	list_matching_paths(path, "*", &names);
	int index = strlist_find(&names, name);

	/* Beside an alias lie files such as NAME.scale, which hold no terms. */
	if (index < 0 || strchr(name, '.'))
		return NULL;
	AUTO_FREE char *file = str_format("%s/%s", folder, names.items[index]);

	return machine_read(draft->machine, draft->pmu, file);
}

static uint64_t *config_field(struct event_encoding *encoding, const char *name)
{
	if (strcasecmp(name, "config") == 0)
		return &encoding->config;
	if (strcasecmp(name, "config1") == 0)
		return &encoding->config1;
	return strcasecmp(name, "config2") == 0 ? &encoding->config2 : NULL;
}

/* Spreads a value, low bits first, over the bits of a format such as `config:0-7,32-35`. */
static bool deposit(struct event_encoding *encoding, char *format, uint64_t value)
{
	uint64_t *field = config_field(encoding, strsep(&format, ":"));

	while (field && format) {
		char *end;
		unsigned long low = strtoul(strsep(&format, ","), &end, 10);
		unsigned long high = *end == '-' ? strtoul(end + 1, NULL, 10) : low;

		for (unsigned long bit = low; bit <= high && bit < 64; bit++, value >>= 1)
			*field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	}
	return value == 0;
}

static enum verdict unknown_term(const struct draft *draft, const char *term)
{
	AUTO_FREE char *path = str_format("%s/%s/format", draft->machine->devices, draft->pmu);
	AUTO(strlist_deinit) struct strlist terms = { 0 };

	strlist_add(&terms, "config");
	list_matching_paths(path, "*", &terms);
	AUTO_FREE char *known = strlist_join(&terms, ", ");

	error_usage(draft->err, "the PMU %s has no term '%s'; it has %s", draft->pmu, term, known);
	return VERDICT_MALFORMED;
}

static enum verdict set_term(struct draft *draft, const char *term, const char *text)
{
	uint64_t value, *field = config_field(&draft->encoding, term);
	AUTO_FREE char *format = field ? NULL : read_named(draft, "format", term);

	if (!field && !format)
		return unknown_term(draft, term);
	if (!text_to_u64(text, &value)) {
		error_usage(draft->err, "%s needs a number such as 60 or 0x3c, not '%s'", term,
			    text);
		return VERDICT_MALFORMED;
	}
	if (field) {
		*field = value;
	} else if (!deposit(&draft->encoding, format, value)) {
		error_usage(draft->err, "%s is too large for %s on the PMU %s", text, term,
			    draft->pmu);
		return VERDICT_MALFORMED;
	}
	return VERDICT_OK;
}

static enum verdict apply_terms(struct draft *draft, const char *text, bool in_alias);

/* A word by itself is an alias, or a term that is set to 1. */
static enum verdict apply_word(struct draft *draft, const char *word, bool in_alias)
{
	AUTO_FREE char *alias = in_alias ? NULL : read_named(draft, "events", word);
	AUTO_FREE char *format = alias ? NULL : read_named(draft, "format", word);

	if (alias)
		return apply_terms(draft, alias, true);
	return format ? set_term(draft, word, "1") : VERDICT_UNKNOWN;
}

static enum verdict apply_terms(struct draft *draft, const char *text, bool in_alias)
{
	AUTO(strlist_deinit) struct strlist terms = { 0 };

	strlist_split(&terms, text, ',');
	vec_each (item, &terms) {
		char *value = *item;
		const char *term = text_trim(strsep(&value, "="));
		enum verdict verdict = value ? set_term(draft, term, text_trim(value))
					     : apply_word(draft, term, in_alias);

		if (verdict != VERDICT_OK)
			return verdict;
	}
	return VERDICT_OK;
}

static enum verdict encode_on(struct draft draft, const char *terms, struct event *event)
{
	if (!machine_pmu_type(draft.machine, draft.pmu, &draft.encoding.type))
		return VERDICT_UNKNOWN;
	enum verdict verdict = apply_terms(&draft, terms, false);

	if (verdict == VERDICT_OK)
		machine_add_pmu_encoding(draft.machine, draft.encoding, event);
	return verdict;
}

/* It is enough that one kind of core has the event. */
static enum verdict encode_on_cores(struct draft draft, const char *terms, bool alias_only,
				    struct event *event)
{
	enum verdict verdict = VERDICT_UNKNOWN;

	vec_each (core, &draft.machine->cores) {
		draft.pmu = core->name;
		AUTO_FREE char *alias = alias_only ? read_named(&draft, "events", terms) : NULL;

		if (alias || !alias_only)
			verdict = encode_on(draft, terms, event);
	}
	return event->encoding_count ? VERDICT_OK : verdict;
}

enum verdict sysfs_encode(const struct machine *machine, const char *name, struct event *event,
			  struct error *err)
{
	struct draft draft = { machine, .err = err };
	AUTO_FREE char *copy = str_dup(name);
	char *rest = copy;
	const char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");

	if (!terms)
		return encode_on_cores(draft, name, true, event);
	if (!rest || *rest) {
		error_usage(err, "expected the form pmu/term=value,.../");
		return VERDICT_MALFORMED;
	}
	if (strcasecmp(pmu, "cpu") == 0 && machine->cores.count)
		return encode_on_cores(draft, terms, false, event);

	AUTO(strlist_deinit) struct strlist pmus = { 0 };

	list_matching_paths(machine->devices, "*", &pmus);
	int index = strlist_find(&pmus, pmu);

	if (index < 0) {
		AUTO_FREE char *known = strlist_join(&pmus, ", ");

		error_set(err, "this machine has no PMU '%s', only %s", pmu, known);
		return VERDICT_ABSENT;
	}
	draft.pmu = pmus.items[index];
	return encode_on(draft, terms, event);
}

void sysfs_list(const struct machine *machine, struct catalog *catalog)
{
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	list_matching_paths(machine->devices, "*/events/*", &paths);
	vec_each (path, &paths) {
		char *file = *path;
		const char *pmu = strsep(&file, "/"), *alias = strchr(file, '/') + 1;
		AUTO_FREE char *terms =
			strchr(alias, '.') ? NULL : machine_read(machine, pmu, file);
		AUTO_FREE char *name = str_format("%s/%s/", pmu, alias);

		if (terms)
			catalog_add(catalog, name, pmu, terms);
	}
}
