/* `samptop list`: picks the list. */
#include <strings.h>

#include "commands.h"
#include "lists.h"

int cmd_list(struct options *options, struct error *err)
{
	static const struct {
		const char *name;
		bool (*print)(const char *config, const char *pattern, bool names_only,
			      struct error *err);
	} lists[] = { { "events", list_events },
		      { "groups", list_groups },
		      { "ratios", list_ratios } };
	const char *wanted = options->arguments.items[0];
	const char *pattern = options->arguments.count > 1 ? options->arguments.items[1] : NULL;

	if (strcasecmp(wanted, "results") == 0) {
		list_results(options, pattern, err);
		return err->kind;
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (strcasecmp(wanted, lists[i].name) != 0)
			continue;
		if (options->table_format->for_people)
			lists[i].print(options->config, pattern, options->names_only, err);
		else
			error_usage(
				err,
				"--format serves 'list results' only; for a script, use --names");
		return err->kind;
	}
	error_usage(err, "there is no list '%s'; choose events, groups, ratios or results", wanted);
	return err->kind;
}
