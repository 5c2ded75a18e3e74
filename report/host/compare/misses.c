/* SPDX-License-Identifier: MIT */
/*
 * Misses are rare and come in bursts, so the unit of the test is an episode:
 * the misses that follow each other closely, for up to a second.
 *
 *   misses    |  | |          |           ||||||||||||||||||||||||
 *   episodes  [----]          []          [---------][---------][]
 */
#include <stdlib.h>

#include "report/host/compare/compare.h"
#include "vpd/alloc.h"

#define EPISODE_GAP_NS (250 * NS_PER_MS)
#define LONGEST_EPISODE_NS NS_PER_S
/* For each direction. Six episodes against none have a chance of 1.6%. */
#define LARGEST_CHANCE 0.025
/* One disturbed run among several must not decide. */
#define LARGEST_CHANCE_WITHOUT_WORST_RUN 0.25
#define LEAST_RATIO 1.05
#define SECONDS_PER_MINUTE 60.0
#define NO_RUN SIZE_MAX
/* What is counted is the misses of one cause, or one of these. */
#define ALL_MISSES CAUSE_COUNT
#define ALL_STALLS CAUSE_NONE
#define OWN_LATENESS ((enum cause)(CAUSE_COUNT + 1))

struct episodes {
	int64_t *missed; /* in each */
	size_t count;
	int64_t total;
	size_t frames;
	double minutes; /* NAN if misses cannot be counted */
};

static int64_t
missed_for(const struct surface_analysis *surface, size_t row, enum cause cause)
{
	struct frame_facts facts;

	if (!(surface->flags[row] & (FRAME_STALL | FRAME_SLOW)))
		return 0;
	if (cause == ALL_STALLS)
		return (surface->flags[row] & FRAME_STALL) != 0;
	facts = surface_frame(surface, row);
	if (cause == OWN_LATENESS)
		return is_late_by_itself(surface, &facts);
	return cause == ALL_MISSES || cause == facts.cause ? facts.missed : 0;
}

double
surface_active_minutes(const struct surface_analysis *surface)
{
	const struct distribution *times = &surface->active.frame_time;

	return (double)times->count * fmax(times->mean_ms, 0) / 1e3 /
	       SECONDS_PER_MINUTE;
}

static void
add_episodes(struct episodes *episodes, const struct run *run, enum cause cause)
{
	const struct surface_analysis *surface = run->surface;
	const struct distribution *times = &surface->active.frame_time;
	const struct vpd_column *ends =
		vpd_table_column(surface->frames, VPD_TIME);
	int64_t first_ns = VPD_NONE;
	int64_t last_ns = 0;

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const int64_t missed = missed_for(surface, row, cause);
		const int64_t time_ns = vpd_column_get_or(ends, row, 0);

		if (missed <= 0)
			continue;
		if (first_ns == VPD_NONE ||
		    time_ns - last_ns > EPISODE_GAP_NS ||
		    time_ns - first_ns > LONGEST_EPISODE_NS) {
			ARRAY_APPEND(episodes->missed, episodes->count) = 0;
			first_ns = time_ns;
		}
		last_ns = time_ns;
		episodes->missed[episodes->count - 1] += missed;
		episodes->total += missed;
	}
	episodes->frames += times->count;
	episodes->minutes += surface->missed_vblanks == VPD_NONE &&
					     cause != ALL_STALLS &&
					     cause != OWN_LATENESS
				     ? NAN
				     : surface_active_minutes(surface);
}

static size_t
worst_run(const struct runs *runs, enum cause cause)
{
	int64_t most = -1;
	size_t worst = 0;

	for (size_t i = 0; i < runs->count; i++) {
		struct episodes episodes = { 0 };

		add_episodes(&episodes, &runs->items[i], cause);
		free(episodes.missed);
		if (episodes.total > most) {
			most = episodes.total;
			worst = i;
		}
	}
	return worst;
}

/** That of so many misses in `accused`, were it no worse than `other`. */
static double
chance_of(const struct runs *accused, size_t left_out, const struct runs *other,
	  enum cause cause)
{
	struct episodes all = { 0 };
	struct episodes own;
	double chance;

