/* SPDX-License-Identifier: MIT */
/*
 * Each choice meets each other in a comparison, and they rank by how many they
 * lose. Among many equal choices, some pair differs by chance. So the winner
 * must also beat its rival in fresh runs: one comparison, fixed beforehand.
 */
#include <stdlib.h>
#include <string.h>

#include "report/host/tune/tune.h"

/* A quarter of a period at 60 Hz. Nobody feels less. */
#define LEAST_LATENCY_GAIN_MS 4.0
/* Frames that come so much faster than the display do not wait for it. */
#define UNSYNCED_RATIO 1.25

/* The first that differs decides. Stalls stand in where vblanks cannot. */
static const enum figure_id criteria[] = {
	FIGURE_MISSED,  FIGURE_FPS,          FIGURE_STALLS,
	FIGURE_LONGEST, FIGURE_LATENCY_MEAN,
};

/* These need not show in the frames of a program that is slow anyway. */
static const struct {
	const char *name;
	const char *value;
} vsync_switches[] = {
	{ "vblank_mode", "0" },
	{ "QSG_NO_VSYNC", "1" },
	{ "QT_QPA_EGLFS_SWAPINTERVAL", "0" },
};

static void
find_unfit(struct choice *choice, enum fitness fitness, const char *problem)
{
	if (fitness <= choice->fitness)
		return;
	choice->fitness = fitness;
	choice->problem = (struct words){ 0 };
	words_add(&choice->problem, "%s", problem);
}

static bool
switches_vsync_off(const struct tuning *tuning, const struct choice *choice)
{
	for (size_t i = 0; i < tuning->variable_count; i++) {
		for (size_t at = 0; at < ARRAY_LENGTH(vsync_switches); at++) {
			if (choice->values[i] &&
			    strcmp(tuning->variables[i].name,
				   vsync_switches[at].name) == 0 &&
			    strcmp(choice->values[i],
				   vsync_switches[at].value) == 0)
				return true;
		}
	}
	return false;
}

static bool
runs_without_vsync(const struct surface_analysis *surface)
{
	return surface->traits.vsync != VSYNC_NOT_KNOWN_OFF ||
	       surface->active.fps > UNSYNCED_RATIO * surface->refresh_hz;
}

void
choice_add_run(const struct tuning *tuning, struct choice *choice,
	       struct run run, int exit_status)
{
	const struct analysis *analysis = run.analysis;
	struct words end = { 0 };

	run.surface = analysis->surface_count ? &analysis->surfaces[0] : NULL;
	choice->runs.items[choice->runs.count++] = run;
	if (analysis->chain.crash_signal)
		words_add(&end, "crashed (%s)",
			  strsignal((int)analysis->chain.crash_signal));
	else if (exit_status != 0)
		words_add(&end, "failed with exit status %d", exit_status);

	if (end.length > 0) {
		words_add(&end, " in run %zu", choice->runs.count);
		find_unfit(choice, FITNESS_CRASHED, end.text);
	} else if (!run.surface) {
		words_add(&end, "drew nothing in run %zu", choice->runs.count);
		find_unfit(choice, FITNESS_NO_FRAMES, end.text);
	} else if (switches_vsync_off(tuning, choice) ||
		   runs_without_vsync(run.surface)) {
		find_unfit(choice, FITNESS_VSYNC_OFF, "runs with vsync off");
	}
}

static void
add_to_mean(double *mean, size_t *count, double value)
{
	if (isfinite(value))
		*mean = ++*count == 1
				? value
				: *mean + (value - *mean) / (double)*count;
}

