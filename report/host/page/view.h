/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/summary.h"
#include "report/host/page/chart.h"
#include "report/host/page/ranking.h"
#include "report/metric.h"
#include "report/where.h"

/* What the page shows of one surface, worked out once for all its sections. */

#define VIEW_LISTED_FRAMES 200U /* in any one table */

/** The slowest frame of a stretch of time, standing for all in it. */
struct slice {
	double start_s;
	double end_s;
	double parts_ms[PART_COUNT];
};

struct mean_split {
	size_t frames;
	size_t one_in; /* above 1 if they are a sample */
	double parts_ms[PART_COUNT];
};

/** One metric over every frame. */
struct metric_summary {
	size_t count;
	double mean;
	double typical; /* the median */
	bool is_in_most_frames;
	double highest;
	size_t highest_row;
	/* Of each bucket of time, for a thinned surface; otherwise NULL. */
	double *lows;
	double *highs;
};

struct ranked_stalls {
	const struct stall **list;
	size_t count;
};

struct view {
	const struct analysis *analysis;
	const struct surface_analysis *surface;
	const struct vpd_column *ends; /* TIME */
	size_t index;                  /* on the page */
	char *label;

	/* Set by view_init(). */
	struct ranking slowest;
	struct ranked_stalls worst_stalls;
	struct ranked_stalls worst_near_misses;
	struct mean_split usual_split; /* of the frames that were on time */
	struct mean_split late_split;
	struct slice *slices;
	size_t slice_count;

	/* Set by view_digest(). */
	struct metric *metrics;
	struct metric_summary *summaries;
	size_t metric_count;
	size_t *matches; /* the first rows that meet --where */
	size_t match_count;
	size_t match_total;
	size_t *kept_rows; /* those that the page holds, in order */
	size_t kept_count;
	size_t bucket_count; /* 0 if it holds every frame */
};

void view_init(struct view *view, const struct analysis *analysis,
	       const struct surface_analysis *surface, size_t index);
void view_finish(struct view *view);

/** Chooses frames so that the page holds about `cell_budget` numbers. */
void view_digest(struct view *view, const struct where *where,
		 size_t cell_budget);

/** When the frame ended, from the start of the report. */
double view_time_s(const struct view *view, size_t row);

/** The frame time less any idle time and pause. NAN if it has none. */
double view_active_ms(const struct view *view, size_t row);

/** A frame that stands for a slow phase. Its first may still be a quick one. */
size_t view_typical_row(const struct view *view, const struct phase *phase);

/** Whether a part of the frame time is large enough to be worth showing. */
bool view_has_part(const struct view *view, enum frame_part part);

/** False if the recording gives frame times and nothing of their parts. */
bool view_has_split(const struct view *view);

/** "dashboard", with as much more as tells it from the other surfaces. */
char *surface_label(const struct analysis *analysis,
		    const struct surface_analysis *surface);

struct chart_name {
	char text[32];
};

/** "frame-time" for the first surface, "frame-time-2" for the second. */
struct chart_name chart_name(const char *kind, size_t index);
