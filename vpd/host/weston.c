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

struct commit {
	struct vpd_stream *stream;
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

	struct commit *repainted; /* what the current repaint will show */
	size_t repainted_count;
	bool posted;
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
	free(object);
}

void
weston_timeline_destroy(struct weston_timeline *timeline)
{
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
	struct vpd_table *table =
		vpd_stream_add_row(commit.stream, VPD_TABLE_PRESENTS, time_ns);

	vpd_table_set(table, VPD_FRAME, commit.frame);
	vpd_table_set(table, VPD_KIND, VPD_PRESENT_LOG);
	vpd_table_set(table, VPD_FLAGS, flag);
}

static struct commit
last_commit(const struct object *surface)
{
	return (struct commit){ surface->stream, surface->frame_count - 1 };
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

static bool
finish_repaint(struct weston_timeline *timeline, struct object *output,
	       const struct weston_event *event)
{
	const bool stamped =
		event->vblank_ns != VPD_NONE &&
		llabs(event->vblank_ns - event->time_ns) < SAME_CLOCK_NS;
	const int64_t vblank_ns = stamped ? event->vblank_ns : event->time_ns;
	const bool made_up =
		!output->posted &&
		(!stamped ||
		 (vblank_ns >= output->loop_entered_ns &&
		  vblank_ns - MADE_UP_VBLANK_NS < output->loop_entered_ns));

	/* The event also fires when the loop starts, with nothing new shown. */
	if (output->posted) {
		for (size_t i = 0; i < output->repainted_count; i++)
			add_present(output->repainted[i], vblank_ns,
				    VPD_PRESENT_VSYNC);
		free(output->repainted);
		output->repainted = NULL;
		output->repainted_count = 0;
		output->posted = false;
	}
	if (made_up || vblank_ns - MADE_UP_VBLANK_NS <= output->vblank_ns)
		return true;
	if (!ensure_stream(timeline, output, VPD_STREAM_DISPLAY))
		return false;
	vpd_stream_add_row(output->stream, VPD_TABLE_VBLANKS, vblank_ns);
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
		output->posted = true;
	return true;
}
