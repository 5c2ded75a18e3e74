/* SPDX-License-Identifier: MIT */
#include "vpd/host/weston.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

/* Every menu and cursor is defined, and few of them draw. */
#define MAX_OBJECTS 65536U
/* A backend with no vblank starts its loop with the time of day at once. */
#define MADE_UP_VBLANK_NS (200 * NS_PER_US)
/* Further from the event than this, a vblank is on another clock. */
#define SAME_CLOCK_NS NS_PER_S
/* The x11 back end's timer is the shortest; a mode of 24 Hz gives the longest.
 */
#define SHORTEST_TIMER_MS 10U
#define LONGEST_TIMER_MS 41U
/* A timer is set just before the repaint is logged, and wakes Weston late. */
#define TIMER_EARLY_NS (100 * NS_PER_US)
#define TIMER_LATE_NS (500 * NS_PER_US)
/* No event gets from the kernel into Weston's log this fast. */
#define OWN_STAMP_NS (5 * NS_PER_US)

/* The repaints of an output, by the whole milliseconds until they ended. */
struct repaint_lengths {
	uint64_t total;
	uint64_t all[LONGEST_TIMER_MS + 1];
	uint64_t like_a_timer[LONGEST_TIMER_MS + 1];
};

struct commit {
	struct object *surface;
	int64_t frame;
};

/* A surface or an output: they share one range of ids. */
struct object {
	uint32_t id;
	char *label;
	struct vpd_stream *stream;

	int64_t frame_count;
	int64_t commit_ns;
	bool unflushed;
	uint64_t repaints_at_commit;
	const struct object *output; /* that showed it last */

	struct commit *repainted; /* what the current repaint will show */
	size_t repainted_count;
	int64_t posted_ns; /* VPD_NONE once that is shown */
	struct repaint_lengths *lengths;
	struct vpd_column vblanks; /* until they are known to be that */
	int64_t loop_entered_ns;
	int64_t vblank_ns;
};

struct weston_timeline {
	struct vpd_recording *recording;
	void *objects; /* a tree */
	size_t object_count;
	uint64_t repaint_count;
};

struct weston_timeline *
weston_timeline_create(struct vpd_recording *recording)
{
	struct weston_timeline *timeline = xcalloc(1, sizeof(*timeline));

	timeline->recording = recording;
	return timeline;
}

static void
destroy_object(void *node)
{
	struct object *object = node;

	free(object->label);
	free(object->repainted);
	free(object->lengths);
	vpd_column_finish(&object->vblanks);
	free(object);
}

/*
 * The length of the timer that ended the output's repaints, or 0 for vblanks.
 * A timer never comes early, and a vblank comes sooner after a later repaint.
 *
 *   timer    |repaint|----- 16 ms -----|   |long repaint|----- 16 ms -----|
 *   vblanks  |repaint|---------|           |long repaint|----|
 */
static unsigned int
timer_ms(const struct object *output)
{
	const struct repaint_lengths *lengths = output ? output->lengths : NULL;
	uint64_t shorter = 0;

	for (unsigned int ms = 0;
	     lengths && ms <= LONGEST_TIMER_MS && 4 * shorter < lengths->total;
	     ms++) {
		if (ms >= SHORTEST_TIMER_MS &&
		    4 * lengths->like_a_timer[ms] >= lengths->total)
			return ms;
		shorter += lengths->all[ms];
	}
	return 0;
}

static void
settle_surface(const struct object *surface)
{
	const unsigned int length_ms = timer_ms(surface->output);
	struct vpd_column plain = { .id = VPD_FLAGS };
	struct vpd_column *flags;

	if (length_ms == 0)
		return;
	vpd_stream_set(surface->stream, VPD_KEY_WESTON_TIMER_MS, "%u",
		       length_ms);
	flags = vpd_table_ensure_column(
		vpd_stream_ensure_table(surface->stream, VPD_TABLE_PRESENTS),
		VPD_FLAGS);
	for (size_t row = 0; row < flags->count; row++)
		vpd_column_set(&plain, row,
			       vpd_column_get(flags, row) &
				       ~(int64_t)VPD_PRESENT_VSYNC);
	vpd_column_finish(flags);
	*flags = plain;
}

