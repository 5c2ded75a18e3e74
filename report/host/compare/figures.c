/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/words.h"
#include "report/host/compare/compare.h"
#include "report/host/page/view.h"
#include "report/metric.h"
#include "vpd/alloc.h"

/*
 * One run cannot show what differs between starts of a program, such as where
 * its memory lies. So two intervals must also be this far apart.
 */
#define MARGIN_SHARE 0.05
#define MARGIN_PERCENT_POINTS 1.0
#define IDLE_GAP_MS 250
#define SECONDS_PER_MINUTE 60.0

enum direction {
	HIGHER_IS_BETTER,
	LOWER_IS_BETTER,
	NEITHER_IS_BETTER,
};

static enum change
judge(const struct difference *difference, enum direction direction,
      double least_margin)
{
	const struct estimate *before = &difference->runs[RUN_BEFORE];
	const struct estimate *after = &difference->runs[RUN_AFTER];
	const double margin =
		fmax(least_margin, MARGIN_SHARE * fmin(fabs(before->value),
						       fabs(after->value)));
	const struct estimate *ratio = &difference->paired_ratio;
	const bool paired = difference_is_paired(difference);
	const double change = after->value - before->value;
	const bool rose = after->low - before->high > margin ||
			  (change > margin &&
			   (difference->shift > 0 ||
			    (paired && ratio->low > 1 + MARGIN_SHARE)));
	const bool fell = before->low - after->high > margin ||
			  (-change > margin &&
			   (difference->shift < 0 ||
			    (paired && 1 / ratio->high > 1 + MARGIN_SHARE)));

	if (isnan(before->value) || isnan(after->value))
		return CHANGE_NOT_MEASURED;
	if (isnan(before->low) || isnan(after->low))
		return CHANGE_UNTESTED;
	if (!rose && !fell)
		return CHANGE_WITHIN_NOISE;
	if (direction == NEITHER_IS_BETTER)
		return rose ? CHANGE_HIGHER : CHANGE_LOWER;
	return rose == (direction == HIGHER_IS_BETTER) ? CHANGE_BETTER
						       : CHANGE_WORSE;
}

static void
add(struct difference_list *list, struct difference difference,
    enum direction direction, double least_margin)
{
	const double most = strcmp(difference.unit, "%") == 0 ? 100 : INFINITY;

	for (size_t run = 0; run < RUN_COUNT; run++) {
		struct estimate *estimate = &difference.runs[run];

		if (estimate->low < 0 && estimate->value >= 0)
			estimate->low = 0;
		if (estimate->high > most)
			estimate->high = most;
	}
	difference.finding = judge(&difference, direction, least_margin);
	ARRAY_APPEND(list->items, list->count) = difference;
}

static void
weigh_batches(struct difference *difference, const double before[NOISE_BATCHES],
	      const double after[NOISE_BATCHES])
{
	difference->paired_ratio = noise_of_paired_ratio(before, after);
	difference->shift = noise_shift(before, after);
}

static struct estimate
scaled(struct estimate estimate, double scale)
{
	return (struct estimate){ estimate.value * scale, estimate.low * scale,
				  estimate.high * scale };
}

static double *
active_values(const struct analysis *analysis,
	      const struct surface_analysis *surface, const char *name,
	      size_t *count)
{
	double *values = xcalloc(surface->frames->row_count, sizeof(*values));
	struct metric_reader reader;
	struct metric metric;

	metric_from_name(name, &metric);
	reader = metric_reader(&metric, analysis, surface);
	*count = 0;
	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const double value = metric_read(&reader, row);

		if (!isnan(value) &&
		    !(surface->flags[row] & (FRAME_IDLE | FRAME_PAUSE)))
			values[(*count)++] = value;
	}
	return values;
}

double *
active_frame_times_ms(const struct surface_analysis *surface, size_t *count)
{
	return active_values(NULL, surface, "frame_ms", count);
}

/* The error is taken as a factor, so that a wide interval stays finite. */
static struct estimate
rate_of(struct estimate mean_ms)
{
	const double rate = mean_ms.value > 0 ? 1e3 / mean_ms.value : NAN;
	const double factor = exp(mean_ms.high / mean_ms.value - 1);

	return (struct estimate){ rate, rate / factor, rate * factor };
}

