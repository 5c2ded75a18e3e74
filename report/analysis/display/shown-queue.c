/* SPDX-License-Identifier: MIT */
/*
 * A tick that waited for the display, an anchor, ends when the frame `depth`
 * before its own is shown. That pins the frame. Between two pins, each frame
 * takes the first free vblank after its swap.
 *
 *   vblanks   |       |       |       |       |       |
 *   ticks     4       5            6  7       8       9     6 did not wait
 *   shown     3       4       5       6       7       8     depth 1
 *
 * The queue is as deep as it must be for no frame to be shown before its swap.
 */
#include <math.h>
#include <stdlib.h>

#include "report/analysis/display/grid.h"
#include "report/analysis/display/shown.h"
#include "report/analysis/display/split.h"
#include "vpd/alloc.h"

#define MAX_DEPTH 4

struct model {
	const struct display *display;
	double period_ms;
	int64_t *anchors_ns; /* for each row, its tick's vblank or VPD_NONE */
	int64_t depth;
	struct vpd_column shown;
	/* Vblank 0 of the frames being placed, and the last one taken. */
	int64_t origin_ns;
	double last_line;
};

static bool
is_break(const struct display *display, size_t row)
{
	return display->gaps.flags[row] & FRAME_BREAKS;
}

/* A tick can hit a line by chance. Then the next ones come too soon. */
static bool
is_anchor(const struct model *model, size_t row, int64_t line_ns)
{
	const struct display *display = model->display;
	const size_t end =
		MIN(display->frames.count, row + 1 + SETTLING_FRAMES);

	for (size_t next = row + 1; next < end && !is_break(display, next);
	     next++) {
		const int64_t next_ns =
			tick_ns(display, display->refresh.tick, next);

		if (between_ms(line_ns, next_ns) / model->period_ms +
			    EARLY_PERIODS <
		    (double)(next - row))
			return false;
	}
	return true;
}

/* A long sleep that is not for the display can end on a vblank by chance. */
static bool
was_held_instead(const struct model *model, size_t row)
{
	const struct frames *frames = &model->display->frames;
	const struct split split = frame_split(frames, row);
	const double sleep_ms = split.ms[SHARE_ASLEEP] + split.ms[SHARE_TIMER];
	struct activity_holders holders;

	if (sleep_ms < model->period_ms)
		return false;
	if (!model->display->route.may_wait_unseen ||
	    split.ms[SHARE_TIMER] > LEAST_MS)
		return true;
	activity_follow(frames->system->activity, frames->stream,
			frame_start_ns(frames, row),
			frame_swap_call_ns(frames, row), ns_from_ms(sleep_ms),
			&holders);
	for (size_t i = 0; i < holders.count; i++) {
		if (!may_be_for_display(holders.segments[i].kind) &&
		    ms_from_ns(holders.segments[i].ns) >
			    EARLY_PERIODS * model->period_ms)
			return true;
	}
	return false;
}

/* A thread that then waited for a CPU saw its vblank late, even by periods. */
static int64_t
tick_vblank_ns(const struct model *model, struct grid *grid, size_t row)
{
	const struct grid_position position = grid_step(grid, row);
	const double late_periods =
		(grid->tick == TICK_SWAP_RETURN
			 ? frame_split(&model->display->frames, row)
				   .ms[SHARE_SWAP_PREEMPTED]
			 : length_ms(model->display->frames.runqueue, row)) /
		model->period_ms;
	const double line =
		ceil(position.periods - late_periods - GRID_TOLERANCE_PERIODS);

	if (grid->tick != TICK_SWAP_RETURN && was_held_instead(model, row))
		return VPD_NONE;
	if (position.on_line)
		return grid_line_ns(grid, grid->tick == TICK_SWAP_RETURN
						  ? fmin(line, grid->line)
						  : grid->line);
	return position.waited && line <= position.periods
		       ? grid_line_ns(grid, line)
		       : VPD_NONE;
}

static void
find_anchors(struct model *model)
{
	struct grid grid = grid_locked(model->display);

	model->origin_ns = grid_line_ns(&grid, grid.line);
	for (size_t row = 0; row < model->display->frames.count; row++) {
		const int64_t line_ns = tick_vblank_ns(model, &grid, row);
		const bool on_line = line_ns != VPD_NONE;

		model->anchors_ns[row] =
			on_line && is_anchor(model, row, line_ns) ? line_ns
								  : VPD_NONE;
	}
}

/* When the frame was ready at the earliest, in periods from then. */
static double
handover_periods(const struct model *model, size_t row, int64_t from_ns)
{
	const struct frames *frames = &model->display->frames;
	const int64_t done_ns =
		frames->is_software ? VPD_NONE
				    : vpd_column_get(&frames->gpu_done, row);
	/* A pan is seen from outside some time after it has returned. */
	const bool is_seen_late = frames_are_from_screen(frames);

	return between_ms(from_ns, MAX(frame_handover_ns(model->display, row),
				       done_ns)) /
		       model->period_ms -
	       (is_seen_late        ? 1 - EARLY_PERIODS
		: frames->has_split ? GRID_ERROR_PERIODS
				    : GRID_TOLERANCE_PERIODS);
}

