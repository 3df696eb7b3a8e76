/* Downloads debug files from the servers in $DEBUGINFOD_URLS, one at a time, on a thread of its
 * own. Nothing here waits for the network. Safe from any thread. */
#pragma once

#include "../elf/elf_file.h"

struct fetcher;

struct download {
	char build_id[ELF_BUILD_ID_SIZE];
	char *name;
	/* Checked to belong. NULL if they were not to be had. */
	struct elf_file *debug, *shared_dwarf;
};

void download_deinit(struct download *download);

/* Whether libdebuginfod is there. Loads it. */
bool fetcher_available(void);
/* NULL if it is not. */
struct fetcher *fetcher_new(void);
/* Abandons a download under way. */
void fetcher_free(struct fetcher *fetcher);

void fetcher_ask(struct fetcher *fetcher, const char *build_id, const char *name);
/* Hands over a download that has ended, well or not. */
bool fetcher_take(struct fetcher *fetcher, struct download *download);
/* A line on the download under way, to be freed; or NULL. */
char *fetcher_progress(struct fetcher *fetcher);
