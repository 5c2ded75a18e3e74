/* SPDX-License-Identifier: MIT */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "report/host/json-code.h"
#include "report/host/json-values.h"
#include "report/host/page/sections.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

/*
 * What web/surface.js reads: a description in JSON, and columns of numbers.
 * A number is a count of 1 / `divisor`. It is stored as its difference from the
 * one before, zigzag-coded, plus 1, in groups of 7 bits; 0 is not measured.
 */

#define LARGEST_CELL 0x1p50 /* so that a script's doubles stay exact */
#define EVIDENCE_PER_PAGE 2000U
#define CALL_ROWS_PER_PAGE 40000U
#define LEAST_SEGMENT_MS 0.05
#define TEXTS_PER_METRIC 500U

struct packer {
	FILE *bytes;
	int64_t previous;
	double divisor;
};

static struct packer
start_column(FILE *bytes, double divisor)
{
	return (struct packer){ .bytes = bytes, .divisor = divisor };
}

static void
pack(struct packer *packer, double value)
{
	uint64_t code = 0;

	if (!isnan(value)) {
		const double scaled = value * packer->divisor;
		const int64_t cell =
			llrint(MAX(MIN(scaled, LARGEST_CELL), -LARGEST_CELL));
		const int64_t step = cell - packer->previous;

		code = (uint64_t)(step < 0 ? -2 * step - 1 : 2 * step) + 1;
		packer->previous = cell;
	}
	for (; code >= 0x80; code >>= 7)
		putc_unlocked((int)(code & 0x7f) | 0x80, packer->bytes);
	putc_unlocked((int)code, packer->bytes);
}

static void
pack_all(FILE *bytes, double divisor, const double *values, size_t count)
{
	struct packer packer = start_column(bytes, divisor);

	for (size_t i = 0; i < count; i++)
		pack(&packer, values[i]);
}

static void
remember_text(json_t *texts, const char *text, double value)
{
	char key[32];
	char *shown;

	if (!text || json_object_size(texts) >= TEXTS_PER_METRIC)
		return;
	snprintf(key, sizeof(key), "%.0f", value);
	if (json_object_get(texts, key))
		return;
	shown = vpd_printable(xasprintf("%.100s", text), false);
	json_object_set_new(texts, key, json_string(shown));
	free(shown);
}

static double
divisor_of(const struct metric *metric)
{
	if (metric->kind == METRIC_TIME)
		return 1e6;
	return metric->scale < 1 || metric->kind == METRIC_GPU_FIGURE ? 1e3 : 1;
}

static json_t *
pack_metric(FILE *bytes, const struct view *view, size_t index)
{
	const struct metric *metric = &view->metrics[index];
	const struct metric_summary *summary = &view->summaries[index];
	struct metric_reader reader =
		metric_reader(metric, view->analysis, view->surface);
	struct packer packer = start_column(bytes, divisor_of(metric));
	json_t *texts =
		metric->kind == METRIC_TEXT || metric->kind == METRIC_CAUSE
			? json_object()
			: NULL;

	for (size_t i = 0; i < view->kept_count; i++) {
		const double value = metric_read(&reader, view->kept_rows[i]);

		pack(&packer, value);
		if (texts)
			remember_text(texts, metric_text(&reader, value),
				      value);
	}
	if (summary->lows) {
		pack_all(bytes, packer.divisor, summary->lows,
			 view->bucket_count);
		pack_all(bytes, packer.divisor, summary->highs,
			 view->bucket_count);
	}
	return json_pack("{ss ss ss sf so sb sb so?}", "name", metric->name,
			 "unit", metric->unit, "meaning", metric->meaning,
			 "divisor", packer.divisor, "typical",
			 json_figure(summary->is_in_most_frames
					     ? summary->typical
					     : NAN),
			 "hasEnvelope", summary->lows != NULL, "isIdentifier",
			 metric_is_identifier(metric), "texts", texts);
}

