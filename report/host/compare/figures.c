/* SPDX-License-Identifier: MIT */
/* The figures that every frame has a part in, and the longest frame. */
#include <stdlib.h>

#include "report/host/compare/compare.h"
#include "report/metric.h"
#include "vpd/alloc.h"

/*
 * One run cannot show what differs between starts of a program, such as where
 * its memory lies. So two intervals must also be this far apart.
 */
#define MARGIN_SHARE 0.05
#define MARGIN_PERCENT_POINTS 1.0
/* A freeze is a change if it is so much longer than any of the other side. */
#define FREEZE_RATIO 2
/* Among so many stalls a run, a far longer one comes by chance. */
#define MANY_STALLS 10U
#define FREEZE_RATIO_AMONG_MANY 4
/* Whoever keeps this close to the display's rate is held to it. */
#define LOCKED_RATIO 1.05

/** One figure in one run. Batches that it does not have are NAN. */
struct reading {
	struct estimate estimate;
	double batches[NOISE_BATCHES];
	double batches_by_frames[NOISE_BATCHES]; /* of a rate */
};

/** What to read in each run, and how to judge it. */
struct question {
	struct reading (*read)(const struct question *question,
			       const struct run *run);
	const struct figure *figure;
	const struct metric *gpu_metric;
	enum better better;
	double least_margin;
	double highest[SIDE_COUNT]; /* that is possible; or 0 or NAN */
};

static struct reading
reading_of(struct estimate estimate)
{
	struct reading reading = { .estimate = estimate };

	for (size_t i = 0; i < NOISE_BATCHES; i++)
		reading.batches[i] = reading.batches_by_frames[i] = NAN;
	return reading;
}

/** The mean of a side's runs. `spread` is how far those differ. */
static struct reading
read_side(const struct question *question, const struct runs *runs,
	  struct estimate *spread)
{
	struct estimate estimates[COMPARE_MAX_RUNS];
	struct reading side = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < runs->count; i++) {
		const struct reading run =
			question->read(question, &runs->items[i]);

		if (isnan(run.estimate.value))
			continue;
		estimates[count++] = run.estimate;
		for (size_t at = 0; at < NOISE_BATCHES; at++) {
			side.batches[at] +=
				(run.batches[at] - side.batches[at]) /
				(double)count;
			side.batches_by_frames[at] +=
				(run.batches_by_frames[at] -
				 side.batches_by_frames[at]) /
				(double)count;
		}
	}
	side.estimate = noise_of_runs(estimates, count, spread);
	return side;
}

static bool
lies_above(const struct difference *difference,
	   const struct estimate spreads[SIDE_COUNT], enum side side,
	   double least_margin)
{
	const struct estimate *upper = &difference->sides[side];
	const struct estimate *lower = &difference->sides[!side];
	const struct estimate *ratio = &difference->paired_ratio;
	const double margin =
		fmax(least_margin, MARGIN_SHARE * fmin(fabs(upper->value),
						       fabs(lower->value)));
	const double least_ratio =
		side == SIDE_AFTER ? ratio->low : 1 / ratio->high;

	if (upper->low - lower->high > margin)
		return true;
	return upper->value - lower->value > margin &&
	       spreads[side].low > spreads[!side].high &&
	       (difference->shift == (side == SIDE_AFTER ? 1 : -1) ||
		(difference_is_paired(difference) &&
		 least_ratio > 1 + MARGIN_SHARE));
}

static enum change_kind
judge(const struct question *question, const struct difference *difference,
      const struct estimate spreads[SIDE_COUNT])
{
	const struct estimate *before = &difference->sides[SIDE_BEFORE];
	const struct estimate *after = &difference->sides[SIDE_AFTER];
	const bool rose = lies_above(difference, spreads, SIDE_AFTER,
				     question->least_margin);

	if (isnan(before->value) || isnan(after->value))
		return CHANGE_NOT_MEASURED;
	if (isnan(before->low) || isnan(after->low))
		return CHANGE_UNTESTED;
	if (!rose && !lies_above(difference, spreads, SIDE_BEFORE,
				 question->least_margin))
		return CHANGE_WITHIN_NOISE;
	if (question->better == BETTER_NEITHER)
		return rose ? CHANGE_HIGHER : CHANGE_LOWER;
	return rose == (question->better == BETTER_HIGHER) ? CHANGE_BETTER
							   : CHANGE_WORSE;
}

