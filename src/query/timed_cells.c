#include "samptop/query/timed_cells.h"

#include "frame_walk.h"
#include "report_data.h"
#include "samptop/base/clock.h"
#include "samptop/model/waits.h"

struct cell_walk {
	struct key_cache *keys;
	struct frame_walk frames;
	bool started;
	/* Without a stack: the location that entered the kernel, until it has had its turn. */
	uint32_t entry;
};

struct cell_visit {
	const struct schema *schema;
	int page_faults;
	timed_cell_visitor *visit;
	void *context;
};

static void start_walk(struct cell_walk *walk, const struct names *names, const struct cell *cell)
{
	static const struct hidden_frames none;
	const struct stack *stack = names_stack(names, cell->stack);
	struct scanned_cell whole = { .hidden = &none,
				      .function = names_location(names, cell->location)->function,
				      .location = cell->location,
				      .callers = stack->caller,
				      .call_site = stack->call_site };

	walk->frames = frame_walk_start(walk->keys, &whole, true);
	walk->entry = cell->stack ? 0 : cell->caller;
	walk->started = true;
}

bool timed_cell_next_frame(const struct timed_cell *cell, struct cell_frame *out)
{
	const struct names *names = cell->names;
	struct cell_walk *walk = cell->walk;

	if (!walk->started) {
		start_walk(walk, names, cell->cell);
	} else if (!frame_walk_next(&walk->frames)) {
		if (!walk->entry)
			return false;
		frame_walk_enter(&walk->frames, names_location(names, walk->entry)->function,
				 walk->entry);
		walk->entry = 0;
	}
	const struct frame *frame = &walk->frames.frame;
	struct source_line line = frame_line(names, frame_line_id(frame));

	*out = (struct cell_frame){ frame->function, frame_name(names, frame), frame->inlined,
				    line.file, line.line };
	return true;
}

static bool visit_cell(void *context, struct key_cache *keys, struct scanned_cell *scanned)
{
	const struct cell_visit *visit = context;
	const struct schema *schema = visit->schema;
	struct cell_walk walk = { keys };
	struct timed_cell cell = { scanned->names,           keys->input.cell,
				   !scanned->wanted,         .run = keys->input.run,
				   .host = keys->input.host, .walk = &walk };

	for (size_t i = 0; i < scanned->estimate->share_count; i++) {
		const struct channel_share *share = &scanned->estimate->shares[i];

		if (share->channel == (cell.waits ? schema->waits.wait : schema->time_channel))
			cell.time = share->tally;
		else if (schema->has_waits && share->channel == schema->waits.wall)
			cell.wall_ns = share->tally.estimate;
		else if ((int)share->channel == visit->page_faults)
			cell.page_faults = share->tally.estimate;
	}
	if ((cell.time.estimate > 0 || cell.page_faults > 0) && visit->visit(visit->context, &cell))
		rows_add_cell(keys->rows, rows_find(keys->rows, &(struct row_keys){ 0 }, NULL),
			      scanned->estimate, scanned->bucket);
	return true;
}

struct report *timed_cells_visit(struct timeline *timeline, const struct query *query,
				 timed_cell_visitor *visit, void *context, struct error *err)
{
	struct query whole = { .span = query->span,
			       .where = query->where,
			       .ratios = query->ratios,
			       .optional_ratios = query->optional_ratios,
			       .lacking_lines = query->lacking_lines,
			       .cancelled = query->cancelled };
	/* The visitor tells code apart, so its sums are no surer than those of rows that do. */
	struct report *report = report_start(timeline, &whole, DIM_BIT(DIM_MODULE), err);

	if (!report)
		return NULL;
	struct scan *scan = &report->data.scan;
	struct cell_visit cells = { &scan->schema,
				    schema_find_event(&scan->schema, "page-faults", NULL, NULL),
				    visit, context };

	scan_run(scan, timeline, &whole, &report->data.rows,
		 &(struct grouping){ visit_cell, &cells, .takes_unwanted = true });
	return report_finish(report, &whole, err);
}

double timed_cells_cpus(const struct report *report)
{
	const struct row_data *data = &report->data;
	uint32_t row = rows_count(&data->rows) ? 0 : ROW_NONE;

	return row_rate(data, row, data->scan.schema.time_channel, BUCKETS_OWN, false).number /
	       NS_PER_S;
}
