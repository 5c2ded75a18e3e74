/* SPDX-License-Identifier: MIT */
/* Lists the late frames and the near misses, each with its cause. */
#include <math.h>
#include <stdio.h>

#include "report/analysis/conditions.h"
#include "report/analysis/diagnose.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MAX_REACH 8U
#define QUEUED_ROWS 2U
/* With no grid, a stall is this much longer than usual, and most of a period.
 */
#define LONG_SHARE 0.75
#define LONG_PERIODS 0.9
#define NEAR_MISS_PERIODS 0.25

static void
add_stall(struct surface_analysis *surface, size_t row, uint32_t missed)
{
	const size_t free_from =
		surface->stall_count
			? surface->stalls[surface->stall_count - 1].row + 1
			: 0;
	struct stall stall = {
		.late_row = (uint32_t)row,
		.missed = missed,
		.reach = missed ? (uint8_t)MIN(row - free_from, MAX_REACH) : 0,
	};
	const struct finding finding = diagnose_stall(surface, &stall, NULL);

	stall.row = (uint32_t)finding.row;
	stall.cause = (uint8_t)finding.cause;
	stall.intruded =
		readings_overlap(&surface->model->system->intrusions,
				 frame_start_ns(surface, finding.row),
				 MAX(frame_end_ns(surface, row),
				     vpd_column_get(&surface->shown, row)));
	surface->flags[finding.row] |= FRAME_STALL;
	surface->missed_vblanks += missed;
	surface->missed_by_cause[finding.cause] += missed;
	ARRAY_APPEND(surface->stalls, surface->stall_count) = stall;
}

/* Frames that were queued with a longer swap interval still hold the display.
 */
static uint32_t
allowed_behind_queue(const struct surface_analysis *surface, size_t row)
{
	uint32_t allowed = 1;

	for (size_t at = row - MIN(row, QUEUED_ROWS); at <= row; at++)
		allowed = MAX(allowed, surface_allowed_vblanks(surface, at));
	return allowed;
}

static void
find_in_locked_phase(struct surface_analysis *surface, struct phase *phase)
{
	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		const uint32_t vblanks = surface->model->vblanks[row];
		uint32_t allowed;
		uint32_t steady;

		if (vblanks <= 1)
			continue;
		allowed = allowed_behind_queue(surface, row);
		steady = MAX(allowed, phase->divisor);
		if (vblanks > steady + (steady > allowed ? steady / 4 : 0)) {
			add_stall(surface, row, vblanks - steady);
			phase->missed_vblanks += steady - allowed;
		} else if (vblanks > allowed) {
			phase->missed_vblanks += vblanks - allowed;
		}
	}
	surface->missed_vblanks += phase->missed_vblanks;
}

static void
find_in_unlocked_phase(struct surface_analysis *surface,
		       const struct phase *phase)
{
	const double period_ms = surface_period_ms(surface);
	const double typical_ms = fmax(phase_typical_ms(surface, phase), 0);
	const double limit_ms = typical_ms + fmax(LONG_SHARE * typical_ms,
						  LONG_PERIODS * period_ms);

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		const double idle_ms = length_ms(&surface->model->idle, row);

		if (frame_elapsed_ms(surface, row) - idle_ms >
			    limit_ms + (idle_ms > 0 ? period_ms : 0) &&
		    frame_elapsed_ms(surface, row) >
			    surface_budget_ms(surface, row))
			add_stall(surface, row, 0);
	}
}

static void
find_near_misses(struct surface_analysis *surface, const struct phase *phase)
{
	const double period_ms = surface_period_ms(surface);
	const uint32_t *vblanks = surface->model->vblanks;

	for (size_t row = phase->first_row; row < phase->end_row; row++) {
		struct stall near_miss = { .row = (uint32_t)row,
					   .late_row = (uint32_t)row };
		const size_t end = MIN(row + 3, surface->frames->row_count);
		double steady;
		bool absorbed = vblanks[row] > 0;

		if (frame_elapsed_ms(surface, row) <=
			    (1 + NEAR_MISS_PERIODS) * period_ms ||
		    surface->flags[row] & FRAME_STALL ||
		    !frame_is_active(surface, row))
			continue;
		steady = MAX(surface_allowed_vblanks(surface, row),
			     phase->divisor);
		for (size_t next = row ? row - 1 : 0; next < end; next++)
			absorbed &= vblanks[next] <= steady;
		if (!absorbed ||
		    frame_elapsed_ms(surface, row) <=
			    (steady + NEAR_MISS_PERIODS) * period_ms)
			continue;
		near_miss.cause =
			(uint8_t)diagnose_stall(surface, &near_miss, NULL)
				.cause;
		surface->flags[row] |= FRAME_NEAR_MISS;
		ARRAY_APPEND(surface->near_misses, surface->near_miss_count) =
			near_miss;
	}
}

void
surface_find_stalls(struct surface_analysis *surface)
{
	surface->missed_vblanks = 0;
	for (size_t i = 0;
	     i < surface->phase_count && !surface->model->system->sampled;
	     i++) {
		struct phase *phase = &surface->phases[i];

		if (phase->pacing == PACING_UNLOCKED ||
		    !surface->model->on_grid) {
			find_in_unlocked_phase(surface, phase);
		} else {
			find_in_locked_phase(surface, phase);
			find_near_misses(surface, phase);
		}
	}
	if (!surface->model->on_grid || surface->pacing == PACING_UNLOCKED)
		surface->missed_vblanks = VPD_NONE;
}

void
stall_evidence(const struct surface_analysis *surface,
	       const struct stall *stall, char text[EVIDENCE_BYTES])
{
	struct words words = { .length = 0 };

	diagnose_stall(surface, stall, &words);
	if (stall->intruded)
		words_add(
			&words,
			"; a GPU sample of vivscope's own overlaps it (--passive takes none)");
	snprintf(text, EVIDENCE_BYTES, "%.*s", EVIDENCE_BYTES - 1, words.text);
	vpd_printable(text, false);
}
