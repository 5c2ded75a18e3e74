/* SPDX-License-Identifier: MIT */
/* Busy time from counted intervals and from polls, with its error. */
#include <math.h>
#include <string.h>

#include "report/analysis/gpu/index.h"
#include "report/analysis/stats.h"

#define Z_95 1.96
#define PERIOD_SAMPLE_GAPS 255

/*
 * The variance that a change between two polls adds, in squared gaps. An edge
 * of a long burst lies anywhere in the gap. Next to a state that one poll
 * alone saw, bursts are as short as the gaps and some go unseen; this weight
 * makes the sum binomial where the polls are independent.
 */
#define EDGE_VARIANCE (1.0 / 12)
#define FLICKER_VARIANCE (2.0 / 3)

#define EVERY_UNIT 0xff

static int64_t
poll_period_ns(const struct vpd_stream *stream, const struct vpd_column *time)
{
	const double rate_hz = vpd_stream_number(stream, VPD_KEY_POLL_HZ, 0);
	double gaps_ns[PERIOD_SAMPLE_GAPS];
	size_t count = 0;

	if (rate_hz >= 1.0 / 3600)
		return (int64_t)((double)NS_PER_S / rate_hz);
	for (size_t row = 1;
	     time && row < time->count && count < PERIOD_SAMPLE_GAPS; row++) {
		if (vpd_column_get(time, row - 1) != VPD_NONE)
			gaps_ns[count++] =
				(double)vpd_column_get(time, row) -
				(double)vpd_column_get(time, row - 1);
	}
	return count ? (int64_t)stats_quantile(gaps_ns, count, 0.5) : 0;
}

void
gpu_core_init(struct gpu_core *core, const struct vpd_stream *stream)
{
	const struct vpd_table *polls =
		vpd_stream_table(stream, VPD_TABLE_GPU_POLLS);

	core->stream = stream;
	core->polls_only_units =
		stream && strcmp(vpd_stream_get(stream, VPD_KEY_DRIVER, ""),
				 "etnaviv") == 0;
	gpu_series_init(&core->intervals,
			vpd_stream_table(stream, VPD_TABLE_GPU_INTERVALS));
	core->polls.time = vpd_table_column(polls, VPD_TIME);
	core->polls.units = vpd_table_column(polls, VPD_GPU_UNITS);
	core->polls.every_unit_means_none =
		stream &&
		strcmp(vpd_stream_get(stream, VPD_KEY_DRIVER, ""), "galcore") ==
			0 &&
		!vpd_stream_get(stream, VPD_KEY_UNIT_BITS, NULL);
	core->polls.period_ns = poll_period_ns(stream, core->polls.time);
}

/** 1 or 0, or -1 if that poll does not say. */
static int
poll_state(const struct gpu_polls *polls, size_t row, int64_t unit)
{
	const int64_t units = vpd_column_get(polls->units, row);

	if (units == VPD_NONE ||
	    (unit != VPD_GPU_WORKING && (units & VPD_GPU_UNITS_UNREAD)))
		return -1;
	if (polls->every_unit_means_none && units == EVERY_UNIT)
		return 0;
	return (units & unit) != 0;
}

static double
change_variance(const struct gpu_polls *polls, size_t later, int64_t unit)
{
	const bool flickers =
		(later >= 2 && poll_state(polls, later - 2, unit) ==
				       poll_state(polls, later, unit)) ||
		poll_state(polls, later + 1, unit) ==
			poll_state(polls, later - 1, unit);

	return flickers ? FLICKER_VARIANCE : EDGE_VARIANCE;
}

static double
overlap_ns(int64_t from_ns, int64_t to_ns, int64_t start_ns, int64_t end_ns)
{
	return (double)MAX(MIN(to_ns, end_ns) - MAX(from_ns, start_ns), 0);
}

/* Each poll stands for the time up to half way to its neighbours. */
static void
add_polls(struct gpu_tally *tally, const struct gpu_polls *polls, int64_t unit,
	  int64_t start_ns, int64_t end_ns)
{
	if (!polls->time || end_ns <= start_ns)
		return;
	for (size_t row = MAX(vpd_column_search(polls->time, start_ns + 1), 1);
	     row < polls->time->count; row++) {
		const int64_t from_ns = vpd_column_get(polls->time, row - 1);
		const int64_t to_ns = vpd_column_get(polls->time, row);
		const int before = poll_state(polls, row - 1, unit);
		const int after = poll_state(polls, row, unit);
		int64_t gap_ns;
		double first_ns;
		double second_ns;

		if (from_ns >= end_ns)
			break;
		if (from_ns == VPD_NONE || before < 0 || after < 0)
			continue;
		gap_ns = to_ns - from_ns;
		if (gap_ns > GPU_POLL_GAP_NS &&
		    gap_ns / GPU_POLL_GAP_PERIODS > polls->period_ns)
			continue;
		first_ns = overlap_ns(from_ns, from_ns + gap_ns / 2, start_ns,
				      end_ns);
		second_ns = overlap_ns(from_ns + gap_ns / 2, to_ns, start_ns,
				       end_ns);
		tally->covered_ns += first_ns + second_ns;
		tally->polled_ns += first_ns + second_ns;
		tally->busy_ns += before * first_ns + after * second_ns;
		if (before != after)
			tally->variance += change_variance(polls, row, unit) *
					   (double)gap_ns *
					   (first_ns + second_ns);
	}
}

