/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/frame.h"
#include "report/analysis/words.h"

/* What the steps of the analysis hand to each other, and the steps in order. */

#define USUAL_BLOCK_ROWS 128U
/** For judging a surface whose display is not known. */
#define NOMINAL_HZ 60.0
/** Frames that steadily take this much of their budget overrun it. */
#define OVERLOADED_SHARE 1.08
#define MS_PER_S 1000.0

struct reading {
	int64_t time_ns;
	int64_t length_ns;
	double value;
};

struct readings {
	struct reading *items; /* in order of time */
	size_t count;
};

struct system_model {
	const struct analysis *analysis;
	const struct vpd_recording *recording;
	const struct gpu_analysis *gpu;
	bool is_galcore;
	bool sampled; /* rows are samples, not every frame */
	double cpu_max_khz;
	struct readings cpu_khz, gpu_64ths, millicelsius, ddr_share;
	struct readings gpu_power, intrusions;
};

/** The moment of a frame that keeps time with the display. */
enum tick {
	TICK_SWAP_RETURN,
	TICK_SWAP_CALL,
	TICK_FIRST_GL,
	TICK_PAN,
	TICK_VSYNC_WAIT,
	TICK_SHOWN,
	TICK_OWN_TIMER, /* the first GL call, after any kind of sleep */
};

struct usual_block {
	bool known;
	struct split split;
	bool gpu_known;
	double own_gpu_ms, others_gpu_ms; /* a frame; NAN if not measured */
};

struct surface_model {
	const struct system_model *system;
	struct frame_columns columns;
	bool has_split; /* CPU time and the swap's time were measured */
	bool is_composited;
	bool is_offscreen;
	bool is_software;        /* rendered by the CPU */
	bool waits_outside_swap; /* for the display, in a call we cannot tell */
	bool waits_on_out_fence; /* for the display, in eglClientWaitSync */
	struct vpd_column idle;  /* the idle time in each row */
	struct usual_block *usual;

	/* For each row, where it was observed. */
	struct vpd_column pans, pan_waits, vsync_waits, callback_leads;
	struct vpd_column gpu_done, gpu_busy;
	/* Of a compositor: when its clients committed, in order. */
	int64_t *commits_ns;
	size_t commit_count;
	bool shown_on_vsync; /* the compositor says that it keeps to vblanks */

	double claimed_hz; /* by the mode or the compositor, or NAN */
	bool on_grid;      /* `tick` keeps time with refresh_hz */
	enum tick tick;
	/* A steady clock of the application's own, and the display's, or NAN.
	 */
	double own_hz, display_hz;
	/*
	 * For each row, the vblanks from the frame before it to this one on
	 * the display. 0 where that was not counted.
	 */
	uint32_t *vblanks;

	char *recurrence; /* a sentence on stalls that come at a fixed period */
	bool beats; /* own_hz is so far above display_hz that frames drop */
	/* To all causes; more than any other where the surface ended stuck. */
	double lost_ms;
	/* The rows of the verdict's phase, or of its worst stall. */
	size_t worst_first_row, worst_end_row;
	/* The phase that the verdict is about, or NULL if it is about stalls.
	 */
	const struct phase *worst_phase;
};

/** A length of time in a column: never negative, and 0 if not measured. */
static inline int64_t
length_ns(const struct vpd_column *column, size_t row)
{
	const int64_t value = vpd_column_get(column, row);

	return MAX(value, 0);
}

static inline double
length_ms(const struct vpd_column *column, size_t row)
{
	return ms_from_ns(length_ns(column, row));
}

/** The refresh period, or that of a nominal display. */
double surface_period_ms(const struct surface_analysis *surface);

/** The vblanks that a frame may take: its swap interval, or the target's. */
uint32_t surface_allowed_vblanks(const struct surface_analysis *surface,
				 size_t row);

/** The time that a frame may take. */
double surface_budget_ms(const struct surface_analysis *surface, size_t row);

/** The first row that ends at `time_ns` or later. */
size_t surface_row_at(const struct surface_analysis *surface, int64_t time_ns);

/** The median frame time of the phase's active frames, or NAN. */
double phase_typical_ms(const struct surface_analysis *surface,
			const struct phase *phase);

/** Seconds from the start of the recording. */
double system_seconds(const struct system_model *system, int64_t time_ns);

#define surface_note(surface, ...)                                             \
	notes_add(&(surface)->notes, &(surface)->note_count, __VA_ARGS__)

void surface_analysis_init(struct surface_analysis *surface,
			   const struct vpd_stream *stream,
			   const struct system_model *system);
void surface_analysis_finish(struct surface_analysis *surface);

void surface_join_tables(struct surface_analysis *surface);
void surface_find_idle(struct surface_analysis *surface);
void surface_find_refresh(struct surface_analysis *surface);
/** Fills `shown` from pans or vsync waits. */
void surface_place_on_grid(struct surface_analysis *surface);
void surface_count_vblanks(struct surface_analysis *surface);
void surface_find_phases(struct surface_analysis *surface);
void surface_find_stalls(struct surface_analysis *surface);
void surface_explain_phases(struct surface_analysis *surface);
void surface_find_patterns(struct surface_analysis *surface);
void surface_give_verdict(struct surface_analysis *surface);

/** Whether it drew too little for the lack of a stall to mean anything. */
bool surface_is_too_short(const struct surface_analysis *surface);

/** Adds what to try first on the stack that the surface was recorded on. */
void surface_advise(const struct surface_analysis *surface, enum cause cause,
		    struct words *words);

/** Whether the recording shows that swaps do not wait for the display. */
bool surface_vsync_is_off(const struct surface_analysis *surface,
			  struct words *words);

/** Says so if the recording ends in a swap or a freeze that never ended. */
enum cause surface_ended_stuck(const struct surface_analysis *surface,
			       struct words *words);

void analysis_collect_notes(struct analysis *analysis);
void analysis_give_verdict(struct analysis *analysis);