/** Frames a second in equal stretches of time. NAN for too few frames. */
static void
rates_by_time(const double *times_ms, size_t count, double rates[NOISE_BATCHES])
{
	double batch_ms = 0;
	double clock_ms = 0;

	for (size_t i = 0; i < count; i++)
		batch_ms += fmax(times_ms[i], 0) / NOISE_BATCHES;
	for (size_t i = 0; i < NOISE_BATCHES; i++)
		rates[i] = count < NOISE_LEAST_FRAMES ? NAN : 0;
	for (size_t i = 0; i < count && batch_ms > 0; i++) {
		rates[(size_t)fmin(clock_ms / batch_ms, NOISE_BATCHES - 1)] +=
			1e3 / batch_ms;
		clock_ms += fmax(times_ms[i], 0);
	}
}

struct frame_times {
	double *ms;
	size_t count;
};

static struct difference
difference_in_rate(const struct frame_times times[RUN_COUNT])
{
	struct difference rate = { .key = "fps",
				   .title = "Frame rate",
				   .unit = "fps" };
	double rates[RUN_COUNT][NOISE_BATCHES];
	double means_ms[RUN_COUNT][NOISE_BATCHES];
	struct estimate by_frames;

	for (size_t run = 0; run < RUN_COUNT; run++) {
		rate.runs[run] =
			rate_of(noise_of_mean(times[run].ms, times[run].count));
		rates_by_time(times[run].ms, times[run].count, rates[run]);
		noise_batch_means(times[run].ms, times[run].count,
				  means_ms[run]);
	}
	weigh_batches(&rate, rates[RUN_BEFORE], rates[RUN_AFTER]);

	/* A script's scenes last either so many seconds or so many frames. */
	by_frames = noise_of_paired_ratio(means_ms[RUN_AFTER],
					  means_ms[RUN_BEFORE]);
	if (!difference_is_paired(&rate) ||
	    by_frames.high / by_frames.low <
		    rate.paired_ratio.high / rate.paired_ratio.low)
		rate.paired_ratio = by_frames;
	return rate;
}

/* In step with a display, jitter under half a period changes nothing shown. */
static double
jitter_margin_ms(const struct surface_pair *pair)
{
	double margin_ms = INFINITY;

	for (size_t run = 0; run < RUN_COUNT; run++) {
		const struct surface_analysis *surface = pair->runs[run];

		if (surface->pacing == PACING_UNLOCKED ||
		    !(surface->refresh_hz > 0))
			return 0;
		margin_ms = fmin(margin_ms, 1e3 / surface->refresh_hz / 2);
	}
	return margin_ms;
}

static void
compare_frame_times(struct surface_pair *pair)
{
	static const double shares[] = { 0.5, 0.95, 0.99 };
	struct difference quantiles[] = {
		{ .key = "p50_ms", .title = "Median frame", .unit = "ms" },
		{ .key = "p95_ms", .title = "95th percentile", .unit = "ms" },
		{ .key = "p99_ms", .title = "99th percentile", .unit = "ms" },
	};
	struct difference longest = { .key = "max_ms",
				      .title = "Longest frame",
				      .unit = "ms" };
	struct frame_times times[RUN_COUNT];
	bool on_demand = false;

	for (size_t run = 0; run < RUN_COUNT; run++) {
		const struct surface_analysis *surface = pair->runs[run];
		size_t count;
		double *times_ms = active_frame_times_ms(surface, &count);

		times[run] = (struct frame_times){ times_ms, count };
		for (size_t i = 0; i < ARRAY_LENGTH(shares); i++)
			quantiles[i].runs[run] =
				noise_of_quantile(times_ms, count, shares[i]);
		longest.runs[run] =
			(struct estimate){ surface->active.frame_time.max_ms,
					   NAN, NAN };
		on_demand |= surface->pacing == PACING_ON_DEMAND;
	}
	add(&pair->figures, difference_in_rate(times),
	    on_demand ? NEITHER_IS_BETTER : HIGHER_IS_BETTER, 0);
	for (size_t i = 0; i < ARRAY_LENGTH(shares); i++)
		add(&pair->figures, quantiles[i], LOWER_IS_BETTER,
		    jitter_margin_ms(pair));
	add(&pair->figures, longest, LOWER_IS_BETTER, 0);
	free(times[RUN_BEFORE].ms);
	free(times[RUN_AFTER].ms);
}