static json_t *
pack_parts(FILE *bytes, const struct view *view)
{
	struct packer packers[PART_COUNT];
	json_t *usual = json_array();

	for (size_t part = 0; part < PART_COUNT; part++) {
		packers[part] = start_column(bytes, 1e3);
		json_array_append_new(
			usual, json_figure(view->usual_split.parts_ms[part]));
	}
	/* A frame's parts stand together, so that each is worked out once. */
	for (size_t i = 0; i < view->kept_count; i++) {
		int64_t parts_ns[PART_COUNT];

		surface_frame_parts(view->surface, view->kept_rows[i],
				    parts_ns);
		for (size_t part = 0; part < PART_COUNT; part++)
			pack(&packers[part], ms_from_ns(parts_ns[part]));
	}
	return usual;
}

struct row_key {
	char text[24];
};

static struct row_key
row_key(size_t row)
{
	struct row_key key;

	snprintf(key.text, sizeof(key.text), "%zu", row);
	return key;
}

static json_t *
json_ms(double ms)
{
	return json_figure(rint(ms * 1e3) / 1e3);
}

static json_t *
describe_finding(const struct finding *finding, const struct blamed_code *code,
		 const char *evidence)
{
	json_t *path = json_array();
	json_int_t lead = 0;

	while (code && (size_t)lead < code->stack.count &&
	       code->stack.frames[lead] != code->lead)
		lead++;
	for (size_t i = 0; i < finding->segment_count; i++) {
		const struct segment *segment = &finding->path[i];

		if (i >= finding->blamed_count &&
		    segment->ms < LEAST_SEGMENT_MS)
			continue;
		json_array_append_new(
			path, json_pack("{ss ss ss so so}", "name",
					step_name(segment->step), "colour",
					step_colour(segment->step), "owner",
					segment_owner(segment).text, "ms",
					json_ms(segment->ms), "usualMs",
					json_ms(finding->is_steady
							? NAN
							: segment->usual_ms)));
	}
	return json_pack("{so sI ss so sI so}", "stack", page_stack_json(code),
			 "leadIndex", lead, "evidence", evidence, "path", path,
			 "blamedCount", (json_int_t)finding->blamed_count,
			 "deadlineMs", json_figure(finding->deadline_ms));
}

/* The worst comes last, since a frame may have two stalls. */
static void
add_findings(json_t *findings, const struct view *view,
	     const struct ranked_stalls *worst, size_t most)
{
	for (size_t i = MIN(worst->count, most); i-- > 0;) {
		const struct stall *stall = worst->list[i];
		struct words evidence = { .length = 0 };
		struct finding finding;

		stall_finding(view->surface, stall, &finding);
		if (stall->kind >= STALL_NO_FRAME)
			words_add(&evidence,
				  "no frame followed it for %.0f ms: ",
				  ms_from_ns(stall->length_ns));
		words_add(&evidence, "%s",
			  prose_stall(view->surface, stall).text);
		json_object_set_new(
			findings, row_key(stall->row).text,
			describe_finding(
				&finding,
				i < VIEW_LISTED_FRAMES
					? stall_code(view->surface, stall)
					: NULL,
				evidence.text));
	}
}

/** Each slow phase has one finding for all its frames. */
static json_t *
describe_slow_phases(const struct surface_analysis *surface)
{
	json_t *phases = json_array();

	for (size_t i = 0; i < surface->phase_count &&
			   json_array_size(phases) < PAGE_LISTED_ROWS;
	     i++) {
		const struct phase *phase = &surface->phases[i];
		struct finding finding;

		if (phase->cause == CAUSE_NONE)
			continue;
		phase_finding(surface, phase, &finding);
		json_array_append_new(
			phases,
			json_pack("{sI sI so}", "firstRow",
				  (json_int_t)phase->first_row, "endRow",
				  (json_int_t)phase->end_row, "finding",
				  describe_finding(
					  &finding, phase_code(surface, phase),
					  prose_phase(surface, phase).text)));
	}
	return phases;
}

/** For each frame that a stall before it made long, the row of that stall. */
static json_t *
describe_spikes(const struct view *view)
{
	json_t *spikes = json_object();

	for (size_t i = 0; i < view->worst_stalls.count; i++) {
		const struct stall *stall = view->worst_stalls.list[i];
		const size_t row = stall_spike_row(view->surface, stall);

		if (row != stall->row)
			json_object_set_new(spikes, row_key(row).text,
					    json_integer(stall->row));
	}
	return spikes;
}

