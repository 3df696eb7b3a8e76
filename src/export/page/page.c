/* A diagnosis as one HTML file that needs nothing else. All that comes from the result is in one
 * block of JSON, which the scripts only ever show as text. */
#include <string.h>

#include "../formats.h"
#include "../json_values.h"
#include "page_data.h"

enum { SIGNIFICANT_DIGITS = 4 };

/* Made from page.html, with the style and the scripts in their places. */
extern const char page_template[];
static const char data_mark[] = "@data@";

/* Without a `<`, no name can end the block or begin a comment in it. */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc(text[i], out);
	return 0;
}

bool write_diagnosis_html(FILE *out, const struct diagnosis *diagnosis, struct error *err)
{
	const struct run_info *run = &diagnosis->timeline->run, *machine = diagnosis->machine;
	json_auto_t *data = diagnosis_to_json(diagnosis, err);

	if (!data || json_object_set_new(data, "timeline", page_timeline(diagnosis, err)) ||
	    json_object_set_new(data, "flame", page_flame(diagnosis, err)) ||
	    json_object_set_new(data, "tables", page_tables(diagnosis, err)))
		return false;
	json_object_set_new(data, "machine",
			    json_pack("{s:s, s:i, s:s, s:b, s:s?, s:s}", "cpu",
				      machine ? machine->cpu_model : "", "cpus",
				      (int)diagnosis->cpu_count, "kernel",
				      machine ? machine->kernel : "", "partial",
				      run->partial && !run->imported, "untimed_event",
				      diagnosis->untimed_event, "samptop", PACKAGE_STRING));
	const char *mark = strstr(page_template, data_mark);

	fwrite(page_template, 1, (size_t)(mark - page_template), out);
	json_dump_callback(data, write_escaped, out,
			   JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	fputs(mark + strlen(data_mark), out);
	return true;
}