/* Only the whole log tells whether an output's stamps are vblanks. */
static void
settle(const void *node, VISIT visit, int depth)
{
	const struct object *object = *(struct object *const *)node;
	const size_t vblanks = timer_ms(object) ? 0 : object->vblanks.count;

	(void)depth;
	if (visit != postorder && visit != leaf)
		return;
	settle_surface(object);
	for (size_t row = 0; row < vblanks; row++)
		vpd_stream_add_row(object->stream, VPD_TABLE_VBLANKS,
				   vpd_column_get(&object->vblanks, row));
}

void
weston_timeline_destroy(struct weston_timeline *timeline)
{
	twalk(timeline->objects, settle);
	tdestroy(timeline->objects, destroy_object);
	free(timeline);
}

static int
compare_ids(const void *one, const void *other)
{
	const uint32_t first = ((const struct object *)one)->id;
	const uint32_t second = ((const struct object *)other)->id;

	return (first > second) - (first < second);
}

static struct object *
ensure_object(struct weston_timeline *timeline, uint32_t id)
{
	const struct object fresh = { .id = id,
				      .posted_ns = VPD_NONE,
				      .loop_entered_ns = VPD_NONE,
				      .vblank_ns = VPD_NONE };
	struct object *const *found =
		tfind(&fresh, &timeline->objects, compare_ids);
	struct object *object;

	if (found)
		return *found;
	if (timeline->object_count == MAX_OBJECTS)
		return NULL;
	object = xcalloc(1, sizeof(*object));
	*object = fresh;
	if (!tsearch(object, &timeline->objects, compare_ids))
		out_of_memory();
	timeline->object_count++;
	return object;
}

/* A window is described as: top-level window 'TITLE' of APP_ID. */
static void
apply_label(const struct object *object)
{
	const char *label = object->label;
	const char *open = label ? strchr(label, '\'') : NULL;
	const char *close = label ? strrchr(label, '\'') : NULL;

	if (!object->stream || !label)
		return;
	if (object->stream->kind == VPD_STREAM_DISPLAY) {
		vpd_stream_set(object->stream, VPD_KEY_NAME, "%s", label);
		return;
	}
	vpd_stream_set(object->stream, "description", "%s", label);
	if (open && close > open + 1)
		vpd_stream_set(object->stream, VPD_KEY_PROCESS, "%.*s",
			       (int)(close - open - 1), open + 1);
	else
		vpd_stream_set(object->stream, VPD_KEY_PROCESS, "%s", label);
}

bool
weston_timeline_define(struct weston_timeline *timeline, uint32_t id,
		       const char *label)
{
	struct object *object = ensure_object(timeline, id);

	if (object && label) {
		free(object->label);
		object->label = xasprintf("%.256s", label);
		apply_label(object);
	}
	return object != NULL;
}

static bool
ensure_stream(struct weston_timeline *timeline, struct object *object,
	      enum vpd_stream_kind kind)
{
	if (object->stream)
		return true;
	object->stream = vpd_recording_add_stream(timeline->recording, kind);
	if (!object->stream)
		return false;
	if (kind == VPD_STREAM_SURFACE) {
		vpd_stream_set(object->stream, VPD_KEY_PROCESS, "client");
		vpd_stream_set(object->stream, VPD_KEY_SURFACE, "0x%x",
			       object->id);
		vpd_stream_set(object->stream, VPD_KEY_PLATFORM, "wayland");
		vpd_stream_set(object->stream, VPD_KEY_COMPOSITOR, "weston");
	}
	apply_label(object);
	return true;
}

static void
add_present(struct commit commit, int64_t time_ns, enum vpd_present_flag flag)
{
	struct vpd_table *table = vpd_stream_add_row(
		commit.surface->stream, VPD_TABLE_PRESENTS, time_ns);

	vpd_table_set(table, VPD_FRAME, commit.frame);
	vpd_table_set(table, VPD_KIND, VPD_PRESENT_LOG);
	vpd_table_set(table, VPD_FLAGS, flag);
}

static struct commit
last_commit(struct object *surface)
{
	return (struct commit){ surface, surface->frame_count - 1 };
}

