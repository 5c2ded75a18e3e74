/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/cause.h"
#include "report/analysis/gpu/gpu.h"
#include "report/analysis/stats.h"
#include "vpd/recording.h"

/*
 * What a recording means. Renderers read this and add no judgement of their
 * own. A figure that was not measured is NAN or VPD_NONE. Every text here is
 * printable UTF-8. A "row" is a row of the surface's frames table.
 */

struct analysis_options {
	double refresh_hz; /* 0 to find it */
	double target_fps; /* 0 for one frame per swap interval */
	/* Time 0, for a recording whose start was cropped. */
	bool has_origin;
	int64_t origin_ns;
};

enum refresh_source {
	REFRESH_NONE,
	REFRESH_OPTION,
	REFRESH_VBLANK,
	REFRESH_PRESENTATION,
	REFRESH_SWAPS,
	REFRESH_MODE,
};

enum pacing {
	PACING_FULL_RATE,
	PACING_OVERLOADED,
	PACING_DIVIDED,
	PACING_ON_DEMAND,
	PACING_UNLOCKED,
};

/**
 * A late frame, or for a near miss, a long one that the queue absorbed. Where
 * the pacing is unlocked, a frame far longer than those around it.
 */
struct stall {
	uint32_t row;      /* the frame at fault */
	uint32_t missed;   /* vblanks; 0 where they cannot be counted */
	uint32_t late_row; /* the frame before which the display repeated */
	uint8_t cause;     /* enum cause */
	bool intruded;     /* overlaps a GPU sample of vivscope's own */
	uint8_t reach;     /* frames before late_row that could be at fault */
};

/** A stretch of frames with one pacing. */
struct phase {
	size_t first_row;
	size_t end_row; /* one past the last */
	enum pacing pacing;
	unsigned int divisor; /* vblanks a frame, when divided */
	double fps;
	int64_t missed_vblanks; /* of the steady rate; stalls come on top */
	enum cause cause;       /* what limits the rate, or CAUSE_NONE */
	char *evidence;         /* for that cause, or NULL */
	double excess_ms;       /* what must go to reach the target, or NAN */
	char *change; /* what differs from the phase before, or NULL */
};

struct verdict {
	enum cause cause;
	char *text;
	char *process; /* the one at fault, or NULL */
	int64_t pid;   /* or VPD_NONE */
};

enum frame_flag {
	FRAME_IDLE = 1 << 0,      /* it began with idle time */
	FRAME_PAUSE = 1 << 1,     /* its swap slept, as in a hidden window */
	FRAME_AFTER_GAP = 1 << 2, /* records before it were lost */
	FRAME_DISCARDED = 1 << 3, /* it was never shown */
	FRAME_STALL = 1 << 4,
	FRAME_NEAR_MISS = 1 << 5,
};

struct surface_analysis {
	const struct vpd_stream *stream;
	const struct vpd_table *frames; /* never empty */
	char *process;
	char *handle;
	int64_t pid;

	struct frame_stats all;
	struct frame_stats active;   /* idle time and pauses left out */
	struct distribution latency; /* from the swap call to the display */
	int64_t idle_ns;

	double refresh_hz;
	enum refresh_source refresh_source;
	double target_fps;
	enum pacing pacing;     /* of most of the active time */
	int64_t missed_vblanks; /* VPD_NONE where they cannot be counted */
	bool misses_inferred;   /* from swap times, not display times */
	int64_t missed_by_cause[CAUSE_COUNT];
	int64_t discarded_frames; /* never shown, or VPD_NONE */

	uint8_t *flags;          /* enum frame_flag, for each row */
	struct vpd_column shown; /* for each row, when it reached the display */
	struct stall *stalls;    /* in order of time, as are the next two */
	size_t stall_count;
	struct stall *near_misses;
	size_t near_miss_count;
	struct phase *phases;
	size_t phase_count;
	char **notes; /* sentences that the reader should see */
	size_t note_count;
	struct verdict verdict;

	struct surface_model *model; /* the analysis's own */
};

struct not_measured {
	char *what;
	char *why;
	char *fix;
};

struct analysis {
	const struct vpd_recording *recording;
	struct analysis_options options;
	int64_t start_ns; /* time 0 of every chart and message */
	int64_t end_ns;
	struct surface_analysis *surfaces; /* most frames first */
	size_t surface_count;
	struct gpu_analysis gpu;
	struct not_measured *not_measured;
	size_t not_measured_count;
	char **notes; /* modes in use, intrusions, gaps, damage, exits */
	size_t note_count;
	struct verdict verdict;

	struct system_model *model; /* the analysis's own */
};

/** `recording` must be sorted, and outlive the result. */
struct analysis *analysis_create(const struct vpd_recording *recording,
				 const struct analysis_options *options);
void analysis_destroy(struct analysis *analysis);

/** As in the JSON. NULL for REFRESH_NONE. */
const char *refresh_source_name(enum refresh_source source);
const char *pacing_name(enum pacing pacing);

/** The frame's number as the user sees it. */
int64_t surface_frame_number(const struct surface_analysis *surface,
			     size_t row);

#define EVIDENCE_BYTES 400

/** Words are made on demand, since every frame of a day may be a stall. */
void stall_evidence(const struct surface_analysis *surface,
		    const struct stall *stall, char text[EVIDENCE_BYTES]);

/** Where a frame's time went. The parts add up to its frame time. */
enum frame_part {
	PART_CPU,
	PART_COMPILE,
	PART_UPLOAD,
	PART_GPU_WAIT,
	PART_PREEMPTED,
	PART_ASLEEP,
	PART_DISPLAY_WAIT,
	PART_IDLE,
	PART_UNMEASURED,
	PART_COUNT,
};

struct frame_part_info {
	const char *name;
	const char *meaning;
};

extern const struct frame_part_info frame_parts[PART_COUNT];

/** All zero for a frame with no frame time, such as the first. */
void surface_frame_parts(const struct surface_analysis *surface, size_t row,
			 int64_t parts_ns[PART_COUNT]);