static struct difference
answer(const struct question *question, const struct runs runs[SIDE_COUNT],
       struct difference difference)
{
	struct estimate spreads[SIDE_COUNT];
	struct reading sides[SIDE_COUNT];
	struct estimate by_frames;

	for (size_t side = 0; side < SIDE_COUNT; side++) {
		struct estimate *estimate = &difference.sides[side];

		sides[side] = read_side(question, &runs[side], &spreads[side]);
		*estimate = sides[side].estimate;
		if (estimate->low < 0 && estimate->value >= 0)
			estimate->low = 0;
		if (estimate->high > question->highest[side] &&
		    estimate->value <= LOCKED_RATIO * question->highest[side])
			estimate->high =
				fmax(question->highest[side], estimate->value);
	}
	difference.shift = noise_shift(sides[SIDE_BEFORE].batches,
				       sides[SIDE_AFTER].batches);
	difference.paired_ratio = noise_of_paired_ratio(
		sides[SIDE_BEFORE].batches, sides[SIDE_AFTER].batches);

	/* A script's scenes last either so many seconds or so many frames. */
	by_frames = noise_of_paired_ratio(sides[SIDE_BEFORE].batches_by_frames,
					  sides[SIDE_AFTER].batches_by_frames);
	if (!difference_is_paired(&difference) ||
	    by_frames.high / by_frames.low <
		    difference.paired_ratio.high / difference.paired_ratio.low)
		difference.paired_ratio = by_frames;
	difference.change = judge(question, &difference, spreads);
	return difference;
}

static struct reading
read_rate(const double *times_ms, size_t count)
{
	const struct estimate mean_ms = noise_of_mean(times_ms, count);
	const double rate = mean_ms.value > 0 ? 1e3 / mean_ms.value : NAN;
	/* The error is taken as a factor, so that a wide interval stays finite.
	 */
	const double factor = exp(mean_ms.high / mean_ms.value - 1);
	const double batch_ms = mean_ms.value * (double)count / NOISE_BATCHES;
	struct reading reading = reading_of(
		(struct estimate){ rate, rate / factor, rate * factor });
	double clock_ms = 0;

	if (isnan(factor) || !(batch_ms > 0))
		return reading;
	noise_batch_means(times_ms, count, reading.batches_by_frames);
	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		reading.batches_by_frames[i] =
			1e3 / reading.batches_by_frames[i];
		reading.batches[i] = 0;
	}
	for (size_t i = 0; i < count; i++) {
		reading.batches[(size_t)fmin(clock_ms / batch_ms,
					     NOISE_BATCHES - 1)] +=
			1e3 / batch_ms;
		clock_ms += fmax(times_ms[i], 0);
	}
	return reading;
}

/* The value is the report's own, and the frames give its interval. */
static struct reading
read_figure(const struct question *question, const struct run *run)
{
	const struct figure *figure = question->figure;
	const double value = figure_value(figure, run->analysis, run->surface);
	struct reading reading;
	size_t count;
	double *samples =
		figure_samples(figure, run->analysis, run->surface, &count);
	double offset;

	if (figure->test == TEST_RATE) {
		reading = read_rate(samples, count);
	} else if (figure->test == TEST_QUANTILE) {
		reading = reading_of(
			noise_of_quantile(samples, count, figure->share));
	} else {
		reading = reading_of(noise_of_mean(samples, count));
		noise_batch_means(samples, count, reading.batches);
	}
	free(samples);
	offset = value - reading.estimate.value;
	reading.estimate =
		(struct estimate){ value, reading.estimate.low + offset,
				   reading.estimate.high + offset };
	return reading;
}

static struct difference
difference_in_longest(const struct surface_pair *pair,
		      struct difference longest)
{
	longest.change = CHANGE_UNTESTED;
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		longest.sides[side] = (struct estimate){ NAN, NAN, NAN };
		for (size_t i = 0; i < pair->runs[side].count; i++) {
			const struct run *run = &pair->runs[side].items[i];

			longest.sides[side].value =
				fmax(longest.sides[side].value,
				     figure_value(longest.figure, run->analysis,
						  run->surface));
		}
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const double own_ms = longest.sides[side].value;
		const double ratio =
			pair->sides[!side]->stall_count >= MANY_STALLS
				? FREEZE_RATIO_AMONG_MANY
				: FREEZE_RATIO;