static void
sum_up(struct choice *choice)
{
	size_t counts[3] = { 0 };
	size_t frames = 0;

	choice->missed_per_minute = choice->fps = choice->latency_ms = NAN;
	for (size_t i = 0; i < choice->runs.count; i++) {
		const struct surface_analysis *surface =
			choice->runs.items[i].surface;

		if (!surface)
			continue;
		frames += surface->active.frames;
		add_to_mean(&choice->missed_per_minute, &counts[0],
			    measured(surface->missed_vblanks) /
				    surface_active_minutes(surface));
		add_to_mean(&choice->fps, &counts[1], surface->active.fps);
		add_to_mean(&choice->latency_ms, &counts[2],
			    surface->latency.mean_ms);
	}
	if (frames < NOISE_LEAST_FRAMES)
		find_unfit(choice, FITNESS_UNTESTED,
			   "drew too few frames to be judged");
}

static bool
asks_for_vsync(const struct surface_analysis *surface)
{
	return vpd_table_get(surface->frames, VPD_SWAP_INTERVAL,
			     surface->frames->row_count - 1) != 0;
}

/* What is panned or composed waits for a vblank, even where none is seen. */
static bool
keeps_time(const struct surface_analysis *surface)
{
	return surface->missed_vblanks != VPD_NONE ||
	       surface->traits.is_composited ||
	       strcmp(surface->traits.pipeline, "framebuffer") == 0;
}

static size_t
runs_that(bool (*test)(const struct surface_analysis *surface),
	  const struct choice *choice)
{
	size_t count = 0;

	for (size_t i = 0; i < choice->runs.count; i++)
		count += choice->runs.items[i].surface &&
			 test(choice->runs.items[i].surface);
	return count;
}

/** Whether none of its runs passes, and all of another choice's do. */
static bool
alone_fails(bool (*test)(const struct surface_analysis *surface),
	    const struct tuning *tuning, const struct choice *choice)
{
	for (size_t i = 0; i < tuning->choice_count; i++) {
		const struct choice *other = &tuning->choices[i];

		if (other->fitness <= FITNESS_UNTESTED &&
		    other->runs.count > 0 &&
		    runs_that(test, other) == other->runs.count)
			return choice->runs.count > 0 &&
			       runs_that(test, choice) == 0;
	}
	return false;
}

/* Qt on Wayland always asks for no vsync, and waits by itself. */
static void
find_vsync_lost(const struct tuning *tuning, struct choice *choice)
{
	if (alone_fails(asks_for_vsync, tuning, choice))
		find_unfit(choice, FITNESS_VSYNC_OFF,
			   "turns vsync off, with a swap interval of 0");
	if (alone_fails(keeps_time, tuning, choice))
		find_unfit(
			choice, FITNESS_UNTESTED,
			"keeps no time with the display, so vsync may be off");
}

/* Unlike a change of the code, a setting must freeze every run to be at fault.
 */
static bool
always_freezes(const struct runs *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		if (runs->items[i].surface->active.frame_time.max_ms <
		    COMPARE_FREEZE_MS)
			return false;
	}
	return true;
}

static enum change_kind
judge(const struct surface_pair *pair, enum figure_id figure)
{
	const struct difference *difference = pair_difference(pair, figure);
	double gain;

	if (!difference)
		return CHANGE_NOT_MEASURED;
	gain = difference->sides[SIDE_BEFORE].value -
	       difference->sides[SIDE_AFTER].value;
	if (figure == FIGURE_LONGEST &&
	    !always_freezes(&pair->runs[gain > 0 ? SIDE_BEFORE : SIDE_AFTER]))
		return CHANGE_WITHIN_NOISE;
	/* Waits for the CPU add to latency too. */
	if (figure != FIGURE_LATENCY_MEAN ||
	    fabs(gain) < LEAST_LATENCY_GAIN_MS ||
	    pair->is_crowded[SIDE_BEFORE] || pair->is_crowded[SIDE_AFTER])
		return difference->change;
	if (difference->change == CHANGE_LOWER)
		return CHANGE_BETTER;
	return difference->change == CHANGE_HIGHER ? CHANGE_WORSE
						   : difference->change;
}

