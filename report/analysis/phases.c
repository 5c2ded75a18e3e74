/* SPDX-License-Identifier: MIT */
/* Splits a run where its pacing changes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/model.h"
#include "vpd/alloc.h"

#define MAX_LEVEL 200U
#define LABEL_OVERLOADED 1U
#define LABEL_FAST 254U
#define LABEL_IDLE 255U
#define STEADY_FRAMES 15U
#define FEW_FRAMES 5U
#define STEADY_NS NS_PER_S
#define IDLE_FRAMES 2U
#define BREAK_SCORE 8
#define FAST_SHARE 0.8 /* of a period */
#define MAX_PHASES 10000U
#define TYPICAL_SAMPLES 1001U

struct labelling {
	const struct surface_analysis *surface;
	size_t rows;
	uint8_t *levels; /* for each row; 0 says nothing */
	uint8_t *labels;
	size_t least_frames;
};

static bool
is_steady(const struct labelling *work, size_t first, size_t end, size_t frames)
{
	const struct surface_analysis *surface = work->surface;

	return frames >= work->least_frames ||
	       (frames >= FEW_FRAMES &&
		(2 * frames > work->rows ||
		 frame_end_ns(surface, end - 1) -
				 frame_start_ns(surface, first) >=
			 STEADY_NS));
}

/* Labels each stretch in which three rows in four reach this level. */
static bool
label_stretches(struct labelling *work, unsigned int level, uint8_t label)
{
	const int64_t penalty = 3;
	bool found = false;

	for (size_t first = 0; first < work->rows; first++) {
		int64_t score = 0;
		int64_t best = 0;
		size_t frames = 0;
		size_t best_frames = 0;
		size_t end = first;

		if (work->levels[first] < level)
			continue;
		for (size_t row = first; row < work->rows && score >= 0 &&
					 score > best - BREAK_SCORE * penalty;
		     row++) {
			if (!work->levels[row])
				continue;
			frames++;
			score += work->levels[row] >= level ? 1 : -penalty;
			if (score >= best) {
				best = score;
				best_frames = frames;
				end = row + 1;
			}
		}
		if (is_steady(work, first, end, best_frames)) {
			memset(work->labels + first, label, end - first);
			found = true;
		}
		first = end - 1;
	}
	return found;
}

static double
typical_ms(const struct surface_analysis *surface, size_t first, size_t end,
	   double quantile)
{
	const size_t step = (end - first) / TYPICAL_SAMPLES + 1;
	double values[TYPICAL_SAMPLES];
	size_t count = 0;

	for (size_t row = first; row < end; row += step) {
		if (frame_is_active(surface, row))
			values[count++] = frame_elapsed_ms(surface, row);
	}
	return stats_quantile(values, count, quantile);
}

double
phase_typical_ms(const struct surface_analysis *surface,
		 const struct phase *phase)
{
	return typical_ms(surface, phase->first_row, phase->end_row, 0.5);
}

/* Behind a queue, frames that are all a little too long miss only at times. */
static void
label_overloaded_stretches(struct labelling *work)
{
	const struct surface_analysis *surface = work->surface;

	for (size_t row = 0; row < work->rows; row++)
		work->levels[row] =
			frame_is_active(surface, row)
				? 1 + (frame_elapsed_ms(surface, row) >
				       OVERLOADED_SHARE *
					       surface_budget_ms(surface, row))
				: 0;
	label_stretches(work, 2, LABEL_OVERLOADED);
}

static void
label_slow_stretches(struct labelling *work)
{
	const struct surface_analysis *surface = work->surface;
	const double unit_ms =
		surface->model->on_grid
			? surface_period_ms(surface)
			: fmax(typical_ms(surface, 0, work->rows, 0.1),
			       surface_period_ms(surface));

	for (size_t row = 0; row < work->rows; row++) {
		const double units =
			floor(frame_elapsed_ms(surface, row) / unit_ms + 0.25);
		const uint32_t vblanks = surface->model->on_grid
						 ? surface->model->vblanks[row]
						 : 1;
		/* Slow frames may reach the display in uneven steps. */
		const double level = vblanks ? fmax(vblanks, units) : 0;

		work->levels[row] = frame_is_active(surface, row)
					    ? (uint8_t)fmin(level, MAX_LEVEL)
					    : 0;
	}
	/* Steps grow, since one vblank more in sixteen is no new pace. */
	for (unsigned int level = 2;
	     level <= MAX_LEVEL &&
	     label_stretches(work, level, (uint8_t)level);)
		level += 1 + level / 4;
}