/** For each frame that a freeze followed, its length. No frame time shows it.
 */
static json_t *
describe_freezes(const struct view *view)
{
	json_t *freezes = json_object();

	for (size_t i = view->worst_stalls.count; i-- > 0;) {
		const struct stall *stall = view->worst_stalls.list[i];

		if (stall->kind >= STALL_NO_FRAME)
			json_object_set_new(
				freezes, row_key(stall->row).text,
				json_ms(ms_from_ns(stall->length_ns)));
	}
	return freezes;
}

struct frame_calls {
	json_t *by_row; /* each an array of [name, count, microseconds] */
	json_t *names;
	size_t room;
};

static void
add_calls(struct frame_calls *listed, const struct view *view, size_t row)
{
	const struct vpd_table *calls =
		vpd_stream_table(view->surface->stream, VPD_TABLE_CALLS);
	const struct vpd_column *times = vpd_table_column(calls, VPD_TIME);
	const int64_t end_ns = vpd_column_get(view->ends, row);
	json_t *list;

	if (!times || listed->room == 0 ||
	    json_object_get(listed->by_row, row_key(row).text))
		return;
	list = json_array();
	for (size_t at = vpd_column_search(times, end_ns);
	     vpd_column_get(times, at) == end_ns &&
	     json_array_size(list) < CALL_ROWS_PER_PAGE;
	     at++) {
		const int64_t name = vpd_table_get(calls, VPD_NAME, at);

		remember_text(
			listed->names,
			vpd_recording_text(view->analysis->recording, name),
			(double)name);
		json_array_append_new(
			list,
			json_pack("[Ioo]", (json_int_t)name,
				  json_figure(measured(
					  vpd_table_get(calls, VPD_COUNT, at))),
				  json_figure(rint(
					  measured(vpd_table_get(
						  calls, VPD_ELAPSED, at)) /
					  1e3))));
	}
	listed->room -= MIN(json_array_size(list) + 1, listed->room);
	json_object_set_new(listed->by_row, row_key(row).text, list);
}

/* The slowest frames come first, in case there is no room for all. */
static json_t *
describe_calls(const struct view *view, size_t room)
{
	struct frame_calls listed = { json_object(), json_object(), room };

	for (size_t i = 0; i < view->slowest.count; i++)
		add_calls(&listed, view, view->slowest.entries[i].index);
	for (size_t i = 0; i < view->worst_stalls.count; i++)
		add_calls(&listed, view, view->worst_stalls.list[i]->row);
	for (size_t i = 0; i < view->kept_count; i++)
		add_calls(&listed, view, view->kept_rows[i]);
	return json_pack("{so so}", "byRow", listed.by_row, "names",
			 listed.names);
}

static json_t *
pack_surface(FILE *bytes, const struct view *view, size_t view_count)
{
	const struct surface_analysis *surface = view->surface;
	const size_t most_evidence = EVIDENCE_PER_PAGE / view_count;
	struct packer rows = start_column(bytes, 1);
	json_t *metrics = json_array();
	json_t *evidence = json_object();
	json_t *usual_parts;

	for (size_t i = 0; i < view->kept_count; i++)
		pack(&rows, (double)view->kept_rows[i]);
	for (size_t i = 0; i < view->metric_count; i++)
		json_array_append_new(metrics, pack_metric(bytes, view, i));
	usual_parts = pack_parts(bytes, view);
	add_findings(evidence, view, &view->worst_near_misses,
		     most_evidence / 4);
	add_findings(evidence, view, &view->worst_stalls, most_evidence);

	return json_pack(
		"{so so ss sI sI sI so so so so so so so}", "slowPhases",
		describe_slow_phases(surface), "worstRow",
		json_figure(surface->worst_stall
				    ? (double)surface->worst_stall->row
				    : NAN),
		"label", vpd_printable(view->label, false), "frameCount",
		(json_int_t)surface->frames->row_count, "keptCount",
		(json_int_t)view->kept_count, "bucketCount",
		(json_int_t)view->bucket_count, "refreshHz",
		json_figure(surface->refresh_hz), "metrics", metrics,
		"usualParts", usual_parts, "findings", evidence, "spikes",
		describe_spikes(view), "freezes", describe_freezes(view),
		"calls", describe_calls(view, CALL_ROWS_PER_PAGE / view_count));
}

