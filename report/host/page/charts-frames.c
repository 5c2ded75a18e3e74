/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <string.h>

#include "report/host/page/charts.h"
#include "report/marks.h"

#define MAIN_PLOT_HEIGHT 340
#define HEADROOM 1.12
/* Past this many usual frames, a spike would flatten a linear chart. */
#define LINEAR_RANGE 8
#define LABEL_CHARACTERS 140 /* across the plot */
#define MARKER_COLUMNS 180
#define LEAST_UNITS_OF_TIME 8
#define MINUTE_S 60
#define HOUR_S 3600
#define MISS_BARS 72U
/* Fewer are easily read from the chart of frame times. */
#define LEAST_CHARTED_STALLS 40U
#define HISTOGRAM_BINS 160U
#define LEAST_FRAME_MS 0.001

struct axis
time_axis(const struct analysis *analysis)
{
	struct axis axis = {
		.label = "seconds from the start",
		.low = s_from_ns(first_time_ns(analysis) - analysis->start_ns),
		.high = s_from_ns(analysis->end_ns - analysis->start_ns),
	};

	if (axis.high - axis.low > LEAST_UNITS_OF_TIME * HOUR_S) {
		axis.label = "hours from the start";
		axis.tic_unit = HOUR_S;
	} else if (axis.high - axis.low > LEAST_UNITS_OF_TIME * MINUTE_S) {
		axis.label = "minutes from the start";
		axis.tic_unit = MINUTE_S;
	}
	return axis;
}

static double
share_of_axis(const struct axis *axis, double value)
{
	if (axis->logarithmic)
		return log(value / axis->low) / log(axis->high / axis->low);
	return (value - axis->low) / (axis->high - axis->low);
}

void
chart_refresh_multiples(struct chart *chart, enum annotation_kind kind,
			const struct axis *axis, double refresh_hz)
{
	const double least_spacing = 0.065;
	double previous_share = -1;

	for (int multiple = 1; refresh_hz > 0 && multiple <= LINEAR_RANGE;
	     multiple++) {
		const double time_ms = multiple * 1e3 / refresh_hz;
		const double share = share_of_axis(axis, time_ms);

		if (share < 0)
			continue;
		if (share > 1 || share - previous_share < least_spacing)
			return;
		chart_annotate(chart, kind, time_ms, 0, "%d vblank%s", multiple,
			       multiple == 1 ? "" : "s");
		previous_share = share;
	}
}

double
usual_frame_ms(const struct surface_analysis *surface)
{
	const double median_ms =
		fmax(surface->active.frame_time.p50_ms, LEAST_FRAME_MS);

	if (surface->pacing == PACING_UNLOCKED || !(surface->refresh_hz > 0))
		return median_ms;
	return fmax(median_ms, 1e3 / surface->refresh_hz);
}

static struct axis
frame_time_axis(double usual, double highest_ms)
{
	if (highest_ms <= LINEAR_RANGE * usual)
		return (struct axis){
			.label = "ms",
			.high = HEADROOM * fmax(highest_ms, 1.5 * usual),
		};
	return (struct axis){
		.label = "ms (log scale)",
		.low = fmax(usual / 4, highest_ms / 1e5),
		.high = highest_ms * 1.4,
		.logarithmic = true,
	};
}

static struct thinner
add_markers(struct chart *chart, const char *title, struct mark mark)
{
	struct series *series =
		chart_add_series(chart, SERIES_MARKERS, title, mark.colour);

	series->mark = mark;
	return thinner(series, &chart->x, MARKER_COLUMNS);
}

static void
add_frames(struct chart *chart, const struct view *view)
{
	struct thinner line =
		thinner(chart_add_series(chart, SERIES_LINE, "frame time",
					 COLOUR_SLATE),
			&chart->x, CHART_COLUMNS);
	struct thinner after_idle =
		add_markers(chart, "after idle time",
			    (struct mark){ COLOUR_GREY, MARKER_DOT });

	for (size_t row = 0; row < view->surface->frames->row_count; row++) {
		const uint8_t flags = view->surface->flags[row];
		const double time_s = view_time_s(view, row);
		const double active_ms = view_active_ms(view, row);

		if (flags & (FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP))
			thinner_add(&line, time_s, NAN);
		thinner_add(flags & (FRAME_IDLE | FRAME_PAUSE) ? &after_idle
							       : &line,
			    time_s, active_ms);
	}
	thinner_flush(&line);
	thinner_flush(&after_idle);
}

static void
add_stalls(struct chart *chart, const struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	struct thinner near = add_markers(
		chart, "near miss", (struct mark){ COLOUR_GREY, MARKER_RING });
	struct thinner by_cause[CAUSE_COUNT];

	for (size_t i = 0; i < surface->near_miss_count; i++) {
		const size_t row = surface->near_misses[i].row;

		thinner_add(&near, view_time_s(view, row),
			    view_active_ms(view, row));
	}
	thinner_flush(&near);

	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		by_cause[cause] = add_markers(chart, causes[cause].name,
					      cause_marks[cause]);
	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		const size_t row = stall_spike_row(view->surface, stall);

		thinner_add(&by_cause[stall->cause], view_time_s(view, row),
			    row == stall->row ? ms_from_ns(stall->length_ns)
					      : view_active_ms(view, row));
	}
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		thinner_flush(&by_cause[cause]);
}

