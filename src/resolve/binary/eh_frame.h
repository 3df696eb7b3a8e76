/* The bounds of functions, from the unwinding tables that even stripped files keep. */
#pragma once

#include "elf_file.h"
#include "spans.h"

/* Adds a span for each entry of `.eh_frame`. */
void eh_frame_read(const struct elf_file *file, struct spans *spans);
