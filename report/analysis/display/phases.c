/* SPDX-License-Identifier: MIT */
/* Splits a run where its pacing changes. Later labels paint over earlier. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/display/display.h"
#include "report/analysis/display/stretch.h"
#include "vpd/alloc.h"

#define MAX_PHASES 10000U

/* Those from 2 to LABEL_SLOWEST are the periods that a frame takes. */
enum label {
	LABEL_OVERLOADED = 1,
	LABEL_SLOWEST = 200,
	LABEL_VIDEO,
	LABEL_FAST,
	LABEL_IDLE,
};

struct labelling {
	const struct display *display;
	size_t rows;
	uint8_t *levels; /* for each row; 0 says nothing */
	uint8_t *labels;
	unsigned int level; /* that a row must reach */
};

static enum vote
reaches_level(const void *voter, size_t row)
{
	const struct labelling *work = voter;

	if (!work->levels[row])
		return VOTE_NEITHER;
	return work->levels[row] >= work->level ? VOTE_FOR : VOTE_AGAINST;
}

static bool
is_steady(const struct labelling *work, const struct stretch *stretch,
	  uint8_t label)
{
	const struct frames *frames = &work->display->frames;

	if (label == LABEL_IDLE)
		return stretch->frames > 1;
	return stretch->frames >= STEADY_FRAMES ||
	       (stretch->frames >= FEW_FRAMES && label != LABEL_OVERLOADED &&
		(2 * stretch->frames > work->rows ||
		 frame_end_ns(frames, stretch->end_row - 1) -
				 frame_start_ns(frames, stretch->first_row) >=
			 STEADY_NS));
}

static bool
label_stretches(struct labelling *work, unsigned int level, uint8_t label)
{
	struct stretch stretch = { .end_row = 0 };
	bool found = false;

	work->level = level;
	while (stretch.end_row < work->rows) {
		stretch = stretch_next(reaches_level, work, stretch.end_row,
				       work->rows);
		if (!is_steady(work, &stretch, label))
			continue;
		memset(work->labels + stretch.first_row, label,
		       stretch.end_row - stretch.first_row);
		found = true;
	}
	return found;
}

static void
label_where(struct labelling *work,
	    bool (*test)(const struct display *display, size_t row),
	    uint8_t label)
{
	for (size_t row = 0; row < work->rows; row++)
		work->levels[row] = 1 + test(work->display, row);
	label_stretches(work, 2, label);
}

/* Several frames together, since only some of them may miss their vblanks. */
static void
label_overloaded(struct labelling *work)
{
	const struct display *display = work->display;
	double over_ms[OVERLOADED_FRAMES] = { 0 }; /* a ring, up to `read` */
	size_t read = 0;

	for (size_t row = 0; row < work->rows; row++) {
		const size_t first = row - MIN(row, OVERLOADED_FRAMES / 2);
		double sum_ms = 0;

		for (; read < first + OVERLOADED_FRAMES; read++)
			over_ms[read % OVERLOADED_FRAMES] =
				read < work->rows &&
						frame_is_active(display, read)
					? frame_elapsed_ms(&display->frames,
							   read) -
						  OVERLOADED_SHARE *
							  frame_budget_ms(
								  display, read)
					: 0;
		for (size_t i = 0; i < OVERLOADED_FRAMES; i++)
			sum_ms += over_ms[i];
		work->levels[row] =
			sum_ms > 0 && frame_is_active(display, row) ? 2 : 1;
	}
	label_stretches(work, 2, LABEL_OVERLOADED);
}

static bool
is_fast(const struct display *display, size_t row)
{
	return frame_is_active(display, row) &&
	       frame_elapsed_ms(&display->frames, row) <
		       FAST_PERIODS * display_period_ms(display);
}

static bool
is_video(const struct display *display, size_t row)
{
	return display->gaps.flags[row] & FRAME_VIDEO &&
	       display->frames.system->options.target_fps <= 0;
}

static bool
is_idle(const struct display *display, size_t row)
{
	return display->gaps.flags[row] & FRAME_IDLE;
}

static void
label_slow_stretches(struct labelling *work)
{
	const struct display *display = work->display;
	const bool on_grid = display->refresh.on_grid;
	const double unit_ms = fmax(
		on_grid ? 0 : frames_typical_ms(display, 0, work->rows, 0.1),
		display_period_ms(display));

	for (size_t row = 0; row < work->rows; row++) {
		const double units = floor(
			frame_elapsed_ms(&display->frames, row) / unit_ms +
			EARLY_PERIODS);
		const uint32_t vblanks =
			on_grid ? display->schedule.vblanks[row] : 1;
		/* Slow frames may reach the display in uneven steps. */
		const double level = vblanks ? fmax(vblanks, units) : 0;

		work->levels[row] =
			frame_is_active(display, row)
				? (uint8_t)fmin(level, LABEL_SLOWEST)
				: 0;
	}
	/* Steps grow, since one vblank more in sixteen is no new pace. */
	for (unsigned int level = 2;
	     level <= LABEL_SLOWEST &&
	     label_stretches(work, level, (uint8_t)level);)
		level += 1 + level / 4;
}

