/* The unwind tables that even stripped files keep: the bounds of functions, and for each an entry
 * that says how to find its caller. */
#pragma once

#include "../spans.h"
#include "lazy_section.h"
#include "samptop/base/keyset.h"
#include "samptop/symbols/fde.h"

/* Zeroed, it has no entries. */
struct eh_frame {
	struct lazy_section contents;
	/* What entries have in common, by its offset. */
	struct keyset commons;
};

/* Adds a span for each entry of `.eh_frame`. Borrows the file. */
void eh_frame_init(struct eh_frame *frames, const struct elf_file *file, struct spans *spans);
void eh_frame_deinit(struct eh_frame *frames);
/* Reads the entry of one of those spans, all but its `address`. It lasts as long as `frames`. */
bool eh_frame_entry(struct eh_frame *frames, const struct span *span, struct fde *entry);
