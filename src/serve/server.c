#include "samptop/serve/server.h"

#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "follower.h"
#include "listener.h"
#include "metrics.h"
#include "profiles.h"
#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "token.h"

/* Following takes at most about one part in so many of a CPU, by looking less often. */
enum { FOLLOW_REST_FACTOR = 200 };
#define LEAST_REST_NS (200 * NS_PER_MS)
#define MOST_REST_NS (5 * NS_PER_S)

struct server {
	struct server_options options;
	struct token token;
	struct counters *counters;
	struct follower *follower;
	struct job_queue *following;
	struct error last_problem;
	struct profiles *profiles;
	struct http *http;
};

static void count_span(void *context, struct timeline *timeline, struct span span)
{
	struct server *server = context;

	metrics_add(server->counters, timeline, span, server->options.token_file);
}

/* Returns the CPU time that it took. */
static uint64_t follow(struct server *server)
{
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct error err = { 0 };

	if (!follower_poll(server->follower, count_span, server, &err) &&
	    strcmp(err.text, server->last_problem.text) != 0) {
		notice_send(&server->options.listener, NOTICE_PROBLEM, "warning: %s", err.text);
		server->last_problem = err;
	}
	mem_release_freed();
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

static void follow_job(void *context, void *unused)
{
	struct server *server = context;
	uint64_t rest_ns = LEAST_REST_NS;

	(void)unused;
	while (job_queue_sleep(server->following, clock_ns(CLOCK_MONOTONIC) + rest_ns, false)) {
		uint64_t due_ns = follow(server) * FOLLOW_REST_FACTOR;

		rest_ns = MIN(MAX(due_ns, LEAST_REST_NS), MOST_REST_NS);
	}
}

struct scrape {
	struct counters *counters;
	struct counters_position position;
};

static bool write_metrics(void *state, struct strbuf *out)
{
	struct scrape *scrape = state;

	return counters_write_next(scrape->counters, &scrape->position, out);
}

static void handle(void *context, struct http_request *request, const char *path)
{
	struct server *server = context;
	bool has_token = server->options.token_file;
	AUTO_FREE char *secret = http_request_secret(request);

	if (has_token && !token_matches(&server->token, secret))
		http_answer_text(request, HTTP_UNAUTHORIZED,
				 "give the token, as a bearer token or as the password");
	else if (strcmp(path, "/metrics") == 0)
		http_answer_stream(
			request, "text/plain; version=0.0.4; charset=utf-8", write_metrics,
			mem_dup(&(struct scrape){ server->counters }, 1, sizeof(struct scrape)));
	else if (strcmp(path, "/debug/pprof/profile") != 0)
		http_answer_text(request, HTTP_NOT_FOUND,
				 "samptop serves /metrics and /debug/pprof/profile?seconds=N");
	else if (has_token)
		profiles_request(server->profiles, request, follower_now_ns(server->follower));
	else
		http_answer_text(request, HTTP_FORBIDDEN,
				 "profiles are private; start samptop serve with --token-file");
}

bool server_check(struct error *err)
{
	struct http *http = http_new(err);
	bool found = http;

	http_free(http);
	return found;
}

static bool start(struct server *server, struct error *err)
{
	const struct server_options *options = &server->options;

	if (options->token_file && !token_read(&server->token, options->token_file, err))
		return false;
	server->http = http_new(err);
	if (server->http)
		server->follower = follower_new(options->folder, options->activity, err);
	if (server->follower)
		server->profiles = profiles_new(options->folder, options->activity, err);
	int fd = server->profiles ? listener_open(options->address, !options->token_file, err) : -1;

	if (fd < 0 || !http_start(server->http, fd, handle, server, err))
		return false;
	AUTO_FREE char *address = listener_address(fd);

	/* Before any scrape, which would take the backlog for a burst. */
	follow(server);
	job_queue_add(server->following, follow_job, NULL);
	notice_send(&options->listener, NOTICE_INFO, "serving %s/%s at http://%s/metrics%s",
		    options->folder, options->activity, address,
		    options->token_file ? " and /debug/pprof/profile"
					: "; functions and profiles need --token-file");
	return true;
}

struct server *server_new(const struct server_options *options, struct error *err)
{
	struct server *server = mem_new(1, sizeof *server);

	/* Else following and profiles would each keep a heap of their own. */
	mallopt(M_ARENA_MAX, 1);
	server->options = *options;
	server->counters = counters_new();
	server->following = job_queue_new("samptop-follow", 0, server);
	if (start(server, err))
		return server;
	server_free(server);
	return NULL;
}

void server_free(struct server *server)
{
	job_queue_free(server->following);
	profiles_free(server->profiles);
	http_free(server->http);
	follower_free(server->follower);
	counters_free(server->counters);
	free(server);
}

void server_run(struct server *server, int stop_fd)
{
	struct pollfd fds[] = { { stop_fd, POLLIN },
				{ http_fd(server->http), POLLIN },
				{ profiles_fd(server->profiles), POLLIN } };

	while (!fds[0].revents) {
		/* First, so that its answers are sent at once. */
		profiles_run(server->profiles);
		/* As unsigned, -1 is the longest wait. */
		unsigned http_ms = (unsigned)http_run(server->http);
		unsigned profiles_ms = (unsigned)profiles_timeout_ms(server->profiles);

		poll(fds, ARRAY_SIZE(fds), (int)MIN(http_ms, profiles_ms));
	}
}
