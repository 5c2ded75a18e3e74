/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/display/display.h"

/*
 * One frame's time in the order in which it passed, cut where the frame may
 * have waited for the display. Those waits are spare time; all else is a step.
 *
 *   |-- EARLY --|~~ wait ~~|-- WORK --|-- SWAP --|~~ wait ~~|-- RETURN --|
 *   start                            swap call                   swap return
 */
enum leg {
	LEG_EARLY,
	LEG_WORK,
	LEG_SWAP,
	LEG_RETURN,
	LEG_COUNT,
};

/** Time in which the render thread waited for another thread. */
struct held {
	enum leg leg;
	enum step step;
	struct activity_segment by;
};

struct legs {
	double ms[LEG_COUNT][STEP_COUNT];
	double wait_after_ms[LEG_COUNT];
	bool missed_gate; /* so its first wait only rounds its lateness up */
	double gpu_error_ms;
	const struct gpu_process *gpu_rival;
	const char *calls[STEP_COUNT];
	struct held held[2 * ACTIVITY_MAX_SEGMENTS];
	size_t held_count;
};

void frame_legs(const struct display *display, size_t row, struct legs *legs);

/** The step for a wait that the display does not account for. */
enum step unexplained_step(const struct display *display);

enum step step_of_activity(const struct display *display,
			   enum activity_kind kind);
