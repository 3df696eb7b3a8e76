#include "http.h"

#include <dlfcn.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "samptop/base/text.h"

#define LIBRARY "libmicrohttpd.so.12"
/* clang-format off */
#define FUNCTIONS(each) \
	each(MHD_start_daemon) each(MHD_stop_daemon) each(MHD_get_daemon_info) each(MHD_run) \
	each(MHD_get_timeout) each(MHD_get_connection_info) each(MHD_lookup_connection_value) \
	each(MHD_basic_auth_get_username_password) each(MHD_free) each(MHD_suspend_connection) \
	each(MHD_resume_connection) each(MHD_create_response_from_buffer) \
	each(MHD_create_response_from_fd64) each(MHD_create_response_from_callback) \
	each(MHD_add_response_header) each(MHD_queue_response) each(MHD_destroy_response)
/* clang-format on */
#define DECLARE(name) __typeof__(name) *(name);
#define RESOLVE(name) &&(http->name = dlsym(http->library, #name))

enum {
	MAX_CONNECTIONS = 200,
	/* Those that were dropped, and which the library has yet to close. */
	CLOSING_CONNECTIONS = 32,
	/* A request's line and headers must fit, with room to spare. */
	CONNECTION_BYTES = 16 << 10,
	IDLE_SECONDS = 20,
	STREAM_BLOCK_BYTES = 4 << 10,
};

/* One for each connection, which has one request at a time. */
struct http_request {
	struct http *http;
	struct MHD_Connection *connection;
	/* It is listed unless it was dropped or is deferred. */
	TAILQ_ENTRY(http_request) link;
	bool listed, deferred;
	/* The answer to a deferred request, until the library asks again. */
	struct MHD_Response *response;
	unsigned status;
};

struct http {
	void *library;
	struct MHD_Daemon *daemon;
	http_handler *handle;
	void *context;
	/* The one that has gone longest without a request comes first. */
	TAILQ_HEAD(, http_request) connections;
	unsigned listed_count, deferred_count;
	FUNCTIONS(DECLARE)
};

struct http *http_new(struct error *err)
{
	struct http *http = mem_new(1, sizeof *http);

	TAILQ_INIT(&http->connections);
	http->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (http->library FUNCTIONS(RESOLVE))
		return http;
	http_free(http);
	error_set(err, "serving needs " LIBRARY
		       ": install libmicrohttpd12 (Debian) or libmicrohttpd (Fedora)");
	return NULL;
}

void http_free(struct http *http)
{
	if (!http)
		return;
	if (http->daemon)
		http->MHD_stop_daemon(http->daemon);
	if (http->library)
		dlclose(http->library);
	free(http);
}

static void unlist(struct http_request *request)
{
	if (!request->listed)
		return;
	TAILQ_REMOVE(&request->http->connections, request, link);
	request->http->listed_count--;
	request->listed = false;
}

static void list_last(struct http_request *request)
{
	unlist(request);
	TAILQ_INSERT_TAIL(&request->http->connections, request, link);
	request->http->listed_count++;
	request->listed = true;
}