/* The part of a row's work that lies in the stretch, as polls best place it. */
static double
share_inside(const struct gpu_walk *walk, const struct gpu_polls *polls)
{
	const struct gpu_row *row = &walk->row;
	const int64_t length_ns = row->end_ns - row->start_ns;
	const int64_t start_ns = MAX(row->start_ns, walk->start_ns);
	struct gpu_tally whole = { 0 };
	struct gpu_tally inside = { 0 };

	if (walk->overlap_ns < length_ns && length_ns < GPU_PLACED_ROW_NS)
		add_polls(&whole, polls, VPD_GPU_WORKING, row->start_ns,
			  row->end_ns);
	if (whole.busy_ns <= 0)
		return (double)walk->overlap_ns / (double)length_ns;
	add_polls(&inside, polls, VPD_GPU_WORKING, start_ns,
		  start_ns + walk->overlap_ns);
	return inside.busy_ns / whole.busy_ns;
}

/* The row's work may lie anywhere in it, which bounds the part inside. */
static void
add_interval(struct gpu_tally *tally, const struct gpu_walk *walk,
	     const struct gpu_polls *polls)
{
	const double length_ns =
		(double)(walk->row.end_ns - walk->row.start_ns);
	const double inside_ns = (double)walk->overlap_ns;
	const double busy_ns = (double)walk->row.busy_ns;
	const double most_ns = fmin(busy_ns, inside_ns);
	const double least_ns = fmax(busy_ns - (length_ns - inside_ns), 0);
	const double likely_ns = fmax(
		fmin(busy_ns * share_inside(walk, polls), most_ns), least_ns);
	const bool is_upper_bound = walk->row.flags & VPD_READING_UPPER_BOUND;

	tally->covered_ns += inside_ns;
	tally->busy_ns += likely_ns;
	tally->bound_ns += fmax(most_ns - likely_ns,
				likely_ns - (is_upper_bound ? 0 : least_ns));
}

/* Polls fill in wherever there is no interval. */
static struct gpu_tally
tally_readings(const struct gpu_series *series, const struct gpu_polls *polls,
	       int64_t start_ns, int64_t end_ns)
{
	struct gpu_walk walk = gpu_walk_start(series, start_ns, end_ns);
	struct gpu_tally tally = { 0 };
	int64_t reached_ns = start_ns;

	while (gpu_walk_next(&walk)) {
		if (walk.row.busy_ns == VPD_NONE)
			continue;
		add_polls(&tally, polls, VPD_GPU_WORKING, reached_ns,
			  walk.row.start_ns);
		add_interval(&tally, &walk, polls);
		reached_ns = walk.row.end_ns;
	}
	add_polls(&tally, polls, VPD_GPU_WORKING, reached_ns, end_ns);
	/* A burst shorter than a gap may have passed unseen. */
	tally.variance += pow(
		fmin(tally.polled_ns, (double)polls->period_ns) / 2 / Z_95, 2);
	return tally;
}

struct gpu_tally
gpu_series_tally(const struct gpu_series *series, int64_t start_ns,
		 int64_t end_ns)
{
	static const struct gpu_polls no_polls;

	return tally_readings(series, &no_polls, start_ns, end_ns);
}

struct gpu_tally
gpu_core_tally(const struct gpu_core *core, int64_t start_ns, int64_t end_ns)
{
	if (core->polls_only_units)
		return gpu_series_tally(&core->intervals, start_ns, end_ns);
	return tally_readings(&core->intervals, &core->polls, start_ns, end_ns);
}

double
gpu_tally_error_ns(const struct gpu_tally *tally)
{
	return tally->bound_ns + Z_95 * sqrt(tally->variance);
}

double
gpu_tally_percent(const struct gpu_tally *tally)
{
	if (tally->covered_ns <= 0)
		return NAN;
	return fmin(100 * tally->busy_ns / tally->covered_ns, 100);
}

struct gpu_tally
gpu_unit_tally(const struct gpu_core *core, int64_t unit, int64_t start_ns,
	       int64_t end_ns)
{
	struct gpu_tally tally = { 0 };

	add_polls(&tally, &core->polls, unit, start_ns, end_ns);
	return tally;
}
