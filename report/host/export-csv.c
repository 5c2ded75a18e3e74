/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdlib.h>

#include "report/host/export.h"
#include "vpd/alloc.h"
#include "vpd/host/join.h"
#include "vpd/host/log-columns.h"

struct sheet {
	const struct analysis *analysis;
	FILE *file;
	/* The counters that have a column, as a table with no rows. */
	struct vpd_table *counters;
	bool has_presents;
	bool has_completions;
	bool sampled;
};

struct joins {
	struct frame_join presents;
	struct frame_join completions;
	struct frame_join counters;
};

/* Each of these starts a cell with its separator; a row's first has none. */

static void
put_number(const struct sheet *sheet, int64_t value)
{
	fputc_unlocked(',', sheet->file);
	if (value != VPD_NONE)
		fprintf(sheet->file, "%" PRId64, value);
}

/* Three decimals, or six where the time has nanoseconds. */
static void
put_ms(const struct sheet *sheet, int64_t time_ns)
{
	lldiv_t parts;
	bool coarse;

	fputc_unlocked(',', sheet->file);
	if (time_ns == VPD_NONE)
		return;
	parts = lldiv(llabs(time_ns), NS_PER_MS);
	coarse = parts.rem % NS_PER_US == 0;
	fprintf(sheet->file, "%s%lld.%0*lld", time_ns < 0 ? "-" : "",
		parts.quot, coarse ? 3 : 6,
		coarse ? parts.rem / NS_PER_US : parts.rem);
}

static void
put_time(const struct sheet *sheet, int64_t time_ns)
{
	put_ms(sheet, time_ns == VPD_NONE
			      ? VPD_NONE
			      : time_ns - sheet->analysis->start_ns);
}

static void
put_text(const struct sheet *sheet, const char *text)
{
	fputc_unlocked(',', sheet->file);
	if (text)
		sheet_write_text(sheet->file, text);
}

static void
put_counter(const struct sheet *sheet, uint32_t id, int64_t value)
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);

	if (id == VPD_TIME)
		put_time(sheet, value);
	else if (counter && counter->unit == VPD_UNIT_NS)
		put_ms(sheet, value);
	else if (counter && counter->unit == VPD_UNIT_TEXT)
		put_text(sheet,
			 vpd_recording_text(sheet->analysis->recording, value));
	else
		put_number(sheet, value);
}

/* `own` are the ids that have a column of their own already; 0 ends them. */
static void
collect_counters(const struct sheet *sheet, const struct vpd_table *table,
		 const uint32_t *own)
{
	for (size_t i = 0; table && i < table->column_count; i++) {
		const uint32_t *id = own;

		while (*id && *id != table->columns[i]->id)
			id++;
		if (!*id && sheet->counters->column_count < VPD_MAX_COLUMNS)
			vpd_table_ensure_column(sheet->counters,
						table->columns[i]->id);
	}
}

static void
end_header(const struct sheet *sheet)
{
	char name[LOG_MAX_NAME_BYTES];

	for (size_t i = 0; i < sheet->counters->column_count; i++) {
		log_counter_name(sheet->counters->columns[i]->id, name);
		put_text(sheet, name);
	}
	fputc('\n', sheet->file);
}

static void
put_field_names(const struct sheet *sheet, const enum log_field *fields,
		size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_text(sheet, log_field_name(fields[i]));
}

static void
put_frames_header(const struct sheet *sheet)
{
	static const enum log_field always[] = {
		LOG_PROCESS, LOG_PID,  LOG_SURFACE,    LOG_SURFACE_TYPE,
		LOG_FRAME,   LOG_TIME, LOG_FRAME_TIME,
	};
	static const enum log_field display[] = { LOG_SHOWN, LOG_DROPPED,
						  LOG_SHOWN_FLAGS,
						  LOG_REFRESH };
	static const enum log_field gpu[] = { LOG_GPU_DONE, LOG_GPU_BUSY };

	fputs(log_field_name(LOG_STREAM), sheet->file);
	put_field_names(sheet, always, ARRAY_LENGTH(always));
	fputs(",missed,cause", sheet->file);
	if (sheet->sampled)
		put_text(sheet, log_field_name(LOG_SAMPLED));
	if (sheet->has_presents)
		put_field_names(sheet, display, ARRAY_LENGTH(display));
	if (sheet->has_completions)
		put_field_names(sheet, gpu, ARRAY_LENGTH(gpu));
	end_header(sheet);
}