/* The vblanks that all but a quarter of the frames took at least. */
static unsigned int
steady_divisor(const struct display *display, size_t first, size_t end)
{
	size_t counts[LABEL_SLOWEST + 1] = { 0 };
	size_t below = 0;
	unsigned int divisor = 1;

	for (size_t row = first; row < end; row++)
		counts[MIN(display->schedule.vblanks[row], LABEL_SLOWEST)]++;
	for (; divisor < LABEL_SLOWEST; divisor++) {
		below += counts[divisor];
		if (4 * below > end - first - counts[0] ||
		    below == end - first - counts[0])
			break;
	}
	return divisor;
}

static double
mean_fps(const struct display *display, size_t first, size_t end,
	 bool with_idle)
{
	double frames = 0;
	double time_ms = 0;

	for (size_t row = first; row < end; row++) {
		if (frame_is_active(display, row) ||
		    (with_idle && is_idle(display, row))) {
			frames++;
			time_ms += frame_elapsed_ms(&display->frames, row);
		}
	}
	return time_ms > 0 ? MS_PER_S * frames / time_ms : NAN;
}

static struct phase
make_phase(const struct display *display, size_t first, size_t end,
	   uint8_t label)
{
	const double budget_ms =
		frame_budget_ms(display, first + (end - first) / 2);
	struct phase phase = {
		.first_row = first,
		.end_row = end,
		.start_ns = frame_start_ns(&display->frames, first),
		.divisor = 1,
		.fps = mean_fps(display, first, end, label == LABEL_IDLE),
		.target_fps = MS_PER_S / budget_ms,
		.excess_ms = NAN,
	};

	if (label == LABEL_IDLE)
		phase.pacing = PACING_ON_DEMAND;
	else if (label == LABEL_VIDEO)
		phase.pacing = PACING_VIDEO;
	else if (label == LABEL_FAST || !display->refresh.on_grid)
		phase.pacing = PACING_UNLOCKED;
	else if (label > LABEL_OVERLOADED &&
		 (phase.divisor = steady_divisor(display, first, end)) > 1)
		phase.pacing = PACING_DIVIDED;
	else if (phase.fps < KEPT_RATE_SHARE * phase.target_fps &&
		 (label || KEPT_RATE_SHARE * frames_typical_ms(display, first,
							       end, 0.5) >
				   budget_ms))
		phase.pacing = PACING_OVERLOADED;
	return phase;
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
		end = label_end(work, first);
		if (end - first >= FEW_FRAMES ||
		    work->labels[first] == LABEL_IDLE ||
		    end - first == work->rows)
			continue;
		memset(work->labels + first,
		       work->labels[first ? first - 1 : end], end - first);
	}
}

static enum pacing
main_pacing(const struct display *display, const struct paces *paces)
{
	double time_ms[PACING_COUNT] = { 0 };
	enum pacing most =
		paces->count ? paces->phases[0].pacing : PACING_UNLOCKED;

	for (size_t i = 0; i < paces->count; i++) {
		const struct phase *phase = &paces->phases[i];

		for (size_t row = phase->first_row; row < phase->end_row; row++)
			time_ms[phase->pacing] +=
				ms_from_ns(frame_awake_ns(display, row));
	}
	time_ms[PACING_ON_DEMAND] +=
		ms_from_ns(display->gaps.idle_spells.total_ns);
	for (enum pacing pacing = 0; pacing < PACING_COUNT; pacing++) {
		if (time_ms[pacing] > time_ms[most])
			most = pacing;
	}
	return most;
}

struct paces
paces_find(const struct display *display)
{
	const size_t rows = display->frames.count;
	struct labelling work = { display, rows, xcalloc(rows, 1),
				  xcalloc(rows, 1), 0 };
	struct paces paces = { 0 };

	if (display->refresh.on_grid)
		label_overloaded(&work);
	label_slow_stretches(&work);
	if (display->refresh.on_grid && display->refresh.tick != TICK_SHOWN)
		label_where(&work, is_fast, LABEL_FAST);
	if (!isnan(display->gaps.video_fps))
		label_where(&work, is_video, LABEL_VIDEO);
	if (display->gaps.idle_spells.count)
		label_where(&work, is_idle, LABEL_IDLE);
	absorb_scraps(&work);
	for (size_t first = 0, end; first < rows; first = end) {
		paces.are_too_many = paces.count == MAX_PHASES;
		end = paces.are_too_many ? rows : label_end(&work, first);
		ARRAY_APPEND(paces.phases, paces.count) =
			make_phase(display, first, end,
				   paces.are_too_many ? 0 : work.labels[first]);
	}
	paces.pacing = main_pacing(display, &paces);
	free(work.levels);
	free(work.labels);
	return paces;
}
