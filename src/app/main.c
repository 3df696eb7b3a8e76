/* Picks the command, runs it, and prints its error. */
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "commands.h"
#include "help.h"
#include "lists.h"
#include "log.h"
#include "option_parser.h"
#include "print.h"

static const struct subcommand command_table[] = {
	{ NULL, MODE_LIVE, cmd_live, 0, 0, "[COLLECT] [-d SECS] [-w SECS] [-- COMMAND]",
	  "Show what is busy, live. Press ? there for the keys." },
	{ NULL, MODE_REPLAY, cmd_replay, 0, 1, "[RESULT] [--from TIME]",
	  "Replay a result in the same screen, or all of an activity's." },
	{ NULL, MODE_BATCH, cmd_batch, 0, 0, "[-n COUNT] [COLLECT] [VIEW] [-- COMMAND]",
	  "Print live tables, like top -b." },
	{ "report", MODE_REPORT, cmd_report, 0, INT_MAX,
	  "[RESULT...] | [COLLECT] [-t SECS] [-- COMMAND]",
	  "Say why it is slow: COMMAND, -p PID, the machine for -t SECS, or a result." },
	{ "record", MODE_RECORD, cmd_record, 0, 0, "[COLLECT] [-t SECS] [-o FILE] [-- COMMAND]",
	  "Save a result without a screen, until Ctrl-C or the end of COMMAND." },
	{ "view", MODE_VIEW, cmd_view, 0, INT_MAX, "[RESULT...] [VIEW]",
	  "Print a result as a table, or the sum of several." },
	{ "diff", MODE_DIFF, cmd_diff, 2, 64, "OLD NEW... [VIEW]",
	  "Compare two results or activities, or show more side by side." },
	{ "export", MODE_EXPORT, cmd_export, 0, INT_MAX,
	  "[RESULT...] --format folded|pprof [-e EVENT] -o FILE",
	  "Write a result for flame graph tools or pprof." },
	{ "import", MODE_IMPORT, cmd_import, 1, 1, "FILE|- [-o FILE] [--symfs DIR]",
	  "Save a perf.data as a result, with names. Any RESULT may be one, too." },
	{ "serve", MODE_SERVE, cmd_serve, 0, 1,
	  "[ACTIVITY] [--listen ADDR:PORT] [--token-file FILE]",
	  "Serve what a recorder writes to Prometheus and pprof." },
	{ "list", MODE_LIST, cmd_list, 1, 2, "events|groups|ratios|results [PATTERN]",
	  "List what can be collected here, or what was saved." },
	{ "doctor", MODE_DOCTOR, cmd_doctor, 0, 0, "",
	  "Report what works here, what doesn't, and the fix." },
	{ "selftest", MODE_SELFTEST, cmd_selftest, 0, 0, "[-t SECS] [--format json]",
	  "Check samptop's numbers here, against loads whose answers are known." },
	{ NULL },
};

static const struct subcommand *find_command(const char *word, enum app_mode mode)
{
	for (const struct subcommand *command = command_table; command->run; command++)
		if (word ? command->word && strcmp(command->word, word) == 0
			 : command->mode == mode)
			return command;
	return NULL;
}

static bool refuse_argument(const struct subcommand *command, const char *extra, struct error *err)
{
	struct nearest nearest = { .wanted = extra };
	const char *name = mode_name(command->mode);

	for (const struct subcommand *other = command_table; other->run; other++)
		if (other->word)
			nearest_offer(&nearest, other->word);
	if (command->mode == MODE_LIVE && nearest.best)
		return error_usage(
			err, "unexpected '%s'; did you mean 'samptop %s'? That word comes first",
			extra, nearest.best);
	if (command->mode & MODES_COLLECTING)
		return error_usage(
			err, "unexpected '%s'; to run it as a command, put -- before it: %s -- %s",
			extra, name, extra);
	return error_usage(err, "unexpected '%s'; usage: %s %s", extra, name, command->synopsis);
}

static bool check_arguments(const struct subcommand *command, const struct strlist *arguments,
			    struct error *err)
{
	if (arguments->count > command->most_arguments)
		return refuse_argument(command, arguments->items[command->most_arguments], err);
	return arguments->count >= command->least_arguments ||
	       error_usage(err, "usage: %s %s", mode_name(command->mode), command->synopsis);
}

/* The topic of vtl's `-help -c sampling` or `-help -v sampling`; else 0. */
static char vtl_help_topic(char **argv)
{
	bool is_help = argv[0] && (strcmp(argv[0], "-help") == 0 || strcmp(argv[0], "--help") == 0);

	if (!is_help || !argv[1] || (argv[2] && (strcmp(argv[2], "sampling") != 0 || argv[3])))
		return 0;
	return strcmp(argv[1], "-c") == 0 || strcmp(argv[1], "-v") == 0 ? argv[1][1] : 0;
}

static int run(char **argv, struct error *err)
{
	char topic = vtl_help_topic(argv);

	if (topic == 'c')
		list_events(NULL, NULL, false, err);
	if (topic == 'v')
		help_print_views();
	if (topic)
		return err->kind;

	bool help_word = *argv && strcmp(*argv, "help") == 0;

	argv += help_word;
	const struct subcommand *command = *argv ? find_command(*argv, 0) : NULL;
	AUTO(options_deinit) struct options options = { 0 };

	if (!options_parse(&options, command ? command->mode : MODES_PLAIN, argv + !!command, err))
		return err->kind;
	AUTO(code_library_cleanup)
	struct code_library *code = options.code =
		code_library_new(&(struct code_library_options){ .folders = &options.source_dirs });

	command = find_command(NULL, options.mode);
	if (options.mode != MODE_SERVE)
		mem_keep_freed();
	if (options.help || help_word)
		help_print(command, command->mode == MODE_LIVE ? command_table : NULL);
	else if (options.version)
		puts(PACKAGE_STRING);
	else if (check_arguments(command, &options.arguments, err))
		return command->run(&options, err);
	return err->kind;
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	sigset_t quiet;

	/* A closed pipe or a file size limit is an error from write(), so that work is finished. */
	sigemptyset(&quiet);
	sigaddset(&quiet, SIGPIPE);
	sigaddset(&quiet, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &quiet, NULL);

	int status = run(argv + (argc > 0), &err);

	if (!err.kind && !stdout_flush(&err) && err.kind)
		status = err.kind;
	if (err.kind)
		log_message("%s", err.text);
	return status;
}