static bool
commit(struct weston_timeline *timeline, struct object *surface,
       int64_t time_ns)
{
	struct vpd_table *frames;

	if (!ensure_stream(timeline, surface, VPD_STREAM_SURFACE))
		return false;
	/* A repaint in between may have put it on a plane with no flush. */
	if (surface->unflushed &&
	    surface->repaints_at_commit == timeline->repaint_count)
		add_present(last_commit(surface), surface->commit_ns,
			    VPD_PRESENT_DISCARDED);

	frames = vpd_stream_add_row(surface->stream, VPD_TABLE_FRAMES, time_ns);
	vpd_table_set(frames, VPD_FRAME, surface->frame_count);
	if (surface->frame_count > 0 && time_ns >= surface->commit_ns)
		vpd_table_set(frames, VPD_ELAPSED,
			      time_ns - surface->commit_ns);
	surface->frame_count++;
	surface->commit_ns = time_ns;
	surface->unflushed = true;
	surface->repaints_at_commit = timeline->repaint_count;
	return true;
}

static void
flush(struct object *surface, struct object *output)
{
	if (surface->unflushed)
		ARRAY_APPEND(output->repainted, output->repainted_count) =
			last_commit(surface);
	surface->unflushed = false;
}

/* The kernel gives vblanks in whole microseconds, and Weston's clock is finer.
 */
static void
count_length(struct object *output, const struct weston_event *event)
{
	const int64_t length_ns =
		MAX(event->time_ns - output->posted_ns + TIMER_EARLY_NS, 0);
	const int64_t ms = length_ns / NS_PER_MS;
	const bool is_own_stamp =
		event->vblank_ns != VPD_NONE &&
		(event->vblank_ns % NS_PER_US != 0 ||
		 (event->vblank_ns <= event->time_ns &&
		  event->time_ns - event->vblank_ns < OWN_STAMP_NS));

	if (!output->lengths)
		output->lengths = xcalloc(1, sizeof(*output->lengths));
	output->lengths->total++;
	if (ms > LONGEST_TIMER_MS)
		return;
	output->lengths->all[ms]++;
	output->lengths->like_a_timer[ms] +=
		is_own_stamp &&
		length_ns % NS_PER_MS < TIMER_EARLY_NS + TIMER_LATE_NS;
}

static bool
finish_repaint(struct weston_timeline *timeline, struct object *output,
	       const struct weston_event *event)
{
	const bool stamped =
		event->vblank_ns != VPD_NONE &&
		llabs(event->vblank_ns - event->time_ns) < SAME_CLOCK_NS;
	const int64_t vblank_ns = stamped ? event->vblank_ns : event->time_ns;
	const bool made_up =
		output->posted_ns == VPD_NONE &&
		(!stamped ||
		 (vblank_ns >= output->loop_entered_ns &&
		  vblank_ns - MADE_UP_VBLANK_NS < output->loop_entered_ns));

	/* The event also fires when the loop starts, with nothing new shown. */
	if (output->posted_ns != VPD_NONE) {
		count_length(output, event);
		for (size_t i = 0; i < output->repainted_count; i++) {
			add_present(output->repainted[i], vblank_ns,
				    VPD_PRESENT_VSYNC);
			output->repainted[i].surface->output = output;
		}
		free(output->repainted);
		output->repainted = NULL;
		output->repainted_count = 0;
		output->posted_ns = VPD_NONE;
	}
	if (made_up || vblank_ns - MADE_UP_VBLANK_NS <= output->vblank_ns)
		return true;
	if (!ensure_stream(timeline, output, VPD_STREAM_DISPLAY))
		return false;
	vpd_column_set(&output->vblanks, output->vblanks.count, vblank_ns);
	output->vblank_ns = vblank_ns;
	return true;
}

bool
weston_timeline_add(struct weston_timeline *timeline,
		    const struct weston_event *event)
{
	struct object *surface = ensure_object(timeline, event->surface);
	struct object *output = ensure_object(timeline, event->output);
	const char *name = event->name;

	if (!surface || !output)
		return false;
	if (event->surface && strcmp(name, "core_commit_damage") == 0)
		return commit(timeline, surface, event->time_ns);
	if (!event->output)
		return true;

	if (strcmp(name, "core_repaint_finished") == 0)
		return finish_repaint(timeline, output, event);
	if (strcmp(name, "core_flush_damage") == 0)
		flush(surface, output);
	else if (strcmp(name, "core_repaint_enter_loop") == 0)
		output->loop_entered_ns = event->time_ns;
	else if (strcmp(name, "core_repaint_begin") == 0)
		timeline->repaint_count++;
	else if (strcmp(name, "core_repaint_posted") == 0)
		output->posted_ns = event->time_ns;
	return true;
}
