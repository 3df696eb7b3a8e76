/* `samptop serve`: an activity's results for Prometheus and for scrapers of pprof. */
#include <errno.h>
#include <string.h>

#include "commands.h"
#include "log.h"
#include "samptop/serve/server.h"
#include "samptop/store/folder.h"
#include "signals.h"

static void log_notice(void *context, enum notice_kind kind, const char *text)
{
	(void)context;
	(void)kind;
	log_message("%s", text);
}

int cmd_serve(struct options *options, struct error *err)
{
	const char *activity =
		options->arguments.count ? options->arguments.items[0] : options_activity(options);
	AUTO_FREE char *folder = folder_default(err);
	AUTO_CLOSE int signal_fd = signals_open();

	if (signal_fd < 0)
		error_set(err, "cannot start: %s; see 'ulimit -n'", strerror(errno));
	if (err->kind)
		return err->kind;
	struct server *server = server_new(
		&(struct server_options){ .folder = folder,
					  .activity = activity,
					  .address = options->listen ? options->listen
								     : SERVER_DEFAULT_ADDRESS,
					  .token_file = options->token_file,
					  .listener = { log_notice } },
		err);

	if (!server)
		return err->kind;
	do
		server_run(server, signal_fd);
	while (!signals_read(signal_fd).number);
	server_free(server);
	return 0;
}
