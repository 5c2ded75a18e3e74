/* SPDX-License-Identifier: MIT */
#include "report/host/compare/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/result.h"
#include "vpd/alloc.h"

/* Student's t at 97.5%, for one less than the batches. */
#define T_OF_BATCHES 2.262
#define NORMAL_REACH 1.96
/* Sums to add up, past which so many episodes are as good as normal. */
#define MOST_EXACT_STEPS 1e8
#define MOST_EXACT_TOTAL 1e7
#define MAX_CORRELATION 0.8
#define FAR_IN_RANGES 4
#define FAR_SHARE 0.1
#define LEAST_SHIFTED_BATCHES 3U
#define LEAST_PAIRED_CORRELATION 0.9
/* Of the logarithms. Runs that vary less than this have no scenes to pair. */
#define LEAST_PAIRED_DEVIATION 0.05

static double
mean_of(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return count ? sum / (double)count : NAN;
}

/** The sum of products of deviations that are `lag` apart. */
static double
co_moment(const double *values, size_t count, size_t lag)
{
	const double mean = mean_of(values, count);
	double sum = 0;

	for (size_t i = lag; i < count; i++)
		sum += (values[i] - mean) * (values[i - lag] - mean);
	return sum;
}

/*
 * The method of batch means. Slow drift makes even neighbouring batches alike,
 * so the error is widened as for a first-order autoregression, with Kendall's
 * correction for the bias of a correlation from so few values.
 */
static double
error_of_batches(const double batches[NOISE_BATCHES])
{
	const double squares = co_moment(batches, NOISE_BATCHES, 0);
	double correlation;

	if (squares == 0)
		return 0;
	correlation = co_moment(batches, NOISE_BATCHES, 1) / squares;
	correlation += (1 + 3 * correlation) / NOISE_BATCHES;
	correlation = fmin(fmax(correlation, 0), MAX_CORRELATION);
	return sqrt(squares / (NOISE_BATCHES - 1) / NOISE_BATCHES *
		    (1 + correlation) / (1 - correlation));
}

struct estimate
noise_of_batches(double value, const double batches[NOISE_BATCHES])
{
	const double reach = T_OF_BATCHES * error_of_batches(batches);

	return (struct estimate){ value, value - reach, value + reach };
}

static size_t
batch_start(size_t count, size_t batch)
{
	return (size_t)((uint64_t)count * batch / NOISE_BATCHES);
}

void
noise_batch_means(const double *values, size_t count,
		  double batches[NOISE_BATCHES])
{
	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		const size_t first = batch_start(count, i);

		batches[i] =
			count < NOISE_LEAST_FRAMES
				? NAN
				: mean_of(values + first,
					  batch_start(count, i + 1) - first);
	}
}

struct estimate
noise_of_mean(const double *values, size_t count)
{
	double batches[NOISE_BATCHES];

	noise_batch_means(values, count, batches);
	return noise_of_batches(mean_of(values, count), batches);
}

struct estimate
noise_of_paired_ratio(const double before[NOISE_BATCHES],
		      const double after[NOISE_BATCHES])
{
	const double least_squares = LEAST_PAIRED_DEVIATION *
				     LEAST_PAIRED_DEVIATION *
				     (NOISE_BATCHES - 1);
	double logs_before[NOISE_BATCHES];
	double logs_after[NOISE_BATCHES];
	double steps[NOISE_BATCHES];
	double squares_before;
	double squares_after;
	double correlation;
	struct estimate step;

	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		logs_before[i] = log(before[i]);
		logs_after[i] = log(after[i]);
		steps[i] = logs_after[i] - logs_before[i];
	}
	squares_before = co_moment(logs_before, NOISE_BATCHES, 0);
	squares_after = co_moment(logs_after, NOISE_BATCHES, 0);
	correlation = (squares_before + squares_after -
		       co_moment(steps, NOISE_BATCHES, 0)) /
		      (2 * sqrt(squares_before * squares_after));
	if (!(correlation >= LEAST_PAIRED_CORRELATION) ||
	    fmin(squares_before, squares_after) < least_squares)
		return (struct estimate){ NAN, NAN, NAN };
	step = noise_of_batches(mean_of(steps, NOISE_BATCHES), steps);
	return (struct estimate){ exp(step.value), exp(step.low),
				  exp(step.high) };
}

/** 1 or -1 for the one side of all `steady` batches that many others lie far
 * on. */
static int
side_of_outliers(const double steady[NOISE_BATCHES],
		 const double others[NOISE_BATCHES])
{
	double low = INFINITY;
	double high = -INFINITY;
	double far;
	unsigned int above = 0;
	unsigned int below = 0;

	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		low = fmin(low, steady[i]);
		high = fmax(high, steady[i]);
	}
	far = fmax(FAR_IN_RANGES * (high - low), FAR_SHARE * fabs(high));
	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		above += others[i] > high + far;
		below += others[i] < low - far;
	}
	if (MAX(above, below) < LEAST_SHIFTED_BATCHES || MIN(above, below) > 0)
		return 0;
	return above > 0 ? 1 : -1;
}

