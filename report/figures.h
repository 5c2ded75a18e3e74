/* SPDX-License-Identifier: MIT */
#pragma once

#include <math.h>

#include "report/analysis/summary.h"
#include "report/groups.h"
#include "report/prose/prose.h"

/* The rows of figures.def, from which every output takes a run's figures. */

enum figure_id {
#define FIGURE(id, ...) FIGURE_##id,
#include "report/figures.def"
#undef FIGURE
	FIGURE_COUNT
};

enum better {
	BETTER_NEITHER,
	BETTER_LOWER,
	BETTER_HIGHER,
};

/** The section of the page that shows a figure. */
enum figure_tile {
	TILE_NONE,
	TILE_VERDICT,
	TILE_PACING,
};

/** How compare tells a change from noise. */
enum figure_test {
	TEST_NONE,
	TEST_MEAN, /* it explains a change, and is not one itself */
	TEST_RATE,
	TEST_QUANTILE,
	TEST_MISSES,
	TEST_STALLS, /* in its place, where no vblank can be counted */
	TEST_FREEZE,
};

struct figure {
	const char *key; /* in the JSON, where a dot leads into an object */
	const char *title;
	const char *unit;
	int decimals; /* 0 for a count */
	enum better better;
	const char *meaning;

	bool of_recording; /* and not of each surface */
	/** Adds a few words on how this value came about, or none. */
	void (*remark)(struct words *words, const struct analysis *analysis,
		       const struct surface_analysis *surface);
	const char *metric; /* what it sums up of each frame: see metric.h */
	double share;       /* of a quantile */

	/*
	 * In the text, `label` stands before the value. An empty one starts a
	 * line under the figure's title, and `line` one under another.
	 */
	const char *line;
	const char *label;
	bool quiet_at_zero;

	enum figure_tile tile;

	const char *limit; /* check's option, without its dashes */
	const char *if_unmeasured;

	const char *compared_as; /* the key in compare's JSON */
	enum figure_test test;
};

extern const struct figure figure_table[FIGURE_COUNT];

#define for_each_figure(figure)                                                \
	for (const struct figure *figure = figure_table;                       \
	     (figure) < figure_table + FIGURE_COUNT; (figure)++)

/** NAN if not measured. `surface` may be NULL for a figure of the recording. */
double figure_value(const struct figure *figure,
		    const struct analysis *analysis,
		    const struct surface_analysis *surface);

/** Whether the truth may be anything below the value. */
bool figure_is_upper_bound(const struct figure *figure,
			   const struct analysis *analysis);

/** Its title as it stands inside a sentence. */
struct words figure_name(const struct figure *figure);

struct words figure_remark(const struct figure *figure,
			   const struct analysis *analysis,
			   const struct surface_analysis *surface);

/** Its `metric` in each active frame that has it. The caller frees them. */
double *figure_samples(const struct figure *figure,
		       const struct analysis *analysis,
		       const struct surface_analysis *surface, size_t *count);

/** A cell as a double: NAN for VPD_NONE. */
static inline double
measured(int64_t cell)
{
	return cell == VPD_NONE ? NAN : (double)cell;
}

/** What stands between a number and this unit. */
static inline const char *
unit_space(const char *unit)
{
	return unit[0] == '\0' || unit[0] == '%' || unit[0] == '/' ? "" : " ";
}
