/* A diagnosis as JSON. Times are in seconds, and shares from 0 to 1. */
#include "formats.h"
#include "json_values.h"
#include "samptop/base/clock.h"

enum { SIGNIFICANT_DIGITS = 6 };

static json_t *json_seconds(const struct diagnosis *diagnosis, double ns)
{
	return json_known(diagnosis->untimed_event ? NAN : ns / NS_PER_S);
}

static json_t *json_texts(const struct strlist *texts)
{
	json_t *array = json_array();

	vec_each (text, texts)
		json_array_append_new(array, json_string(*text));
	return array;
}

static json_t *add_amounts(json_t *object, const struct diagnosis *diagnosis, struct value time,
			   struct value share)
{
	json_object_set_new(object, "share", json_known(share.number));
	json_object_set_new(object, "share_low", json_known(share.low));
	json_object_set_new(object, "share_high", json_known(share.high));
	json_object_set_new(object, "seconds", json_seconds(diagnosis, time.number));
	return object;
}

/* With the options that make `samptop view` print its table. */
static json_t *json_evidence(const struct finding_evidence *evidence)
{
	AUTO(strlist_deinit) struct strlist options = { 0 };

	if (evidence->keys & (BY_THREAD | BY_THREAD_NAME))
		strlist_add(&options, "-threads");
	if (evidence->keys & BY_PROGRAM)
		strlist_add(&options, "-programs");
	if (evidence->keys & BY_FUNCTION)
		strlist_add(&options, "-functions");
	if (evidence->keys & BY_INLINED)
		strlist_add(&options, "--inline");
	if (evidence->time == TIME_WAITING)
		strlist_add(&options, "--waits");
	if (evidence->kernel == KERNEL_CALLER)
		strlist_add(&options, "--kernel=caller");
	strlist_add(&options, "--interpreter=caller");
	vec_each (condition, &evidence->where)
		strlist_format(&options, "--where=%s", *condition);
	return json_pack("{s:o, s:s?}", "view", json_texts(&options), "row", evidence->row);
}

static json_t *json_findings(const struct diagnosis *diagnosis)
{
	json_t *array = json_array();

	vec_each (finding, &diagnosis->findings) {
		json_t *object = json_pack("{s:s, s:s, s:s?, s:s?, s:s?}", "kind",
					   finding_kind_name(finding->kind), "text", finding->text,
					   "process", finding->process, "function",
					   finding->function, "line", finding->line);

		add_amounts(object, diagnosis, finding->time, finding->share);
		json_object_set_new(object, "evidence", json_evidence(&finding->evidence));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *json_table(const struct diagnosis *diagnosis, const struct time_table *table)
{
	if (isnan(table->total))
		return json_null();
	json_t *rows = json_array();

	vec_each (row, &table->rows) {
		json_t *object = json_pack("{s:s?, s:s?, s:s?, s:s?, s:i}", "process", row->process,
					   "function", row->function, "line", row->line, "what",
					   row->what, "threads", (int)row->thread_count);

		json_array_append_new(rows, add_amounts(object, diagnosis, row->time, row->share));
	}
	return json_pack("{s:o, s:o}", "seconds", json_seconds(diagnosis, table->total), "rows",
			 rows);
}

json_t *diagnosis_to_json(const struct diagnosis *diagnosis, struct error *err)
{
	const struct run_info *run = &diagnosis->timeline->run;
	json_t *object = json_pack(
		"{s:o, s:o, s:o, s:o, s:s?, s:s, s:s, s:f, s:i, s:i}", "findings",
		json_findings(diagnosis), "running", json_table(diagnosis, &diagnosis->running),
		"waiting", json_table(diagnosis, &diagnosis->waiting), "not_seen",
		json_texts(&diagnosis->unseen), "result", diagnosis->result_name, "host",
		diagnosis->host, "scope", run->scope, "seconds", diagnosis->seconds, "processes",
		(int)diagnosis->process_count, "threads", (int)diagnosis->thread_count);

	if (!object)
		error_set(err, "the report holds a text that JSON cannot");
	return object;
}

bool write_diagnosis_json(FILE *out, const struct diagnosis *diagnosis, struct error *err)
{
	json_t *object = diagnosis_to_json(diagnosis, err);

	if (!object)
		return false;
	json_dumpf(object, out, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	fputc('\n', out);
	json_decref(object);
	return true;
}