	for (size_t i = 0; i < accused->count; i++) {
		if (i != left_out)
			add_episodes(&all, &accused->items[i], cause);
	}
	own = all;
	for (size_t i = 0; i < other->count; i++)
		add_episodes(&all, &other->items[i], cause);
	chance = noise_chance_of_total(all.missed, all.count,
				       (double)own.frames / (double)all.frames,
				       own.total);
	free(all.missed);
	return chance;
}

static bool
misses_more(const struct surface_pair *pair, const struct difference *misses,
	    enum side side, enum cause cause)
{
	const struct runs *accused = &pair->runs[side];
	const struct runs *other = &pair->runs[!side];

	return misses->sides[side].value >
		       LEAST_RATIO * misses->sides[!side].value &&
	       chance_of(accused, NO_RUN, other, cause) <= LARGEST_CHANCE &&
	       (accused->count == 1 ||
		chance_of(accused, worst_run(accused, cause), other, cause) <=
			LARGEST_CHANCE_WITHOUT_WORST_RUN);
}

static struct difference
difference_in_misses(const struct surface_pair *pair,
		     const struct figure *figure, enum cause cause)
{
	struct difference misses = {
		.figure = figure,
		.key = figure->compared_as,
		.title = figure->title,
		.unit = "/min",
		.change = CHANGE_WITHIN_NOISE,
	};
	struct episodes sides[SIDE_COUNT] = { 0 };
	double squares = 0;

	for (size_t side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < pair->runs[side].count; i++)
			add_episodes(&sides[side], &pair->runs[side].items[i],
				     cause);
		for (size_t i = 0; i < sides[side].count; i++)
			squares += pow((double)sides[side].missed[i], 2);
		free(sides[side].missed);
	}
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		/* A side with no misses could have had as long an episode. */
		const double size = fmax(
			squares / (double)(sides[0].total + sides[1].total), 1);
		const struct estimate count =
			noise_of_count((double)sides[side].total, size);
		const double scale =
			sides[side].minutes > 0 ? 1 / sides[side].minutes : NAN;
		const double vblanks =
			SECONDS_PER_MINUTE * pair->sides[side]->refresh_hz;

		misses.sides[side] = (struct estimate){
			count.value * scale, count.low * scale,
			fmax(fmin(count.high * scale, vblanks),
			     count.value * scale)
		};
		if (sides[side].frames < NOISE_LEAST_FRAMES)
			misses.change = CHANGE_UNTESTED;
	}
	if (isnan(misses.sides[SIDE_BEFORE].value +
		  misses.sides[SIDE_AFTER].value))
		misses.change = CHANGE_NOT_MEASURED;
	else if (misses_more(pair, &misses, SIDE_AFTER, cause))
		misses.change = CHANGE_WORSE;
	else if (misses_more(pair, &misses, SIDE_BEFORE, cause))
		misses.change = CHANGE_BETTER;
	return misses;
}

void
compare_misses(struct surface_pair *pair, const struct figure *figure)
{
	bool occurs[CAUSE_COUNT] = { false };

	ARRAY_APPEND(pair->figures.items, pair->figures.count) =
		difference_in_misses(pair, figure, ALL_MISSES);
	for (size_t i = 0; i < pair->culprit_count; i++)
		occurs[pair->culprits[i].group.cause] |=
			pair->culprits[i].missed[SIDE_BEFORE] +
				pair->culprits[i].missed[SIDE_AFTER] >
			0;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		struct difference misses;

		if (!occurs[cause] || cause == ALL_STALLS)
			continue;
		misses = difference_in_misses(pair, figure, cause);
		misses.key = misses.title = causes[cause].name;
		ARRAY_APPEND(pair->causes.items, pair->causes.count) = misses;
	}
}

void
compare_stalls(struct surface_pair *pair, const struct figure *figure)
{
	if (pair->missed[SIDE_BEFORE] == VPD_NONE ||
	    pair->missed[SIDE_AFTER] == VPD_NONE)
		ARRAY_APPEND(pair->figures.items, pair->figures.count) =
			difference_in_misses(pair, figure, ALL_STALLS);
}

enum change_kind
compare_own_lateness(struct surface_pair *pair)
{
	static const struct figure figure = {
		.title = "Own late frames",
		.compared_as = "own_late_frames_per_minute",
	};
	const struct difference late =
		difference_in_misses(pair, &figure, OWN_LATENESS);

	ARRAY_APPEND(pair->figures.items, pair->figures.count) = late;
	return late.change;
}
