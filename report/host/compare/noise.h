/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * How far a run's figures could lie from where they do by chance. A slow frame
 * makes the next one likelier to be slow, so these never treat frames as
 * independent: they cut the run into stretches, and look at how those differ.
 */

#define NOISE_BATCHES 10U
#define NOISE_LEAST_FRAMES 100U

/** A figure and its 95% interval, whose ends are NAN where it has none. */
struct estimate {
	double value;
	double low;
	double high;
};

/** `value` is of the whole run. It has no interval if a batch is NAN. */
struct estimate noise_of_batches(double value,
				 const double batches[NOISE_BATCHES]);

/** The means of equal runs of `values`. All NAN if there are too few. */
void noise_batch_means(const double *values, size_t count,
		       double batches[NOISE_BATCHES]);

/**
 * For two runs of one script, whose scenes differ far more than the runs do:
 * after over before, from their batches in pairs. All NAN unless those rise
 * and fall together.
 */
struct estimate noise_of_paired_ratio(const double before[NOISE_BATCHES],
				      const double after[NOISE_BATCHES]);

/**
 * 1 if a good part of `after` lies far above all of a steady `before`, or a
 * good part of `before` far below a steady `after`; -1 the other way; else 0.
 * A run that changes half-way has too wide an interval to show that.
 */
int noise_shift(const double before[NOISE_BATCHES],
		const double after[NOISE_BATCHES]);

/** `values` are in order of time, here and below. */
struct estimate noise_of_mean(const double *values, size_t count);
struct estimate noise_of_quantile(const double *values, size_t count,
				  double share);

/**
 * The mean of several runs' estimates. Its interval also covers `spread`, which
 * is how far their values let that mean lie. All NAN for no runs.
 */
struct estimate noise_of_runs(const struct estimate *runs, size_t count,
			      struct estimate *spread);

/** For events that come in episodes of about this size. */
struct estimate noise_of_count(double count, double episode_size);

/**
 * The chance that one side gets `total` or more, if each of these episodes
 * falls on it by the chance `share`.
 */
double noise_chance_of_total(const int64_t *episodes, size_t count,
			     double share, int64_t total);