/*
 * The first difference that is for the better, unless one as early is for the
 * worse. Nor does it count to miss less by drawing less.
 */
static const struct difference *
find_gain(const struct comparison *comparison)
{
	const struct difference *gain = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(criteria) && !gain; i++) {
		for (size_t at = 0; at < comparison->pair_count; at++) {
			const struct surface_pair *pair =
				&comparison->pairs[at];
			const enum change_kind rate = judge(pair, FIGURE_FPS);
			const enum change_kind change =
				judge(pair, criteria[i]);

			if (change == CHANGE_WORSE || rate == CHANGE_WORSE ||
			    rate == CHANGE_LOWER)
				return NULL;
			if (change == CHANGE_BETTER && !gain)
				gain = pair_difference(pair, criteria[i]);
		}
	}
	return gain;
}

/** That of `choice` over `other`, by their runs from `first_run` on. */
static enum lead
find_lead(const struct choice *choice, const struct choice *other,
	  size_t first_run, struct words *margin)
{
	const struct choice *sides[SIDE_COUNT] = { other, choice };
	struct runs runs[SIDE_COUNT] = { 0 };
	const struct difference *difference;
	struct comparison comparison;
	enum lead lead = LEAD_NONE;

	if (choice == other || choice->fitness != FITNESS_OK ||
	    other->fitness > FITNESS_UNTESTED)
		return LEAD_NONE;
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = first_run; i < sides[side]->runs.count; i++)
			runs[side].items[runs[side].count++] =
				sides[side]->runs.items[i];
	}
	comparison_init(&comparison, runs);
	difference = find_gain(&comparison);
	if (difference) {
		lead = difference->figure == &figure_table[FIGURE_LATENCY_MEAN]
			       ? LEAD_IN_LATENCY
			       : LEAD_IN_FRAMES;
		if (margin) {
			*margin = (struct words){ 0 };
			say_difference(margin, difference);
		}
	}
	comparison_finish(&comparison);
	return lead;
}

/* What was not measured comes last. */
static int
lower_first(double a, double b)
{
	return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b)
				    : (a > b) - (a < b);
}

static int
compare_standing(const struct choice *a, const struct choice *b)
{
	if (a->fitness != b->fitness)
		return a->fitness < b->fitness ? -1 : 1;
	for (size_t lead = LEAD_COUNT - 1; lead > LEAD_NONE; lead--) {
		if (a->losses[lead] != b->losses[lead])
			return a->losses[lead] < b->losses[lead] ? -1 : 1;
	}
	return 0;
}

/* Among equals, the one that changes least comes first. */
static int
best_first(const void *left, const void *right)
{
	const struct choice *a = *(struct choice *const *)left;
	const struct choice *b = *(struct choice *const *)right;
	int order = compare_standing(a, b);

	if (order == 0)
		order = lower_first((double)a->departures,
				    (double)b->departures);
	if (order == 0)
		order = lower_first(a->missed_per_minute, b->missed_per_minute);
	if (order == 0)
		order = lower_first(a->latency_ms, b->latency_ms);
	return order ? order
		     : lower_first((double)a->number, (double)b->number);
}

static size_t
count_fitter_than(const struct tuning *tuning, enum fitness fitness)
{
	size_t count = 0;

	for (size_t i = 0; i < tuning->choice_count; i++)
		count += tuning->choices[i].fitness < fitness;
	return count;
}

/*
 * The rival is the program as it is, if that is a choice. Otherwise it is the
 * worst that works, or failing that one that does not.
 */
static bool
is_rival(struct tuning *tuning, const struct choice *choice,
	 const struct choice *other)
{
	const bool has_present = choice_is_present(&tuning->choices[0]);

	if (has_present && other != &tuning->choices[0])
		return false;
	if (other->fitness > FITNESS_UNTESTED)
		return has_present ||
		       count_fitter_than(tuning, FITNESS_VSYNC_OFF) == 1;
	return find_lead(choice, other, 0, &tuning->margin) != LEAD_NONE;
}

