/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/format.h"
#include "vpd/host/log.h"
#include "vpd/host/vendor/tags.h"

/* Formats with a signature are asked first, and refusals before any table. */
#define LOG_ORDER 30
#define ANY_TABLE_ORDER 200
#define MAX_TIME_NS (VPD_MAX_TIME_NS >> 2)
#define PAST_TIME_LIMIT "the time is past the limit of 18 years"
#define MAX_HEAD_START_NS 1e9
#define MAX_DISORDER_NS (100 * NS_PER_MS)

struct surface {
	struct vpd_stream *stream;
	int64_t time_ns;
	int64_t frame;
	int64_t clock;
};

struct reader {
	struct vpd_recording *recording;
	struct vpd_error *error;
	struct log_units units;
	enum log_tool tool;
	int64_t first_clock;
	bool has_cpu_load;
	bool has_gpu_load;
	bool has_false_start;
	struct surface surfaces[LOG_MAX_STREAMS];
};

/* The frame of the current row. Its time is that of its end. */
struct frame {
	const struct log_row *row;
	const struct surface *surface;
	int64_t length_ns;
};

static struct surface *
surface_of(struct reader *reader, const struct log_row *row)
{
	static const char *const keys[LOG_TEXT_COUNT] = {
		[LOG_PROCESS] = VPD_KEY_PROCESS,
		[LOG_PID] = VPD_KEY_PID,
		[LOG_SURFACE] = VPD_KEY_SURFACE,
		[LOG_SURFACE_TYPE] = VPD_KEY_SURFACE_TYPE,
	};
	struct surface *surface = &reader->surfaces[row->surface];

	if (surface->stream)
		return surface;
	surface->stream =
		vpd_recording_add_stream(reader->recording, VPD_STREAM_SURFACE);
	surface->frame = -1;
	surface->clock = VPD_NONE;
	vpd_stream_set(surface->stream, VPD_KEY_PROCESS, "application");
	for (size_t i = 0; i < LOG_TEXT_COUNT; i++) {
		if (keys[i] && row->texts[i][0])
			vpd_stream_set(surface->stream, keys[i], "%s",
				       row->texts[i]);
	}
	return surface;
}

/* These two return what is wrong with the row, or NULL. */

static const char *
follow_clock(struct reader *reader, struct surface *surface, int64_t clock,
	     int64_t step_ns)
{
	double since_ns;

	if (reader->first_clock == VPD_NONE)
		reader->first_clock = clock;
	since_ns = (double)(clock - reader->first_clock) *
		   reader->units.ns_per_tick;
	if (fabs(since_ns) > (double)MAX_TIME_NS)
		return PAST_TIME_LIMIT;
	if (reader->tool == LOG_TOOL_PRESENTMON_2)
		since_ns += (double)step_ns;

	/* PresentMon may finish two frames of one moment out of order. */
	if (surface->clock == VPD_NONE || since_ns >= (double)surface->time_ns)
		surface->time_ns = llround(since_ns);
	else if (since_ns < (double)(surface->time_ns - MAX_DISORDER_NS))
		return "the time goes back; give one log, with its rows as they were written";
	surface->clock = clock;
	return NULL;
}

static const char *
advance(struct reader *reader, const struct log_row *row,
	struct surface *surface, int64_t length_ns)
{
	const bool ours = reader->tool == LOG_TOOL_VIVSCOPE;
	const int64_t clock = log_clock(row);
	const int64_t step_ns = length_ns == VPD_NONE ? 0 : length_ns;

	if (step_ns < 0)
		return "the frame time is negative";
	surface->frame = ours && row->values[LOG_FRAME] >= 0
				 ? row->values[LOG_FRAME]
				 : surface->frame + 1;
	if (reader->units.ns_per_tick == 0)
		surface->time_ns += step_ns;
	else if (clock == VPD_NONE)
		return step_ns > 0 ? "the frame has no time, and others have"
				   : NULL;
	else if (ours)
		surface->time_ns = clock;
	else
		return follow_clock(reader, surface, clock, step_ns);
	return surface->time_ns > MAX_TIME_NS ? PAST_TIME_LIMIT : NULL;
}

/* PresentMon writes NA or 0 for what did not happen. */
static int64_t
after(int64_t time_ns, int64_t delay_ns)
{
	return time_ns == VPD_NONE || delay_ns == VPD_NONE || delay_ns == 0
		       ? VPD_NONE
		       : time_ns + delay_ns;
}

static int64_t
start_ns(const struct frame *frame)
{
	return frame->length_ns == VPD_NONE
		       ? VPD_NONE
		       : frame->surface->time_ns - frame->length_ns;
}

