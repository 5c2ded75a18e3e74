/* SPDX-License-Identifier: MIT */
/* The analysis of one surface, step by step, and its statistics. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/compositor.h"
#include "vpd/alloc.h"

#define MAX_SWAP_INTERVAL 1000
#define MAX_PID 1e15
/* 59.94 Hz over a target of 30 is two vblanks, and so is 60.1 Hz. */
#define TARGET_SLACK 0.05

const char *
refresh_source_name(enum refresh_source source)
{
	static const char *const names[] = {
		[REFRESH_NONE] = NULL,
		[REFRESH_OPTION] = "option",
		[REFRESH_VBLANK] = "vblank",
		[REFRESH_PRESENTATION] = "presentation",
		[REFRESH_SWAPS] = "swaps",
		[REFRESH_MODE] = "mode",
	};

	return names[source];
}

const char *
pacing_name(enum pacing pacing)
{
	static const char *const names[] = {
		[PACING_FULL_RATE] = "full-rate",
		[PACING_OVERLOADED] = "overloaded",
		[PACING_DIVIDED] = "divided",
		[PACING_ON_DEMAND] = "on-demand",
		[PACING_UNLOCKED] = "unlocked",
	};

	return names[pacing];
}

double
surface_period_ms(const struct surface_analysis *surface)
{
	return MS_PER_S /
	       (isnan(surface->refresh_hz) ? NOMINAL_HZ : surface->refresh_hz);
}

uint32_t
surface_allowed_vblanks(const struct surface_analysis *surface, size_t row)
{
	const double target_fps =
		surface->model->system->analysis->options.target_fps;
	const int64_t interval =
		length_ns(surface->model->columns.swap_interval, row);

	if (target_fps > 0)
		return (uint32_t)fmax(ceil(MS_PER_S / target_fps /
						   surface_period_ms(surface) -
					   TARGET_SLACK),
				      1);
	return (uint32_t)MAX(MIN(interval, MAX_SWAP_INTERVAL), 1);
}

double
surface_budget_ms(const struct surface_analysis *surface, size_t row)
{
	const double target_fps =
		surface->model->system->analysis->options.target_fps;

	if (target_fps > 0 && !surface->model->on_grid)
		return MS_PER_S / target_fps;
	return surface_allowed_vblanks(surface, row) *
	       surface_period_ms(surface);
}

size_t
surface_row_at(const struct surface_analysis *surface, int64_t time_ns)
{
	const struct vpd_column *times = surface->model->columns.time;

	return times ? vpd_column_search(times, time_ns) : 0;
}

static struct frame_stats
frame_stats(const struct surface_analysis *surface, bool active_only,
	    double *values_ms)
{
	struct frame_stats stats = { 0 };
	size_t count = 0;

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		if (active_only &&
		    surface->flags[row] & (FRAME_IDLE | FRAME_PAUSE))
			continue;
		stats.frames++;
		if (vpd_column_get(surface->model->columns.elapsed, row) !=
		    VPD_NONE)
			values_ms[count++] = frame_elapsed_ms(surface, row);
	}
	stats.frame_time = stats_distribution(values_ms, count);
	stats.fps = stats.frame_time.mean_ms > 0
			    ? MS_PER_S / stats.frame_time.mean_ms
			    : NAN;
	stats.low1_fps = stats.frame_time.p99_ms > 0
				 ? MS_PER_S / stats.frame_time.p99_ms
				 : NAN;
	return stats;
}

static void
find_statistics(struct surface_analysis *surface)
{
	double *values_ms =
		xcalloc(surface->frames->row_count, sizeof(*values_ms));
	size_t count = 0;

	surface->all = frame_stats(surface, false, values_ms);
	surface->active = surface->idle_ns
				  ? frame_stats(surface, true, values_ms)
				  : surface->all;
	for (size_t row = 0; row < surface->shown.count; row++) {
		const int64_t shown_ns = vpd_column_get(&surface->shown, row);

		if (shown_ns != VPD_NONE &&
		    !(surface->flags[row] & FRAME_PAUSE))
			values_ms[count++] = fmax(
				ms_from_ns(shown_ns -
					   frame_swap_call_ns(surface, row)),
				0);
	}
	surface->latency = stats_distribution(values_ms, count);
	free(values_ms);
}

