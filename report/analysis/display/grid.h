/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/* Whether some moment of each frame, its tick, keeps to a regular grid. */

#define MAX_INTERVALS 2048U

/** VPD_NONE where this frame has no such tick. */
int64_t tick_ns(const struct display *display, enum tick tick, size_t row);

/** Whether a wait ended at the tick. If none did, the display did not set it.
 */
bool tick_waited(const struct display *display, enum tick tick, size_t row);

/** Times between ticks that waited, from all over the run. */
struct intervals {
	double ms[MAX_INTERVALS];
	size_t count;
	size_t disturbed; /* of them, while the thread waited for a CPU */
	double coverage;  /* the share of active frames that gave one */
};

/** `only_clear` leaves out ticks that GPU work or a busy CPU may have moved. */
void intervals_collect(struct intervals *intervals,
		       const struct display *display, enum tick tick,
		       bool only_clear);

struct fit {
	double share;     /* of the intervals that are whole periods */
	double closeness; /* the same, less for each that is further off */
	double singles;   /* the share that is one period */
};

struct fit intervals_fit(const struct intervals *intervals, double period_ms);

/** The mean of the intervals near this quantile. It reorders them. */
double intervals_cluster_ms(struct intervals *intervals, double quantile);

/** Follows a grid through a run, though its period is a little off. */
struct grid {
	const struct display *display;
	enum tick tick;
	double period_ms;
	bool period_is_exact; /* so a tick behind the grid woke late */
	bool locked;
	bool relocked; /* by the last step, at a new phase */
	int64_t origin_ns;
	double line_ms; /* grid line number `line`, from the origin */
	double line;
};

struct grid_position {
	double periods; /* from the origin; NAN for a frame with no tick */
	bool waited;
	bool on_line;
};

/** The surface's own grid, with a phase for the frames before any tick. */
struct grid grid_locked(const struct display *display);

/** For times near the last step. */
double grid_periods_at(const struct grid *grid, int64_t time_ns);
int64_t grid_line_ns(const struct grid *grid, double line);

/** Takes the next row. */
struct grid_position grid_step(struct grid *grid, size_t row);

struct period {
	double ms;
	double error_ms;
	/* Errors add up, as they do for steady work and never for a display. */
	bool wanders;
};

/** Measures a period, known to a few percent, over the whole run. */
struct period grid_measure(const struct display *display, enum tick tick,
			   double period_ms);
