/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/analysis/summary.h"
#include "report/figures.h"
#include "report/groups.h"
#include "report/host/compare/noise.h"

/* Runs before and after a change. Arrays of SIDE_COUNT are indexed by this. */
enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

#define COMPARE_MAX_RUNS 50U
/* One frame of this length may be a change by itself. */
#define COMPARE_FREEZE_MS 200

/** A recording, or one surface in it. */
struct run {
	const char *name;
	const struct analysis *analysis;
	const struct surface_analysis *surface;
};

/** Those of one side. */
struct runs {
	struct run items[COMPARE_MAX_RUNS];
	size_t count;
};

enum change_kind {
	CHANGE_NOT_MEASURED, /* on one side or on both */
	CHANGE_UNTESTED,     /* too few frames, or one frame's figure */
	CHANGE_WITHIN_NOISE,
	CHANGE_BETTER,
	CHANGE_WORSE,
	CHANGE_HIGHER, /* for a figure that explains a change, and is not one */
	CHANGE_LOWER,
};

static inline enum change_kind
change_if_worse(enum side side)
{
	return side == SIDE_AFTER ? CHANGE_WORSE : CHANGE_BETTER;
}

struct difference {
	const struct figure *figure; /* NULL for one of the GPU's counters */
	const char *key;             /* in the JSON */
	const char *title;           /* for people */
	const char *unit;
	struct estimate sides[SIDE_COUNT];
	/* After over before; 0 or NAN unless the runs follow one script. */
	struct estimate paired_ratio;
	int shift; /* see noise_shift() */
	enum change_kind change;
};

struct difference_list {
	struct difference *items;
	size_t count;
};

/** A culprit's part in all the runs of each side. */
struct compared_culprit {
	struct stall_group group; /* says who it is */
	size_t counts[SIDE_COUNT];
	int64_t missed[SIDE_COUNT];
	bool is_only_on[SIDE_COUNT];
	double weight; /* how far its misses in a run differ, or its stalls */
};

struct surface_pair {
	struct runs runs[SIDE_COUNT];
	/* The run that missed most stands for its side, as in the charts. */
	const struct surface_analysis *sides[SIDE_COUNT];
	const struct analysis *analyses[SIDE_COUNT];
	size_t frames[SIDE_COUNT];  /* of all its runs */
	int64_t missed[SIDE_COUNT]; /* or VPD_NONE */
	struct difference_list figures;
	struct difference_list causes;     /* missed vblanks a minute */
	struct compared_culprit *culprits; /* the most changed first */
	size_t culprit_count;
	/* A side that is worse only for want of the CPU, and one who took it.
	 */
	bool is_crowded[SIDE_COUNT];
	struct rival rivals[SIDE_COUNT];
};

/** A property that differs. A side that lacks it has NULL. */
struct system_change {
	char *where; /* "System", "GPU 3d", ... */
	char *key;
	char *sides[SIDE_COUNT];
};

enum outcome {
	OUTCOME_UNDECIDED, /* nothing could be tested, or a side is crowded */
	OUTCOME_SAME,
	OUTCOME_IMPROVEMENT,
	OUTCOME_REGRESSION,
};

#define MAX_LISTED_CULPRITS 8U

struct comparison {
	const struct runs *runs; /* for each side */
	char *names[SIDE_COUNT];
	struct surface_pair *pairs;
	size_t pair_count;
	struct difference_list gpu;
	struct system_change *changes;
	size_t change_count;
	struct notes notes;

	enum outcome outcome;
	const struct surface_pair *leading_pair; /* NULL if there are none */
	/* Of the worse side. Its cause is CAUSE_NONE if nobody is known. */
	struct verdict fault;
	char *headline;
	char *evidence;
};

/** Each side needs a run or more. They must outlive the comparison. */
void comparison_init(struct comparison *comparison,
		     const struct runs runs[SIDE_COUNT]);
void comparison_finish(struct comparison *comparison);

/** Whether no run of this side is cut or damaged. */
bool runs_are_complete(const struct runs *runs);

/** NULL if the list has none with this key. */
const struct difference *difference_find(const struct difference_list *list,
					 const char *key);

const struct difference *pair_difference(const struct surface_pair *pair,
					 enum figure_id figure);

/** "within-noise" and "regression", as in the JSON. */
const char *change_name(enum change_kind change);
const char *outcome_name(enum outcome outcome);

/** "within noise", as people read it. */
const char *change_words(enum change_kind change);

/** As many decimals as suit both of its values. */
int difference_decimals(const struct difference *difference);

/** Whether its `paired_ratio` is known. */
bool difference_is_paired(const struct difference *difference);

/** From before to after. NAN if either is missing, or before is 0. */
double difference_percent(const struct difference *difference);

/** That percentage as people read it, or empty. */
struct words difference_percent_words(const struct difference *difference);

/** "frame rate from 30.0 to 60.0 fps", for one of a surface's figures. */
void say_difference(struct words *words, const struct difference *difference);

/** "cpu in Cover::load (cover.cpp:88)", or "gpu-contention by player". */
struct words compared_culprit_name(const struct compared_culprit *culprit);

/** "new", "gone" or NULL. */
const char *compared_culprit_change(const struct compared_culprit *culprit);

/** The time in which its missed vblanks were counted. */
double surface_active_minutes(const struct surface_analysis *surface);

void comparison_print_text(const struct comparison *comparison, FILE *out);
void comparison_print_json(const struct comparison *comparison, FILE *out);
bool comparison_write_page(const struct comparison *comparison,
			   const char *directory, struct vpd_error *error);

/* The steps of comparison_init(). */
void compare_frames(struct surface_pair *pair);
void compare_culprits(struct surface_pair *pair);
void compare_crowding(struct surface_pair *pair);
void compare_gpu(struct comparison *comparison);
void compare_systems(struct comparison *comparison);
void compare_reach_verdict(struct comparison *comparison);

/** Adds the missed vblanks to `figures`, and fills `causes`. */
void compare_misses(struct surface_pair *pair, const struct figure *figure);
void compare_stalls(struct surface_pair *pair, const struct figure *figure);

/** Adds the late frames that no wait for a CPU explains. Gives their change. */
enum change_kind compare_own_lateness(struct surface_pair *pair);
bool is_late_by_itself(const struct surface_analysis *surface,
		       const struct frame_facts *facts);

/** The verdict on what made this side the worse. */
struct verdict pair_fault(const struct surface_pair *pair, enum side worse);
