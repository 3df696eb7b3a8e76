/* A row's names as text, for the caller to free. Those with a `width` fit in so many columns. */
#pragma once

#include "samptop/query/report.h"

/* With the number of threads, `name*4`. */
char *row_thread_text(const struct row_info *row, int width);
/* With the number of processes, likewise. */
char *row_program_text(const struct row_info *row, int width);
/* Gives up the program's folder first. Empty if it is unknown. */
char *row_command_text(const struct row_info *row, int width);
char *row_reason_text(const struct row_info *row, int width);
char *row_holder_text(const struct row_info *row, int width);
/* With the container, if there is one. */
char *row_cgroup_text(const struct row_info *row, int width);
/* With `[k]` for the kernel's. */
char *row_function_text(const struct row_info *row, int width);
char *row_inlined_text(const struct row_info *row, int width);
/* The function whose source the row is in, marked if it is an inlined one. */
char *row_frame_text(const struct row_info *row, int width);
/* `file.c:12`. */
char *row_line_text(const struct row_info *row, int width);
/* A command line from the program's own name on. Not a copy. */
const char *command_without_folder(const char *command);
/* A few words, for a breadcrumb. */
char *row_label(const struct row_info *row);
/* Everything that names the row. */
char *row_full_name(const struct row_info *row);
