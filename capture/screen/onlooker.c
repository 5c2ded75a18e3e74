/* SPDX-License-Identifier: MIT */
#include "capture/screen/onlooker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/inspect.h"
#include "capture/screen/owner.h"
#include "capture/screen/screen.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define MAX_VIEWS 8U
#define SEARCH_INTERVAL_NS (500 * NS_PER_MS)
/* A program that has the hook joins within this, if it draws at all. */
#define JOINING_NS (1200 * NS_PER_MS)
/* After this, a picture that stands still is the first frame. */
#define STILL_NS (300 * NS_PER_MS)
#define NAME_BYTES 17

struct view {
	struct screen screen;
	pid_t owner;
	pid_t drawer;    /* the owner, or the target that is its client */
	bool is_watched; /* until the hook takes over */
	bool surely_flips;
	bool owner_composes;
	const char *platform;
	int64_t from_ns;
	uint32_t key; /* 0 before the first frame */
	int64_t frame;
	int64_t last_ns;
};

struct onlooker {
	pid_t target;
	struct processes processes;
	struct view *views[MAX_VIEWS];
	size_t view_count;
	uint32_t surface_count;
	struct screen_owner last_owner; /* pid 0 if none was ever found */
	char last_name[NAME_BYTES];
	bool is_stranger; /* to the target */
	bool was_watched;
	bool doubt_noted;
};

static void
read_name(pid_t pid, char name[NAME_BYTES])
{
	if (!sysfs_read(name, NAME_BYTES, "/proc/%d/comm", (int)pid))
		snprintf(name, NAME_BYTES, "?");
}

static bool
is_client(pid_t pid)
{
	return process_maps(pid, "/libwayland-client.") ||
	       process_maps(pid, "/libxcb.");
}

/* Whose frames the owner's screen shows, or 0 if not the target's. */
static pid_t
drawer_for(const struct onlooker *onlooker, pid_t owner)
{
	if (onlooker->target == 0 ||
	    child_descends_from(owner, onlooker->target))
		return owner;
	return is_client(onlooker->target) ? onlooker->target : 0;
}

/* A program with one buffer draws unseen, and must not read as frozen. */
static bool
surely_flips(const struct screen *screen, pid_t owner)
{
	char *buffers;
	bool flips;

	if (screen->is_kms)
		return process_maps(owner, "/libgbm.") &&
		       !process_maps(owner, "/Xorg");
	buffers = process_variable(owner, "FB_MULTI_BUFFER");
	flips = screen->has_panned ||
		(buffers && strtol(buffers, NULL, 10) > 1);
	free(buffers);
	return flips;
}

static const char *
platform_of(const struct screen *screen, pid_t owner, pid_t drawer)
{
	if (drawer == owner)
		return screen->is_kms ? "kms" : "fbdev";
	return process_maps(drawer, "/libwayland-client.") ? "wayland" : "x11";
}

static void
add_views(struct onlooker *onlooker, const struct screen_owner *owner,
	  int64_t now_ns)
{
	const pid_t drawer = drawer_for(onlooker, owner->pid);
	const size_t room = MAX_VIEWS - onlooker->view_count;
	struct screen screens[MAX_VIEWS];
	size_t count = 0;

	onlooker->last_owner = *owner;
	onlooker->is_stranger = drawer == 0;
	read_name(owner->pid, onlooker->last_name);
	if (drawer == 0 || room == 0)
		return;
	if (strstr(owner->node, "/dri/"))
		count = screens_of_card(owner->node, screens, room);
	else if (screen_of_framebuffer(owner->node, screens))
		count = 1;
	for (size_t i = 0; i < count; i++) {
		struct view *view = xcalloc(1, sizeof(*view));

		*view = (struct view){
			.screen = screens[i],
			.owner = owner->pid,
			.drawer = drawer,
			.surely_flips = screens[i].is_on &&
					surely_flips(&screens[i], owner->pid),
			.owner_composes =
				drawer != owner->pid ||
				process_maps(owner->pid, "/libweston-") ||
				process_maps(owner->pid, "WaylandCompositor."),
			.platform =
				platform_of(&screens[i], owner->pid, drawer),
			.from_ns = process_maps(drawer, "/" HOOK_NAME)
					   ? now_ns + JOINING_NS
					   : now_ns,
		};
		view->is_watched = screen_start(&view->screen);
		onlooker->was_watched |= view->is_watched;
		onlooker->views[onlooker->view_count++] = view;
	}
}

