#include "samptop/selftest/verdicts.h"

void selftest_verdicts_deinit(struct selftest_verdicts *verdicts)
{
	vec_each (check, &verdicts->checks) {
		free(check->name);
		free(check->why);
	}
	vec_each (skid, &verdicts->skids)
		free(skid->event);
	vec_deinit(&verdicts->checks);
	vec_deinit(&verdicts->skids);
}

size_t selftest_count(const struct selftest_verdicts *verdicts, enum verdict verdict)
{
	size_t count = 0;

	vec_each (check, &verdicts->checks)
		count += check->verdict == verdict;
	return count;
}
