/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/analysis/analysis.h"
#include "report/host/compare/noise.h"

/* Two runs side by side. Arrays of RUN_COUNT are indexed by this. */
enum run {
	RUN_BEFORE,
	RUN_AFTER,
	RUN_COUNT,
};

enum change {
	CHANGE_NOT_MEASURED, /* in one run or in both */
	CHANGE_UNTESTED,     /* too few frames, or one frame's figure */
	CHANGE_WITHIN_NOISE,
	CHANGE_BETTER,
	CHANGE_WORSE,
	CHANGE_HIGHER, /* for a figure that is neither good nor bad */
	CHANGE_LOWER,
};

struct difference {
	const char *key;   /* in the JSON */
	const char *title; /* for people */
	const char *unit;
	struct estimate runs[RUN_COUNT];
	/* After over before; 0 or NAN unless the runs follow one script. */
	struct estimate paired_ratio;
	int shift; /* see noise_shift() */
	enum change finding;
};

struct difference_list {
	struct difference *items;
	size_t count;
};

struct surface_pair {
	const struct surface_analysis *runs[RUN_COUNT];
	struct difference_list figures;
	struct difference_list causes; /* missed vblanks a minute */
};

/** A property that differs. A run that lacks it has NULL. */
struct system_change {
	char *where; /* "System", "GPU 3d", ... */
	char *key;
	char *runs[RUN_COUNT];
};

enum outcome {
	OUTCOME_UNDECIDED, /* nothing could be tested */
	OUTCOME_SAME,
	OUTCOME_IMPROVEMENT,
	OUTCOME_REGRESSION,
};

#define MAX_COMPARED_CLIENTS 16U

struct comparison {
	const struct analysis *runs[RUN_COUNT];
	char *names[RUN_COUNT];
	struct surface_pair *pairs;
	size_t pair_count;
	/* The commit rates of clients that never swap, under their names. */
	struct difference_list clients;
	char *client_names[MAX_COMPARED_CLIENTS];
	struct difference_list gpu;
	struct system_change *changes;
	size_t change_count;
	char **notes;
	size_t note_count;
	enum outcome outcome;
	char *verdict;
};

/** The analyses must outlive it. */
void comparison_init(struct comparison *comparison,
		     const struct analysis *const runs[RUN_COUNT],
		     const char *const names[RUN_COUNT]);
void comparison_finish(struct comparison *comparison);

/** NULL if the list has none with this key. */
const struct difference *difference_find(const struct difference_list *list,
					 const char *key);

/** "within-noise" and "regression", as in the JSON. */
const char *change_name(enum change finding);
const char *outcome_name(enum outcome outcome);

/** "within noise", as people read it. */
const char *change_words(enum change finding);

/** As many decimals as suit both of its values. */
int difference_decimals(const struct difference *difference);

/** Whether its `paired_ratio` is known. */
bool difference_is_paired(const struct difference *difference);

/** From before to after. NAN if either is missing, or before is 0. */
double difference_percent(const struct difference *difference);

void comparison_print_text(const struct comparison *comparison, FILE *out);
void comparison_print_json(const struct comparison *comparison, FILE *out);
bool comparison_write_page(const struct comparison *comparison,
			   const char *directory, struct vpd_error *error);

/* The steps of comparison_init(). */
void compare_frames(struct surface_pair *pair,
		    const struct analysis *const runs[RUN_COUNT]);
void compare_commits(struct comparison *comparison,
		     const struct vpd_stream *const clients[RUN_COUNT]);
void compare_gpu(struct comparison *comparison);
void compare_systems(struct comparison *comparison);
void compare_reach_verdict(struct comparison *comparison);

/** The frame times that are compared: idle frames are left out. */
double *active_frame_times_ms(const struct surface_analysis *surface,
			      size_t *count);
