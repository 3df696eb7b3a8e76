#include "samptop/selftest/findings.h"

void selftest_findings_deinit(struct selftest_findings *findings)
{
	vec_each (check, &findings->checks) {
		free(check->name);
		free(check->why);
	}
	vec_each (skid, &findings->skids)
		free(skid->event);
	vec_deinit(&findings->checks);
	vec_deinit(&findings->skids);
}

size_t selftest_count(const struct selftest_findings *findings, enum verdict verdict)
{
	size_t count = 0;

	vec_each (check, &findings->checks)
		count += check->verdict == verdict;
	return count;
}
