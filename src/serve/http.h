/* An HTTP server on libmicrohttpd, within fixed limits, for one thread and its own poll(). */
#pragma once

#include <stdint.h>

#include "samptop/base/error.h"
#include "samptop/base/strings.h"

enum http_status {
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_BAD_METHOD = 405,
	HTTP_TOO_LARGE = 413,
	HTTP_TOO_MANY_REQUESTS = 429,
	HTTP_UNAVAILABLE = 503,
};

struct http;
/* It lasts until it is answered. */
struct http_request;

/* Gets each GET and HEAD, and must answer or defer it. */
typedef void http_handler(void *context, struct http_request *request, const char *path);

/* Loads the library, which every other command is spared. */
struct http *http_new(struct error *err);
/* Takes the socket. */
bool http_start(struct http *http, int listen_fd, http_handler *handle, void *context,
		struct error *err);
/* No request may still be deferred. */
void http_free(struct http *http);

/* Readable when http_run() has work. */
int http_fd(const struct http *http);
/* Does what can be done without waiting, and returns the milliseconds until it must be called
 * again, or -1. */
int http_run(struct http *http);

/* A bearer token, or the password of basic authentication; for the caller to free. Or NULL. */
char *http_request_secret(struct http_request *request);
/* NULL if the query has none. */
const char *http_request_argument(struct http_request *request, const char *name);
/* The answer will come after the handler has returned. */
void http_defer(struct http_request *request);

/* One line of plain text. */
void http_answer_text(struct http_request *request, enum http_status status, const char *format,
		      ...) PRINTF_LIKE(3, 4);
/* Takes the descriptor of a file, to be saved as `name`. */
void http_answer_file(struct http_request *request, int fd, uint64_t size, const char *name);

/* Appends more of the body; false at its end. */
typedef bool http_body_writer(void *state, struct strbuf *out);

/* Writes the body as the client reads it. Takes `state`, and frees it with free(). */
void http_answer_stream(struct http_request *request, const char *type, http_body_writer *write,
			void *state);