/** From each commit to the next, less the gaps in which the client was idle. */
static struct frame_times
commit_times(const struct vpd_stream *client)
{
	const struct vpd_table *events =
		vpd_stream_table(client, VPD_TABLE_CLIENT_EVENTS);
	struct frame_times times = { 0 };
	double previous_ms = NAN;

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const double time_ms =
			ms_from_ns(vpd_table_get(events, VPD_TIME, row));

		if (vpd_table_get(events, VPD_KIND, row) != VPD_CLIENT_COMMIT)
			continue;
		if (time_ms - previous_ms < IDLE_GAP_MS)
			ARRAY_APPEND(times.ms, times.count) =
				time_ms - previous_ms;
		previous_ms = time_ms;
	}
	return times;
}

void
compare_commits(struct comparison *comparison,
		const struct vpd_stream *const clients[RUN_COUNT])
{
	const struct frame_times times[RUN_COUNT] = {
		commit_times(clients[RUN_BEFORE]),
		commit_times(clients[RUN_AFTER])
	};

	if (MIN(times[RUN_BEFORE].count, times[RUN_AFTER].count) >=
	    NOISE_LEAST_FRAMES) {
		struct difference rate = difference_in_rate(times);
		char *name = printable_copy(vpd_stream_get(
			clients[RUN_AFTER], VPD_KEY_PROCESS, ""));

		comparison->client_names[comparison->clients.count] = name;
		rate.key = rate.title = name;
		add(&comparison->clients, rate, HIGHER_IS_BETTER, 0);
	}
	free(times[RUN_BEFORE].ms);
	free(times[RUN_AFTER].ms);
}

/** Where a frame lies in the run, from 0 to NOISE_WINDOWS. */
static double
window_of(const struct surface_analysis *surface, size_t row)
{
	const struct vpd_column *ends =
		vpd_table_column(surface->frames, VPD_TIME);
	const int64_t first_ns = vpd_column_get(ends, 0);
	const int64_t span_ns =
		vpd_column_get(ends, surface->frames->row_count - 1) - first_ns;

	return NOISE_WINDOWS * (double)(vpd_column_get(ends, row) - first_ns) /
	       (double)MAX(span_ns + 1, 1);
}

/** Of the misses with this cause; CAUSE_COUNT stands for any. */
static double
dispersion_of_misses(const struct surface_analysis *surface, enum cause cause)
{
	double windows[NOISE_WINDOWS] = { 0 };

	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];

		if (cause == CAUSE_COUNT || cause == stall->cause)
			windows[MIN((size_t)window_of(surface, stall->row),
				    NOISE_WINDOWS - 1)] += stall->missed;
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		const double from = window_of(surface, phase->first_row);
		const double to = window_of(surface, phase->end_row - 1);

		if (phase->missed_vblanks <= 0 || to <= from ||
		    (cause != CAUSE_COUNT && cause != phase->cause))
			continue;
		for (size_t at = (size_t)from;
		     (double)at < fmin(to, NOISE_WINDOWS); at++)
			windows[at] += (double)phase->missed_vblanks *
				       (fmin(to, (double)at + 1) -
					fmax(from, (double)at)) /
				       (to - from);
	}
	return noise_dispersion(windows);
}

/* Were the runs alike, the one with no misses could have had a cluster too. */
static struct difference
difference_in_misses(const struct surface_pair *pair, enum cause cause)
{
	const double dispersion =
		fmax(dispersion_of_misses(pair->runs[RUN_BEFORE], cause),
		     dispersion_of_misses(pair->runs[RUN_AFTER], cause));
	struct difference misses = { .key = "missed_vblanks_per_minute",
				     .title = "Missed vblanks",
				     .unit = "/min" };

	for (size_t run = 0; run < RUN_COUNT; run++) {
		const struct surface_analysis *surface = pair->runs[run];
		const struct distribution *times = &surface->active.frame_time;
		const double active_s =
			(double)times->count * times->mean_ms / 1e3;
		const int64_t count = cause == CAUSE_COUNT
					      ? surface->missed_vblanks
					      : surface->missed_by_cause[cause];

		misses.runs[run] = scaled(
			noise_of_count((double)count, dispersion),
			surface->missed_vblanks != VPD_NONE && active_s > 0
				? SECONDS_PER_MINUTE / active_s
				: NAN);
		if (times->count < NOISE_LEAST_FRAMES)
			misses.runs[run].low = misses.runs[run].high = NAN;
	}
	return misses;
}

