/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "report/host/page/view.h"
#include "vpd/alloc.h"

#define MAX_BUCKETS 900U
#define NEIGHBOURS 8U /* on each side of a bad frame */
#define MAX_MEDIAN_SAMPLES 20011U

static size_t
row_count(const struct view *view)
{
	return view->surface->frames->row_count;
}

static int64_t
bucket_edge_ns(const struct view *view, size_t edge)
{
	const int64_t first_ns = vpd_column_get(view->ends, 0);
	const int64_t last_ns = vpd_column_get(view->ends, row_count(view) - 1);

	return first_ns + (int64_t)((double)(last_ns - first_ns) *
				    (double)edge / (double)view->bucket_count);
}

/** One past the bucket's last row. With no buckets, the first holds all. */
static size_t
bucket_end_row(const struct view *view, size_t bucket)
{
	if (bucket + 1 >= view->bucket_count)
		return row_count(view);
	return vpd_column_search(view->ends, bucket_edge_ns(view, bucket + 1));
}

static void
find_matches(struct view *view, const struct where *where)
{
	for (size_t row = 0; where && row < row_count(view); row++) {
		if (where_matches(where, view->analysis, view->surface, row) &&
		    view->match_total++ < VIEW_LISTED_FRAMES)
			ARRAY_APPEND(view->matches, view->match_count) = row;
	}
}

static void
keep_around(const struct view *view, bool *kept, size_t row, size_t reach)
{
	const size_t end = MIN(row + reach + 1, row_count(view));

	for (size_t at = row - MIN(row, reach); at < end; at++)
		kept[at] = true;
}

static void
keep_stalls(const struct view *view, bool *kept,
	    const struct ranked_stalls *ranking, size_t most)
{
	for (size_t i = 0; i < MIN(ranking->count, most); i++) {
		const struct stall *stall = ranking->list[i];

		keep_around(view, kept, stall->row,
			    i < most / 4 ? NEIGHBOURS : 0);
		kept[stall_spike_row(view->surface, stall)] = true;
	}
}

/* The quickest and the slowest frame of each bucket draw the envelope. */
static void
keep_extremes(const struct view *view, bool *kept)
{
	size_t row = 0;

	for (size_t bucket = 0; bucket < view->bucket_count; bucket++) {
		const size_t end = bucket_end_row(view, bucket);
		struct ranked quickest = { INFINITY, 0 };
		struct ranked slowest = { -INFINITY, 0 };

		for (; row < end; row++) {
			const double active_ms = view_active_ms(view, row);

			if (active_ms < quickest.score)
				quickest = (struct ranked){ active_ms, row };
			if (active_ms > slowest.score)
				slowest = (struct ranked){ active_ms, row };
		}
		kept[quickest.index] = true;
		kept[slowest.index] = true;
	}
}

static void
choose_rows(struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	bool *kept = xcalloc(row_count(view), sizeof(*kept));
	const size_t listed = MIN(VIEW_LISTED_FRAMES, view->bucket_count);

	if (view->bucket_count > 0) {
		kept[0] = true;
		kept[row_count(view) - 1] = true;
		keep_extremes(view, kept);
		keep_stalls(view, kept, &view->worst_stalls,
			    view->bucket_count);
		keep_stalls(view, kept, &view->worst_near_misses, listed);
		for (size_t i = 0; i < MIN(view->slowest.count, listed); i++)
			keep_around(view, kept, view->slowest.entries[i].index,
				    i < listed / 8 ? NEIGHBOURS : 0);
		for (size_t i = 0; i < MIN(surface->phase_count, listed); i++) {
			kept[surface->phases[i].first_row] = true;
			kept[view_typical_row(view, &surface->phases[i])] =
				true;
		}
		for (size_t i = 0; i < view->match_count; i++)
			kept[view->matches[i]] = true;
		for (size_t i = 0; i < view->metric_count; i++)
			kept[view->summaries[i].highest_row] = true;
	}
	for (size_t row = 0; row < row_count(view); row++) {
		if (kept[row] || view->bucket_count == 0)
			ARRAY_APPEND(view->kept_rows, view->kept_count) = row;
	}
	free(kept);
}

/*
 * The median of all frames, or of an even spread of them. The spread is
 * jittered, since frames come in patterns.
 */
