/* SPDX-License-Identifier: MIT */
#include "capture/recorder/collector.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/exit-status.h"
#include "capture/recorder/inspect.h"
#include "capture/recorder/sandbox.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

/* A swap still under way is written down early, in case a watchdog bites. */
#define HUNG_WHILE_RUNNING_NS (3 * NS_PER_S)
#define HUNG_AT_THE_END_NS NS_PER_S
/* Another thread's ring may still hold rows of a surface that has closed. */
#define LINGER_NS (200 * NS_PER_MS)
/* Twice the EGL surfaces that the hook follows at once. */
#define LIKELY_OPEN_STREAMS 512U
#define START_ERROR_NS (20 * NS_PER_MS)

struct vpd_table *
batch_add_event(struct vpd_recording *batch, enum vpd_event kind,
		int64_t time_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_EVENTS, time_ns);

	vpd_table_set(table, VPD_KIND, kind);
	return table;
}

static void
report_gap(struct collector *collector, const struct recorded_process *process,
	   int64_t count, const char *why, int64_t now_ns)
{
	struct vpd_table *table =
		batch_add_event(collector->batch, VPD_EVENT_GAP, now_ns);

	vpd_table_set(table, VPD_PID, process->pid);
	vpd_table_set(table, VPD_COUNT, count);
	vpd_table_set(table, VPD_DETAIL,
		      vpd_recording_intern(collector->batch, why));
}

static void
report_damage(struct collector *collector, struct recorded_process *process,
	      const char *what, int64_t now_ns)
{
	if (process->damage_noted)
		return;
	process->damage_noted = true;
	batch_note_loss(collector->batch, now_ns,
			"A ring of %s (pid %d) %s, so records may be missing.",
			process->name, (int)process->pid, what);
}

static double
drain_ring(struct collector *collector, struct recorded_process *process,
	   struct recorded_ring *ring, int64_t now_ns)
{
	struct ring_reader *reader = &ring->reader;
	const uint32_t waiting = ring_reader_refresh(reader);
	const uint32_t dropped = ring_reader_take_dropped(reader);
	struct hook_row row;

	while (ring_reader_next(reader, &row)) {
		if (!collector_take_row(collector, process, ring->tid, &row,
					now_ns))
			reader->garbled = true;
	}
	if (reader->truncated)
		report_damage(collector, process, "was truncated", now_ns);
	else if (reader->garbled)
		report_damage(collector, process, "was garbled", now_ns);
	if (dropped > 0) {
		collector->records_dropped += dropped;
		report_gap(collector, process, dropped, "the ring was full",
			   now_ns);
	}
	reader->garbled = false;
	return (double)waiting / reader->capacity;
}

static void
remove_ring(struct collector *collector, struct recorded_process *process,
	    size_t index)
{
	ring_reader_finish(&process->rings[index].reader);
	process->rings[index] = process->rings[--process->ring_count];
	collector->ring_count--;
}

static double
drain_process(struct collector *collector, struct recorded_process *process,
	      int64_t now_ns)
{
	double fullest = 0;

	for (size_t i = 0; i < process->ring_count;) {
		struct recorded_ring *ring = &process->rings[i];
		const bool closed = ring_reader_is_closed(&ring->reader);
		const double fill =
			drain_ring(collector, process, ring, now_ns);

		fullest = MAX(fullest, fill);
		if (closed)
			remove_ring(collector, process, i);
		else
			i++;
	}
	return fullest;
}

double
collector_drain(struct collector *collector, int64_t now_ns)
{
	double fullest = 0;

	for (size_t i = 0; i < collector->process_count; i++) {
		const double fill = drain_process(
			collector, collector->processes[i], now_ns);

		fullest = MAX(fullest, fill);
	}
	return fullest;
}

static void
check_swap(struct collector *collector, const struct recorded_process *process,
	   struct recorded_ring *ring, bool ending, int64_t now_ns)
{
	const struct recorded_stream *surface;
	struct ring_phase phase;
	struct vpd_table *table;

