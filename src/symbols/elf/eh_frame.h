/* The unwind tables that even stripped files keep: the bounds of functions, and for each a frame
 * description entry (FDE) that says how to find its caller. `.debug_frame` has nearly the same
 * form. */
#pragma once

#include "address_ranges.h"
#include "elf_file.h"
#include "samptop/base/keyset.h"
#include "samptop/symbols/fde.h"

/* Zeroed, it has no entries. */
struct eh_frame {
	const struct elf_file *file;
	struct elf_section section;
	/* It is `.debug_frame`; and that was compressed, so `bytes` has all of it. */
	bool debug, unpacked;
	/* Only the pages that are asked for are read and take room. A read for each FDE instead
	 * would cost a tenth more CPU time while a compiler is unwound. */
	uint8_t *bytes;
	bool *pages_read;
	size_t bytes_read;
	/* The common information entries (CIEs), by their offsets. */
	struct keyset cies;
};

/* Adds a range for each FDE of `.eh_frame`. Borrows the file. */
void eh_frame_init(struct eh_frame *frames, const struct elf_file *file,
		   struct address_ranges *ranges);
/* The same for `.debug_frame`. */
void eh_frame_init_debug(struct eh_frame *frames, const struct elf_file *file,
			 struct address_ranges *ranges);
void eh_frame_deinit(struct eh_frame *frames);
/* Reads the FDE of one of those ranges, all but its `address`. It lasts as long as `frames`. */
bool eh_frame_read_fde(struct eh_frame *frames, const struct code_range *range, struct fde *fde);