static void
put_present(const struct sheet *sheet, const struct frame_join *join,
	    size_t frame_row)
{
	const size_t row = frame_join_row(join, frame_row);
	const int64_t flags = vpd_table_get(join->table, VPD_FLAGS, row);
	const bool dropped =
		flags != VPD_NONE && (flags & VPD_PRESENT_DISCARDED);

	put_time(sheet, dropped ? VPD_NONE
				: vpd_table_get(join->table, VPD_TIME, row));
	put_number(sheet, row == JOIN_NO_ROW ? VPD_NONE : dropped);
	put_number(sheet, flags);
	put_ms(sheet, vpd_table_get(join->table, VPD_REFRESH, row));
}

/* The CSV has no place for flags, so a reading that cannot be true is left out.
 */
static size_t
possible_row(const struct frame_join *join, size_t frame_row)
{
	const size_t row = frame_join_row(join, frame_row);
	const int64_t flags = vpd_table_get(join->table, VPD_FLAGS, row);

	return flags != VPD_NONE && (flags & VPD_READING_IMPOSSIBLE)
		       ? JOIN_NO_ROW
		       : row;
}

static void
put_measurements(const struct sheet *sheet, const struct vpd_table *frames,
		 const struct joins *joins, size_t row)
{
	const size_t completion = possible_row(&joins->completions, row);
	const size_t counted = possible_row(&joins->counters, row);

	if (sheet->sampled)
		put_number(sheet, 1);
	if (sheet->has_presents)
		put_present(sheet, &joins->presents, row);
	if (sheet->has_completions) {
		put_time(sheet, vpd_table_get(joins->completions.table,
					      VPD_TIME, completion));
		put_ms(sheet, vpd_table_get(joins->completions.table,
					    VPD_GPU_BUSY, completion));
	}
	for (size_t i = 0; i < sheet->counters->column_count; i++) {
		const uint32_t id = sheet->counters->columns[i]->id;
		const int64_t value = vpd_table_get(frames, id, row);

		put_counter(sheet, id,
			    value != VPD_NONE
				    ? value
				    : vpd_table_get(joins->counters.table, id,
						    counted));
	}
}

static void
put_surface(const struct sheet *sheet, const struct surface_analysis *surface)
{
	const struct vpd_stream *stream = surface->stream;
	const struct vpd_table *frames = surface->frames;
	struct joins joins;

	frame_join_init(&joins.presents, stream, VPD_TABLE_PRESENTS);
	frame_join_init(&joins.completions, stream, VPD_TABLE_COMPLETIONS);
	frame_join_init(&joins.counters, stream, VPD_TABLE_FRAME_COUNTERS);
	for (size_t row = 0; row < frames->row_count; row++) {
		const struct frame_facts facts = surface_frame(surface, row);
		const enum cause cause = cause_of_lateness(&facts);

		fprintf(sheet->file, "%u", stream->id);
		put_text(sheet, vpd_stream_get(stream, VPD_KEY_PROCESS, NULL));
		put_text(sheet, vpd_stream_get(stream, VPD_KEY_PID, NULL));
		put_text(sheet, vpd_stream_get(stream, VPD_KEY_SURFACE, NULL));
		put_text(sheet,
			 vpd_stream_get(stream, VPD_KEY_SURFACE_TYPE, NULL));
		put_number(sheet, surface_frame_number(surface, row));
		put_time(sheet, vpd_table_get(frames, VPD_TIME, row));
		put_ms(sheet, vpd_table_get(frames, VPD_ELAPSED, row));
		put_number(sheet, surface->missed_vblanks == VPD_NONE
					  ? VPD_NONE
					  : facts.missed);
		put_text(sheet,
			 cause == CAUSE_NONE ? NULL : causes[cause].name);
		put_measurements(sheet, frames, &joins, row);
		fputc_unlocked('\n', sheet->file);
	}
	frame_join_finish(&joins.counters);
	frame_join_finish(&joins.completions);
	frame_join_finish(&joins.presents);
}

