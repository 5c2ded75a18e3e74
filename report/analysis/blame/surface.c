/* SPDX-License-Identifier: MIT */
/* A surface's result: its stalls and phases with their causes, and totals. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/blame/blame.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

static void
add_loss(struct surface_analysis *surface, enum cause cause, int64_t missed,
	 double uncounted_ms)
{
	const struct display *display = &surface->blame->display;

	surface->missed_by_cause[cause] += missed;
	surface->lost_ms_by_cause[cause] +=
		missed ? (double)missed * display_period_ms(display)
		       : uncounted_ms;
	if (display->misses.are_counted)
		surface->missed_vblanks += missed;
}

static void
add_stall(struct surface_analysis *surface, struct stall stall)
{
	const struct display *display = &surface->blame->display;
	const struct frames *frames = &display->frames;
	struct finding finding;

	blame_stall(surface->blame, &stall, &finding);
	stall.cause = (uint8_t)finding.cause;
	if (!finding.has_no_frame) {
		stall.row = finding.is_steady ? stall.late_row
					      : (uint32_t)finding.path[0].row;
		stall.time_ns = frame_end_ns(frames, stall.row);
		stall.length_ns = frame_awake_ns(display, stall.row);
	}
	stall.intruded = readings_overlap(
		&frames->system->intrusions, stall.time_ns - stall.length_ns,
		MAX(stall.time_ns, frame_shown_ns(display, stall.late_row)));
	if (stall.kind == STALL_NEAR_MISS) {
		surface->flags[stall.row] |= FRAME_NEAR_MISS;
		ARRAY_APPEND(surface->near_misses, surface->near_miss_count) =
			stall;
		return;
	}
	surface->flags[stall.row] |= FRAME_STALL;
	add_loss(surface, finding.cause, stall.missed,
		 fmax(finding.excess_ms, LEAST_MS));
	ARRAY_APPEND(surface->stalls, surface->stall_count) = stall;
}

static void
add_freeze(struct surface_analysis *surface, const struct freeze *freeze)
{
	const struct display *display = &surface->blame->display;
	const double late_ms = between_ms(freeze->start_ns, freeze->end_ns) -
			       frame_budget_ms(display, freeze->row);
	const double missed = fmax(
		floor(late_ms / display_period_ms(display) + EARLY_PERIODS), 1);

	add_stall(surface,
		  (struct stall){
			  .time_ns = freeze->end_ns,
			  .length_ns = freeze->end_ns - freeze->start_ns,
			  .row = (uint32_t)freeze->row,
			  .late_row = (uint32_t)freeze->row,
			  .first_row = (uint32_t)freeze->row,
			  .missed = display->misses.are_counted
					    ? (uint32_t)fmin(missed, UINT32_MAX)
					    : 0,
			  .kind = freeze->is_unfinished ? STALL_UNFINISHED
							: STALL_NO_FRAME });
}

static void
find_stalls(struct surface_analysis *surface)
{
	const struct display *display = &surface->blame->display;
	const struct gaps *gaps = &display->gaps;
	size_t first_row = 0;
	size_t freeze = 0;

	for (size_t row = 0; row < display->frames.count; row++) {
		const int64_t missed =
			vpd_column_get(&display->misses.in_stall, row);

		if (missed != VPD_NONE) {
			add_stall(surface,
				  (struct stall){ .late_row = (uint32_t)row,
						  .first_row =
							  (uint32_t)first_row,
						  .missed = (uint32_t)missed });
			first_row = row + 1;
		}
		for (; freeze < gaps->freeze_count &&
		       gaps->freezes[freeze].row == row;
		     freeze++) {
			add_freeze(surface, &gaps->freezes[freeze]);
			first_row = row + 1;
		}
	}
	for (size_t i = 0; i < surface->stall_count; i++) {
		if (!i ||
		    stall_is_worse(&surface->stalls[i], surface->worst_stall))
			surface->worst_stall = &surface->stalls[i];
	}
}

/* A long frame with no miss near it. */
static bool
is_near_miss(const struct surface_analysis *surface, const struct phase *phase,
	     size_t row)
{
	const struct display *display = &surface->blame->display;
	const double period_ms = display_period_ms(display);
	const size_t end =
		row + 1 + (size_t)display->route.pipeline->deepest_queue;

	if (frame_elapsed_ms(&display->frames, row) <=
		    GAP_PERIODS * period_ms ||
	    surface->flags[row] & (FRAME_STALL | FRAME_VIDEO) ||
	    !frame_is_active(display, row) || !display->schedule.vblanks[row] ||
	    frame_elapsed_ms(&display->frames, row) <=
		    fmax(frame_budget_ms(display, row),
			 phase->divisor * period_ms) +
			    EARLY_PERIODS * period_ms)
		return false;
	for (size_t near = row - MIN(row, end - row); near < end; near++) {
		if (vpd_column_get(&display->misses.in_stall, near) != VPD_NONE)
			return false;
	}
	return true;
}