static bool
is_long_enough(const struct surface_analysis *surface)
{
	return surface->active.frame_time.count >= NOISE_LEAST_FRAMES;
}

/* Misses are pooled, but a rate or a latency is tested run by run. */
static bool
all_were_tested(const struct tuning *tuning)
{
	for (size_t i = 0; i < tuning->choice_count; i++) {
		const struct choice *choice = &tuning->choices[i];

		if (choice->fitness <= FITNESS_UNTESTED &&
		    runs_that(is_long_enough, choice) < choice->runs.count)
			return false;
	}
	return true;
}

static enum tune_result
find_winner(struct tuning *tuning)
{
	struct choice *const *ranking = tuning->ranking;

	if (ranking[0]->fitness != FITNESS_OK)
		return ranking[0]->fitness == FITNESS_UNTESTED
			       ? TUNE_UNDECIDED
			       : TUNE_NONE_WORKS;
	for (size_t i = 0; i < tuning->choice_count &&
			   compare_standing(ranking[i], ranking[0]) == 0;
	     i++) {
		for (size_t at = tuning->choice_count; at-- > 0;) {
			if (!is_rival(tuning, ranking[i], ranking[at]))
				continue;
			tuning->winner = ranking[i];
			tuning->rival = ranking[at];
			return TUNE_FOUND;
		}
	}
	return all_were_tested(tuning) ? TUNE_NONE_BETTER : TUNE_UNDECIDED;
}

void
tuning_rank(struct tuning *tuning, bool is_complete)
{
	struct choice *choices = tuning->choices;
	const size_t count = tuning->choice_count;

	for (size_t i = 0; i < count; i++)
		sum_up(&choices[i]);
	for (size_t i = 0; i < count; i++)
		find_vsync_lost(tuning, &choices[i]);
	for (size_t i = 0; i < count; i++) {
		tuning->ranking[i] = &choices[i];
		for (size_t at = 0; is_complete && at < count; at++)
			choices[i].losses[find_lead(&choices[at], &choices[i],
						    0, NULL)]++;
	}
	qsort(tuning->ranking, count, sizeof(struct choice *), best_first);
	tuning->result = is_complete ? find_winner(tuning) : TUNE_INTERRUPTED;
}

bool
tuning_needs_proof(const struct tuning *tuning)
{
	return tuning->result == TUNE_FOUND && tuning->margin.length > 0 &&
	       count_fitter_than(tuning, FITNESS_VSYNC_OFF) > 2;
}

void
tuning_confirm(struct tuning *tuning, size_t first_run)
{
	sum_up(tuning->winner);
	sum_up(tuning->rival);
	if (tuning->winner->fitness != FITNESS_OK ||
	    (tuning->rival->fitness <= FITNESS_UNTESTED &&
	     find_lead(tuning->winner, tuning->rival, first_run,
		       &tuning->margin) == LEAD_NONE))
		tuning->result = TUNE_NOT_CONFIRMED;
}

const char *
choice_result_name(const struct tuning *tuning, const struct choice *choice)
{
	static const char *const unfit[] = {
		[FITNESS_UNTESTED] = "untested",
		[FITNESS_VSYNC_OFF] = "vsync-off",
		[FITNESS_NO_FRAMES] = "no-frames",
		[FITNESS_CRASHED] = "crashed",
	};

	if (choice->fitness != FITNESS_OK)
		return unfit[choice->fitness];
	if (tuning->result == TUNE_FOUND && choice == tuning->winner)
		return "best";
	if (tuning->result == TUNE_INTERRUPTED ||
	    tuning->result == TUNE_UNDECIDED ||
	    tuning->result == TUNE_NOT_CONFIRMED)
		return unfit[FITNESS_UNTESTED];
	return compare_standing(choice, tuning->ranking[0]) == 0 ? "equal"
								 : "worse";
}
