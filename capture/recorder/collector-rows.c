/* SPDX-License-Identifier: MIT */
#include "capture/recorder/client-frames.h"
#include "capture/recorder/collector.h"
#include "vpd/alloc.h"

/* The rest are kept for the sources' displays and GPUs. */
#define MAX_HOOK_STREAMS (VPD_MAX_STREAMS - 64)
#define MAX_OPEN_STREAMS 16384U
#define LIMIT_NOTE_INTERVAL_NS NS_PER_S
#define MAX_KEY_BYTES 128U
#define MAX_VALUE_BYTES 1024
/* A display time may lie a little ahead, and a drain takes time. */
#define FUTURE_NS (60 * NS_PER_S)
#define MAX_FRAME (INT64_C(1) << 48)
/* 24 to 30 fps, which a 60 Hz display rounds to two or three vblanks. */
#define SHORTEST_VIDEO_FRAME_NS (25 * NS_PER_MS)
#define LONGEST_VIDEO_FRAME_NS (58 * NS_PER_MS)
#define VIDEO_FRAMES 15

/* The cells that the recorder itself acts on. */
struct row_facts {
	int64_t time_ns;
	int64_t frame;
	int64_t elapsed_ns;
	int64_t before_gl_ns;
	int64_t cpu_before_gl_ns;
	size_t bytes;
	int64_t kind;
	int64_t flags;
	int64_t stream_key;
};

struct recorded_stream *
process_stream(const struct recorded_process *process, uint32_t key)
{
	for (size_t i = process->stream_count; i-- > 0;) {
		if (process->streams[i].key == key)
			return &process->streams[i];
	}
	return NULL;
}

bool
process_has_drawn(const struct recorded_process *process)
{
	for (size_t i = 0; i < process->stream_count; i++) {
		if (process->streams[i].last_swap_ns != 0)
			return true;
	}
	return false;
}

/* It is said again and again, since a flight recorder forgets. */
static bool
is_at_limit(struct collector *collector, int64_t now_ns)
{
	const bool file_is_full =
		collector->keeps_every_stream &&
		collector->batch->highest_id >= MAX_HOOK_STREAMS;

	if (!file_is_full && collector->batch->stream_count < MAX_OPEN_STREAMS)
		return false;
	if (collector->limit_noted_ns == 0 ||
	    (!collector->keeps_every_stream &&
	     now_ns - collector->limit_noted_ns >= LIMIT_NOTE_INTERVAL_NS)) {
		collector->limit_noted_ns = now_ns;
		batch_note_loss(
			collector->batch, now_ns,
			"The limit of %u surfaces %s was reached; further ones are not recorded.",
			file_is_full ? MAX_HOOK_STREAMS : MAX_OPEN_STREAMS,
			file_is_full ? "in a file" : "at once");
	}
	return true;
}

static struct recorded_stream *
ensure_stream(struct collector *collector, struct recorded_process *process,
	      uint32_t key, int64_t now_ns)
{
	const enum vpd_stream_kind kind = key & RING_KEY_KIND_MASK;
	struct recorded_stream *known = process_stream(process, key);
	struct vpd_stream *stream;

	if (known)
		return known;
	if (is_at_limit(collector, now_ns))
		return NULL;
	stream = vpd_recording_add_stream(collector->batch, kind);
	if (kind == VPD_STREAM_SURFACE || kind == VPD_STREAM_CLIENT) {
		vpd_stream_set(stream, VPD_KEY_PROCESS, "%s", process->name);
		vpd_stream_set(stream, VPD_KEY_PID, "%d", (int)process->pid);
	}
	collector->surfaces += kind == VPD_STREAM_SURFACE;
	known = &ARRAY_APPEND(process->streams, process->stream_count);
	*known = (struct recorded_stream){ .key = key, .stream = stream };
	return known;
}

static bool
is_text(const struct hook_row *row, uint32_t cell)
{
	return row->text_cells >> cell & 1;
}

static bool
take_property(struct vpd_stream *stream, const struct hook_row *row)
{
	if (row->count != 2 || !is_text(row, 0) || !is_text(row, 1) ||
	    strlen(row->cells[0].text) > MAX_KEY_BYTES)
		return false;
	/* What the recorder found out about the system stands. */
	if (stream->id != VPD_SYSTEM_STREAM ||
	    !vpd_stream_get(stream, row->cells[0].text, NULL))
		vpd_stream_set(stream, row->cells[0].text, "%.*s",
			       MAX_VALUE_BYTES, row->cells[1].text);
	return true;
}