static int64_t
find_depth(const struct model *model)
{
	const struct display *display = model->display;
	/* These ticks come before their own frame's swap. */
	const int64_t least = display->refresh.tick != TICK_SWAP_RETURN;
	const int64_t most = least + display->route.pipeline->deepest_queue;
	size_t votes[MAX_DEPTH + 1] = { 0 };
	size_t total = 0;
	size_t first = 0;
	size_t deeper = 0;

	for (size_t row = 0; row < display->frames.count; row++) {
		double depth = (double)least;

		if (is_break(display, row))
			first = row;
		if (model->anchors_ns[row] == VPD_NONE)
			continue;
		for (size_t at = MAX(first, 1); at < row; at++)
			depth = fmax(depth, ceil(handover_periods(
						    model, at,
						    model->anchors_ns[row])) +
						    (double)(row - at));
		if (MAX(first, 1) < row ||
		    frame_elapsed_ms(&display->frames, row) >
			    GAP_PERIODS * model->period_ms) {
			votes[(size_t)fmin(depth,
					   (double)MIN(most, MAX_DEPTH))]++;
			total++;
		}
		first = row + 1;
	}
	for (int64_t depth = MAX_DEPTH; depth > least; depth--) {
		deeper += votes[depth];
		if ((double)deeper > DEPTH_VOTES_SHARE * (double)total)
			return depth;
	}
	return least;
}

static double
next_line(const struct model *model, size_t row, double last_line)
{
	return fmax(last_line + 1,
		    ceil(handover_periods(model, row, model->origin_ns)));
}

/*
 * The pin may lie later than the swaps explain, as after GPU work. Those
 * vblanks go to the frame that had least time to spare, if it had little.
 */
static size_t
tightest_row(const struct model *model, size_t first, size_t last)
{
	double most = isinf(model->last_line)
			      ? INFINITY
			      : model->last_line + 1 - HIDDEN_PERIODS;
	size_t tightest = last;

	for (size_t row = first; row <= last; row++) {
		const double lag =
			handover_periods(model, row, model->origin_ns) -
			(double)(row - first);

		if (lag > most) {
			most = lag;
			tightest = row;
		}
	}
	return tightest;
}

/* `pin_ns` is when the last of these frames was shown, or VPD_NONE. */
static void
place(struct model *model, size_t first, size_t last, int64_t pin_ns)
{
	/* Behind a queue, nothing says how soon a first frame was shown. */
	const bool is_first = isinf(model->last_line) && model->depth > 0;
	double unexplained = 0;
	double line;
	size_t tightest;

	if (pin_ns != VPD_NONE) {
		model->last_line -= round(between_ms(model->origin_ns, pin_ns) /
					  model->period_ms);
		model->origin_ns = pin_ns;
		line = model->last_line;
		for (size_t row = first; row <= last; row++)
			line = next_line(model, row, line);
		unexplained = fmax(-line, 0);
	}
	tightest = tightest_row(model, first, last);
	line = model->last_line;
	for (size_t row = first; row <= last; row++) {
		line = next_line(model, row, line);
		model->last_line =
			line + (is_first || row >= tightest ? unexplained : 0);
		if (pin_ns != VPD_NONE)
			model->last_line =
				fmin(model->last_line, -(double)(last - row));
		vpd_column_set(&model->shown, row,
			       ns_from_ms(ms_from_ns(model->origin_ns) +
					  model->last_line * model->period_ms));
	}
}

struct vpd_column
shown_by_queue(const struct display *display)
{
	const size_t rows = display->frames.count;
	struct model model = { .display = display,
			       .period_ms = display_period_ms(display),
			       .anchors_ns = xcalloc(rows, sizeof(int64_t)),
			       .last_line = -INFINITY };
	size_t next = 0; /* the first frame not yet placed */
	size_t back;

	find_anchors(&model);
	model.depth = find_depth(&model);
	/* Nothing says that a log's frame waited, so it pins only itself. */
	back = display->frames.has_split ? (size_t)model.depth : 0;
	for (size_t row = 0; row < rows; row++) {
		if (is_break(display, row)) {
			if (next < row)
				place(&model, next, row - 1, VPD_NONE);
			next = row;
			model.last_line = -INFINITY;
		}
		if (model.anchors_ns[row] == VPD_NONE || row < next + back)
			continue;
		place(&model, next, row - back,
		      model.anchors_ns[row] +
			      ns_from_ms((double)(model.depth - (int64_t)back) *
					 model.period_ms));
		next = row - back + 1;
	}
	if (next < rows)
		place(&model, next, rows - 1, VPD_NONE);
	free(model.anchors_ns);
	return model.shown;
}
