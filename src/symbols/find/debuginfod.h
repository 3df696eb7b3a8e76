/* Downloads debug files from the servers in $DEBUGINFOD_URLS, one at a time, on a thread of its
 * own. Only debuginfod_fetch() waits for the network. Safe from any thread. */
#pragma once

#include "../elf/elf_file.h"

struct debuginfod;

struct debuginfod_download {
	char build_id[ELF_BUILD_ID_SIZE];
	char *name;
	/* Checked to belong. NULL if they were not to be had. */
	struct elf_file *debug, *shared_dwarf;
	/* The binary itself, if it was wanted. */
	bool wants_code;
	struct elf_file *code;
};

void debuginfod_download_deinit(struct debuginfod_download *download);

/* Whether libdebuginfod is there. Loads it. */
bool debuginfod_available(void);
/* NULL if it is not. */
struct debuginfod *debuginfod_new(void);
/* Never waits: with a download under way, it leaves the thread and its memory to the exit. */
void debuginfod_free(struct debuginfod *debuginfod);

void debuginfod_ask(struct debuginfod *debuginfod, const char *build_id, const char *name);
/* Downloads and waits, for a caller that never uses debuginfod_ask(). */
struct debuginfod_download debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id,
					    bool with_code);
/* Hands over a download that has ended, well or not. */
bool debuginfod_take(struct debuginfod *debuginfod, struct debuginfod_download *download);
/* A line on the download under way, to be freed; or NULL. */
char *debuginfod_progress(struct debuginfod *debuginfod);