	if (!ring_reader_phase(&ring->reader, &phase) ||
	    phase.phase != HOOK_PHASE_IN_SWAP ||
	    now_ns - phase.since_ns <
		    (ending ? HUNG_AT_THE_END_NS : HUNG_WHILE_RUNNING_NS) ||
	    (!ending && phase.since_ns == ring->hung_since_ns))
		return;
	surface = process_stream(process, phase.key);
	if (!surface)
		return;
	ring->hung_since_ns = phase.since_ns;
	collector->swap_hung = true;
	table = batch_add_event(collector->batch, VPD_EVENT_HUNG_SWAP, now_ns);
	vpd_table_set(table, VPD_PID, process->pid);
	vpd_table_set(table, VPD_TID, ring->tid);
	vpd_table_set(table, VPD_STREAM, surface->stream->id);
	vpd_table_set(table, VPD_FRAME, surface->next_frame);
	vpd_table_set(table, VPD_ELAPSED, now_ns - phase.since_ns);
}

static void
remove_process(struct collector *collector, size_t index, int64_t now_ns)
{
	struct recorded_process *process = collector->processes[index];

	drain_process(collector, process, now_ns);
	while (process->ring_count > 0) {
		check_swap(collector, process, &process->rings[0], true,
			   now_ns);
		remove_ring(collector, process, 0);
	}
	for (size_t i = 0; i < process->stream_count; i++)
		process->streams[i].stream->ended = true;
	if (process->exit_fd >= 0)
		close(process->exit_fd);
	free(process->name);
	free(process->rings);
	free(process->streams);
	free(process);
	collector->processes[index] =
		collector->processes[--collector->process_count];
}

static void
report_end(struct collector *collector, const struct recorded_process *process,
	   int wait_status, int64_t now_ns)
{
	struct vpd_table *table;
	char *end;

	if (process->stream_count == 0 || process->pid == collector->child)
		return;
	collector->drawer_ended = true;
	table = batch_add_event(collector->batch, VPD_EVENT_EXIT, now_ns);
	vpd_table_set(table, VPD_PID, process->pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(collector->batch, process->name));
	if (wait_status == EXIT_STATUS_UNKNOWN) {
		end = xstrdup("ended");
	} else {
		end = child_describe_end(wait_status);
		vpd_table_set(table, VPD_COUNT, child_exit_status(wait_status));
	}
	vpd_table_set(table, VPD_DETAIL,
		      vpd_recording_intern(collector->batch, end));
	free(end);
}

/* News of a closing is lost with the rest when a ring is full. */
static void
close_quietest_if_too_many(struct recorded_process *process, int64_t now_ns)
{
	struct recorded_stream *quietest = NULL;
	size_t open_count = 0;

	for (size_t i = 0; i < process->stream_count; i++) {
		struct recorded_stream *each = &process->streams[i];

		if (each->closed_ns != 0)
			continue;
		open_count++;
		if (!quietest || each->heard_ns < quietest->heard_ns)
			quietest = each;
	}
	if (quietest && open_count > LIKELY_OPEN_STREAMS)
		quietest->closed_ns = now_ns;
}

/* The one that swapped last stays, since the process is timed from it. */
static void
forget_closed_streams(struct recorded_process *process, int64_t now_ns)
{
	size_t latest = 0;
	size_t kept = 0;

	for (size_t i = 0; i < process->stream_count; i++) {
		if (process->streams[i].last_swap_ns >=
		    process->streams[latest].last_swap_ns)
			latest = i;
	}
	for (size_t i = 0; i < process->stream_count; i++) {
		const struct recorded_stream *each = &process->streams[i];

		if (i != latest && each->closed_ns != 0 &&
		    now_ns - each->closed_ns >= LINGER_NS)
			each->stream->ended = true;
		else
			process->streams[kept++] = *each;
	}
	process->stream_count = kept;
}

static bool
remove_if_ended(struct collector *collector, size_t index, int64_t now_ns)
{
	struct recorded_process *process = collector->processes[index];
	int wait_status;

	if (!exit_status_read(process->pid, process->exit_fd, &wait_status))
		return false;
	drain_process(collector, process, now_ns);
	report_end(collector, process, wait_status, now_ns);
	remove_process(collector, index, now_ns);
	return true;
}

void
collector_check(struct collector *collector, int64_t now_ns)
{
	for (size_t i = collector->process_count; i-- > 0;) {
		struct recorded_process *process = collector->processes[i];

		if (remove_if_ended(collector, i, now_ns))
			continue;
		close_quietest_if_too_many(process, now_ns);
		forget_closed_streams(process, now_ns);
		for (size_t r = 0; r < process->ring_count; r++)
			check_swap(collector, process, &process->rings[r],
				   false, now_ns);
	}
}