static void
shade_slow_phases(struct chart *chart, const struct view *view)
{
	const double labelled_s = (chart->x.high - chart->x.low) / 6;
	const double visible_s = (chart->x.high - chart->x.low) / CHART_COLUMNS;

	for (size_t i = 0; i < view->surface->phase_count; i++) {
		const struct phase *phase = &view->surface->phases[i];
		const double from_s = view_time_s(view, phase->first_row);
		const double to_s = view_time_s(view, phase->end_row - 1);

		if (phase->missed_vblanks <= 0 || !(to_s - from_s > visible_s))
			continue;
		if (to_s - from_s < labelled_s)
			chart_annotate(chart, ANNOTATION_BAND, from_s, to_s,
				       "%s", "");
		else
			chart_annotate(chart, ANNOTATION_BAND, from_s, to_s,
				       "%.0f fps: %s", phase->fps,
				       causes[phase->cause].name);
	}
}

/* Marks that crowd get no label, and then no line. */
static void
add_marks(struct chart *chart, const struct analysis *analysis)
{
	const struct marks *marks = analysis->marks;
	const double character_s =
		(chart->x.high - chart->x.low) / LABEL_CHARACTERS;

	for (size_t i = 0; marks && i < marks->count; i++) {
		const char *name = marks->names[marks->list[i].name];
		const double from_s =
			fmax(analysis_seconds(analysis, marks->list[i].time_ns),
			     chart->x.low);
		const double to_s =
			i + 1 < marks->count
				? fmin(analysis_seconds(
					       analysis,
					       marks->list[i + 1].time_ns),
				       chart->x.high)
				: chart->x.high;
		const double room = (to_s - from_s) / character_s;

		if (room >= 1)
			chart_annotate(chart, ANNOTATION_MOMENT, from_s, 0,
				       "%.*s",
				       (int)fmin(room - 1, LABEL_CHARACTERS),
				       name && room >= 4 ? name : "");
	}
}

/* A point below a logarithmic axis is drawn on it, so that it is not lost. */
void
chart_fit_frame_times(struct chart *chart, double usual_ms)
{
	chart->y = frame_time_axis(usual_ms, chart_highest(chart));
	for (size_t i = 0; i < chart->series_count; i++) {
		struct series *series = chart->series[i];

		for (size_t at = 0; at < series->point_count; at++) {
			if (series->points[at].y < chart->y.low * 1.001)
				series->points[at].y = chart->y.low * 1.001;
		}
	}
}

void
chart_frame_times(struct chart_set *set, const struct view *view)
{
	struct chart *chart =
		chart_add(set, chart_name("frame-time", view->index).text,
			  "Frame time of %s", view->label);

	chart->plot_height = MAIN_PLOT_HEIGHT;
	chart->x = time_axis(view->analysis);
	add_frames(chart, view);
	add_stalls(chart, view);
	chart_fit_frame_times(chart, usual_frame_ms(view->surface));
	shade_slow_phases(chart, view);
	add_marks(chart, view->analysis);
	chart_refresh_multiples(chart, ANNOTATION_LEVEL, &chart->y,
				view->surface->refresh_hz);
}

static double
bar_of(const struct axis *x, double time_s)
{
	return fmin(fmax(MISS_BARS * share_of_axis(x, time_s), 0),
		    MISS_BARS - 1);
}

static bool
is_in_use(const struct chart *chart, const char *colour)
{
	for (size_t i = 0; i < chart->series_count; i++) {
		if (chart->series[i]->point_count > 0 &&
		    strcmp(chart->series[i]->mark.colour, colour) == 0)
			return true;
	}
	return false;
}

/* Some causes differ only in the shape of their mark, and a bar has none. */
static const char *
unused_colour(const struct chart *chart, const char *wanted)
{
	for (size_t i = 0; i < CAUSE_COUNT && is_in_use(chart, wanted); i++)
		wanted = series_colour(i);
	return wanted;
}

