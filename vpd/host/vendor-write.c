/* SPDX-License-Identifier: MIT */
#include "vpd/host/vendor-write.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/host/join.h"
#include "vpd/host/vendor/functions.h"
#include "vpd/host/vendor/tally.h"
#include "vpd/printable.h"

#define NO_TAG UINT32_MAX

struct writer {
	const struct vpd_recording *recording;
	const struct vpd_stream *surface;
	enum vendor_generation generation;
	FILE *file;
	const struct vpd_table *frames;
	struct frame_join counters;
	struct frame_join calls;
	struct frame_join draws;
	bool cycles_shifted;
	size_t next_program;
	uint32_t *function_tags; /* for each text; 0 until it is looked up */
	char functions[VENDOR_API_COUNT][VENDOR_MAX_FUNCTION + 1]
		      [VENDOR_FUNCTION_NAME_BYTES];
	struct vendor_tally tally;
};

static void
put(const struct writer *writer, uint32_t word)
{
	const uint32_t little = htole32(word);

	fwrite_unlocked(&little, sizeof(little), 1, writer->file);
}

static void
put_counter(const struct writer *writer, uint32_t tag, int64_t value)
{
	if (value < 0)
		return;
	put(writer, tag);
	put(writer, value > UINT32_MAX ? VENDOR_UNAVAILABLE : (uint32_t)value);
}

static void
put_text(const struct writer *writer, uint32_t tag, const char *text)
{
	char *plain;

	if (!text)
		return;
	plain = vpd_printable(xstrdup(text), true);
	put(writer, tag);
	put(writer, (uint32_t)strlen(plain));
	fputs(plain, writer->file);
	free(plain);
}

static int
compare_tags(const void *one, const void *other)
{
	return (int)((const struct vendor_count *)one)->tag -
	       (int)((const struct vendor_count *)other)->tag;
}

/* Writes the tally in order of tag, each group in a block, and clears it. */
static void
put_tally(struct writer *writer)
{
	struct vendor_tally *tally = &writer->tally;

	if (tally->count > 1)
		qsort(tally->counts, tally->count, sizeof(*tally->counts),
		      compare_tags);
	for (size_t i = 0; i < tally->count;) {
		const uint32_t group = VENDOR_GROUP(tally->counts[i].tag);

		put(writer, VENDOR_TAG(group, 0));
		for (; i < tally->count &&
		       VENDOR_GROUP(tally->counts[i].tag) == group;
		     i++)
			put_counter(writer, tally->counts[i].tag,
				    tally->counts[i].value);
		put(writer, TAG_END);
	}
	vendor_tally_clear(tally);
}

static void
keep(struct writer *writer, uint32_t tag, int64_t value)
{
	if (value >= 0 && vendor_is_tag(tag) && VENDOR_OFFSET(tag) != 0)
		vendor_tally_add(&writer->tally, tag,
				 MIN(value, INT64_C(1) << 32));
}

static int64_t
microseconds(int64_t time_ns)
{
	return time_ns < 0 ? VPD_NONE : (time_ns + NS_PER_US / 2) / NS_PER_US;
}

static const char *
gpu_property(const struct vpd_recording *recording, const char *key)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		if (stream->kind == VPD_STREAM_GPU &&
		    strcmp(vpd_stream_get(stream, VPD_KEY_CORE, "3d"), "3d") ==
			    0)
			return vpd_stream_get(stream, key, NULL);
	}
	return NULL;
}

static void
put_header(const struct writer *writer)
{
	const char *width =
		vpd_stream_get(writer->surface, VPD_KEY_WIDTH, NULL);
	const char *height =
		vpd_stream_get(writer->surface, VPD_KEY_HEIGHT, NULL);
	const char *model = gpu_property(writer->recording, VPD_KEY_MODEL);
	char text[64];

	put(writer, TAG_HEADER);
	fputs(writer->generation == VENDOR_6_4 ? "VP2010" : "VP20",
	      writer->file);
	put(writer, VENDOR_TAG(GROUP_INFO, 0));
	put_text(writer, TAG_COMPANY, VENDOR_OWN_COMPANY);
	put_text(writer, TAG_RENDERER,
		 vpd_stream_get(writer->surface, VPD_KEY_RENDERER, model));
	snprintf(text, sizeof(text), "the layout of %s%s",
		 vendor_generation_name(writer->generation),
		 writer->generation >= VENDOR_6_2 ? ".3" : "");
	put_text(writer, TAG_DRIVER, text);
	if (width && height) {
		snprintf(text, sizeof(text), "%.9sx%.9s", width, height);
		put_text(writer, TAG_SCREEN_SIZE, text);
	}
	put(writer, TAG_END);
}