/* A known pid with a new instance has called exec, and is a new process. */
static struct recorded_process *
find_process(struct collector *collector, const struct arrival *arrival,
	     int64_t now_ns)
{
	for (size_t i = collector->process_count; i-- > 0;) {
		struct recorded_process *process = collector->processes[i];

		if (process->pid != arrival->pid)
			continue;
		if (process->instance == arrival->greeting.instance)
			return process;
		if (process->pid > 0 &&
		    process->instance < arrival->greeting.instance)
			remove_process(collector, i, now_ns);
	}
	return NULL;
}

static struct recorded_process *
add_process(struct collector *collector, const struct arrival *arrival)
{
	struct recorded_process *process = xcalloc(1, sizeof(*process));

	process->pid = arrival->pid;
	process->exit_fd = exit_status_open(arrival->pid);
	process->instance = arrival->greeting.instance;
	process->name = xstrdup(arrival->greeting.process);
	process->start_ns = process_start_ns(arrival->pid);
	/* The first frame that is seen of it may not be its first. */
	if (process->instance == 0 || sandbox_is_apart(arrival->pid, "net") ||
	    process->start_ns < collector->start_ns - START_ERROR_NS)
		process->start_ns = 0;
	ARRAY_APPEND(collector->processes, collector->process_count) = process;
	return process;
}

struct recorded_process *
collector_follow(struct collector *collector, pid_t pid)
{
	struct arrival arrival = { .pid = pid };
	struct recorded_process *process = find_process(collector, &arrival, 0);

	if (process)
		return process;
	sysfs_read(arrival.greeting.process, sizeof(arrival.greeting.process),
		   "/proc/%d/comm", (int)pid);
	return add_process(collector, &arrival);
}

static void
add_ring(struct collector *collector, struct recorded_process *process,
	 const struct arrival *arrival, int64_t now_ns)
{
	struct recorded_ring ring = { .tid = (pid_t)arrival->greeting.tid };

	if (collector->ring_count == COLLECTOR_MAX_RINGS) {
		report_damage(collector, process,
			      "is past the limit of 256 recorded threads",
			      now_ns);
	} else if (!ring_reader_init(&ring.reader, arrival->ring_fd,
				     arrival->greeting.capacity)) {
		report_damage(collector, process, "could not be mapped",
			      now_ns);
	} else {
		ARRAY_APPEND(process->rings, process->ring_count) = ring;
		collector->ring_count++;
		collector->modes |= arrival->greeting.modes;
	}
}

void
collector_admit(struct collector *collector, const struct arrival *arrival,
		int64_t now_ns)
{
	struct recorded_process *process =
		find_process(collector, arrival, now_ns);

	if (arrival->ring_fd < 0) {
		collector->loads++;
		if (arrival->greeting.capacity == 0 &&
		    collector->ring_failures++ == 0)
			batch_note_loss(
				collector->batch, now_ns,
				"A thread of %s (pid %d) could not make its ring, so its records are missing.",
				arrival->greeting.process, (int)arrival->pid);
		return;
	}
	if (!process && collector->process_count <= COLLECTOR_MAX_RINGS)
		process = add_process(collector, arrival);
	if (process)
		add_ring(collector, process, arrival, now_ns);
	else
		batch_note_loss(
			collector->batch, now_ns,
			"The limit of %u recorded processes was reached, so pid %d is not recorded.",
			COLLECTOR_MAX_RINGS, (int)arrival->pid);
	close(arrival->ring_fd);
}

bool
collector_has_all_frames(const struct collector *collector)
{
	bool any = false;

	for (size_t i = 0; i < collector->process_count; i++) {
		const struct recorded_process *process =
			collector->processes[i];

		for (size_t s = 0; s < process->stream_count; s++) {
			const struct recorded_stream *surface =
				&process->streams[s];

			/* One that has stopped drawing is not waited for. */
			if (surface->next_frame > collector->last_frame)
				any = true;
			else if (surface->last_swap_ns >
				 collector->last_frame_ns - NS_PER_S)
				return false;
		}
	}
	return any;
}

void
collector_finish(struct collector *collector, int64_t now_ns)
{
	while (collector->process_count > 0) {
		if (!remove_if_ended(collector, 0, now_ns))
			remove_process(collector, 0, now_ns);
	}
	free(collector->processes);
	collector->processes = NULL;
}
