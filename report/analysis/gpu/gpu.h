/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/* What the GPU did, from any driver's readings. NAN means not measured. */

/** A figure for the whole run. Its words come from the counter table. */
struct gpu_figure {
	const struct vpd_counter *counter;
	double value;
};

struct gpu_process {
	int64_t pid;
	char *name;
	double busy_percent; /* of wall time */
	bool estimated;
	int64_t memory_bytes;       /* the most that it held, or VPD_NONE */
	struct gpu_figure *figures; /* its share of the global counters */
	size_t figure_count;
};

/** Something to say of the readings. report/prose/gpu-notes.c has the words. */
struct gpu_note {
	enum gpu_note_kind {
		GPU_NOTE_POWERED_TIME,
		GPU_NOTE_PARTLY_READ,
		GPU_NOTE_IMPOSSIBLE_FIGURE,
		GPU_NOTE_IMPOSSIBLE_READINGS,
		GPU_NOTE_UNCLAIMED_WORK,
		GPU_NOTE_TOO_MANY_PROCESSES,
		GPU_NOTE_TEXTURE_MISSES,
		GPU_NOTE_TEXTURE_LOADS,
		GPU_NOTE_PIXEL_WORK,
		GPU_NOTE_MEMORY_STALLS,
		GPU_NOTE_VERTEX_INSTRUCTIONS,
		GPU_NOTE_VERTEX_UNITS,
		GPU_NOTE_SHIFTED_CYCLES,
		GPU_NOTE_PIPE_COUNTED_TWICE,
		GPU_NOTE_NO_IDLE_CYCLES,
		GPU_NOTE_IDLE_CYCLES_STOP,
	} kind;
	double values[2];
	const struct vpd_counter *counter;
};

struct gpu_analysis {
	const struct vpd_recording *recording;
	/* Each is NULL where the recording does not say. */
	char *driver;
	char *model;
	char *method;               /* of the busy figure */
	const char *limiting_stage; /* vertex, pixel, texture or memory */

	double busy_percent;        /* of wall time, on the 3D core */
	double busy_error_percent;  /* points, at 95% */
	bool busy_is_upper_bound;   /* the truth may be anything below it */
	double vendor_busy_percent; /* as vAnalyzer shows it, if that differs */
	struct gpu_figure *figures;
	size_t figure_count;
	struct gpu_process *processes; /* busiest first */
	size_t process_count;
	struct gpu_note *notes;
	size_t note_count;

	struct gpu_index *index; /* the GPU analysis's own */
};

void gpu_analysis_init(struct gpu_analysis *gpu,
		       const struct vpd_recording *recording);
void gpu_analysis_finish(struct gpu_analysis *gpu);

/** The 3D core's work in a stretch of time. */
struct gpu_work {
	int64_t busy_ns;
	int64_t error_ns; /* the truth lies within this of busy_ns, at 95% */
	/* Split by process; both VPD_NONE unless jobs were recorded. */
	int64_t own_ns;
	int64_t others_ns;
	/* The other process with the most work, or NULL. */
	const struct gpu_process *other;
	bool estimated; /* the split is an estimate */
};

/**
 * The best that the readings say about this stretch, with `pid` as the own
 * process. Takes time in proportion to the readings inside it. False if none
 * covers it.
 */
bool gpu_work_between(const struct gpu_analysis *gpu, int64_t start_ns,
		      int64_t end_ns, int64_t pid, struct gpu_work *work);

/** The recording's jobs, each once. NULL if it has none. */
const struct vpd_table *gpu_jobs(const struct gpu_analysis *gpu);

/** A derived figure over a stretch of time, such as one frame or one pixel. */
double gpu_figure_between(const struct gpu_analysis *gpu, uint32_t id,
			  int64_t start_ns, int64_t end_ns);

/** The kinds of reading, for a test of each by itself. */
enum gpu_method {
	GPU_BY_INTERVALS,
	GPU_BY_POLLS,
	GPU_BY_SHADER_POLLS,
	GPU_BY_JOBS,
	GPU_METHOD_COUNT,
};

struct gpu_reading {
	double percent;
	double error_percent;
	double covered_share; /* of the stretch; 0 with no reading */
};

/** NULL for a method that this recording's driver does not have. */
const char *gpu_method_name(const struct gpu_analysis *gpu,
			    enum gpu_method method);

struct gpu_reading gpu_read_by(const struct gpu_analysis *gpu,
			       enum gpu_method method, int64_t start_ns,
			       int64_t end_ns);

/** A counter's value over the whole run, or NAN. */
double gpu_figure_value(const struct gpu_analysis *gpu, uint32_t id);
