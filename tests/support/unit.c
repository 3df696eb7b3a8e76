#include "unit.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>

void unit_check_near(double value, double expected, double tolerance, const char *file, int line)
{
	if (fabs(value - expected) <= tolerance)
		return;
	print_error("%g is not within %g of %g\n", value, tolerance, expected);
	_fail(file, line);
}

void unit_check_contains(const char *text, const char *part, const char *file, int line)
{
	if (text && strstr(text, part))
		return;
	print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
	_fail(file, line);
}

char *scratch_new(void)
{
	const char *parent = getenv("TMPDIR");
	char *folder = str_format("%s/samptop-test.XXXXXX", parent ? parent : "/tmp");

	assert_non_null(mkdtemp(folder));
	return folder;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
	(void)info, (void)kind, (void)walk;
	return remove(path);
}

void scratch_remove(char **folder)
{
	if (*folder)
		nftw(*folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(TAKE(*folder));
}

void scratch_write(const char *folder, const char *relative, const char *text)
{
	AUTO_FREE char *path = str_format("%s/%s", folder, relative);

	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	AUTO_FCLOSE FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
}
