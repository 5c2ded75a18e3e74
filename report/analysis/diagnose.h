/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/model.h"

/*
 * From measurements to a cause. Each function also puts its evidence in
 * `words`, unless that is NULL, and adds nothing when it finds CAUSE_NONE.
 */

struct finding {
	enum cause cause;
	size_t row;       /* the frame at fault */
	double excess_ms; /* of a steady state: what must go, or NAN */
};

/** Looks at late_row, missed and reach. */
struct finding diagnose_stall(const struct surface_analysis *surface,
			      const struct stall *stall, struct words *words);

/** Why these frames take longer than `budget_ms` each. */
struct finding diagnose_steady(const struct surface_analysis *surface,
			       size_t first_row, size_t end_row,
			       double budget_ms, struct words *words);

/** One frame, or a steady stretch of them, with what it took. */
struct suspect {
	const struct surface_analysis *surface;
	size_t first_row;
	size_t end_row;
	struct split split;        /* of the frame, or the mean */
	const struct split *usual; /* NULL for a steady stretch */
	double budget_ms;
};

/** Names the kind of work in `share`, which is one of WORK_SHARES. */
enum cause diagnose_work(const struct suspect *suspect, enum share share,
			 struct words *words);

/**
 * Who kept the render thread asleep outside the swap. CAUSE_NONE if it may
 * have waited for the display, the compositor or the GPU.
 */
enum cause diagnose_sleep(const struct suspect *suspect, struct words *words);

/** The same for a sleep that nothing else explains: never CAUSE_NONE. */
enum cause diagnose_plain_sleep(const struct suspect *suspect,
				struct words *words);

/** The GPU's time for one frame. */
struct gpu_cost {
	bool known;
	bool shared; /* own_ms may hold other processes' work */
	bool estimated;
	double own_ms;
	double others_ms;
	double error_ms;
	double usual_own_ms; /* 0 for a steady stretch */
	double usual_others_ms;
	const struct gpu_process *other;
	int64_t start_ns; /* the stretch that was looked at */
	int64_t end_ns;
	size_t row; /* the frame with the most */
};

/** The mean over a steady stretch. */
struct gpu_cost gpu_cost_steady(const struct surface_analysis *surface,
				size_t first_row, size_t end_row);

/** A usual frame's, and all that these frames took on top of it. */
struct gpu_cost gpu_cost_spike(const struct surface_analysis *surface,
			       size_t first_row, size_t late_row);

/** Given that the GPU was late: its own work, heat, traffic or a rival. */
enum cause diagnose_gpu(const struct surface_analysis *surface,
			const struct gpu_cost *cost, struct words *words);

/** What a frame near this one costs the GPU; 0 if that was not measured. */
double gpu_usual_ms(const struct surface_analysis *surface, size_t row);

/** How long the GPU stayed powered off after this frame was sent to it. */
double gpu_waking_ms(const struct surface_analysis *surface, size_t row);

/** Whether the frame's own GPU work cannot be why it was late. */
bool gpu_is_cleared(const struct surface_analysis *surface,
		    const struct gpu_cost *cost, double spare_ms);