/* At its limit the library accepts nobody, so slow clients could keep all others out. */
static void drop_oldest(struct http *http)
{
	struct http_request *oldest = TAILQ_FIRST(&http->connections);

	shutdown(
		http->MHD_get_connection_info(oldest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd,
		SHUT_RDWR);
	unlist(oldest);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode change)
{
	struct http *http = context;
	struct http_request *request = *state;

	if (change == MHD_CONNECTION_NOTIFY_STARTED) {
		if (http->listed_count + http->deferred_count >= MAX_CONNECTIONS)
			drop_oldest(http);
		*state = request = mem_new(1, sizeof *request);
		*request = (struct http_request){ http, connection };
		list_last(request);
		return;
	}
	unlist(request);
	if (request->response)
		http->MHD_destroy_response(request->response);
	free(request);
}

static bool has_body(struct http_request *request)
{
	struct http *http = request->http;
	const char *length = http->MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
							       MHD_HTTP_HEADER_CONTENT_LENGTH);

	return (length && strcmp(length, "0") != 0) ||
	       http->MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
						 MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

/* It is called for the headers, at the request's end, and again after a deferral. An answer to the
 * first call closes the connection, with nothing more read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method,
				  const char *version __attribute__((unused)),
				  const char *body __attribute__((unused)),
				  size_t *body_size __attribute__((unused)), void **begun)
{
	struct http *http = context;
	struct http_request *request =
		http->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
		http_answer_text(request, HTTP_BAD_METHOD, "only GET is served");
	} else if (has_body(request)) {
		http_answer_text(request, HTTP_TOO_LARGE, "a request may have no body");
	} else if (!*begun) {
		*begun = request;
		return MHD_YES;
	} else if (!request->response) {
		list_last(request);
		http->handle(http->context, request, path);
	}
	if (!request->response)
		return request->deferred ? MHD_YES : MHD_NO;
	enum MHD_Result queued =
		http->MHD_queue_response(connection, request->status, request->response);

	http->MHD_destroy_response(TAKE(request->response));
	return queued;
}

bool http_start(struct http *http, int listen_fd, http_handler *handle, void *context,
		struct error *err)
{
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listen_fd },
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS + CLOSING_CONNECTIONS },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http },
		{ MHD_OPTION_END },
	};

	http->handle = handle;
	http->context = context;
	http->daemon =
		http->MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
				       on_request, http, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	return http->daemon || error_set(err, "cannot start the server; see 'ulimit -n'");
}

int http_fd(const struct http *http)
{
	return http->MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int http_run(struct http *http)
{
	MHD_UNSIGNED_LONG_LONG timeout_ms;

	http->MHD_run(http->daemon);
	return http->MHD_get_timeout(http->daemon, &timeout_ms) ? (int)MIN(timeout_ms, INT_MAX)
								: -1;
}

char *http_request_secret(struct http_request *request)
{
	static const char scheme[] = "Bearer ";
	struct http *http = request->http;
	const char *header = http->MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND,
							       MHD_HTTP_HEADER_AUTHORIZATION);
	char *password = NULL;

	if (header && strncasecmp(header, scheme, strlen(scheme)) == 0) {
		AUTO_FREE char *rest = str_dup(header + strlen(scheme));

		return str_dup(text_trim(rest));
	}
	http->MHD_free(http->MHD_basic_auth_get_username_password(request->connection, &password));
	char *secret = str_dup(password);

	http->MHD_free(password);
	return secret;
}

const char *http_request_argument(struct http_request *request, const char *name)
{
	return request->http->MHD_lookup_connection_value(request->connection,
							  MHD_GET_ARGUMENT_KIND, name);
}

void http_defer(struct http_request *request)
{
	unlist(request);
	request->deferred = true;
	request->http->deferred_count++;
	request->http->MHD_suspend_connection(request->connection);
}

static void add_header(struct http_request *request, const char *name, const char *value)
{
	if (request->response)
		request->http->MHD_add_response_header(request->response, name, value);
}

static void answer(struct http_request *request, unsigned status, const char *type,
		   struct MHD_Response *response)
{
	request->status = status;
	request->response = response;
	add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	add_header(request, "X-Content-Type-Options", "nosniff");
	add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	if (!request->deferred)
		return;
	request->deferred = false;
	request->http->deferred_count--;
	list_last(request);
	request->http->MHD_resume_connection(request->connection);
}

void http_answer_text(struct http_request *request, enum http_status status, const char *format,
		      ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	AUTO_FREE char *line = str_format("%s\n", text);

	answer(request, status, "text/plain; charset=utf-8",
	       request->http->MHD_create_response_from_buffer(strlen(line), line,
							      MHD_RESPMEM_MUST_COPY));
	/* Only with this does pprof show the text of an error. */
	add_header(request, "X-Go-Pprof", "1");
	if (status == HTTP_UNAUTHORIZED)
		add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"samptop\"");
	if (status == HTTP_BAD_METHOD)
		add_header(request, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
}

void http_answer_file(struct http_request *request, int fd, uint64_t size, const char *name)
{
	AUTO_FREE char *disposition = str_format("attachment; filename=\"%s\"", name);

	answer(request, MHD_HTTP_OK, "application/octet-stream",
	       request->http->MHD_create_response_from_fd64(size, fd));
	add_header(request, "Content-Disposition", disposition);
}

struct body_stream {
	http_body_writer *write;
	void *state;
	struct strbuf unsent;
};

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
	struct body_stream *stream = context;
	struct strbuf *unsent = &stream->unsent;

	(void)position;
	while (unsent->length < MIN(room, STREAM_BLOCK_BYTES) &&
	       stream->write(stream->state, unsent))
		continue;
	size_t size = MIN(unsent->length, room);

	if (!size)
		return MHD_CONTENT_READER_END_OF_STREAM;
	memcpy(out, unsent->data, size);
	memmove(unsent->data, unsent->data + size, unsent->length - size);
	strbuf_truncate(unsent, unsent->length - size);
	return (ssize_t)size;
}

static void free_stream(void *context)
{
	struct body_stream *stream = context;

	strbuf_deinit(&stream->unsent);
	free(stream->state);
	free(stream);
}

void http_answer_stream(struct http_request *request, const char *type, http_body_writer *write,
			void *state)
{
	struct body_stream *stream = mem_new(1, sizeof *stream);

	*stream = (struct body_stream){ write, state };
	answer(request, MHD_HTTP_OK, type,
	       request->http->MHD_create_response_from_callback(
		       MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, stream, free_stream));
}
