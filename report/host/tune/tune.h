/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/compare/compare.h"

/* Settings of a program's environment, its runs under each, and the best. */

#define TUNE_MAX_VARIABLES 8U
#define TUNE_MAX_CHOICES 32U
#define TUNE_MAX_RUNS 25U

_Static_assert(2 * TUNE_MAX_RUNS <= COMPARE_MAX_RUNS,
	       "the winner and its rival run as often again");

/** An empty value unsets the variable, and NULL leaves it as it is. */
struct variable {
	const char *name;
	const char *values[TUNE_MAX_CHOICES];
	size_t value_count;
};

/** Why a choice cannot win, the gravest last. */
enum fitness {
	FITNESS_OK,
	FITNESS_UNTESTED, /* which is no fault of its own */
	FITNESS_VSYNC_OFF,
	FITNESS_NO_FRAMES,
	FITNESS_CRASHED,
};

/** How a choice is ahead of another. */
enum lead {
	LEAD_NONE,
	LEAD_IN_LATENCY,
	LEAD_IN_FRAMES,
	LEAD_COUNT,
};

/** One value of each variable. */
struct choice {
	size_t number; /* from 1, as in the names of its files */
	const char *values[TUNE_MAX_VARIABLES];
	size_t departures; /* from the first choice */
	struct runs runs;

	enum fitness fitness;
	struct words problem;
	size_t losses[LEAD_COUNT]; /* the other choices that have this lead */
	/* Means over its runs, of the surface with most frames; or NAN. */
	double missed_per_minute;
	double fps;
	double latency_ms;
};

enum tune_result {
	TUNE_INTERRUPTED,
	TUNE_NO_VARIABLES,
	TUNE_NONE_WORKS,
	TUNE_UNDECIDED,
	TUNE_NONE_BETTER,
	TUNE_NOT_CONFIRMED,
	TUNE_FOUND,
};

struct tuning {
	struct variable variables[TUNE_MAX_VARIABLES];
	size_t variable_count;
	struct choice choices[TUNE_MAX_CHOICES];
	size_t choice_count;
	size_t run_count;   /* of each choice */
	const char *folder; /* of the recordings */

	struct choice *ranking[TUNE_MAX_CHOICES];
	enum tune_result result;
	struct choice *winner; /* the best, if the result is TUNE_FOUND */
	struct choice *rival;  /* that it is ahead of */
	struct words margin;   /* by what; empty if the rival does not work */
};

/** Adds the variables that matter on the stack that this run shows. */
void tuning_add_usual_variables(struct tuning *tuning,
				const struct analysis *analysis);

/** As the program had it when it drew. NULL if unset, or not recorded. */
const char *surface_variable(const struct surface_analysis *surface,
			     const char *name);

/**
 * Makes a choice of each combination. A single one is set against the program
 * as it is. False if there are more than TUNE_MAX_CHOICES.
 */
bool tuning_make_choices(struct tuning *tuning);

/** Whether it leaves the program's environment alone. */
bool choice_is_present(const struct choice *choice);

/** "FB_MULTI_BUFFER=3 QSG_RENDER_LOOP=basic", or "as it is". */
struct words choice_name(const struct tuning *tuning,
			 const struct choice *choice);

/** `run` must outlive the tuning. `exit_status` is the program's. */
void choice_add_run(const struct tuning *tuning, struct choice *choice,
		    struct run run, int exit_status);

/** Sets the ranking, the result and any winner. Cut short, it has none. */
void tuning_rank(struct tuning *tuning, bool is_complete);

/** Whether the winner had so many chances that it must win once more. */
bool tuning_needs_proof(const struct tuning *tuning);

/** Judges the winner and its rival again, by their runs from `first_run` on. */
void tuning_confirm(struct tuning *tuning, size_t first_run);

/** "best", "equal", "worse", "crashed" and so on, as in the JSON. */
const char *choice_result_name(const struct tuning *tuning,
			       const struct choice *choice);

struct words tuning_verdict(const struct tuning *tuning);
void tuning_add_notes(const struct tuning *tuning, struct notes *notes);

/** The lines that give a systemd service this choice. The caller frees them. */
char *choice_service_lines(const struct tuning *tuning,
			   const struct choice *choice);

void tuning_print_text(const struct tuning *tuning, FILE *out);
void tuning_print_json(const struct tuning *tuning, FILE *out);