static struct vpd_table *
add_row(const struct frame *frame, enum vpd_table_kind kind, int64_t time_ns)
{
	struct vpd_table *table =
		vpd_stream_add_row(frame->surface->stream, kind, time_ns);

	vpd_table_set(table, VPD_FRAME, frame->surface->frame);
	return table;
}

static void
add_present(const struct frame *frame)
{
	const struct log_header *header = frame->row->header;
	const int64_t *values = frame->row->values;
	int64_t shown_ns = values[LOG_SHOWN];
	int64_t flags = values[LOG_TEARING] > 0 ? 0 : VPD_PRESENT_VSYNC;
	bool dropped = values[LOG_DROPPED] > 0;
	enum log_field delay = LOG_SHOWN_AFTER_PRESENT;
	struct vpd_table *table;

	if (header->tool == LOG_TOOL_PRESENTMON_2) {
		delay = LOG_SHOWN_AFTER_START;
		shown_ns = after(start_ns(frame), values[delay]);
	} else if (header->tool == LOG_TOOL_PRESENTMON_1) {
		shown_ns = after(frame->surface->time_ns, values[delay]);
	}
	if (!log_has(header, LOG_DROPPED) && log_has(header, delay))
		dropped = after(0, values[delay]) == VPD_NONE;
	if (!dropped && shown_ns == VPD_NONE)
		return;

	if (values[LOG_SHOWN_FLAGS] >= 0)
		flags = values[LOG_SHOWN_FLAGS] & ~VPD_PRESENT_DISCARDED;
	table = add_row(frame, VPD_TABLE_PRESENTS,
			dropped ? frame->surface->time_ns : shown_ns);
	vpd_table_set(table, VPD_KIND, VPD_PRESENT_LOG);
	vpd_table_set(table, VPD_FLAGS,
		      dropped ? VPD_PRESENT_DISCARDED : flags);
	vpd_table_set(table, VPD_REFRESH, values[LOG_REFRESH]);
}

static void
add_completion(const struct frame *frame)
{
	const int64_t *values = frame->row->values;
	int64_t done_ns = values[LOG_GPU_DONE];

	if (frame->row->header->tool == LOG_TOOL_PRESENTMON_1)
		done_ns = after(frame->surface->time_ns,
				values[LOG_GPU_DONE_AFTER_PRESENT]);
	else if (values[LOG_GPU_START_AFTER_START] >= 0 &&
		 values[LOG_GPU_BUSY] > 0 && values[LOG_GPU_WAIT] >= 0)
		done_ns = after(start_ns(frame),
				values[LOG_GPU_START_AFTER_START] +
					values[LOG_GPU_BUSY] +
					values[LOG_GPU_WAIT]);
	if (done_ns != VPD_NONE)
		vpd_table_set(add_row(frame, VPD_TABLE_COMPLETIONS, done_ns),
			      VPD_GPU_BUSY, values[LOG_GPU_BUSY]);
}

static void
add_counters(const struct frame *frame, struct vpd_table *frames)
{
	const struct log_row *row = frame->row;
	struct vpd_table *hardware = NULL;

	for (size_t i = 0; i < row->header->counter_count; i++) {
		const uint32_t id = row->header->counters[i].id;
		const bool of_gpu =
			vendor_is_hardware(id) || id == VPD_GPU_BUSY;

		if (row->counters[i] == VPD_NONE)
			continue;
		if (of_gpu && !hardware) {
			hardware = add_row(frame, VPD_TABLE_FRAME_COUNTERS,
					   frame->surface->time_ns);
			vpd_table_set(hardware, VPD_ELAPSED, frame->length_ns);
		}
		vpd_table_set(of_gpu ? hardware : frames, id, row->counters[i]);
	}
}

/* MangoHud writes 0 for a load that it cannot read. */
static int64_t
load_if_measured(int64_t percent, bool *measured)
{
	*measured = *measured || percent > 0;
	return *measured ? percent : VPD_NONE;
}

static void
add_frame(struct reader *reader, const struct frame *frame)
{
	const int64_t *values = frame->row->values;
	struct vpd_table *frames =
		add_row(frame, VPD_TABLE_FRAMES, frame->surface->time_ns);

	vpd_table_set(frames, VPD_ELAPSED, frame->length_ns);
	if (values[LOG_SYNC_INTERVAL] >= 0)
		vpd_table_set(frames, VPD_SWAP_INTERVAL,
			      values[LOG_SYNC_INTERVAL]);
	if (reader->tool == LOG_TOOL_PRESENTMON_2 && values[LOG_CPU_WAIT] >= 0)
		vpd_table_set(frames, VPD_IN_SWAP, values[LOG_CPU_WAIT]);
	vpd_table_set(
		frames, VPD_LOGGED_CPU_LOAD,
		load_if_measured(values[LOG_CPU_LOAD], &reader->has_cpu_load));
	vpd_table_set(
		frames, VPD_LOGGED_GPU_LOAD,
		load_if_measured(values[LOG_GPU_LOAD], &reader->has_gpu_load));
	add_counters(frame, frames);
	add_present(frame);
	add_completion(frame);
}

