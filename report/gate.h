/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/figures.h"

/* Holds an analysis to the limits of `vivscope check`. */

struct gate_options {
	double limits[FIGURE_COUNT]; /* NAN where none is set */
	const char *process;         /* NULL for every process */
	const char *surface;         /* NULL for every surface */
	bool allow_incomplete;
};

/* In rising order of gravity. */
enum gate_outcome {
	GATE_SKIPPED,
	GATE_PASSED,
	GATE_FAILED,
	GATE_ERROR,
	GATE_OUTCOME_COUNT,
};

/** One limit, held against one surface or the whole recording. */
struct gate_result {
	enum gate_outcome outcome;
	char *subject;    /* the same in every run of a program */
	const char *name; /* "max-missed" */
	char *summary;    /* one line */
	char *detail;     /* whole lines that say why; may be empty */
};

struct gate {
	struct gate_result *results;
	size_t result_count;
	size_t outcome_counts[GATE_OUTCOME_COUNT];
};

/** Adds to a zeroed gate. With no `analysis`, the file could not be read. */
void gate_judge(struct gate *gate, const struct analysis *analysis,
		const struct gate_options *options);
void gate_finish(struct gate *gate);

bool gate_write_junit(const struct gate *gate, const char *suite,
		      const char *path, struct vpd_error *error);
