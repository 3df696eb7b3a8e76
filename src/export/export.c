#include <strings.h>

#include "formats.h"
#include "samptop/export/export.h"

const struct table_format *export_table_format(const char *name, struct error *err)
{
	static const struct table_format formats[] = {
		{ "table", true, write_text_table },
		{ "csv", false, write_csv },
		{ "json", false, write_json },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	error_usage(err, "there is no table format '%s': use table, csv or json", name);
	return NULL;
}

const struct report_format *export_report_format(const char *name, struct error *err)
{
	static const struct report_format formats[] = {
		{ "text", write_diagnosis_text },
		{ "json", write_diagnosis_json },
		{ "html", write_diagnosis_html },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	error_usage(err, "there is no report format '%s': use text, json or html", name);
	return NULL;
}

const struct profile_format *export_profile_format(const char *name, struct error *err)
{
	static const struct profile_format formats[] = {
		{ "folded", false, write_folded },
		{ "pprof", true, write_pprof },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	error_usage(err, "there is no export format '%s': use folded or pprof", name);
	return NULL;
}
