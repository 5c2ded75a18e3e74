/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/lives.h"

#include <stdlib.h>
#include <string.h>

#include "report/analysis/system/system.h"
#include "vpd/alloc.h"

#define SIGNAL_STATUS 128
/* On either side, since a process may have had thousands of surfaces. */
#define NEAREST_SIBLINGS 64U

/* The first life of a later process, or of this one that began after then. */
static size_t
first_after(const struct lives *lives, int64_t pid, int64_t time_ns)
{
	size_t low = 0;
	size_t high = lives->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct life *life = &lives->lives[middle];

		if (life->pid < pid ||
		    (life->pid == pid && life->first_ns <= time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int
by_process_then_time(const void *left, const void *right)
{
	const struct life *a = left;
	const struct life *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

static int
by_stream(const void *left, const void *right)
{
	const uint32_t a = (*(const struct life *const *)left)->stream->id;
	const uint32_t b = (*(const struct life *const *)right)->stream->id;

	return (a > b) - (a < b);
}

/*
 *   A |-----|      |-----| B      B succeeds A
 *
 *   A |------------------|        A outlives the pop-up, whose end is no gap
 *   P     |-----|
 */
static void
find_successors(struct lives *lives)
{
	/* For each life, the last frame of its process's lives up to it. */
	int64_t *drew_until_ns = xcalloc(lives->count, sizeof(*drew_until_ns));

	for (size_t i = 0; i < lives->count; i++) {
		const struct life *life = &lives->lives[i];

		drew_until_ns[i] =
			i && life[-1].pid == life->pid
				? MAX(drew_until_ns[i - 1], life->last_ns)
				: life->last_ns;
	}
	for (size_t i = 0; i < lives->count; i++) {
		struct life *life = &lives->lives[i];
		const size_t next =
			first_after(lives, life->pid, life->last_ns);

		life->is_outlived =
			next > 0 && drew_until_ns[next - 1] > life->last_ns;
		if (next < lives->count && life->pid != VPD_NONE &&
		    lives->lives[next].pid == life->pid)
			life->successor_ns = lives->lives[next].first_ns;
	}
	free(drew_until_ns);
}

static struct life *
life_of_stream(const struct lives *lives, int64_t id)
{
	const struct vpd_stream stream = { .id = (uint32_t)id };
	const struct life life = { .stream = &stream };
	const struct life *key = &life;
	struct life **found =
		bsearch((const void *)&key, (const void *)lives->by_stream,
			lives->count, sizeof(*lives->by_stream), by_stream);

	return found && id == stream.id ? *found : NULL;
}

/* A process id may come again, so an exit ends the lives that have none. */
static void
note_exit(struct lives *lives, int64_t pid, int64_t time_ns, int64_t status)
{
	for (size_t i = first_after(lives, pid, time_ns); i-- > 0;) {
		struct life *life = &lives->lives[i];

		if (life->pid != pid || life->exit_ns != VPD_NONE)
			break;
		life->exit_ns = time_ns;
		life->signal =
			status > SIGNAL_STATUS ? status - SIGNAL_STATUS : 0;
	}
}

static void
note_hung_swap(struct life *life, int64_t time_ns, int64_t elapsed_ns)
{
	life->hung_ns = time_ns;
	life->hung_since_ns = time_ns - MAX(elapsed_ns, 0);
}

static void
read_events(struct lives *lives, const struct vpd_table *events, int64_t end_ns)
{
	const struct vpd_column *kinds = vpd_table_column(events, VPD_KIND);
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const struct vpd_column *streams = vpd_table_column(events, VPD_STREAM);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const int64_t kind = vpd_column_get(kinds, row);
		const int64_t time_ns = vpd_column_get(times, row);
		struct life *life =
			life_of_stream(lives, vpd_column_get(streams, row));

		if (time_ns > end_ns)
			break;
		if (kind == VPD_EVENT_EXIT)
			note_exit(lives, vpd_table_get(events, VPD_PID, row),
				  time_ns,
				  vpd_table_get(events, VPD_COUNT, row));
		else if (!life || time_ns <= life->last_ns)
			continue;
		else if (kind == VPD_EVENT_CLOSED)
			life->closed_ns = time_ns;
		else if (kind == VPD_EVENT_CUT)
			life->cut_ns = time_ns;
		else if (kind == VPD_EVENT_HUNG_SWAP)
			note_hung_swap(life, time_ns,
				       vpd_table_get(events, VPD_ELAPSED, row));
	}
}

void
lives_init(struct lives *lives, const struct vpd_recording *recording,
	   int64_t end_ns)
{
	*lives = (struct lives){ 0 };
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		const struct vpd_table *frames =
			vpd_stream_table(stream, VPD_TABLE_FRAMES);
		const struct vpd_column *times =
			vpd_table_column(frames, VPD_TIME);

		if (stream->kind != VPD_STREAM_SURFACE ||
		    !vpd_table_rows(frames) ||
		    strcmp(vpd_stream_get(stream, VPD_KEY_SURFACE_TYPE, ""),
			   VPD_TYPE_CURSOR) == 0)
			continue;
		ARRAY_APPEND(lives->lives, lives->count) = (struct life){
			.stream = stream,
			.pid = stream_pid(stream, VPD_KEY_PID),
			.first_ns = vpd_column_get_or(times, 0, 0),
			.last_ns = vpd_column_get_or(times,
						     frames->row_count - 1, 0),
			.successor_ns = VPD_NONE,
			.closed_ns = VPD_NONE,
			.exit_ns = VPD_NONE,
			.hung_ns = VPD_NONE,
			.cut_ns = VPD_NONE,
		};
	}
	if (!lives->count)
		return;
	qsort(lives->lives, lives->count, sizeof(*lives->lives),
	      by_process_then_time);
	lives->by_stream = (struct life **)xcalloc(lives->count,
						   sizeof(*lives->by_stream));
	for (size_t i = 0; i < lives->count; i++)
		lives->by_stream[i] = &lives->lives[i];
	qsort((void *)lives->by_stream, lives->count, sizeof(*lives->by_stream),
	      by_stream);
	find_successors(lives);
	read_events(lives,
		    vpd_stream_table(vpd_recording_system(recording),
				     VPD_TABLE_EVENTS),
		    end_ns);
}

bool
lives_sibling_drew(const struct lives *lives, const struct life *life,
		   size_t least_frames, int64_t start_ns, int64_t end_ns)
{
	const size_t at = (size_t)(life - lives->lives);

	for (size_t i = at - MIN(at, NEAREST_SIBLINGS);
	     i < MIN(at + NEAREST_SIBLINGS, lives->count); i++) {
		const struct vpd_column *times;

		if (lives->lives[i].pid != life->pid)
			continue;
		times = vpd_table_column(
			vpd_stream_table(lives->lives[i].stream,
					 VPD_TABLE_FRAMES),
			VPD_TIME);
		if (times && times->count >= least_frames &&
		    vpd_column_search(times, end_ns) >
			    vpd_column_search(times, start_ns))
			return true;
	}
	return false;
}

void
lives_finish(struct lives *lives)
{
	free((void *)lives->by_stream);
	free(lives->lives);
}
