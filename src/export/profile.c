#include "profile.h"

#include <math.h>

bool profile_find_event(const struct report_summary *summary, const char *name, size_t *index,
			struct error *err)
{
	if (!summary->interval_count)
		return error_set(err, "the result has no samples in that time");
	if (summary->time != TIME_RUNNING && !summary->can_have_waits)
		return error_usage(err, NO_WAITS_ADVICE);
	int found = name ? report_find_event(summary, name, err) : summary->reference;

	if (found < 0)
		return false;
	*index = (size_t)found;
	if (summary->events[found].unlike)
		return error_usage(
			err,
			"%s does not add up over these CPUs: choose machines with --where Host=NAME, or another event with -e",
			summary->events[found].name);
	return summary->events[found].collected ||
	       error_usage(err, "%s was not collected in that time: name another event with -e",
			   summary->events[found].name);
}

uint64_t round_with_carry(double estimate, double *carry)
{
	if (!(estimate > 0))
		return 0;
	double exact = fmin(estimate, 0x1p62) + *carry, whole = floor(exact + 0.5);

	*carry = exact - whole;
	return (uint64_t)whole;
}