static void
judge_phase(struct surface_analysis *surface, struct phase *phase)
{
	const struct display *display = &surface->blame->display;
	const bool is_counted =
		display->misses.are_counted &&
		(phase->pacing != PACING_UNLOCKED || !display->refresh.on_grid);
	const double budget_ms = MS_PER_S / phase->target_fps;
	const double over_ms = fmin(frames_typical_ms(display, phase->first_row,
						      phase->end_row, 0.5),
				    MS_PER_S / phase->fps) -
			       budget_ms;
	const bool is_slow = phase->pacing == PACING_OVERLOADED ||
			     (phase->pacing == PACING_UNLOCKED &&
			      over_ms > SAME_RATE_SHARE * budget_ms);
	struct finding finding;
	int64_t missed = 0;

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		const int64_t row_missed =
			length_ns(&display->misses.in_phase, row);

		missed += row_missed;
		if (row_missed ||
		    (is_slow && frame_is_active(display, row) &&
		     frame_elapsed_ms(&display->frames, row) > budget_ms))
			surface->flags[row] |= FRAME_SLOW;
		else if (is_counted && is_near_miss(surface, phase, row))
			add_stall(surface,
				  (struct stall){ .late_row = (uint32_t)row,
						  .first_row = (uint32_t)row,
						  .kind = STALL_NEAR_MISS });
	}
	blame_phase(surface->blame, phase, &finding);
	phase->cause = finding.cause == CAUSE_NONE && missed ? CAUSE_UNKNOWN
							     : finding.cause;
	phase->excess_ms = finding.excess_ms;
	phase->missed_vblanks = is_counted ? missed : VPD_NONE;
	add_loss(surface, phase->cause, missed,
		 is_slow && !is_counted
			 ? over_ms * (double)(phase->end_row - phase->first_row)
			 : 0);
}

/* A frame that woke from idle time is active if it was then late. */
static bool
counts_as_active(const struct surface_analysis *surface, size_t row)
{
	return !(surface->flags[row] & (FRAME_IDLE | FRAME_PAUSE)) ||
	       vpd_column_get(&surface->blame->display.misses.in_stall, row) !=
		       VPD_NONE;
}

/*
 * After idle time the first frames only fill the queue, and return at once.
 * They are shown for longer, or a short burst would outrun the display.
 */
static double
shown_longer_ms(const struct surface_analysis *surface)
{
	const struct display *display = &surface->blame->display;
	const size_t queue = (size_t)display->route.pipeline->deepest_queue + 1;
	size_t filled_row = 0;
	double longer_ms = 0;

	for (size_t row = 1;
	     row < display->frames.count && display->refresh.on_grid; row++) {
		if (surface->flags[row] & (FRAME_IDLE | FRAME_PAUSE))
			filled_row = row + queue;
		else if (row <= filled_row)
			longer_ms += fmax(
				frame_budget_ms(display, row) -
					frame_elapsed_ms(&display->frames, row),
				0);
	}
	return longer_ms;
}

static struct frame_stats
frame_stats(const struct surface_analysis *surface, bool active_only,
	    double *values_ms)
{
	const struct display *display = &surface->blame->display;
	struct frame_stats stats = { 0 };
	size_t count = 0;
	double mean_ms;

	for (size_t row = 0; row < display->frames.count; row++) {
		if (active_only && !counts_as_active(surface, row))
			continue;
		stats.frames++;
		if (vpd_column_get(display->frames.elapsed, row) != VPD_NONE)
			values_ms[count++] =
				active_only ? ms_from_ns(frame_awake_ns(display,
									row))
					    : frame_elapsed_ms(&display->frames,
							       row);
	}
	/* The picture before a freeze stood for that long. */
	for (size_t i = 0; i < display->gaps.freeze_count; i++) {
		const struct freeze *freeze = &display->gaps.freezes[i];

		if (active_only || freeze->row + 1 == display->frames.count)
			values_ms[count++] =
				between_ms(freeze->start_ns, freeze->end_ns);
	}
	stats.frame_time = stats_distribution(values_ms, count);
	mean_ms = stats.frame_time.mean_ms;
	if (active_only && count)
		mean_ms += shown_longer_ms(surface) / (double)count;
	stats.fps = mean_ms > 0 ? MS_PER_S / mean_ms : NAN;
	stats.low1_fps = stats.frame_time.p99_ms > 0
				 ? MS_PER_S / stats.frame_time.p99_ms
				 : NAN;
	return stats;
}

static int64_t
measured_shown_ns(const struct display *display, size_t row)
{
	return display->schedule.is_modelled
		       ? vpd_column_get(&display->frames.presented, row)
		       : frame_shown_ns(display, row);
}

static int64_t
latency_ns(const struct display *display, size_t row)
{
	const int64_t shown_ns = measured_shown_ns(display, row);

	if (shown_ns == VPD_NONE || display->frames.is_watched ||
	    display->gaps.flags[row] & FRAME_PAUSE)
		return VPD_NONE;
	return MAX(shown_ns - frame_swap_call_ns(&display->frames, row), 0);
}