		if (isnan(own_ms))
			longest.change = CHANGE_NOT_MEASURED;
		else if (own_ms >= COMPARE_FREEZE_MS &&
			 own_ms >= ratio * longest.sides[!side].value)
			longest.change = change_if_worse(side);
	}
	return longest;
}

static struct question
question_on(const struct surface_pair *pair, const struct figure *figure)
{
	struct question question = {
		.read = read_figure,
		.figure = figure,
		.better = figure->test == TEST_MEAN ? BETTER_NEITHER
						    : figure->better,
		.least_margin = figure->test == TEST_QUANTILE ? INFINITY : 0,
	};

	for (size_t side = 0; side < SIDE_COUNT; side++) {
		const struct surface_analysis *surface = pair->sides[side];
		const bool locked = surface->pacing != PACING_UNLOCKED &&
				    surface->refresh_hz > 0;

		/* Jitter under half a period changes nothing that is shown. */
		question.least_margin =
			fmin(question.least_margin,
			     locked ? 1e3 / surface->refresh_hz / 2 : 0);
		if (figure->test == TEST_RATE &&
		    surface->traits.vsync == VSYNC_NOT_KNOWN_OFF)
			question.highest[side] = surface->refresh_hz;
		if (figure->test == TEST_RATE &&
		    surface->pacing == PACING_ON_DEMAND)
			question.better = BETTER_NEITHER;
	}
	return question;
}

static bool
is_on_either_side(const struct difference *difference)
{
	return fabs(difference->sides[SIDE_BEFORE].value) > 0 ||
	       fabs(difference->sides[SIDE_AFTER].value) > 0;
}

void
compare_frames(struct surface_pair *pair)
{
	for_each_figure(figure) {
		const struct question question = question_on(pair, figure);
		struct difference difference = { .figure = figure,
						 .key = figure->compared_as,
						 .title = figure->title,
						 .unit = figure->unit };

		if (figure->test == TEST_MISSES)
			compare_misses(pair, figure);
		if (figure->test == TEST_STALLS)
			compare_stalls(pair, figure);
		if (figure->test == TEST_MISSES ||
		    figure->test == TEST_STALLS || figure->test == TEST_NONE)
			continue;
		difference =
			figure->test == TEST_FREEZE
				? difference_in_longest(pair, difference)
				: answer(&question, pair->runs, difference);
		if (figure->test != TEST_MEAN || is_on_either_side(&difference))
			ARRAY_APPEND(pair->figures.items, pair->figures.count) =
				difference;
	}
}

static struct reading
read_gpu(const struct question *question, const struct run *run)
{
	const struct metric *metric = question->gpu_metric;
	const struct gpu_analysis *gpu = &run->analysis->gpu;
	const int64_t first_ns = first_time_ns(run->analysis);
	const int64_t batch_ns =
		(run->analysis->end_ns - first_ns) / NOISE_BATCHES;
	struct reading reading = reading_of((struct estimate){ NAN, NAN, NAN });

	for (size_t i = 0; i < gpu->figure_count; i++) {
		if (gpu->figures[i].counter->id == metric->id)
			reading.estimate.value =
				metric->scale * gpu->figures[i].value;
	}
	for (int64_t i = 0; i < NOISE_BATCHES; i++) {
		const int64_t start_ns = first_ns + i * batch_ns;

		reading.batches[i] =
			metric->scale * gpu_figure_between(gpu, metric->id,
							   start_ns,
							   start_ns + batch_ns);
	}
	reading.estimate =
		noise_of_batches(reading.estimate.value, reading.batches);
	return reading;
}

void
compare_gpu(struct comparison *comparison)
{
	for (size_t i = 0; i < vpd_counter_count; i++) {
		const struct vpd_counter *counter = &vpd_counters[i];
		const struct metric metric = metric_from_counter(counter->id);
		struct question question = { .read = read_gpu,
					     .gpu_metric = &metric };
		struct difference figure = { .key = counter->name,
					     .title = counter->name,
					     .unit = metric.unit };

		if (metric.kind != METRIC_GPU_FIGURE)
			continue;
		if (counter->unit == VPD_UNIT_PERCENT) {
			question.least_margin = MARGIN_PERCENT_POINTS;
			question.highest[SIDE_BEFORE] =
				question.highest[SIDE_AFTER] = 100;
		}
		figure = answer(&question, comparison->runs, figure);
		if (is_on_either_side(&figure))
			ARRAY_APPEND(comparison->gpu.items,
				     comparison->gpu.count) = figure;
	}
}
