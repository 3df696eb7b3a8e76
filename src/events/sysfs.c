#include "sysfs.h"

#include <string.h>
#include <strings.h>

#include "catalog.h"
#include "samptop/base/text.h"

/* An event being put together on one PMU. */
struct sysfs_event {
	const struct processor *processor;
	const char *pmu;
	struct event_encoding encoding;
	struct error *err;
};

/* The contents of the PMU's file `folder/name`, with the name in any letter case. */
static char *read_named(const struct sysfs_event *draft, const char *folder, const char *name)
{
	AUTO_FREE char *path =
		str_format("%s/%s/%s", draft->processor->devices, draft->pmu, folder);
	AUTO(strlist_deinit) struct strlist names = { 0 };

	sysfs_glob(path, "*", &names);
	int index = strlist_find(&names, name);

	/* Beside an alias lie files such as NAME.scale, which hold no terms. */
	if (index < 0 || strchr(name, '.'))
		return NULL;
	AUTO_FREE char *file = str_format("%s/%s", folder, names.items[index]);

	return sysfs_pmu_read(draft->processor->kernel->sys, draft->pmu, file);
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

static enum event_status unknown_term(const struct sysfs_event *draft, const char *term)
{
	AUTO_FREE char *path = str_format("%s/%s/format", draft->processor->devices, draft->pmu);
	AUTO(strlist_deinit) struct strlist terms = { 0 };

	strlist_add(&terms, "config");
	sysfs_glob(path, "*", &terms);
	AUTO_FREE char *known = strlist_join(&terms, ", ");

	error_usage(draft->err, "the PMU %s has no term '%s'; it has %s", draft->pmu, term, known);
	return STATUS_MALFORMED;
}

static enum event_status set_term(struct sysfs_event *draft, const char *term, const char *text)
{
	uint64_t value, *field = config_field(&draft->encoding, term);
	AUTO_FREE char *format = field ? NULL : read_named(draft, "format", term);

	if (!field && !format)
		return unknown_term(draft, term);
	if (!text_to_u64(text, &value)) {
		error_usage(draft->err, "%s needs a number such as 60 or 0x3c, not '%s'", term,
			    text);
		return STATUS_MALFORMED;
	}
	if (field) {
		*field = value;
	} else if (!deposit(&draft->encoding, format, value)) {
		error_usage(draft->err, "%s is too large for %s on the PMU %s", text, term,
			    draft->pmu);
		return STATUS_MALFORMED;
	}
	return STATUS_OK;
}

static enum event_status apply_terms(struct sysfs_event *draft, const char *text, bool in_alias);

/* A word by itself is an alias, or a term that is set to 1. */
static enum event_status apply_word(struct sysfs_event *draft, const char *word, bool in_alias)
{
	AUTO_FREE char *alias = in_alias ? NULL : read_named(draft, "events", word);
	AUTO_FREE char *format = alias ? NULL : read_named(draft, "format", word);

	if (alias)
		return apply_terms(draft, alias, true);
	return format ? set_term(draft, word, "1") : STATUS_UNKNOWN;
}

static enum event_status apply_terms(struct sysfs_event *draft, const char *text, bool in_alias)
{
	AUTO(strlist_deinit) struct strlist terms = { 0 };

	strlist_split(&terms, text, ',');
	vec_each (item, &terms) {
		char *value = *item;
		const char *term = text_trim(strsep(&value, "="));
		enum event_status status = value ? set_term(draft, term, text_trim(value))
						 : apply_word(draft, term, in_alias);

		if (status != STATUS_OK)
			return status;
	}
	return STATUS_OK;
}

static enum event_status encode_on(struct sysfs_event draft, const char *terms, struct event *event)
{
	if (!sysfs_pmu_type(draft.processor->kernel->sys, draft.pmu, &draft.encoding.type))
		return STATUS_UNKNOWN;
	enum event_status status = apply_terms(&draft, terms, false);

	if (status == STATUS_OK)
		processor_add_pmu_encoding(draft.processor, draft.encoding, event);
	return status;
}

/* It is enough that one kind of core has the event. */
static enum event_status encode_on_cores(struct sysfs_event draft, const char *terms,
					 bool alias_only, struct event *event)
{
	enum event_status status = STATUS_UNKNOWN;

	vec_each (core, &draft.processor->cores) {
		draft.pmu = core->name;
		AUTO_FREE char *alias = alias_only ? read_named(&draft, "events", terms) : NULL;

		if (alias || !alias_only)
			status = encode_on(draft, terms, event);
	}
	return event->encoding_count ? STATUS_OK : status;
}

enum event_status sysfs_encode(const struct processor *processor, const char *name,
			       struct event *event, struct error *err)
{
	struct sysfs_event draft = { processor, .err = err };
	AUTO_FREE char *copy = str_dup(name);
	char *rest = copy;
	const char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");

	if (!terms)
		return encode_on_cores(draft, name, true, event);
	if (!rest || *rest) {
		error_usage(err, "expected the form pmu/term=value,.../");
		return STATUS_MALFORMED;
	}
	if (strcasecmp(pmu, "cpu") == 0 && processor->cores.count)
		return encode_on_cores(draft, terms, false, event);

	AUTO(strlist_deinit) struct strlist pmus = { 0 };

	sysfs_glob(processor->devices, "*", &pmus);
	int index = strlist_find(&pmus, pmu);

	if (index < 0) {
		AUTO_FREE char *known = strlist_join(&pmus, ", ");

		error_set(err, "this machine has no PMU '%s', only %s", pmu, known);
		return STATUS_ABSENT;
	}
	draft.pmu = pmus.items[index];
	return encode_on(draft, terms, event);
}

void sysfs_list(const struct processor *processor, struct catalog *catalog)
{
	AUTO(strlist_deinit) struct strlist paths = { 0 };

	sysfs_glob(processor->devices, "*/events/*", &paths);
	vec_each (path, &paths) {
		char *file = *path;
		const char *pmu = strsep(&file, "/"), *alias = strchr(file, '/') + 1;
		AUTO_FREE char *terms = strchr(alias, '.')
						? NULL
						: sysfs_pmu_read(processor->kernel->sys, pmu, file);
		AUTO_FREE char *name = str_format("%s/%s/", pmu, alias);

		if (terms)
			catalog_add(catalog, name, pmu, terms);
	}
}
