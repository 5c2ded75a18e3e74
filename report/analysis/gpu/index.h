/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/gpu/gpu.h"
#include "report/analysis/tuning.h"

/* What the files of the GPU analysis share. */

#define GPU_MAX_PROCESSES 4096U

/** A table whose rows follow one another, each ending at its TIME. */
struct gpu_series {
	const struct vpd_table *table;
	const struct vpd_column *time;
	const struct vpd_column *elapsed;
	const struct vpd_column *busy;
	const struct vpd_column *flags;
};

/** A row of a series, from where the row before it ended at the earliest. */
struct gpu_row {
	size_t number;
	int64_t start_ns;
	int64_t end_ns;
	int64_t busy_ns; /* or VPD_NONE */
	int64_t flags;
};

/** Goes through the believable rows that reach into a stretch of time. */
struct gpu_walk {
	const struct gpu_series *series;
	size_t next;
	int64_t start_ns;
	int64_t end_ns;
	struct gpu_row row;
	int64_t overlap_ns; /* of `row` with the stretch */
};

struct gpu_polls {
	const struct vpd_column *time;
	const struct vpd_column *units;
	int64_t period_ns;
	bool every_unit_means_none; /* see VPD_KEY_UNIT_BITS */
};

struct gpu_core {
	const struct vpd_stream *stream;
	struct gpu_series intervals;
	struct gpu_polls polls;
	bool polls_only_units; /* too few to add to the exact busy time */
};

/** One surface's counters. */
struct gpu_frames {
	struct gpu_series series;
	double pixels; /* of the surface, or NAN */
};

struct gpu_index {
	struct gpu_core core_3d;
	struct gpu_core core_2d;
	struct gpu_frames *surfaces;
	size_t surface_count;
	/* Stands in for the 3D core's intervals in a vendor's file. */
	struct vpd_table *vendor_intervals;

	struct gpu_series jobs;
	struct vpd_table *jobs_as_run; /* a mended copy, if any are estimates */
	const struct vpd_column *job_pids;
	bool jobs_estimated;
	/* Whether the 3D core's readings are fine enough to time one job. */
	bool readings_time_jobs;
	/* In ascending order of pid. */
	const struct gpu_process **by_pid;
};

/** Work found in the part of a stretch that readings cover. */
struct gpu_tally {
	double covered_ns;
	double polled_ns; /* the part of it that only polls cover */
	double busy_ns;
	double bound_ns; /* errors that may all lean one way */
	double variance; /* of those that do not, in square nanoseconds */
};

/* series.c */
void gpu_series_init(struct gpu_series *series, const struct vpd_table *table);
struct gpu_walk gpu_walk_start(const struct gpu_series *series,
			       int64_t start_ns, int64_t end_ns);
bool gpu_walk_next(struct gpu_walk *walk);
size_t gpu_series_count_impossible(const struct gpu_series *series);

/* busy.c */
void gpu_core_init(struct gpu_core *core, const struct vpd_stream *stream);
struct gpu_tally gpu_series_tally(const struct gpu_series *series,
				  int64_t start_ns, int64_t end_ns);
struct gpu_tally gpu_core_tally(const struct gpu_core *core, int64_t start_ns,
				int64_t end_ns);
double gpu_tally_error_ns(const struct gpu_tally *tally);
double gpu_tally_percent(const struct gpu_tally *tally);
/** `unit` is one bit of enum vpd_gpu_unit. */
struct gpu_tally gpu_unit_tally(const struct gpu_core *core, int64_t unit,
				int64_t start_ns, int64_t end_ns);

/* jobs.c */
void gpu_jobs_init(struct gpu_index *index, const struct vpd_table *jobs);
/** The 3D core's time that the walk's job took inside its stretch. */
double gpu_job_ns(const struct gpu_index *index, const struct gpu_walk *walk);
struct gpu_tally gpu_jobs_tally(const struct gpu_index *index, int64_t start_ns,
				int64_t end_ns);

/* processes.c */
void gpu_find_processes(struct gpu_analysis *gpu, int64_t start_ns,
			int64_t end_ns);
const struct gpu_process *gpu_process_by_pid(const struct gpu_analysis *gpu,
					     int64_t pid);

/* figures.c: NAN for a figure that does not come from counters. */
double gpu_counter_figure(const struct gpu_index *index, uint32_t id,
			  int64_t start_ns, int64_t end_ns);
double gpu_counter_total(const struct gpu_index *index, uint32_t id,
			 int64_t start_ns, int64_t end_ns);

/* vendor.c: a new table, or NULL if the frames have no cycle counts. */
struct vpd_table *gpu_intervals_from_cycles(struct gpu_analysis *gpu,
					    const struct gpu_series *frames);

/* stage.c */
void gpu_find_limiting_stage(struct gpu_analysis *gpu, int64_t start_ns,
			     int64_t end_ns);

/* gpu.c */
void gpu_note(struct gpu_analysis *gpu, struct gpu_note note);