void
chart_stall_counts(struct chart_set *set, const struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	double counts[CAUSE_COUNT][MISS_BARS] = { 0 };
	double stacked[MISS_BARS] = { 0 };
	struct chart *chart;
	double bar_s;

	if (surface->stall_count < LEAST_CHARTED_STALLS)
		return;
	chart = chart_add(set, chart_name("stalls", view->index).text,
			  "When %s stalled", view->label);
	chart->x = time_axis(view->analysis);
	bar_s = (chart->x.high - chart->x.low) / MISS_BARS;
	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];

		counts[stall->cause][(size_t)bar_of(
			&chart->x, view_time_s(view, stall->row))]++;
	}
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		struct series *bars = chart_add_series(
			chart, SERIES_AREA, causes[cause].name,
			unused_colour(chart, cause_marks[cause].colour));

		for (size_t bar = 0; bar < MISS_BARS; bar++) {
			const double left_s =
				chart->x.low + (double)bar * bar_s;
			const double base = stacked[bar];

			stacked[bar] += counts[cause][bar];
			if (stacked[bar] > base)
				series_add_bar(bars, left_s + 0.08 * bar_s,
					       left_s + 0.92 * bar_s,
					       stacked[bar], base);
		}
	}
	chart->y = (struct axis){ .label = "stalls",
				  .high = fmax(HEADROOM * chart_highest(chart),
					       7) };
}

static double
sum_below(const struct slice *slice, size_t part)
{
	double sum_ms = 0;

	for (size_t below = 0; below < part; below++)
		sum_ms += slice->parts_ms[below];
	return sum_ms;
}

/* A spike is shrunk to fit, since cutting it would hide its upper parts. */
static void
add_part(struct chart *chart, const struct view *view, size_t part)
{
	struct series *series = chart_add_series(
		chart, SERIES_AREA, frame_parts[part].name, part_colours[part]);
	const double least_width_s =
		(chart->x.high - chart->x.low) / CHART_COLUMNS;

	for (size_t i = 0; i < view->slice_count; i++) {
		const struct slice *slice = &view->slices[i];
		const double next_s = i + 1 < view->slice_count
					      ? slice[1].start_s
					      : chart->x.high;
		const double scale =
			fmin(chart->y.high / sum_below(slice, PART_COUNT), 1);

		series_add_bar(
			series, slice->start_s,
			fmin(fmax(slice->end_s, slice->start_s + least_width_s),
			     next_s),
			scale * sum_below(slice, part + 1),
			scale * sum_below(slice, part));
	}
}

void
chart_frame_parts(struct chart_set *set, const struct view *view)
{
	const double limit_ms = LINEAR_RANGE * usual_frame_ms(view->surface);
	double highest_ms = 0;
	struct chart *chart;

	if (!view_has_split(view))
		return;
	for (size_t i = 0; i < view->slice_count; i++)
		highest_ms = fmax(highest_ms,
				  sum_below(&view->slices[i], PART_COUNT));
	chart = chart_add(set, chart_name("time-split", view->index).text,
			  "Where the frames of %s spent their time",
			  view->label);
	chart->plot_height = 290;
	chart->x = time_axis(view->analysis);
	chart->y.high = HEADROOM * fmin(highest_ms, limit_ms);
	chart->y.label =
		highest_ms > chart->y.high ? "ms (spikes shrunk to fit)" : "ms";
	for (enum frame_part part = 0; part < PART_COUNT; part++) {
		if (view_has_part(view, part))
			add_part(chart, view, part);
	}
	chart_refresh_multiples(chart, ANNOTATION_LEVEL, &chart->y,
				view->surface->refresh_hz);
}

void
chart_histogram(struct chart_set *set, const struct view *view)
{
	const struct distribution *times = &view->surface->active.frame_time;
	const double top_ms =
		frame_time_axis(
			usual_frame_ms(view->surface),
			fmin(times->max_ms,
			     LINEAR_RANGE * usual_frame_ms(view->surface)))
			.high;
	const double bin_ms =
		fmax(top_ms, times->p99_ms * HEADROOM) / HISTOGRAM_BINS;
	double counts[HISTOGRAM_BINS] = { 0 };
	struct series *bars;
	struct chart *chart;

	if (times->count == 0)
		return;
	for (size_t row = 0; row < view->surface->frames->row_count; row++) {
		const struct frame_facts facts =
			surface_frame(view->surface, row);
		const double bin = ms_from_ns(facts.active_ns) / bin_ms;

		if (bin >= 0 && facts.is_active)
			counts[(size_t)fmin(bin, HISTOGRAM_BINS - 1)]++;
	}

	chart = chart_add(set, chart_name("histogram", view->index).text,
			  "How long the frames of %s took", view->label);
	chart->x.high = bin_ms * HISTOGRAM_BINS;
	chart->x.label =
		times->max_ms > chart->x.high
			? "frame time in ms (the last bar holds all longer frames)"
			: "frame time in ms";
	chart->y = (struct axis){ .label = "frames (log scale)",
				  .low = 0.6,
				  .logarithmic = true };
	bars = chart_add_series(chart, SERIES_AREA, NULL, COLOUR_BLUE);
	for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
		if (counts[bin] > 0)
			series_add_bar(bars, ((double)bin + 0.08) * bin_ms,
				       ((double)bin + 0.92) * bin_ms,
				       counts[bin], chart->y.low);
	}
	chart->y.high = 3 * chart_highest(chart);
	chart_refresh_multiples(chart, ANNOTATION_MOMENT, &chart->x,
				view->surface->refresh_hz);
}