int
noise_shift(const double before[NOISE_BATCHES],
	    const double after[NOISE_BATCHES])
{
	const int side = side_of_outliers(before, after);

	return side != 0 ? side : -side_of_outliers(after, before);
}

static double
error_of_share_above(const double *values, size_t count, double limit)
{
	double batches[NOISE_BATCHES] = { 0 };

	for (size_t i = 0; i < NOISE_BATCHES; i++) {
		const size_t first = batch_start(count, i);
		const size_t end = batch_start(count, i + 1);

		for (size_t at = first; at < end; at++)
			batches[i] += values[at] > limit;
		batches[i] /= (double)(end - first);
	}
	return error_of_batches(batches);
}

/*
 * Woodruff's interval: the doubt is in what share of frames is slower. With
 * vsync, p99 leaps a whole period when that share passes 1%, and this interval
 * then spans the leap.
 */
struct estimate
noise_of_quantile(const double *values, size_t count, double share)
{
	double *copy = xcalloc(count + 1, sizeof(*copy));
	struct estimate estimate = { NAN, NAN, NAN };

	memcpy(copy, values, count * sizeof(*copy));
	estimate.value = stats_quantile(copy, count, share);
	if (count >= NOISE_LEAST_FRAMES) {
		const double reach =
			T_OF_BATCHES *
			fmax(error_of_share_above(values, count,
						  estimate.value),
			     sqrt(share * (1 - share) / (double)count));

		estimate.low =
			stats_quantile(copy, count, fmax(share - reach, 0));
		estimate.high =
			stats_quantile(copy, count, fmin(share + reach, 1));
	}
	free(copy);
	return estimate;
}

/* Student's t at 97.5%; within 1% from 4 degrees of freedom on. */
static double
student_reach(double freedom)
{
	return NORMAL_REACH + 2.4 / freedom + 3 / (freedom * freedom);
}

struct estimate
noise_of_runs(const struct estimate *runs, size_t count,
	      struct estimate *spread)
{
	const double n = (double)count;
	struct estimate mean = { count ? 0 : NAN, 0, 0 };
	double squares = 0;
	double reach;

	*spread = (struct estimate){ NAN, NAN, NAN };
	for (size_t i = 0; i < count; i++) {
		mean.value += runs[i].value / n;
		mean.low += (runs[i].low - runs[i].value) / n / sqrt(n);
		mean.high += (runs[i].high - runs[i].value) / n / sqrt(n);
		spread->low = fmin(spread->low, runs[i].value);
		spread->high = fmax(spread->high, runs[i].value);
	}
	for (size_t i = 0; i < count; i++)
		squares += pow(runs[i].value - mean.value, 2);

	/* With under five runs, their range is the narrower of the two. */
	reach = count > 1 ? student_reach(n - 1) * sqrt(squares / (n - 1) / n)
			  : 0;
	*spread = (struct estimate){ mean.value,
				     fmax(spread->low, mean.value - reach),
				     fmin(spread->high, mean.value + reach) };
	mean.low += mean.value;
	mean.high += mean.value;
	if (mean.low > spread->low)
		mean.low = spread->low;
	if (mean.high < spread->high)
		mean.high = spread->high;
	return mean;
}

/* The score interval of a quasi-Poisson count, which holds at 0 as well. */
struct estimate
noise_of_count(double count, double episode_size)
{
	const double spread = NORMAL_REACH * NORMAL_REACH * episode_size;
	const double centre = count + spread / 2;
	const double reach = sqrt(spread * count + spread * spread / 4);

	return (struct estimate){ count, fmax(centre - reach, 0),
				  centre + reach };
}

double
noise_chance_of_total(const int64_t *episodes, size_t count, double share,
		      int64_t total)
{
	double sum = 0;
	double squares = 0;
	double *chances;
	double below = 0;

	for (size_t i = 0; i < count; i++) {
		sum += (double)episodes[i];
		squares += pow((double)episodes[i], 2);
	}
	if (total <= 0)
		return 1;
	if ((double)total * (double)count > MOST_EXACT_STEPS ||
	    (double)total > MOST_EXACT_TOTAL)
		return erfc(((double)total - share * sum) /
			    sqrt(2 * share * (1 - share) * squares)) /
		       2;

	/* The chance of each total that falls short, one episode at a time. */
	chances = xcalloc((size_t)total, sizeof(*chances));
	chances[0] = 1;
	for (size_t i = 0; i < count; i++) {
		for (int64_t at = total - 1; at >= 0; at--)
			chances[at] =
				(1 - share) * chances[at] +
				(at >= episodes[i]
					 ? share * chances[at - episodes[i]]
					 : 0);
	}
	for (int64_t at = 0; at < total; at++)
		below += chances[at];
	free(chances);
	return 1 - below;
}