static void
compare_misses(struct surface_pair *pair)
{
	add(&pair->figures, difference_in_misses(pair, CAUSE_COUNT),
	    LOWER_IS_BETTER, 0);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		struct difference misses;

		if (pair->runs[RUN_BEFORE]->missed_by_cause[cause] <= 0 &&
		    pair->runs[RUN_AFTER]->missed_by_cause[cause] <= 0)
			continue;
		misses = difference_in_misses(pair, cause);
		misses.key = misses.title = causes[cause].name;
		add(&pair->causes, misses, LOWER_IS_BETTER, 0);
	}
}

/* These explain a change, and are not one themselves. */
static const struct {
	const char *metric;
	const char *key;
	const char *title;
	const char *unit;
} means[] = {
	{ "latency", "mean_latency_ms", "Mean latency", "ms" },
	{ "cpu", "mean_cpu_ms", "CPU time a frame", "ms" },
	{ "gpu_busy", "mean_gpu_ms", "GPU time a frame", "ms" },
	{ "draw_calls", "mean_draw_calls", "Draw calls a frame", "" },
	{ "triangles", "mean_triangles", "Triangles a frame", "" },
	{ "upload_bytes", "mean_upload_bytes", "Upload a frame", "bytes" },
};

static bool
is_in_either_run(const struct difference *difference)
{
	return fabs(difference->runs[RUN_BEFORE].value) > 0 ||
	       fabs(difference->runs[RUN_AFTER].value) > 0;
}

void
compare_frames(struct surface_pair *pair,
	       const struct analysis *const runs[RUN_COUNT])
{
	compare_frame_times(pair);
	compare_misses(pair);
	for (size_t i = 0; i < ARRAY_LENGTH(means); i++) {
		struct difference mean = { .key = means[i].key,
					   .title = means[i].title,
					   .unit = means[i].unit };
		double batches[RUN_COUNT][NOISE_BATCHES];

		for (size_t run = 0; run < RUN_COUNT; run++) {
			size_t count;
			double *values =
				active_values(runs[run], pair->runs[run],
					      means[i].metric, &count);

			mean.runs[run] = noise_of_mean(values, count);
			noise_batch_means(values, count, batches[run]);
			free(values);
		}
		weigh_batches(&mean, batches[RUN_BEFORE], batches[RUN_AFTER]);
		if (is_in_either_run(&mean))
			add(&pair->figures, mean, NEITHER_IS_BETTER, 0);
	}
}

static struct estimate
gpu_estimate(const struct analysis *analysis, uint32_t id,
	     double batches[NOISE_BATCHES])
{
	const struct gpu_analysis *gpu = &analysis->gpu;
	const int64_t first_ns = first_time_ns(analysis);
	const int64_t batch_ns = (analysis->end_ns - first_ns) / NOISE_BATCHES;
	double value = NAN;

	for (size_t i = 0; i < gpu->figure_count; i++) {
		if (gpu->figures[i].counter->id == id)
			value = gpu->figures[i].value;
	}
	for (int64_t i = 0; i < NOISE_BATCHES; i++) {
		const int64_t start_ns = first_ns + i * batch_ns;

		batches[i] = gpu_figure_between(gpu, id, start_ns,
						start_ns + batch_ns);
	}
	return noise_of_batches(value, batches);
}

void
compare_gpu(struct comparison *comparison)
{
	for (size_t i = 0; i < vpd_counter_count; i++) {
		const struct vpd_counter *counter = &vpd_counters[i];
		const struct metric metric = metric_from_counter(counter->id);
		struct difference figure = { .key = counter->name,
					     .title = counter->name,
					     .unit = metric.unit };
		double batches[RUN_COUNT][NOISE_BATCHES];

		if (metric.kind != METRIC_GPU_FIGURE)
			continue;
		for (size_t run = 0; run < RUN_COUNT; run++)
			figure.runs[run] =
				scaled(gpu_estimate(comparison->runs[run],
						    counter->id, batches[run]),
				       metric.scale);
		weigh_batches(&figure, batches[RUN_BEFORE], batches[RUN_AFTER]);
		if (is_in_either_run(&figure))
			add(&comparison->gpu, figure, NEITHER_IS_BETTER,
			    counter->unit == VPD_UNIT_PERCENT
				    ? MARGIN_PERCENT_POINTS
				    : 0);
	}
}
