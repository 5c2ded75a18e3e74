/* SPDX-License-Identifier: MIT */
/* Which way a surface's frames take to the display, and where they wait. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/display/display.h"
#include "report/analysis/display/split.h"
#include "report/analysis/system/clients.h"

static bool
property_is(const struct frames *frames, const char *key, const char *value)
{
	return strcmp(vpd_stream_get(frames->stream, key, ""), value) == 0;
}

static bool
most_frames(const struct frames *frames,
	    bool (*test)(const struct frames *frames, size_t row))
{
	const size_t step = rows_step(0, frames->count, HABIT_FRAMES);
	size_t tried = 0;
	size_t passed = 0;

	for (size_t row = 1; row < frames->count; row += step, tried++)
		passed += test(frames, row);
	return 2 * passed > tried;
}

static bool
swaps_at_vsync(const struct frames *frames, size_t row)
{
	const int64_t vsync_ns = vpd_column_get(&frames->vsync_waits, row);

	return vsync_ns > frame_first_gl_ns(frames, row) &&
	       vsync_ns <= frame_swap_call_ns(frames, row);
}

static bool
sleeps_elsewhere(const struct frames *frames, size_t row)
{
	const struct split split = frame_split(frames, row);

	return split.ms[SHARE_ASLEEP] + split.ms[SHARE_TIMER] >
	       split.ms[SHARE_SWAP_SLEEP] + split.ms[SHARE_DISPLAY] + WAITED_MS;
}

/* Qt and SDL wait for the display on a lock, while another thread listens. */
static bool
may_wait_unseen(const struct frames *frames, size_t row)
{
	const struct split split = frame_split(frames, row);

	return split.ms[SHARE_ASLEEP] >
	       2 * (split.ms[SHARE_SWAP_SLEEP] + split.ms[SHARE_DISPLAY]) +
		       WAITED_MS;
}

static bool
sleeps_after_drawing(const struct frames *frames, size_t row)
{
	const struct split split = frame_split(frames, row);

	return 2 * (length_ms(frames->before_gl, row) -
		    length_ms(frames->cpu_before_gl, row)) <
	       split.ms[SHARE_ASLEEP] + split.ms[SHARE_DISPLAY];
}

static bool
is_client(const struct frames *frames)
{
	return frames->is_client;
}

static bool
is_watched(const struct frames *frames)
{
	return frames->is_watched;
}

static bool
has_compositor(const struct frames *frames)
{
	return frames->has_feedback ||
	       property_is(frames, VPD_KEY_PLATFORM, "wayland");
}

static bool
is_offscreen(const struct frames *frames)
{
	return property_is(frames, VPD_KEY_SURFACE_TYPE, "pbuffer") ||
	       property_is(frames, VPD_KEY_SURFACE_TYPE, "pixmap");
}

static bool
pans(const struct frames *frames)
{
	return frames->pans.count > 0;
}

static bool
flips(const struct frames *frames)
{
	return frames->has_flips;
}

/* SETPLANE and a blocking commit are recorded as pans. */
static bool
blocks_on_kms(const struct frames *frames)
{
	return pans(frames) && property_is(frames, VPD_KEY_PLATFORM, "kms");
}

static bool
is_on_x11(const struct frames *frames)
{
	return property_is(frames, VPD_KEY_PLATFORM, "x11");
}

static bool
waits_for_vsync_to_swap(const struct frames *frames)
{
	return most_frames(frames, swaps_at_vsync);
}

static bool
has_one_framebuffer(const struct frames *frames)
{
	return !frames->vsync_waits.count && !flips(frames) &&
	       (frames->has_gl_calls || !pans(frames)) &&
	       vpd_stream_number(frames->stream,
				 VPD_KEY_ENV_PREFIX "FB_MULTI_BUFFER",
				 NAN) <= 1;
}

static bool
always(const struct frames *frames)
{
	(void)frames;
	return true;
}

struct route
route_find(const struct frames *frames)
{
	static const struct {
		bool (*applies)(const struct frames *frames);
		struct pipeline pipeline;
	} rows[] = {
#define PIPELINE(test, ...) { test, { __VA_ARGS__ } },
#include "report/analysis/pipelines.def"
#undef PIPELINE
	};
	struct route route = {
		.sleeps_elsewhere = most_frames(frames, sleeps_elsewhere),
		.may_wait_unseen = frames->is_client ||
				   most_frames(frames, may_wait_unseen),
		.waits_before_swap = most_frames(frames, sleeps_after_drawing),
	};

	for (size_t i = 0; !route.pipeline; i++) {
		if (rows[i].applies(frames))
			route.pipeline = &rows[i].pipeline;
	}
	route.may_wait_unseen &= !route.pipeline->never_waits;
	route.commit_count = clients_commits(frames->system, frames->life,
					     &route.commits_ns);
	return route;
}
