/* The library's life: the built-in definitions, and the user's on top of them. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

char *library_default_config(void)
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	/* A relative path would let the current folder choose the file. */
	if (folder && *folder == '/')
		return str_format("%s/samptop/config.ini", folder);
	return home && *home == '/' ? str_format("%s/.config/samptop/config.ini", home) : NULL;
}

static bool read_config(struct library *library, bool optional, struct error *err)
{
	struct error failure;
	size_t size;
	AUTO_FREE char *text = file_read(library->config, CONFIG_MAX_BYTES, &size, &failure);

	/* After su or setpriv, HOME may be a folder that is closed to us. */
	if (!text && optional && access(library->config, F_OK) != 0)
		return true;
	if (!text)
		return error_set(err, "%s", failure.text);
	if (strlen(text) != size)
		return error_usage(err, "%s holds NUL bytes: save it as UTF-8 text",
				   library->config);
	return definitions_parse(&library->definitions, text, library->config, err);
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

struct library *library_new(struct kernel *kernel, const char *config, struct error *err)
{
	struct library *library = mem_new(1, sizeof *library);

	machine_init(&library->machine, kernel);
	probe_init(library);
	library->pfm = pfm_new();
	library->config = config ? str_dup(config) : library_default_config();
	if (!definitions_parse(&library->definitions, builtin_definitions, NULL, err) ||
	    (library->config && *library->config && !read_config(library, !config, err)) ||
	    !definitions_link(&library->definitions, &library->machine, err)) {
		library_free(library);
		return NULL;
	}
	vec_each (definition, &library->definitions) {
		if (definition->kind == KIND_RATIO && suits_any_result(definition)) {
			struct ratio ratio = definition_ratio(definition);

			ratio_list_add(&library->portable_ratios, &ratio);
		}
	}
	return library;
}

void library_free(struct library *library)
{
	if (!library)
		return;
	keyset_deinit(&library->trials);
	pfm_free(library->pfm);
	ratio_list_deinit(&library->portable_ratios);
	definitions_deinit(&library->definitions);
	free(library->config);
	machine_deinit(&library->machine);
	free(library);
}

void library_cleanup(struct library **library)
{
	library_free(*library);
}

const struct ratio_list *library_ratios(struct library *library)
{
	return &library->portable_ratios;
}
