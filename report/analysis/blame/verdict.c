/* SPDX-License-Identifier: MIT */
/* A surface's verdict: the cause that cost it most, and its worst case. */
#include <math.h>

#include "report/analysis/blame/blame.h"

struct cases {
	const struct stall *stall;
	const struct phase *phase;
	double stalls_ms; /* lost in stalls beyond a slow phase's pace */
	double phase_ms;
};

static double
phase_loss_ms(const struct phase *phase)
{
	return (double)(phase->end_row - phase->first_row) *
	       (MS_PER_S / phase->fps - MS_PER_S / phase->target_fps);
}

static struct cases
find_cases(const struct surface_analysis *surface, enum cause cause)
{
	const double period_ms = display_period_ms(&surface->blame->display);
	struct cases cases = { 0 };

	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		const struct phase *phase =
			surface_frame(surface, stall->late_row).phase;

		if (stall->cause != cause)
			continue;
		if (!cases.stall || stall_is_worse(stall, cases.stall))
			cases.stall = stall;
		if (phase->pacing != PACING_OVERLOADED ||
		    phase->cause != cause || stall->kind != STALL_LATE_FRAME)
			cases.stalls_ms +=
				stall->missed ? stall->missed * period_ms
					      : ms_from_ns(stall->length_ns);
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];

		if (phase->cause != cause || phase->pacing == PACING_VIDEO ||
		    !(phase_loss_ms(phase) > 0 || phase->missed_vblanks > 0))
			continue;
		cases.phase_ms += fmax(phase_loss_ms(phase), 0);
		if (!cases.phase ||
		    phase_loss_ms(phase) > phase_loss_ms(cases.phase))
			cases.phase = phase;
	}
	return cases;
}

/*
 * With no display to judge by, a steady pace that the application's work does
 * not set may well be intended, and must not hide a freeze.
 */
static bool
pace_may_be_intended(const struct surface_analysis *surface, enum cause cause)
{
	return !surface->traits.on_grid && surface->stall_count &&
	       (cause == CAUSE_COMPOSITOR || cause == CAUSE_PACED ||
		cause == CAUSE_UNKNOWN);
}

static enum cause
costliest_cause(const struct surface_analysis *surface)
{
	const struct stall *last =
		surface->stall_count
			? &surface->stalls[surface->stall_count - 1]
			: NULL;
	enum cause costliest = CAUSE_NONE;
	double most_ms = 0;

	/* Nobody knows how much longer this one lasted. */
	if (last && last->kind == STALL_UNFINISHED &&
	    last->length_ns >= TEARDOWN_NS)
		return last->cause;
	for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
		const double lost_ms =
			pace_may_be_intended(surface, cause)
				? find_cases(surface, cause).stalls_ms
				: surface->lost_ms_by_cause[cause];

		if (lost_ms > most_ms) {
			most_ms = lost_ms;
			costliest = cause;
		}
	}
	return costliest;
}

static const struct phase *
longest_phase(const struct surface_analysis *surface)
{
	const struct phase *longest = NULL;

	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];

		if (phase->pacing == surface->pacing &&
		    (!longest || phase->end_row - phase->first_row >
					 longest->end_row - longest->first_row))
			longest = phase;
	}
	return longest;
}

static void
judge_without_loss(const struct surface_analysis *surface,
		   struct verdict *verdict)
{
	verdict->phase = longest_phase(surface);
	/* A program that was never seen to draw has not shown where it rests.
	 */
	if ((surface->pacing != PACING_ON_DEMAND ||
	     (surface->traits.is_watched && surface->frames->row_count == 1)) &&
	    (isnan(surface->active.fps) ||
	     (surface->frames->row_count < FEWEST_FRAMES &&
	      !surface->traits.is_sampled)))
		verdict->kind = VERDICT_TOO_FEW_FRAMES;
	else if (surface->traits.weston_timer_ms > 0 &&
		 (surface->missed_vblanks == VPD_NONE ||
		  !isnan(surface->traits.weston_cycle_ms)))
		verdict->kind = VERDICT_NO_VBLANKS;
	else if (verdict->phase && surface->pacing != PACING_UNLOCKED)
		verdict->cause = verdict->phase->cause;
}

struct verdict
surface_verdict_on(const struct surface_analysis *surface, enum cause cause)
{
	const struct life *life = surface->blame->display.frames.life;
	const struct cases cases = find_cases(surface, cause);
	struct verdict verdict = { .cause = cause,
				   .at_fault = OWNER_NONE,
				   .surface = surface,
				   .time_ns = life->first_ns,
				   .end_ns = life->last_ns };
	struct finding finding;

	for (enum cause each = 0; each < CAUSE_COUNT; each++)
		verdict.lost_ms += surface->lost_ms_by_cause[each];
	if (cause == CAUSE_NONE || (!cases.stall && !cases.phase))
		return verdict;
	if (cases.stall && (!cases.phase || cases.stalls_ms > cases.phase_ms ||
			    cases.stall->kind == STALL_UNFINISHED ||
			    pace_may_be_intended(surface, cause))) {
		verdict.kind = VERDICT_STALLS;
		verdict.stall = cases.stall;
	} else {
		verdict.kind = VERDICT_SLOW_PHASE;
		verdict.phase = cases.phase;
	}
	verdict_finding(&verdict, &finding);
	verdict.at_fault = finding.at_fault;
	verdict.time_ns = finding.start_ns;
	verdict.end_ns = finding.end_ns;
	return verdict;
}

struct verdict
surface_find_verdict(const struct surface_analysis *surface)
{
	const struct traits *traits = &surface->traits;
	struct verdict verdict =
		surface_verdict_on(surface, costliest_cause(surface));

	if (traits->timer_hz > traits->display_hz &&
	    surface->discarded_frames != 0 &&
	    (verdict.cause == CAUSE_NONE ||
	     (double)surface->discarded_frames * MS_PER_S / traits->timer_hz >
		     verdict.lost_ms)) {
		verdict.kind = VERDICT_DROPS_FRAMES;
		verdict.cause = CAUSE_PACED;
	} else if (verdict.cause == CAUSE_NONE) {
		judge_without_loss(surface, &verdict);
	} else {
		return verdict;
	}
	if (verdict.kind == VERDICT_NO_VBLANKS &&
	    isnan(traits->weston_cycle_ms))
		verdict.cause = CAUSE_UNKNOWN;
	else if (verdict.kind == VERDICT_NO_VBLANKS)
		return surface_verdict_on(surface, CAUSE_COMPOSITOR);
	else if (verdict.cause != CAUSE_NONE)
		verdict.at_fault = owner_named(surface->pid, surface->process,
					       VPD_NONE, NULL);
	return verdict;
}