/* If MangoHud logs from the first frame on, that frame's time is the uptime. */
static int64_t
frame_length_ns(struct reader *reader, const struct log_row *row)
{
	const int64_t length_ns = log_frame_time_ns(row, &reader->units);
	const double logged_ns =
		(double)log_clock(row) * reader->units.ns_per_tick;

	if (row->header->tool != LOG_TOOL_MANGOHUD || row->unfinished ||
	    logged_ns <= 0 || (double)length_ns < logged_ns + MAX_HEAD_START_NS)
		return length_ns;
	reader->has_false_start = true;
	return VPD_NONE;
}

static enum sheet_step
take_row(const struct log_row *row, void *data)
{
	struct reader *reader = data;
	struct surface *surface = surface_of(reader, row);
	const struct frame frame = { row, surface,
				     frame_length_ns(reader, row) };
	const char *fault;

	reader->tool = row->header->tool;
	/* The cut may have taken digits from the last cell. */
	if (row->unfinished && reader->tool == LOG_TOOL_MANGOHUD &&
	    log_clock(row) < surface->clock) {
		vpd_note_cut(reader->recording, row->line);
		return SHEET_CONTINUE;
	}
	fault = advance(reader, row, surface, frame.length_ns);
	if (fault) {
		vpd_fail(reader->error, "line %" PRIu64 ": %s", row->line,
			 fault);
		return SHEET_FAIL;
	}
	if (row->values[LOG_SAMPLED] > 0)
		reader->units.sampled = true;
	add_frame(reader, &frame);
	return SHEET_CONTINUE;
}

static void
describe(const struct reader *reader)
{
	static const char *const names[] = {
		[LOG_TOOL_VIVSCOPE] = "csv",
		[LOG_TOOL_PRESENTMON_1] = "presentmon",
		[LOG_TOOL_PRESENTMON_2] = "presentmon",
		[LOG_TOOL_MANGOHUD] = "mangohud",
	};
	struct vpd_stream *system = vpd_recording_system(reader->recording);

	vpd_stream_set(system, VPD_KEY_SOURCE_FORMAT, "%s",
		       names[reader->tool]);
	if (reader->units.sampled)
		vpd_stream_set(system, VPD_KEY_SAMPLED, "1");
	if (reader->units.sampled && reader->tool == LOG_TOOL_MANGOHUD)
		vpd_recording_not_measured(
			reader->recording, "the time of every frame",
			"this log holds samples, and spikes between them are missing",
			"log with MangoHud 0.6.9 or later and log_interval=0");
	if (reader->has_false_start)
		vpd_recording_note(
			reader->recording, VPD_NONE,
			"The first frame's time was left out, since it reaches back to long before the log began.");
	if (reader->units.clock_damaged)
		vpd_recording_note(
			reader->recording, VPD_NONE,
			"The log's time column does not step by its frame times, so it was left out and the frames follow each other in the order of the rows. A spreadsheet may have rounded or sorted it.");
}

static bool
read_log(gzFile file, struct vpd_recording *recording, struct vpd_error *error)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	bool read;

	reader->recording = recording;
	reader->error = error;
	reader->first_clock = VPD_NONE;
	read = log_find_units(file, &reader->units, error) &&
	       log_read_rows(file, recording, take_row, reader, error);
	if (read)
		describe(reader);
	free(reader);
	return read;
}

static bool
recognise_log(const uint8_t *head, size_t size)
{
	const uint8_t first = vpd_head_first(head, size);

	/* A power cut leaves zeros at the end of a log. */
	return first != '<' && first != '{' &&
	       log_find_separator(head, strnlen((const char *)head, size)) != 0;
}

/* The reader then says which columns it looked for. */
static bool
recognise_table(const uint8_t *head, size_t size)
{
	return !memchr(head, '\0', size) && memchr(head, '\n', size) &&
	       (memchr(head, ',', size) || memchr(head, ';', size));
}

static const struct vpd_format frame_log = {
	.name = "csv",
	.order = LOG_ORDER,
	.recognise = recognise_log,
	.read = read_log,
};

static const struct vpd_format any_table = {
	.name = "table",
	.order = ANY_TABLE_ORDER,
	.recognise = recognise_table,
	.read = read_log,
};

VPD_FORMAT(frame_log);
VPD_FORMAT(any_table);