static void
find_median(const struct view *view, const struct metric *metric,
	    struct metric_summary *summary)
{
	const size_t most = metric->kind == METRIC_GPU_FIGURE
				    ? MAX_MEDIAN_SAMPLES / 16
				    : MAX_MEDIAN_SAMPLES;
	const size_t stride = (row_count(view) + most - 1) / most;
	struct metric_reader reader =
		metric_reader(metric, view->analysis, view->surface);
	double *values = xcalloc(most, sizeof(*values));
	uint32_t scatter = 1;
	size_t count = 0;

	for (size_t row = 0; row + stride <= row_count(view); row += stride) {
		scatter = scatter * 1664525U + 1013904223U;
		values[count] =
			metric_read(&reader, row + (scatter >> 8) % stride);
		count += !isnan(values[count]) && count + 1 < most;
	}
	summary->typical = stats_quantile(values, count, 0.5);
	summary->is_in_most_frames = 2 * count * stride >= row_count(view);
	free(values);
}

static void
scan_metric(const struct view *view, const struct metric *metric,
	    struct metric_summary *summary)
{
	struct metric_reader reader =
		metric_reader(metric, view->analysis, view->surface);
	double sum = 0;
	size_t row = 0;

	for (size_t bucket = 0; row < row_count(view); bucket++) {
		const size_t end = bucket_end_row(view, bucket);
		const struct metric_range range =
			metric_read_range(&reader, row, end);

		row = MAX(row, end);
		if (range.count == 0)
			continue;
		summary->count += range.count;
		sum += range.sum;
		if (!(range.highest <= summary->highest)) {
			summary->highest = range.highest;
			summary->highest_row = range.highest_row;
		}
		if (summary->lows) {
			summary->lows[bucket] = range.lowest;
			summary->highs[bucket] = range.highest;
		}
	}
	summary->mean = sum / (double)summary->count;
}

/* Deriving one for each frame of a day would take minutes. */
static void
average_gpu_figure(const struct view *view, const struct metric *metric,
		   struct metric_summary *summary)
{
	for (size_t bucket = 0; bucket < view->bucket_count; bucket++) {
		summary->lows[bucket] =
			metric->scale *
			gpu_figure_between(&view->analysis->gpu, metric->id,
					   bucket_edge_ns(view, bucket),
					   bucket_edge_ns(view, bucket + 1));
		summary->highs[bucket] = summary->lows[bucket];
	}
}

static double *
unmeasured_buckets(size_t count)
{
	double *values = count ? xcalloc(count, sizeof(*values)) : NULL;

	for (size_t i = 0; i < count; i++)
		values[i] = NAN;
	return values;
}

static struct metric_summary
summarise(const struct view *view, const struct metric *metric)
{
	struct metric_summary summary = { .mean = NAN,
					  .typical = NAN,
					  .highest = NAN };

	if (metric->kind != METRIC_COUNTER &&
	    metric->kind != METRIC_FRAME_TIME &&
	    metric->kind != METRIC_LATENCY && metric->kind != METRIC_MISSED &&
	    metric->kind != METRIC_GPU_FIGURE)
		return summary;
	find_median(view, metric, &summary);
	summary.lows = unmeasured_buckets(view->bucket_count);
	summary.highs = unmeasured_buckets(view->bucket_count);
	if (metric->kind == METRIC_GPU_FIGURE)
		average_gpu_figure(view, metric, &summary);
	else
		scan_metric(view, metric, &summary);
	return summary;
}

void
view_digest(struct view *view, const struct where *where, size_t cell_budget)
{
	/* A bucket costs its envelope, two frames and a share of the stalls. */
	const size_t rows_per_bucket = 2 + 2 + 1 + 2 * NEIGHBOURS / 4 + 3;
	size_t row_budget;

	view->metrics =
		metric_list(view->analysis, view->surface, &view->metric_count);
	row_budget = cell_budget / (view->metric_count + PART_COUNT);
	if (row_count(view) > row_budget)
		view->bucket_count =
			MIN(row_budget / rows_per_bucket + 1, MAX_BUCKETS);

	view->summaries = xcalloc(view->metric_count, sizeof(*view->summaries));
	for (size_t i = 0; i < view->metric_count; i++)
		view->summaries[i] = summarise(view, &view->metrics[i]);
	find_matches(view, where);
	choose_rows(view);
}