static uint32_t
hardware_tag(const struct writer *writer, const struct vpd_table *table,
	     uint32_t id)
{
	const bool is_new = VENDOR_GROUP(id) >= GROUP_FE &&
			    VENDOR_GROUP(id) <= GROUP_FINISH;

	if (!vendor_is_hardware(id) || id == TAG_GPU_NUMBER)
		return NO_TAG;
	if (writer->generation < VENDOR_6_2) {
		const bool lacks_idle = writer->generation == VENDOR_4_6_6 &&
					(id == VPD_GPU_TOTAL_CYCLES ||
					 id == VPD_GPU_IDLE_CYCLES);

		return is_new || lacks_idle || id == VPD_SHADER_CYCLES ? NO_TAG
								       : id;
	}
	if (writer->generation == VENDOR_6_2 &&
	    (id == VPD_OCB_READ || id == VPD_OCB_WRITE))
		return NO_TAG;
	if (is_new || !vpd_counter_by_id(id))
		return id;
	for (size_t i = 0; i < vendor_alias_count; i++) {
		const uint32_t tag = vendor_aliases[i].tag;

		/* A sum over pipes gives way to the pipes' own counts. */
		if (vendor_aliases[i].id == id)
			return vpd_table_column(table, tag) ? NO_TAG : tag;
	}
	return NO_TAG;
}

/* The true counts, so that the vendor's formula gives the true share. */
static void
keep_cycles(struct writer *writer, const struct vpd_table *table, size_t row)
{
	int64_t total = vpd_table_get(table, VPD_GPU_TOTAL_CYCLES, row);
	int64_t idle = vpd_table_get(table, VPD_GPU_IDLE_CYCLES, row);

	if (writer->cycles_shifted)
		idle = total;
	if (writer->cycles_shifted || total == VPD_NONE)
		total = vpd_table_get(table, VPD_GPU_CYCLES, row);
	keep(writer, hardware_tag(writer, table, VPD_GPU_CYCLES), total);
	keep(writer, hardware_tag(writer, table, VPD_GPU_TOTAL_CYCLES), total);
	keep(writer, hardware_tag(writer, table, VPD_GPU_IDLE_CYCLES), idle);
}

static void
put_hardware(struct writer *writer, const struct vpd_table *table, size_t row)
{
	if (row >= vpd_table_rows(table))
		return;
	keep_cycles(writer, table, row);
	for (size_t i = 0; i < table->column_count; i++) {
		const uint32_t id = table->columns[i]->id;

		if (id != VPD_GPU_CYCLES && id != VPD_GPU_TOTAL_CYCLES &&
		    id != VPD_GPU_IDLE_CYCLES)
			keep(writer, hardware_tag(writer, table, id),
			     vpd_column_get(table->columns[i], row));
	}
	put(writer, VENDOR_TAG(GROUP_HW, 0));
	put_tally(writer);
	put(writer, TAG_END);
}

static uint32_t
find_function(const struct writer *writer, const char *name)
{
	static const enum vendor_api apis[] = { VENDOR_API_ES20,
						VENDOR_API_ES11,
						VENDOR_API_VG11 };

	for (size_t i = 0; i < ARRAY_LENGTH(apis); i++) {
		for (uint32_t offset = 1; offset <= VENDOR_MAX_FUNCTION;
		     offset++) {
			if (strcmp(writer->functions[apis[i]][offset], name) ==
			    0)
				return VENDOR_TAG(vendor_call_groups[apis[i]],
						  offset);
		}
	}
	return NO_TAG;
}

static void
keep_call(struct writer *writer, size_t row)
{
	const struct vpd_table *calls = writer->calls.table;
	const int64_t cell = vpd_table_get(calls, VPD_NAME, row);
	const char *name = vpd_recording_text(writer->recording, cell);
	uint32_t tag;

	if (!name)
		return;
	if (!writer->function_tags[cell])
		writer->function_tags[cell] = find_function(writer, name);
	tag = writer->function_tags[cell];
	if (tag == NO_TAG)
		return;
	keep(writer, tag, vpd_table_get(calls, VPD_COUNT, row));
	if (writer->generation >= VENDOR_4_6_9)
		keep(writer,
		     VENDOR_TAG(
			     vendor_time_groups[VENDOR_GROUP(tag) - GROUP_ES11],
			     VENDOR_OFFSET(tag)),
		     microseconds(vpd_table_get(calls, VPD_ELAPSED, row)));
}

static void
keep_software(struct writer *writer, uint32_t id, int64_t value)
{
	const uint32_t group = VENDOR_GROUP(id);

	if (id == VPD_ELAPSED || id == VPD_CPU)
		keep(writer, id, microseconds(value));
	else if (id - VPD_GL_CALLS < VENDOR_GL_TOTALS)
		keep(writer,
		     vendor_first_total(writer->generation, VENDOR_API_ES20) +
			     id - VPD_GL_CALLS,
		     value);
	else if (group == GROUP_TIME || group == GROUP_MEM ||
		 group == GROUP_VG11 || group == GROUP_HAL)
		keep(writer, id, value);
}

