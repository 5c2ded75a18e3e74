/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

/** Every figure is NAN when `count` is 0. */
struct distribution {
	size_t count;
	double mean_ms;
	double p50_ms;
	double p95_ms;
	double p99_ms;
	double max_ms;
};

struct frame_stats {
	size_t frames;
	double fps;      /* timed frames over their time */
	double low1_fps; /* 1000 / p99 */
	struct distribution frame_time;
};

/**
 * The Hyndman-Fan type 7 quantile, for `share` from 0 to 1, in linear time.
 * It reorders `values`. NAN when `count` is 0.
 */
double stats_quantile(double *values, size_t count, double share);

/** Reorders `values_ms`. */
struct distribution stats_distribution(double *values_ms, size_t count);