static void
label_other_stretches(struct labelling *work)
{
	const struct surface_analysis *surface = work->surface;
	const double fast_ms = FAST_SHARE * surface_period_ms(surface);

	if (surface->model->on_grid && surface->model->tick != TICK_SHOWN) {
		for (size_t row = 0; row < work->rows; row++)
			work->levels[row] =
				frame_is_active(surface, row)
					? 1 + (frame_elapsed_ms(surface, row) <
					       fast_ms)
					: 0;
		label_stretches(work, 2, LABEL_FAST);
	}
	for (size_t row = 0; row < work->rows; row++)
		work->levels[row] = surface->flags[row] & FRAME_IDLE
					    ? 2
					    : frame_is_active(surface, row);
	work->least_frames = IDLE_FRAMES;
	label_stretches(work, 2, LABEL_IDLE);
}

/* The vblanks that all but a quarter of the frames took at least. */
static unsigned int
steady_divisor(const struct surface_analysis *surface, size_t first, size_t end)
{
	size_t counts[MAX_LEVEL + 1] = { 0 };
	size_t below = 0;
	unsigned int divisor = 1;

	for (size_t row = first; row < end; row++)
		counts[MIN(surface->model->vblanks[row], MAX_LEVEL)]++;
	for (; divisor < MAX_LEVEL; divisor++) {
		below += counts[divisor];
		if (4 * below > end - first - counts[0] ||
		    below == end - first - counts[0])
			break;
	}
	return divisor;
}

static void
add_phase(struct surface_analysis *surface, size_t first, size_t end,
	  uint8_t label)
{
	struct phase phase = { .first_row = first,
			       .end_row = end,
			       .divisor = 1,
			       .excess_ms = NAN };
	double frames = 0;
	double time_ms = 0;

	if (label == LABEL_IDLE)
		phase.pacing = PACING_ON_DEMAND;
	else if (label == LABEL_FAST || !surface->model->on_grid)
		phase.pacing = PACING_UNLOCKED;
	else if (label > 1)
		phase.divisor = steady_divisor(surface, first, end);
	if (phase.divisor > 1)
		phase.pacing = PACING_DIVIDED;

	for (size_t row = first; row < end; row++) {
		if (frame_is_active(surface, row) ||
		    (label == LABEL_IDLE && surface->flags[row] & FRAME_IDLE)) {
			frames++;
			time_ms += frame_elapsed_ms(surface, row);
		}
	}
	phase.fps = time_ms > 0 ? MS_PER_S * frames / time_ms : NAN;
	ARRAY_APPEND(surface->phases, surface->phase_count) = phase;
}

static size_t
label_end(const struct labelling *work, size_t first)
{
	size_t end = first;

	while (end < work->rows && work->labels[end] == work->labels[first])
		end++;
	return end;
}

/* A few frames between two paces, or at either end, are no phase. */
static void
absorb_scraps(struct labelling *work)
{
	for (size_t first = 0, end; first < work->rows; first = end) {
		const uint8_t label = work->labels[first];

		end = label_end(work, first);
		if (end - first >= FEW_FRAMES || label == LABEL_IDLE ||
		    end - first == work->rows)
			continue;
		memset(work->labels + first,
		       first ? work->labels[first - 1] : work->labels[end],
		       end - first);
	}
}

static enum pacing
main_pacing(const struct surface_analysis *surface)
{
	double time_ms[PACING_UNLOCKED + 1] = { 0 };
	enum pacing most = surface->phases[0].pacing;

	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];

		for (size_t row = phase->first_row; row < phase->end_row;
		     row++) {
			if (!(surface->flags[row] & FRAME_PAUSE))
				time_ms[surface->flags[row] & FRAME_IDLE
						? PACING_ON_DEMAND
						: phase->pacing] +=
					frame_elapsed_ms(surface, row);
		}
	}
	for (enum pacing pacing = PACING_FULL_RATE; pacing <= PACING_UNLOCKED;
	     pacing++) {
		if (time_ms[pacing] > time_ms[most])
			most = pacing;
	}
	return most;
}

void
surface_find_phases(struct surface_analysis *surface)
{
	const size_t rows = surface->frames->row_count;
	struct labelling work = { surface, rows, xcalloc(rows, 1),
				  xcalloc(rows, 1), STEADY_FRAMES };

	if (surface->model->on_grid)
		label_overloaded_stretches(&work);
	label_slow_stretches(&work);
	label_other_stretches(&work);
	absorb_scraps(&work);
	for (size_t first = 0, end; first < rows; first = end) {
		if (surface->phase_count == MAX_PHASES) {
			surface_note(
				surface,
				"The pacing changed over %u times. From there on the run is one phase, and each late frame is a stall.",
				MAX_PHASES);
			add_phase(surface, first, rows, 0);
			break;
		}
		end = label_end(&work, first);
		add_phase(surface, first, end, work.labels[first]);
	}
	surface->pacing = main_pacing(surface);
	free(work.levels);
	free(work.labels);
}
