/* A cmocka fixture that records a scene into a result file, and reads the file back. */
#pragma once

#include "samptop/store/result.h"
#include "scene.h"
#include "spell.h"
#include "unit.h"

#define reel_test(test) cmocka_unit_test_setup_teardown(test, reel_setup, reel_teardown)

struct reel {
	char *folder, *path;
	struct scene *scene;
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

int reel_setup(void **state);
int reel_teardown(void **state);

/* Writes the scene's open interval. */
void reel_tick(struct reel *reel);
void reel_finish(struct reel *reel);
/* Opens the file and reads all of it. False if it is refused. */
bool reel_read(struct reel *reel);
/* The same, after replacing the file's contents. */
bool reel_read_bytes(struct reel *reel, const void *bytes, size_t size);
