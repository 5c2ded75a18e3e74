/* SPDX-License-Identifier: MIT */
#include "report/host/page/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/figures.h"
#include "vpd/alloc.h"

#define SLICES 480
#define MOST_AVERAGED_FRAMES 100000U
#define LEAST_PART_MS 0.005
#define RANKED_STALLS 2000U

double
view_time_s(const struct view *view, size_t row)
{
	return s_from_ns(vpd_column_get(view->ends, row) -
			 view->analysis->start_ns);
}

double
view_active_ms(const struct view *view, size_t row)
{
	return measured(surface_active_ns(view->surface, row)) / NS_PER_MS;
}

size_t
view_typical_row(const struct view *view, const struct phase *phase)
{
	const uint8_t *flags = view->surface->flags;
	const size_t middle = (phase->first_row + phase->end_row) / 2;

	for (size_t row = middle; row < phase->end_row; row++) {
		if ((flags[row] & (FRAME_SLOW | FRAME_STALL)) == FRAME_SLOW)
			return row;
	}
	return phase->first_row;
}

bool
view_has_part(const struct view *view, enum frame_part part)
{
	return view->usual_split.parts_ms[part] >= LEAST_PART_MS ||
	       view->late_split.parts_ms[part] >= LEAST_PART_MS;
}

bool
view_has_split(const struct view *view)
{
	for (enum frame_part part = 0; part < PART_COUNT; part++) {
		if (part != PART_UNMEASURED && view_has_part(view, part))
			return true;
	}
	return false;
}

char *
surface_label(const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	bool same_name = false;
	bool same_process = false;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *other = &analysis->surfaces[i];

		if (other != surface &&
		    strcmp(other->process, surface->process) == 0) {
			same_name = true;
			same_process |= other->pid == surface->pid;
		}
	}
	if (same_process)
		return xasprintf("%.80s %.24s", surface->process,
				 surface->handle);
	if (same_name)
		return xasprintf("%.80s [%lld]", surface->process,
				 (long long)surface->pid);
	return xasprintf("%.80s", surface->process);
}

struct chart_name
chart_name(const char *kind, size_t index)
{
	struct chart_name name;

	if (index == 0)
		snprintf(name.text, sizeof(name.text), "%s", kind);
	else
		snprintf(name.text, sizeof(name.text), "%s-%zu", kind,
			 index + 1);
	return name;
}

static struct ranked_stalls
rank_stalls(const struct stall *stalls, size_t count)
{
	const struct stall **list = xcalloc(RANKED_STALLS, sizeof(*list));

	return (struct ranked_stalls){ list, worst_stalls(stalls, count, list,
							  RANKED_STALLS) };
}

/** Idle time is left out. */
static void
read_parts(const struct view *view, size_t row, double parts_ms[PART_COUNT])
{
	int64_t parts_ns[PART_COUNT];

	surface_frame_parts(view->surface, row, parts_ns);
	parts_ns[PART_IDLE] = 0;
	for (size_t part = 0; part < PART_COUNT; part++)
		parts_ms[part] = ms_from_ns(parts_ns[part]);
}

static void
add_to_mean(const struct view *view, struct mean_split *split, size_t row)
{
	double parts_ms[PART_COUNT];

	read_parts(view, row, parts_ms);
	split->frames++;
	for (size_t part = 0; part < PART_COUNT; part++)
		split->parts_ms[part] += parts_ms[part];
}

static void
finish_mean(struct mean_split *split)
{
	for (size_t part = 0; part < PART_COUNT; part++)
		split->parts_ms[part] /= (double)split->frames;
}

/*
 * Every late frame counts. Those on time are alike, so a long run draws lots
 * among them: a fixed stride would fall in step with their patterns.
 */
static void
find_means(struct view *view)
{
	const size_t count = view->surface->frames->row_count;
	uint32_t scatter = 1;

	view->usual_split.one_in = count / MOST_AVERAGED_FRAMES + 1;
	for (size_t row = 0; row < count; row++) {
		const bool is_late =
			view->surface->flags[row] & (FRAME_STALL | FRAME_SLOW);

		scatter = scatter * 1664525U + 1013904223U;
		if ((is_late || (uint64_t)scatter * view->usual_split.one_in <=
					UINT32_MAX) &&
		    view_active_ms(view, row) > 0)
			add_to_mean(view,
				    is_late ? &view->late_split
					    : &view->usual_split,
				    row);
	}
	finish_mean(&view->usual_split);
	finish_mean(&view->late_split);
}

static struct slice *
start_slice(struct view *view, size_t row, double active_ms, double width_s)
{
	struct slice slice = { .start_s = view_time_s(view, row) -
					  active_ms / 1e3 };

	/* Slices that nearly touch are joined, or the chart gets hairlines. */
	if (view->slice_count > 0) {
		const double end_s = view->slices[view->slice_count - 1].end_s;

		if (slice.start_s - end_s < width_s / 4)
			slice.start_s = end_s;
	}
	ARRAY_APPEND(view->slices, view->slice_count) = slice;
	return &view->slices[view->slice_count - 1];
}

static void
scan_frames(struct view *view)
{
	const double width_s = s_from_ns(view->analysis->end_ns -
					 first_time_ns(view->analysis)) /
			       SLICES;
	struct slice *slice = NULL;
	double slice_limit_s = 0;
	double slowest_ms = 0;

	for (size_t row = 0; row < view->surface->frames->row_count; row++) {
		const double end_s = view_time_s(view, row);
		const double active_ms = view_active_ms(view, row);

		if (!(active_ms > 0))
			continue;
		ranking_offer(&view->slowest, active_ms, row);
		if (!slice || end_s > slice_limit_s) {
			slice = start_slice(view, row, active_ms, width_s);
			slice_limit_s = end_s + width_s;
			slowest_ms = 0;
		}
		slice->end_s = end_s;
		if (active_ms > slowest_ms) {
			slowest_ms = active_ms;
			read_parts(view, row, slice->parts_ms);
		}
	}
}

void
view_init(struct view *view, const struct analysis *analysis,
	  const struct surface_analysis *surface, size_t index)
{
	*view = (struct view){
		.analysis = analysis,
		.surface = surface,
		.ends = vpd_table_column(surface->frames, VPD_TIME),
		.index = index,
		.label = surface_label(analysis, surface),
	};
	ranking_init(&view->slowest, VIEW_LISTED_FRAMES);
	scan_frames(view);
	ranking_sort(&view->slowest);
	find_means(view);
	view->worst_stalls = rank_stalls(surface->stalls, surface->stall_count);
	view->worst_near_misses =
		rank_stalls(surface->near_misses, surface->near_miss_count);
}

void
view_finish(struct view *view)
{
	for (size_t i = 0; i < view->metric_count; i++) {
		free(view->summaries[i].lows);
		free(view->summaries[i].highs);
	}
	ranking_finish(&view->slowest);
	free(view->worst_stalls.list);
	free(view->worst_near_misses.list);
	free(view->label);
	free(view->slices);
	free(view->metrics);
	free(view->summaries);
	free(view->matches);
	free(view->kept_rows);
}