static void
search(struct onlooker *onlooker, int64_t now_ns)
{
	struct screen_owner owners[MAX_OWNERS];
	size_t count;

	processes_scan(&onlooker->processes, now_ns);
	count = screen_owners_find(&onlooker->processes, onlooker->target,
				   owners);
	for (size_t i = 0; i < count; i++)
		add_views(onlooker, &owners[i], now_ns);
}

struct onlooker *
onlooker_create(pid_t target)
{
	struct onlooker *onlooker = xcalloc(1, sizeof(*onlooker));

	onlooker->target = target;
	return onlooker;
}

static void
stop_watching(struct view *view)
{
	if (view->is_watched)
		screen_finish(&view->screen);
	view->is_watched = false;
}

static void
remove_view(struct onlooker *onlooker, size_t index)
{
	stop_watching(onlooker->views[index]);
	free(onlooker->views[index]);
	onlooker->views[index] = onlooker->views[--onlooker->view_count];
}

void
onlooker_destroy(struct onlooker *onlooker)
{
	if (!onlooker)
		return;
	while (onlooker->view_count > 0)
		remove_view(onlooker, 0);
	processes_finish(&onlooker->processes);
	free(onlooker);
}

static void
describe(const struct view *view, struct vpd_stream *stream,
	 struct vpd_recording *batch)
{
	const struct screen *screen = &view->screen;
	char name[NAME_BYTES];
	char *why;

	vpd_stream_set(stream, VPD_KEY_SEEN_BY, "screen");
	vpd_stream_set(stream, VPD_KEY_SURFACE, "%s", screen->name);
	vpd_stream_set(stream, VPD_KEY_SURFACE_TYPE, "screen");
	vpd_stream_set(stream, VPD_KEY_PLATFORM, "%s", view->platform);
	if (screen->width > 0) {
		vpd_stream_set(stream, VPD_KEY_WIDTH, "%u", screen->width);
		vpd_stream_set(stream, VPD_KEY_HEIGHT, "%u", screen->height);
	}
	/* Any other program's pans tell the rate better than a rounded mode. */
	if (screen->mode_hz > 0 &&
	    process_maps(view->owner, "/fbdev-backend.so"))
		vpd_stream_set(stream, VPD_KEY_MODE_HZ, "%u", screen->mode_hz);
	vpd_recording_not_measured(
		batch,
		"Shader compiles, uploads, waits in GL, and each frame's CPU and GPU time",
		"the program has no hook, so its frames were taken from the screen",
		"start it with " HOOK_NAME
		" in LD_PRELOAD; it then joins any later 'vivscope record --pid'");
	if (!view->owner_composes)
		return;

	read_name(view->owner, name);
	why = xasprintf(
		"%s puts all windows on one screen, where one that moves hides a stall of another",
		name);
	vpd_recording_not_measured(batch, "Each window's own frames", why,
				   "start each program with " HOOK_NAME
				   " in LD_PRELOAD");
	free(why);
	if (view->drawer == view->owner)
		return;
	vpd_stream_set(stream, VPD_KEY_COMPOSITOR, "%s", name);
	vpd_stream_set(stream, VPD_KEY_COMPOSITOR_PID, "%d", (int)view->owner);
}

static void
note_doubt(struct onlooker *onlooker, struct vpd_recording *batch)
{
	if (!onlooker->doubt_noted)
		vpd_recording_not_measured(
			batch, "Some vblanks",
			"the recorder had no CPU when it was to look at the screen",
			"run vivscope as root, so that it may look with real-time priority");
	onlooker->doubt_noted = true;
}