static bool
check_cell(const struct hook_row *row, uint32_t cell)
{
	const struct vpd_counter *counter = vpd_counter_by_id(row->ids[cell]);
	const int64_t number = row->cells[cell].number;

	if (!counter || is_text(row, cell) != (counter->unit == VPD_UNIT_TEXT))
		return false;
	return counter->unit != VPD_UNIT_NS || number == VPD_NONE ||
	       (number > -VPD_MAX_TIME_NS / 2 && number < VPD_MAX_TIME_NS / 2);
}

static bool
check_row(const struct hook_row *row, int64_t now_ns, struct row_facts *facts)
{
	*facts = (struct row_facts){ .time_ns = VPD_NONE,
				     .frame = VPD_NONE,
				     .elapsed_ns = VPD_NONE,
				     .before_gl_ns = VPD_NONE,
				     .bytes = (row->count + 1) *
					      sizeof(int64_t) };
	for (uint32_t i = 0; i < row->count; i++) {
		if (!check_cell(row, i))
			return false;
		if (is_text(row, i))
			facts->bytes += strlen(row->cells[i].text);
		else if (row->ids[i] == VPD_TIME)
			facts->time_ns = row->cells[i].number;
		else if (row->ids[i] == VPD_FRAME)
			facts->frame = row->cells[i].number;
		else if (row->ids[i] == VPD_ELAPSED)
			facts->elapsed_ns = row->cells[i].number;
		else if (row->ids[i] == VPD_BEFORE_GL)
			facts->before_gl_ns = row->cells[i].number;
		else if (row->ids[i] == VPD_CPU_BEFORE_GL)
			facts->cpu_before_gl_ns = row->cells[i].number;
		else if (row->ids[i] == VPD_KIND)
			facts->kind = row->cells[i].number;
		else if (row->ids[i] == VPD_FLAGS)
			facts->flags = row->cells[i].number;
		else if (row->ids[i] == VPD_STREAM)
			facts->stream_key = row->cells[i].number;
	}
	if (row->table == VPD_TABLE_NOT_MEASURED)
		return row->key == 0;
	return vpd_table_name(row->table) && facts->time_ns >= 0 &&
	       facts->time_ns <= now_ns + FUTURE_NS && facts->frame < MAX_FRAME;
}

/* A property, so that it outlasts the flight recorder's history. */
static void
note_first_frame(struct recorded_process *process,
		 const struct recorded_stream *surface,
		 const struct row_facts *facts)
{
	if (surface->last_swap_ns != 0 || process->start_ns == 0)
		return;
	if (process->first_frame_ns == 0 && facts->frame == 0)
		process->first_frame_ns = facts->time_ns;
	if (process->first_frame_ns != 0)
		vpd_stream_set(surface->stream, VPD_KEY_FIRST_FRAME_S, "%.3f",
			       s_from_ns(MAX(process->first_frame_ns -
						     process->start_ns,
					     0)));
}

/* A player sleeps until each picture is due, so its rest is no idle time. */
static void
follow_video(struct collector *collector, struct recorded_stream *surface,
	     const struct row_facts *facts)
{
	const int64_t slept_ns =
		MAX(facts->before_gl_ns, 0) - MAX(facts->cpu_before_gl_ns, 0);

	if (surface->video_frames >= VIDEO_FRAMES)
		collector->longest_stall_ns =
			MAX(collector->longest_stall_ns, facts->elapsed_ns);
	if (facts->elapsed_ns >= SHORTEST_VIDEO_FRAME_NS &&
	    facts->elapsed_ns <= LONGEST_VIDEO_FRAME_NS &&
	    slept_ns > facts->elapsed_ns / 2)
		surface->video_frames++;
	else if (facts->elapsed_ns > LONGEST_VIDEO_FRAME_NS)
		surface->video_frames = 0;
	else
		surface->video_frames /= 2; /* it may be catching up */
}

static void
follow_frame(struct collector *collector, struct recorded_process *process,
	     struct recorded_stream *surface, const struct row_facts *facts)
{
	const int64_t elapsed_ns = MAX(facts->elapsed_ns, 0);

