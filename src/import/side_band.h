/* Turns a file's records of tasks, mappings and kernel code into the resolver's. */
#pragma once

#include "recording.h"
#include "samptop/resolve/resolver.h"

/* Passes over any other record. False if it is too short. */
bool side_band_send(struct resolver *resolver, const struct recording *recording,
		    const struct file_record *record, uint64_t time_ns);
void side_band_send_cgroup(struct resolver *resolver, const struct record_sample *sample,
			   const char *path);
