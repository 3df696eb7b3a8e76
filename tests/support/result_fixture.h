/* A cmocka fixture that records a run into a result file, and reads the file back. */
#pragma once

#include "../../src/store/frame.h"
#include "dump_interval.h"
#include "samptop/store/result.h"
#include "synthetic_run.h"
#include "unit.h"

#define result_fixture_test(test)                                                                  \
	cmocka_unit_test_setup_teardown(test, result_fixture_setup, result_fixture_teardown)

struct result_fixture {
	char *folder, *path;
	struct synthetic_run *run;
	struct result_writer *writer;
	/* Each interval as it was when it was written, and the file's size after it. */
	struct strlist written;
	VEC(size_t) sizes;
	/* The file, once it is finished. */
	struct strbuf bytes;

	/* What the last reading found. */
	struct result *result;
	struct strlist read;
	char *warning;
	struct error error;
};

int result_fixture_setup(void **state);
int result_fixture_teardown(void **state);

/* Writes the run's open interval. */
void result_fixture_tick(struct result_fixture *fixture);
/* Adds a wait, which has a weight, a detail and call sites, to the open interval. */
void result_fixture_add_wait(struct result_fixture *fixture);
void result_fixture_finish(struct result_fixture *fixture);
/* Opens the file and reads all of it. False if it is refused. */
bool result_fixture_read(struct result_fixture *fixture);
/* The same, after replacing the file's contents. */
bool result_fixture_read_bytes(struct result_fixture *fixture, const void *bytes, size_t size);

/* Changes the uncompressed body of a frame. */
typedef void body_editor(const struct file_frame *frame, struct strbuf *body, const void *context);

/* Reads the finished file with every body edited, and with sound checksums. */
bool result_fixture_read_edited(struct result_fixture *fixture, body_editor *edit,
				const void *context);
