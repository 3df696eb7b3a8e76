/* The rules. Each adds the findings of some kinds, from the sites of the processes of one name, or
 * from all. */
#pragma once

#include "inquiry.h"

/* hot and kernel. */
void find_busy_code(struct inquiry *inquiry, const struct site_set *process);
void find_serial(struct inquiry *inquiry, const struct site_set *process);
/* lock and deadlock. */
void find_locks(struct inquiry *inquiry, const struct site_set *process);
/* disk and network. */
void find_slow_io(struct inquiry *inquiry, const struct site_set *process);
void find_throttling(struct inquiry *inquiry, const struct site_set *process);
/* Also kernel, where that could not be sampled. */
void find_blind_spots(struct inquiry *inquiry, const struct site_set *process);

/* run-queue and steal. */
void find_cpu_shortage(struct inquiry *inquiry);
/* kernel. Returns the sites that it has not explained. */
struct site_set find_short_processes(struct inquiry *inquiry);
void find_ratios(struct inquiry *inquiry);

/* Applies them all, and ranks what they find. */
void inquiry_find_all(struct inquiry *inquiry);