void
export_frames_csv(const struct analysis *analysis, FILE *file)
{
	static const uint32_t own[] = { VPD_TIME,    VPD_FRAME, VPD_ELAPSED,
					VPD_FLAGS,   VPD_PID,   VPD_STREAM,
					VPD_REFRESH, 0 };
	struct sheet sheet = {
		.analysis = analysis,
		.file = file,
		.counters = vpd_table_create(VPD_TABLE_FRAMES),
		.sampled = vpd_stream_number(
				   vpd_recording_system(analysis->recording),
				   VPD_KEY_SAMPLED, 0) > 0,
	};

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct vpd_stream *stream = analysis->surfaces[i].stream;

		collect_counters(&sheet, analysis->surfaces[i].frames, own);
		collect_counters(
			&sheet,
			vpd_stream_table(stream, VPD_TABLE_FRAME_COUNTERS),
			own);
		if (vpd_stream_table(stream, VPD_TABLE_PRESENTS))
			sheet.has_presents = true;
		if (vpd_stream_table(stream, VPD_TABLE_COMPLETIONS))
			sheet.has_completions = true;
	}
	put_frames_header(&sheet);
	for (size_t i = 0; i < analysis->surface_count; i++)
		put_surface(&sheet, &analysis->surfaces[i]);
	vpd_table_destroy(sheet.counters);
}

static void
put_table(const struct sheet *sheet, const struct vpd_stream *stream,
	  const struct vpd_table *table)
{
	const char *source = vpd_stream_get(
		stream, VPD_KEY_PROCESS,
		vpd_stream_get(stream, VPD_KEY_CORE,
			       vpd_stream_get(stream, VPD_KEY_NAME, NULL)));

	for (size_t row = 0; row < table->row_count; row++) {
		fputs(vpd_table_name(table->kind), sheet->file);
		put_number(sheet, stream->id);
		put_text(sheet, source);
		put_time(sheet, vpd_table_get(table, VPD_TIME, row));
		for (size_t i = 0; i < sheet->counters->column_count; i++) {
			const uint32_t id = sheet->counters->columns[i]->id;

			put_counter(sheet, id, vpd_table_get(table, id, row));
		}
		fputc_unlocked('\n', sheet->file);
	}
}

static void
collect_table(const struct sheet *sheet, const struct vpd_stream *stream,
	      const struct vpd_table *table)
{
	static const uint32_t own[] = { VPD_TIME, 0 };

	(void)stream;
	collect_counters(sheet, table, own);
}

static void
for_each_table(const struct sheet *sheet, uint64_t tables,
	       void (*visit)(const struct sheet *sheet,
			     const struct vpd_stream *stream,
			     const struct vpd_table *table))
{
	const struct vpd_recording *recording = sheet->analysis->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++) {
			if (tables & EXPORT_TABLE(stream->tables[t]->kind))
				visit(sheet, stream, stream->tables[t]);
		}
	}
}

void
export_tables_csv(const struct analysis *analysis, uint64_t tables, FILE *file)
{
	const struct sheet sheet = {
		.analysis = analysis,
		.file = file,
		.counters = vpd_table_create(VPD_TABLE_SYSTEM),
	};

	for_each_table(&sheet, tables, collect_table);
	fputs("table,source_id,source,time_ms", file);
	end_header(&sheet);
	for_each_table(&sheet, tables, put_table);
	vpd_table_destroy(sheet.counters);
}
