/* SPDX-License-Identifier: MIT */
#include "report/analysis/stats.h"

#include <math.h>
#include <stdint.h>

/* Hoare's selection. Afterwards nothing after `rank` is less than it. */
static void
select_rank(double *values, size_t count, size_t rank)
{
	ptrdiff_t low = 0;
	ptrdiff_t high = (ptrdiff_t)count - 1;
	uint32_t scatter = 1;

	while (low < high) {
		ptrdiff_t left = low;
		ptrdiff_t right = high;
		double pivot;

		/* A scattered pivot, as frame times come in patterns. */
		scatter = scatter * 1664525U + 1013904223U;
		pivot = values[(size_t)low +
			       scatter % (size_t)(high - low + 1)];
		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (values[right] > pivot)
				right--;
			if (left <= right) {
				const double moved = values[left];

				values[left++] = values[right];
				values[right--] = moved;
			}
		}
		if ((ptrdiff_t)rank <= right)
			high = right;
		else if ((ptrdiff_t)rank >= left)
			low = left;
		else
			return;
	}
}

double
stats_quantile(double *values, size_t count, double share)
{
	double position;
	double next;
	size_t rank;

	if (count == 0)
		return NAN;
	position = share * (double)(count - 1);
	rank = (size_t)position;
	select_rank(values, count, rank);
	if (rank + 1 == count)
		return values[rank];

	next = values[rank + 1];
	for (size_t i = rank + 2; i < count; i++)
		next = values[i] < next ? values[i] : next;
	return values[rank] + (position - (double)rank) * (next - values[rank]);
}

struct distribution
stats_distribution(double *values_ms, size_t count)
{
	double sum_ms = 0;
	double max_ms = count ? values_ms[0] : NAN;
	struct distribution result = { .count = count };

	for (size_t i = 0; i < count; i++) {
		sum_ms += values_ms[i];
		max_ms = values_ms[i] > max_ms ? values_ms[i] : max_ms;
	}
	result.mean_ms = count ? sum_ms / (double)count : NAN;
	result.max_ms = max_ms;
	result.p50_ms = stats_quantile(values_ms, count, 0.5);
	result.p95_ms = stats_quantile(values_ms, count, 0.95);
	result.p99_ms = stats_quantile(values_ms, count, 0.99);
	return result;
}