static void
find_statistics(struct surface_analysis *surface)
{
	const struct display *display = &surface->blame->display;
	double *values_ms =
		xcalloc(display->frames.count + display->gaps.freeze_count,
			sizeof(*values_ms));
	size_t count = 0;

	surface->all = frame_stats(surface, false, values_ms);
	surface->active = display->gaps.idle.count || surface->pauses.count
				  ? frame_stats(surface, true, values_ms)
				  : surface->all;
	for (size_t row = 0; row < display->frames.count; row++) {
		const int64_t length = latency_ns(display, row);

		if (length != VPD_NONE)
			values_ms[count++] = ms_from_ns(length);
	}
	surface->latency = stats_distribution(values_ms, count);
	free(values_ms);
}

void
surface_init(struct surface_analysis *surface, const struct analysis *analysis,
	     const struct life *life)
{
	const double target_fps = analysis->options.target_fps;
	struct blame *blame = xcalloc(1, sizeof(*blame));
	const struct display *display = &blame->display;

	display_init(&blame->display, analysis->system, life);
	blame->last_usual = xcalloc(1, sizeof(*blame->last_usual));
	*surface = (struct surface_analysis){
		.analysis = analysis,
		.stream = life->stream,
		.frames = display->frames.table,
		.process = vpd_printable(
			xstrdup(vpd_stream_get(life->stream, VPD_KEY_PROCESS,
					       "application")),
			false),
		.handle = vpd_printable(
			xstrdup(vpd_stream_get(life->stream, VPD_KEY_SURFACE,
					       "")),
			false),
		.pid = life->pid,
		.idle = display->gaps.idle_spells,
		.pauses = display->gaps.pauses,
		.idle_ns = display->gaps.idle_spells.total_ns +
			   display->gaps.pauses.total_ns,
		.refresh_hz = display->refresh.hz,
		.refresh_source = display->refresh.source,
		.target_fps =
			target_fps > 0 ? target_fps
			: isnan(display->refresh.hz)
				? NAN
				: MS_PER_S / frame_budget_ms(
						     display,
						     display->frames.count / 2),
		.pacing = display->paces.pacing,
		.missed_vblanks = display->misses.are_counted ? 0 : VPD_NONE,
		.misses_inferred = display->schedule.is_modelled ||
				   display->refresh.weston_timer_ms > 0,
		.discarded_frames = display->frames.discarded,
		.flags =
			xcalloc(display->frames.count, sizeof(*surface->flags)),
		.phases =
			xcalloc(display->paces.count, sizeof(*surface->phases)),
		.phase_count = display->paces.count,
		.blame = blame,
	};
	memcpy(surface->flags, display->gaps.flags, display->frames.count);
	memcpy(surface->phases, display->paces.phases,
	       display->paces.count * sizeof(*surface->phases));

	find_statistics(surface);
	find_stalls(surface);
	for (size_t i = 0; i < surface->phase_count; i++)
		judge_phase(surface, &surface->phases[i]);
	surface->traits = surface_find_traits(surface);
	surface->verdict = surface_find_verdict(surface);
}

void
surface_finish(struct surface_analysis *surface)
{
	display_finish(&surface->blame->display);
	free(surface->blame->last_usual);
	free(surface->blame);
	free(surface->phases);
	free(surface->near_misses);
	free(surface->stalls);
	free(surface->flags);
	free(surface->handle);
	free(surface->process);
}

int64_t
surface_frame_number(const struct surface_analysis *surface, size_t row)
{
	return frame_number(&surface->blame->display.frames, row);
}

static const struct stall *
first_stall_from(const struct stall *stalls, size_t count, size_t row)
{
	while (count > 0) {
		const size_t half = count / 2;

		if (stalls[half].row < row) {
			stalls += half + 1;
			count -= half + 1;
		} else {
			count = half;
		}
	}
	return stalls;
}

struct frame_facts
surface_frame(const struct surface_analysis *surface, size_t row)
{
	const struct display *display = &surface->blame->display;
	const struct frames *frames = &display->frames;
	struct frame_facts facts = {
		.missed = length_ns(&display->misses.in_phase, row),
		.phase = &surface->phases[blame_phase_of(surface->blame, row) -
					  display->paces.phases],
		.active_ns = surface_active_ns(surface, row),
		.is_active = counts_as_active(surface, row),
		.shown_ns = measured_shown_ns(display, row),
		.latency_ns = latency_ns(display, row),
		.gpu_ns = vpd_column_get(&frames->gpu_busy, row),
	};

	if (surface->flags[row] & FRAME_SLOW)
		facts.cause = facts.phase->cause;
	if (surface->flags[row] & FRAME_NEAR_MISS)
		facts.stall = first_stall_from(surface->near_misses,
					       surface->near_miss_count, row);
	if (surface->flags[row] & FRAME_STALL) {
		for (const struct stall *stall = first_stall_from(
			     surface->stalls, surface->stall_count, row);
		     stall < surface->stalls + surface->stall_count &&
		     stall->row == row;
		     stall++) {
			facts.missed += stall->missed;
			if (!facts.stall || stall_is_worse(stall, facts.stall))
				facts.stall = stall;
		}
	}
	if (facts.stall)
		facts.cause = facts.stall->cause;
	return facts;
}
