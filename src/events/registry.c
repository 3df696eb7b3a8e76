/* The library's life: the built-in definitions, and the user's on top of them. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

char *registry_default_config(void)
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	/* A relative path would let the current folder choose the file. */
	if (folder && *folder == '/')
		return str_format("%s/samptop/config.ini", folder);
	return home && *home == '/' ? str_format("%s/.config/samptop/config.ini", home) : NULL;
}

static bool read_config(struct registry *registry, bool optional, struct error *err)
{
	struct error failure;
	size_t size;
	AUTO_FREE char *text = file_read(registry->config, CONFIG_MAX_BYTES, &size, &failure);

	/* After su or setpriv, HOME may be a folder that is closed to us. */
	if (!text && optional && access(registry->config, F_OK) != 0)
		return true;
	if (!text)
		return error_set(err, "%s", failure.text);
	if (strlen(text) != size)
		return error_usage(err, "%s holds NUL bytes: save it as UTF-8 text",
				   registry->config);
	return definitions_parse(&registry->definitions, text, registry->config, err);
}

struct ratio definition_ratio(const struct definition *definition)
{
	const struct value *values = definition->values;
	struct ratio ratio = { definition->name, values[KEY_FORMULA].text, values[KEY_HELP].text,
			       NAN };

	if (values[KEY_WARN_ABOVE].text)
		text_to_double(values[KEY_WARN_ABOVE].text, &ratio.warn_above);
	return ratio;
}

static bool suits_any_result(const struct definition *ratio)
{
	/* Every result has the timer, so the kernel's share of it would be in every table. */
	if (!ratio->file && strstr(ratio->values[KEY_FORMULA].text, "[cpu-clock:k]"))
		return false;
	return !ratio->values[KEY_CPU].text;
}

struct registry *registry_new(struct kernel *kernel, const char *config, struct error *err)
{
	struct registry *registry = mem_new(1, sizeof *registry);

	machine_init(&registry->machine, kernel);
	probe_init(registry);
	registry->pfm = pfm_new();
	registry->config = config ? str_dup(config) : registry_default_config();
	if (!definitions_parse(&registry->definitions, builtin_definitions, NULL, err) ||
	    (registry->config && *registry->config && !read_config(registry, !config, err)) ||
	    !definitions_link(&registry->definitions, &registry->machine, err)) {
		registry_free(registry);
		return NULL;
	}
	vec_each (definition, &registry->definitions) {
		if (definition->kind == KIND_RATIO && suits_any_result(definition)) {
			struct ratio ratio = definition_ratio(definition);

			ratio_list_add(&registry->portable_ratios, &ratio);
		}
	}
	return registry;
}

void registry_free(struct registry *registry)
{
	if (!registry)
		return;
	keyset_deinit(&registry->trials);
	pfm_free(registry->pfm);
	ratio_list_deinit(&registry->portable_ratios);
	definitions_deinit(&registry->definitions);
	free(registry->config);
	machine_deinit(&registry->machine);
	free(registry);
}

void registry_cleanup(struct registry **registry)
{
	registry_free(*registry);
}

const struct ratio_list *registry_ratios(struct registry *registry)
{
	return &registry->portable_ratios;
}
