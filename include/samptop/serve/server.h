/* The server: an activity's results as Prometheus counters and pprof profiles. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/run/notice.h"

#define SERVER_DEFAULT_ADDRESS "127.0.0.1:9746"

/* What it points to must outlive the server. */
struct server_options {
	const char *folder, *activity;
	const char *address;
	/* May be NULL. */
	const char *token_file;
	struct notice_listener listener;
};

struct server;

/* Fails if a library that serving needs is missing. */
bool server_check(struct error *err);
/* Listens, and begins to follow the results. */
struct server *server_new(const struct server_options *options, struct error *err);
void server_free(struct server *server);
/* Answers requests until `stop_fd` is readable. */
void server_run(struct server *server, int stop_fd);
