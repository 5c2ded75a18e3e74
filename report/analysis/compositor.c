/* SPDX-License-Identifier: MIT */
#include "report/analysis/compositor.h"

#include <math.h>
#include <stdlib.h>

#include "report/analysis/clients.h"
#include "vpd/alloc.h"

#define LATE_PERIODS 1.5
#define NEXT_REPAINT_PERIODS 0.95
#define LEAD_SAMPLES 255U
#define MAX_OUTPUTS 4U

static int
earliest_first(const void *left, const void *right)
{
	const int64_t a = *(const int64_t *)left;
	const int64_t b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* Each output of a compositor would otherwise hold a copy of every commit. */
static bool
is_main_output(const struct surface_analysis *surface)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;
	size_t larger = 0;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		larger += stream != surface->stream &&
			  vpd_table_rows(
				  vpd_stream_table(stream, VPD_TABLE_FRAMES)) >=
				  surface->frames->row_count &&
			  vpd_stream_number(stream, VPD_KEY_PID, -1) ==
				  (double)surface->pid;
	}
	return larger < MAX_OUTPUTS;
}

void
compositor_find_commits(struct surface_analysis *surface)
{
	struct surface_model *model = surface->model;
	const struct vpd_recording *recording = model->system->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *events = vpd_stream_table(
			recording->streams[i], VPD_TABLE_CLIENT_EVENTS);
		const struct vpd_column *times =
			vpd_table_column(events, VPD_TIME);
		const struct vpd_column *kinds =
			vpd_table_column(events, VPD_KIND);

		if (!times || !surface_serves(surface, recording->streams[i]))
			continue;
		if (!model->commit_count && !is_main_output(surface))
			return;
		for (size_t row = 0; row < times->count; row++) {
			if (vpd_column_get(kinds, row) == VPD_CLIENT_COMMIT)
				ARRAY_APPEND(model->commits_ns,
					     model->commit_count) =
					length_ns(times, row);
		}
	}
	if (model->commit_count)
		qsort(model->commits_ns, model->commit_count,
		      sizeof(*model->commits_ns), earliest_first);
}

static int64_t
first_commit_after(const struct surface_model *model, int64_t time_ns)
{
	size_t low = 0;
	size_t high = model->commit_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (model->commits_ns[middle] <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < model->commit_count ? model->commits_ns[low]
					 : VPD_MAX_TIME_NS;
}

double
compositor_unprompted_ms(const struct surface_analysis *surface, size_t row)
{
	const double period_ms = surface_period_ms(surface);
	int64_t repaint_ns;
	int64_t commit_ns;

	if (!surface_is_compositor(surface) || row == 0 ||
	    frame_elapsed_ms(surface, row) < LATE_PERIODS * period_ms)
		return 0;
	repaint_ns = frame_first_gl_ns(surface, row - 1);
	commit_ns = first_commit_after(surface->model, repaint_ns);
	if (commit_ns > frame_first_gl_ns(surface, row) ||
	    commit_ns < vpd_column_get(&surface->shown, row - 1) ||
	    ms_from_ns(commit_ns - repaint_ns) <
		    NEXT_REPAINT_PERIODS * period_ms)
		return 0;
	return fmax(ms_from_ns(commit_ns - frame_start_ns(surface, row)), 0);
}

/* From the start of composing to the first vblank after it. */
static double
typical_lead_ms(const struct surface_analysis *surface, size_t first_row,
		size_t end_row)
{
	const size_t step = (end_row - first_row) / LEAD_SAMPLES + 1;
	const double period_ms = surface_period_ms(surface);
	double leads_ms[LEAD_SAMPLES];
	size_t tried = 0;
	size_t count = 0;

	for (size_t row = first_row; row < end_row; row += step, tried++) {
		const int64_t shown_ns = vpd_column_get(&surface->shown, row);
		const double to_show_ms =
			shown_ns == VPD_NONE
				? 0
				: ms_from_ns(shown_ns -
					     frame_first_gl_ns(surface, row));

		if (to_show_ms > period_ms)
			leads_ms[count++] = fmod(to_show_ms, period_ms);
	}
	return 2 * count > tried ? stats_quantile(leads_ms, count, 0.5) : NAN;
}

struct finding
diagnose_repaint(const struct surface_analysis *surface, size_t first_row,
		 size_t end_row, struct words *words)
{
	const struct split split = frames_mean(surface, first_row, end_row);
	const struct gpu_cost gpu =
		gpu_cost_steady(surface, first_row, end_row);
	const double lead_ms = typical_lead_ms(surface, first_row, end_row);
	const double needed_ms = split_work_ms(&split) + gpu.own_ms;

	if (!surface_is_compositor(surface) ||
	    !(needed_ms - gpu.error_ms > lead_ms))
		return (struct finding){ CAUSE_NONE, first_row, NAN };
	words_add(
		words,
		"it starts to compose %.1f ms before a vblank, and needs %.1f ms of CPU time",
		lead_ms, split_work_ms(&split));
	if (gpu.known)
		words_add(words, " and %.1f ms of GPU time", gpu.own_ms);
	return (struct finding){ CAUSE_COMPOSITOR, first_row,
				 needed_ms - lead_ms };
}