static void
model_init(struct surface_model *model, const struct surface_analysis *surface,
	   const struct system_model *system)
{
	const struct vpd_stream *stream = surface->stream;
	const size_t rows = surface->frames->row_count;
	const char *renderer = vpd_stream_get(stream, VPD_KEY_RENDERER, "");
	const char *type = vpd_stream_get(stream, VPD_KEY_SURFACE_TYPE, "");

	*model = (struct surface_model){
		.system = system,
		.is_composited =
			strcmp(vpd_stream_get(stream, VPD_KEY_PLATFORM, ""),
			       "wayland") == 0,
		.is_offscreen = strcmp(type, "pbuffer") == 0 ||
				strcmp(type, "pixmap") == 0,
		/* A recording with a GPU in it is believed over the renderer's
		   name. */
		.is_software =
			!system->gpu->driver && (strstr(renderer, "llvmpipe") ||
						 strstr(renderer, "softpipe")),
		.usual = xcalloc(rows / USUAL_BLOCK_ROWS + 1,
				 sizeof(*model->usual)),
		.claimed_hz = vpd_stream_number(stream, VPD_KEY_MODE_HZ, NAN),
		.own_hz = NAN,
		.display_hz = NAN,
		.vblanks = xcalloc(rows, sizeof(*model->vblanks)),
	};
	frame_columns_init(&model->columns, surface->frames);
	model->has_split = model->columns.cpu && model->columns.in_swap &&
			   model->columns.cpu_in_swap;
}

/* Qt, SDL and kmscube wait for the display in calls that say nothing of it. */
static bool
waits_outside_swap(const struct surface_analysis *surface)
{
	const struct surface_model *model = surface->model;
	const struct split *usual =
		frame_usual(surface, surface->frames->row_count / 2);

	return (model->on_grid || model->is_composited) &&
	       usual->ms[SHARE_ASLEEP] > 2 * WAITED_MS &&
	       usual->ms[SHARE_SWAP_SLEEP] + usual->ms[SHARE_DISPLAY] <
		       usual->ms[SHARE_ASLEEP] / 2;
}

void
surface_analysis_init(struct surface_analysis *surface,
		      const struct vpd_stream *stream,
		      const struct system_model *system)
{
	const struct vpd_table *frames =
		vpd_stream_table(stream, VPD_TABLE_FRAMES);
	const double pid = vpd_stream_number(stream, VPD_KEY_PID, -1);
	const double target_fps = system->analysis->options.target_fps;

	*surface = (struct surface_analysis){
		.stream = stream,
		.frames = frames,
		.process = printable_copy(
			vpd_stream_get(stream, VPD_KEY_PROCESS, "application")),
		.handle = printable_copy(
			vpd_stream_get(stream, VPD_KEY_SURFACE, "")),
		.pid = pid >= 0 && pid < MAX_PID ? (int64_t)pid : VPD_NONE,
		.refresh_hz = NAN,
		.discarded_frames = VPD_NONE,
		.flags = xcalloc(frames->row_count, sizeof(*surface->flags)),
		.model = xcalloc(1, sizeof(*surface->model)),
	};
	model_init(surface->model, surface, system);

	surface_join_tables(surface);
	compositor_find_commits(surface);
	surface_find_idle(surface);
	surface_find_refresh(surface);
	surface->target_fps =
		target_fps > 0
			? target_fps
			: surface->refresh_hz /
				  surface_allowed_vblanks(
					  surface, frames->row_count / 2);
	surface->model->waits_outside_swap = waits_outside_swap(surface);
	surface_count_vblanks(surface);
	find_statistics(surface);
	surface_find_phases(surface);
	surface_find_stalls(surface);
	surface_explain_phases(surface);
	surface_find_patterns(surface);
	surface_give_verdict(surface);
}

void
surface_analysis_finish(struct surface_analysis *surface)
{
	struct surface_model *model = surface->model;
	struct vpd_column *columns[] = {
		&surface->shown,   &model->idle,        &model->pans,
		&model->pan_waits, &model->vsync_waits, &model->callback_leads,
		&model->gpu_done,  &model->gpu_busy
	};

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		vpd_column_finish(columns[i]);
	for (size_t i = 0; i < surface->phase_count; i++) {
		free(surface->phases[i].evidence);
		free(surface->phases[i].change);
	}
	notes_free(surface->notes, surface->note_count);
	free(model->recurrence);
	free(model->commits_ns);
	free(model->vblanks);
	free(model->usual);
	free(model);
	free(surface->verdict.text);
	free(surface->verdict.process);
	free(surface->phases);
	free(surface->near_misses);
	free(surface->stalls);
	free(surface->flags);
	free(surface->handle);
	free(surface->process);
}