	note_first_frame(process, surface, facts);
	follow_video(collector, surface, facts);
	collector->frames_seen++;
	/* The sampler judges the frames of every process that it can see. */
	if (process->pid <= 0)
		collector->longest_stall_ns =
			MAX(collector->longest_stall_ns,
			    elapsed_ns - MAX(facts->before_gl_ns, 0));
	collector->last_frame_ns =
		MAX(collector->last_frame_ns, facts->time_ns);
	surface->next_frame = MAX(facts->frame, surface->next_frame - 1) + 1;
	surface->recent_ns[surface->next_frame % RECENT_FRAMES] = elapsed_ns;
	surface->last_swap_ns = MAX(surface->last_swap_ns, facts->time_ns);
	surface->new_frames.count++;
	surface->new_frames.length_ns = MIN(
		surface->new_frames.length_ns + elapsed_ns, VPD_MAX_TIME_NS);
	surface->new_frames.longest_ns =
		MAX(surface->new_frames.longest_ns, elapsed_ns);
}

static void
copy_row(struct vpd_recording *batch, const struct recorded_process *process,
	 struct vpd_stream *stream, const struct hook_row *row)
{
	struct vpd_table *table = vpd_stream_ensure_table(stream, row->table);

	vpd_table_add_row(table);
	if (row->key == 0 && row->table != VPD_TABLE_NOT_MEASURED)
		vpd_table_set(table, VPD_PID, process->pid);
	for (uint32_t i = 0; i < row->count; i++) {
		int64_t value = row->cells[i].number;

		if (is_text(row, i)) {
			value = vpd_recording_intern(batch, row->cells[i].text);
		} else if (row->ids[i] == VPD_STREAM) {
			const struct recorded_stream *named =
				process_stream(process, (uint32_t)value);

			value = named ? named->stream->id : VPD_NONE;
		}
		vpd_table_set(table, row->ids[i], value);
	}
}

static bool
is_in_range(const struct collector *collector, const struct vpd_stream *stream,
	    int64_t frame)
{
	return stream->kind != VPD_STREAM_SURFACE || frame == VPD_NONE ||
	       (frame >= collector->first_frame &&
		frame <= collector->last_frame);
}

bool
collector_take_row(struct collector *collector,
		   struct recorded_process *process, pid_t tid,
		   const struct hook_row *row, int64_t now_ns)
{
	const uint32_t kind = row->key & RING_KEY_KIND_MASK;
	const bool is_property = row->table == RING_PROPERTY;
	struct vpd_stream *stream = vpd_recording_system(collector->batch);
	struct recorded_stream *own = NULL;
	struct row_facts facts = { 0 };

	if (kind > VPD_STREAM_CLIENT ||
	    (kind == VPD_STREAM_SYSTEM && row->key != 0) ||
	    (!is_property && !check_row(row, now_ns, &facts)))
		return false;
	if (row->key != 0) {
		own = ensure_stream(collector, process, row->key, now_ns);
		if (!own)
			return true;
		stream = own->stream;
		own->heard_ns = now_ns;
	}
	if (is_property)
		return take_property(stream, row);

	if (own && kind == VPD_STREAM_SURFACE &&
	    row->table == VPD_TABLE_FRAMES) {
		own->tid = tid;
		follow_frame(collector, process, own, &facts);
		collector->frames_kept +=
			is_in_range(collector, stream, facts.frame);
	}
	if (row->table == VPD_TABLE_EVENTS && facts.kind == VPD_EVENT_CLOSED) {
		struct recorded_stream *closed =
			process_stream(process, (uint32_t)facts.stream_key);

		if (closed) {
			closed->closed_ns = now_ns;
			client_frames_end(collector, closed, facts.time_ns);
		}
	}
	if (own && kind == VPD_STREAM_CLIENT &&
	    row->table == VPD_TABLE_CLIENT_EVENTS)
		client_frames_add(
			collector, process->pid, own,
			&(struct client_event){ facts.time_ns, facts.kind,
						facts.frame, facts.flags });
	if (is_in_range(collector, stream, facts.frame)) {
		copy_row(collector->batch, process, stream, row);
		collector->batch_bytes += facts.bytes;
	}
	return true;
}
