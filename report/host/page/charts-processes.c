/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/page/charts.h"

#define LEAST_RATE_SPAN_NS (500 * NS_PER_MS)
#define MAX_RATE_STEPS 240
#define MAX_CLOSE_UP_POINTS 6000U /* of one kind */
#define LEAST_SPAN_MS 0.3
#define LANE_HEIGHT 100

/** Swaps or commits a second, from the spacing of those in each step. */
static void
add_rate(struct chart *chart, const struct analysis *analysis,
	 const char *title, const struct vpd_table *table)
{
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const struct vpd_column *kinds = vpd_table_column(table, VPD_KIND);
	const int64_t step_ns = MAX(
		(analysis->end_ns - first_time_ns(analysis)) / MAX_RATE_STEPS,
		LEAST_RATE_SPAN_NS);
	struct series *series = chart_add_series(
		chart, SERIES_LINE, title, series_colour(chart->series_count));
	int64_t start_ns = VPD_NONE;
	double frames = 0;

	for (size_t row = 0; row < table->row_count; row++) {
		const int64_t time_ns = vpd_column_get(times, row);

		if (time_ns == VPD_NONE ||
		    (table->kind == VPD_TABLE_CLIENT_EVENTS &&
		     vpd_column_get(kinds, row) != VPD_CLIENT_COMMIT))
			continue;
		if (start_ns == VPD_NONE) {
			start_ns = time_ns;
			continue;
		}
		frames++;
		if (time_ns - start_ns < step_ns)
			continue;
		series_add_bar(series, s_from_ns(start_ns - analysis->start_ns),
			       s_from_ns(time_ns - analysis->start_ns),
			       frames / s_from_ns(time_ns - start_ns), 0);
		start_ns = time_ns;
		frames = 0;
	}
}

static void
chart_rates(struct chart_set *set, const struct timeline *timeline)
{
	struct chart *chart =
		chart_add(set, "frame-rates", "Frame rate of each surface");

	chart->x = time_axis(timeline->analysis);
	for (size_t i = 0; i < timeline->lane_count; i++) {
		const struct lane *lane = &timeline->lanes[i];

		if (lane->view)
			add_rate(chart, timeline->analysis, lane->label,
				 lane->view->surface->frames);
		else if (lane->client)
			add_rate(chart, timeline->analysis, lane->label,
				 vpd_stream_table(lane->client,
						  VPD_TABLE_CLIENT_EVENTS));
	}
	/* Rates are often equal, so each line is thinner than the one below. */
	for (size_t i = 0; i < chart->series_count; i++)
		chart->series[i]->line_width =
			2 + 5 * (double)(chart->series_count - 1 - i) /
				    (double)chart->series_count;
	chart->y = (struct axis){ .label = "fps",
				  .high = 1.12 * chart_highest(chart) };
}

static void
add_event(struct chart *chart, const struct event *event, int64_t origin_ns)
{
	struct series *series = chart->series[event->kind];
	const double start_ms = ms_from_ns(event->start_ns - origin_ns);
	const double end_ms = ms_from_ns(event->end_ns - origin_ns);
	const double y = event_styles[event->kind].rise - event->lane;
	const double half =
		fmax(EVENT_THICKEST * event->percent / 100, EVENT_THINNEST) / 2;

	if (end_ms < 0 || start_ms > chart->x.high ||
	    series->point_count >= MAX_CLOSE_UP_POINTS)
		return;
	if (series->style == SERIES_MARKERS) {
		series_add(series, end_ms, y, 0);
		return;
	}
	if (event->kind == EVENT_VBLANK) {
		series_add(series, end_ms, chart->y.low, 0);
		series_add(series, end_ms, chart->y.high, 0);
	} else {
		series_add(series,
			   fmax(fmin(start_ms, end_ms - LEAST_SPAN_MS), 0),
			   y + half, y - half);
		series_add(series, fmin(end_ms, chart->x.high), y + half,
			   y - half);
	}
	series_add(series, end_ms, NAN, 0);
}

static void
chart_close_up(struct chart_set *set, const struct timeline *timeline)
{
	const int64_t origin_ns = timeline_close_up_ns(timeline);
	struct chart *chart =
		chart_add(set, "timeline", "Timeline from %.3f s",
			  s_from_ns(origin_ns - timeline->analysis->start_ns));

	chart->plot_height = (int)timeline->lane_count * LANE_HEIGHT;
	chart->x = (struct axis){ .label = "ms",
				  .high = ms_from_ns(TIMELINE_CLOSE_UP_NS) };
	chart->y = (struct axis){ .low = 0.6 - (double)timeline->lane_count,
				  .high = 0.6 };
	for (size_t i = 0; i < EVENT_KIND_COUNT; i++)
		chart_add_series(chart, event_styles[i].style,
				 event_styles[i].title, NULL)
			->mark = event_styles[i].mark;
	for (size_t i = 0; i < timeline->lane_count; i++)
		chart_annotate(chart, ANNOTATION_LANE, 0.44 - (double)i, 0,
			       "%s", timeline->lanes[i].label);
	for (size_t i = 0; i < timeline->event_count; i++)
		add_event(chart, &timeline->events[i], origin_ns);
}

void
chart_processes(struct chart_set *set, const struct timeline *timeline)
{
	if (timeline->lane_count == 0)
		return;
	if (timeline->lanes[1].view || timeline->lanes[1].client)
		chart_rates(set, timeline);
	chart_close_up(set, timeline);
}