/* Nothing says which thread draws, so the main one stands for it. */
static void
add_frame(struct onlooker *onlooker, struct view *view,
	  const struct screen_frame *frame, struct collector *collector)
{
	struct recorded_process *process =
		collector_follow(collector, view->drawer);
	const bool is_first = !process_stream(process, view->key);
	const struct recorded_stream *surface;
	struct hook_row row;

	if (is_first) {
		view->key = ++onlooker->surface_count << RING_KEY_KIND_BITS |
			    VPD_STREAM_SURFACE;
		view->frame = 0;
	} else if (frame->follows_doubt) {
		note_doubt(onlooker, collector->batch);
		view->frame++;
	}
	hook_row_init(&row, VPD_TABLE_FRAMES, view->key, frame->time_ns);
	hook_row_add(&row, VPD_FRAME, view->frame);
	hook_row_add(&row, VPD_TID, view->drawer);
	if (!is_first && !frame->follows_doubt)
		hook_row_add(&row, VPD_ELAPSED, frame->time_ns - view->last_ns);
	collector_take_row(collector, process, view->drawer, &row,
			   frame->time_ns);
	if (frame->vblank != VPD_NONE) {
		hook_row_init(&row, VPD_TABLE_PRESENTS, view->key,
			      frame->time_ns);
		hook_row_add(&row, VPD_FRAME, view->frame);
		hook_row_add(&row, VPD_KIND, VPD_PRESENT_SCREEN);
		hook_row_add(&row, VPD_FLAGS, VPD_PRESENT_VSYNC);
		hook_row_add(&row, VPD_SEQUENCE, frame->vblank);
		collector_take_row(collector, process, view->drawer, &row,
				   frame->time_ns);
	}
	surface = process_stream(process, view->key);
	if (is_first && surface)
		describe(view, surface->stream, collector->batch);
	view->frame++;
	view->last_ns = frame->time_ns;
}

/* A frame that the hook sees must not count twice. */
static bool
is_hooked(const struct onlooker *onlooker, const struct view *view,
	  const struct collector *collector)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		const struct recorded_process *process =
			collector->processes[i];

		if (process->instance != 0 &&
		    (process->pid == view->drawer || onlooker->target != 0) &&
		    process_has_drawn(process))
			return true;
	}
	return false;
}

static void
take_frames(struct onlooker *onlooker, struct view *view,
	    struct collector *collector, int64_t now_ns)
{
	struct screen_frame frame;

	while (screen_next_frame(&view->screen, &frame)) {
		if (frame.time_ns > MAX(view->from_ns, view->last_ns))
			add_frame(onlooker, view, &frame, collector);
	}
	if (view->key == 0 && view->surely_flips &&
	    now_ns - view->from_ns >= STILL_NS)
		add_frame(onlooker, view,
			  &(struct screen_frame){ now_ns, VPD_NONE, false },
			  collector);
}

void
onlooker_run(struct onlooker *onlooker, struct collector *collector,
	     int64_t now_ns)
{
	if (!onlooker)
		return;
	for (size_t i = onlooker->view_count; i-- > 0;) {
		struct view *view = onlooker->views[i];

		if (kill(view->owner, 0) != 0 && errno == ESRCH)
			remove_view(onlooker, i);
		else if (is_hooked(onlooker, view, collector))
			stop_watching(view);
		else if (view->is_watched)
			take_frames(onlooker, view, collector, now_ns);
	}
	if (onlooker->view_count == 0 &&
	    now_ns - onlooker->processes.scanned_ns >= SEARCH_INTERVAL_NS)
		search(onlooker, now_ns);
}

char *
onlooker_explain(const struct onlooker *onlooker)
{
	static const char restart[] =
		"Start the program with 'vivscope record -- COMMAND', or with " HOOK_NAME
		" in LD_PRELOAD";
	const struct screen_owner *owner = &onlooker->last_owner;

	if (owner->pid == 0)
		return xasprintf(
			"no program with the hook drew, and none %shas a display's device open. %s",
			geteuid() == 0 ? "" : "that this user may look into ",
			geteuid() == 0 ? restart : "Run vivscope as root");
	if (onlooker->is_stranger)
		return xasprintf(
			"pid %d has no part in the screen, which belongs to %s. Run 'vivscope record --pid %d'",
			(int)onlooker->target, onlooker->last_name,
			(int)owner->pid);
	if (!onlooker->was_watched)
		return xasprintf(
			"%s has %s open, which cannot be watched safely by this user or on this kernel. %s",
			onlooker->last_name, owner->node, restart);
	return xasprintf(
		"%s never put another buffer on %s: it stood still, or draws into the buffer that is shown. %s",
		onlooker->last_name, owner->node, restart);
}