static void
put_program(struct writer *writer, const struct vpd_table *programs, size_t row)
{
	put(writer, VENDOR_TAG(GROUP_PROG, 0));
	if (writer->generation >= VENDOR_4_6_9)
		put_counter(writer, VPD_PROGRAM,
			    vpd_table_get(programs, VPD_PROGRAM, row));
	for (uint32_t group = GROUP_PVS; group <= GROUP_PPS; group++) {
		const uint32_t source =
			VENDOR_TAG(group, VENDOR_OFFSET(VPD_VERTEX_SOURCE));

		put(writer, VENDOR_TAG(group, 0));
		for (uint32_t tag = VENDOR_TAG(group, 1); tag < source; tag++)
			put_counter(writer, tag,
				    vpd_table_get(programs, tag, row));
		if (writer->generation >= VENDOR_4_6_9)
			put_text(writer, source,
				 vpd_recording_cell_text(writer->recording,
							 programs, source,
							 row));
		put(writer, TAG_END);
	}
	put(writer, TAG_END);
}

static void
put_programs(struct writer *writer, int64_t until_ns)
{
	const struct vpd_table *programs = vpd_stream_table(
		vpd_recording_system(writer->recording), VPD_TABLE_PROGRAMS);

	for (; writer->next_program < vpd_table_rows(programs) &&
	       vpd_table_get(programs, VPD_TIME, writer->next_program) <=
		       until_ns;
	     writer->next_program++) {
		const int64_t pid =
			vpd_table_get(programs, VPD_PID, writer->next_program);

		if (pid == VPD_NONE ||
		    (double)pid == vpd_stream_number(writer->surface,
						     VPD_KEY_PID, (double)pid))
			put_program(writer, programs, writer->next_program);
	}
}

static void
put_draws(struct writer *writer, size_t frame_row)
{
	const struct vpd_table *draws = writer->draws.table;

	for (uint32_t row = frame_join_row(&writer->draws, frame_row);
	     row != JOIN_NO_ROW; row = writer->draws.next[row]) {
		/* Our own rows are sums for a program, and have no number. */
		if (vpd_table_get(draws, VPD_DRAW_NUMBER, row) < 0)
			continue;
		put(writer, VENDOR_TAG(GROUP_ES20_DRAW, 0));
		put_counter(writer, VENDOR_TAG(GROUP_ES20_DRAW, 1),
			    vpd_table_get(draws, VPD_DRAW_NUMBER, row));
		put_counter(writer, VPD_PROGRAM,
			    vpd_table_get(draws, VPD_PROGRAM, row));
		put_hardware(writer, draws, row);
		put(writer, TAG_END);
	}
}

static void
put_frame(struct writer *writer, size_t row)
{
	const struct vpd_table *frames = writer->frames;
	const struct vpd_column *numbers = vpd_table_column(frames, VPD_FRAME);
	const bool is_old = writer->generation < VENDOR_4_6_9;

	put(writer, VENDOR_TAG(is_old ? GROUP_FRAME_4_6_6 : GROUP_FRAME, 0));
	put(writer, (uint32_t)vpd_column_get_or(numbers, row, (int64_t)row) -
			    (uint32_t)vpd_column_get_or(numbers, 0, 0));
	put_programs(writer, row + 1 < frames->row_count
				     ? vpd_table_get(frames, VPD_TIME, row)
				     : INT64_MAX);
	if (!is_old)
		put_draws(writer, row);
	for (size_t i = 0; i < frames->column_count; i++)
		keep_software(writer, frames->columns[i]->id,
			      vpd_column_get(frames->columns[i], row));
	for (uint32_t call = frame_join_row(&writer->calls, row);
	     call != JOIN_NO_ROW; call = writer->calls.next[call])
		keep_call(writer, call);
	put_tally(writer);
	put_hardware(writer, writer->counters.table,
		     frame_join_row(&writer->counters, row));
	put(writer, TAG_END);
}

void
vendor_write(const struct vpd_recording *recording,
	     const struct vpd_stream *surface,
	     enum vendor_generation generation, bool cycles_shifted, FILE *file)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->recording = recording;
	writer->surface = surface;
	writer->generation = generation;
	writer->cycles_shifted = cycles_shifted;
	writer->file = file;
	writer->frames = vpd_stream_table(surface, VPD_TABLE_FRAMES);
	writer->function_tags = xcalloc(recording->text_count + 1,
					sizeof(*writer->function_tags));
	for (enum vendor_api api = 0; api < VENDOR_API_COUNT; api++) {
		for (uint32_t offset = 1; offset <= VENDOR_MAX_FUNCTION;
		     offset++)
			vendor_function_name(generation, api, offset,
					     writer->functions[api][offset]);
	}
	frame_join_init(&writer->counters, surface, VPD_TABLE_FRAME_COUNTERS);
	frame_join_init(&writer->calls, surface, VPD_TABLE_CALLS);
	frame_join_init(&writer->draws, surface, VPD_TABLE_DRAWS);
	vendor_tally_init(&writer->tally);

	put_header(writer);
	for (size_t row = 0; row < vpd_table_rows(writer->frames); row++)
		put_frame(writer, row);

	vendor_tally_finish(&writer->tally);
	frame_join_finish(&writer->draws);
	frame_join_finish(&writer->calls);
	frame_join_finish(&writer->counters);
	free(writer->function_tags);
	free(writer);
}