static json_t *
describe_event_kinds(void)
{
	json_t *kinds = json_array();

	for (size_t i = 0; i < EVENT_KIND_COUNT; i++) {
		const struct event_style *style = &event_styles[i];
		const char *shape = style->style == SERIES_LINE   ? "line"
				    : style->style == SERIES_AREA ? "span"
								  : "mark";

		json_array_append_new(
			kinds,
			json_pack("{ss ss ss ss sf}", "name", style->title,
				  "shape", shape, "colour", style->mark.colour,
				  "glyph", marker_glyphs[style->mark.marker],
				  "rise", style->rise));
	}
	return kinds;
}

static json_t *
pack_timeline(FILE *bytes, const struct timeline *timeline)
{
	struct packer kinds = start_column(bytes, 1);
	struct packer lanes = start_column(bytes, 1);
	struct packer percents = start_column(bytes, 1);
	struct packer ends = start_column(bytes, 1e6);
	struct packer lengths = start_column(bytes, 1e6);
	int64_t origin_ns;
	json_t *labels;

	if (timeline->lane_count == 0)
		return json_null();
	origin_ns = timeline->analysis->start_ns;
	labels = json_array();
	for (size_t i = 0; i < timeline->lane_count; i++)
		json_array_append_new(
			labels, json_string(vpd_printable(
					timeline->lanes[i].label, false)));
	for (size_t i = 0; i < timeline->event_count; i++) {
		const struct event *event = &timeline->events[i];

		pack(&kinds, event->kind);
		pack(&lanes, event->lane);
		pack(&percents, event->percent);
		pack(&ends, s_from_ns(event->end_ns - origin_ns));
		pack(&lengths, s_from_ns(event->end_ns - event->start_ns));
	}
	return json_pack("{so so sI sf sf sf}", "kinds", describe_event_kinds(),
			 "lanes", labels, "eventCount",
			 (json_int_t)timeline->event_count, "firstS",
			 s_from_ns(timeline->start_ns - origin_ns), "lastS",
			 s_from_ns(timeline->end_ns - origin_ns), "closeUpS",
			 s_from_ns(timeline_close_up_ns(timeline) - origin_ns));
}

static json_t *
describe_page(FILE *bytes, const struct page *page)
{
	json_t *cause_list = json_array();
	json_t *parts = json_array();
	json_t *surfaces = json_array();

	for (size_t i = 0; i < CAUSE_COUNT; i++)
		json_array_append_new(
			cause_list,
			json_pack("{ss ss ss}", "name", causes[i].name,
				  "colour", cause_marks[i].colour, "glyph",
				  marker_glyphs[cause_marks[i].marker]));
	for (size_t i = 0; i < PART_COUNT; i++)
		json_array_append_new(parts,
				      json_pack("{ss ss sb}", "name",
						frame_parts[i].name, "colour",
						part_colours[i], "idle",
						i == PART_IDLE));
	for (size_t i = 0; i < page->view_count; i++)
		json_array_append_new(
			surfaces,
			pack_surface(bytes, &page->views[i], page->view_count));
	return json_pack("{so so so so}", "causes", cause_list, "parts", parts,
			 "surfaces", surfaces, "timeline",
			 pack_timeline(bytes, &page->timeline));
}

static void
open_hidden(struct html *html, const char *id)
{
	html_open(html, "template", NULL);
	html_attribute(html, "id", "%s", id);
}

void
page_write_data(struct page *page)
{
	char *columns = NULL;
	size_t size = 0;
	FILE *bytes = open_memstream(&columns, &size);
	json_t *description = bytes ? describe_page(bytes, page) : NULL;
	char *text =
		json_dumps(description, JSON_COMPACT | JSON_REAL_PRECISION(12));

	if (!text || fclose(bytes) != 0)
		out_of_memory();
	open_hidden(&page->html, "description");
	html_text(&page->html, "%s", text);
	html_close(&page->html);
	open_hidden(&page->html, "columns");
	html_base64(&page->html, columns, size);
	html_close(&page->html);
	json_decref(description);
	free(columns);
	free(text);
}
