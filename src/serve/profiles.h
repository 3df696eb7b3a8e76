/* Requests for a pprof profile: each waits until its seconds have been recorded, and is then
 * written in the background, to a file, so that a slow client holds no memory. */
#pragma once

#include "http.h"

struct profiles;

/* Borrows its arguments. */
struct profiles *profiles_new(const char *folder, const char *activity, struct error *err);
/* Answers those that still wait with an error. */
void profiles_free(struct profiles *profiles);

/* `now_ns` is the present on the recording's wall clock. */
void profiles_request(struct profiles *profiles, struct http_request *request, uint64_t now_ns);
/* Readable when profiles_run() has work. */
int profiles_fd(const struct profiles *profiles);
void profiles_run(struct profiles *profiles);
/* How soon profiles_run() is due, or -1. */
int profiles_timeout_ms(const struct profiles *profiles);
