/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "report/host/page/charts.h"
#include "vpd/alloc.h"

#define MAX_CLIENTS 6U
#define LEAST_RATE_SPAN_NS (500 * NS_PER_MS)
#define MAX_RATE_STEPS 240
#define CLOSE_UP_NS (200 * NS_PER_MS)
#define MAX_CLOSE_UP_ROWS 400U /* of one table */
#define LANE_HEIGHT 66

static const struct vpd_table *
client_events(const struct vpd_stream *stream)
{
	return vpd_stream_table(stream, VPD_TABLE_CLIENT_EVENTS);
}

static size_t
find_clients(const struct vpd_recording *recording,
	     const struct vpd_stream *clients[MAX_CLIENTS])
{
	struct ranking busiest;
	size_t count;

	ranking_init(&busiest, MAX_CLIENTS);
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *events =
			client_events(recording->streams[i]);

		if (vpd_table_column(events, VPD_TIME))
			ranking_offer(&busiest, (double)events->row_count, i);
	}
	ranking_sort(&busiest);
	for (count = 0; count < busiest.count; count++)
		clients[count] =
			recording->streams[busiest.entries[count].index];
	ranking_finish(&busiest);
	return count;
}

static char *
client_label(const struct vpd_stream *client)
{
	return xasprintf("%.80s, as a client",
			 vpd_stream_get(client, VPD_KEY_PROCESS, "unknown"));
}

static bool
has_own_surface(const struct vpd_stream *client, const struct view *views,
		size_t view_count)
{
	const double pid = vpd_stream_number(client, VPD_KEY_PID, NAN);

	for (size_t i = 0; i < view_count; i++) {
		if ((double)views[i].surface->pid == pid)
			return true;
	}
	return false;
}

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

/** The first change of pacing, or else the worst stall, or else the middle. */
static int64_t
telling_moment_ns(const struct view *views, size_t view_count)
{
	const struct analysis *analysis = views[0].analysis;

	for (size_t i = 0; i < view_count; i++) {
		const struct surface_analysis *surface = views[i].surface;

		for (size_t at = 1; at < surface->phase_count; at++) {
			if (surface->phases[at].pacing == PACING_DIVIDED)
				return vpd_column_get(
					views[i].ends,
					surface->phases[at].first_row);
		}
	}
	for (size_t i = 0; i < view_count; i++) {
		const struct ranking *worst = &views[i].worst_stalls;

		if (worst->count > 0)
			return vpd_column_get(
				views[i].ends,
				views[i].surface
					->stalls[worst->entries[0].index]
					.row);
	}
	return first_time_ns(analysis) / 2 + analysis->end_ns / 2;
}

enum close_up_series {
	CLOSE_UP_DRAWING,
	CLOSE_UP_SWAP,
	CLOSE_UP_SHOWN,
	CLOSE_UP_COMMIT,
	CLOSE_UP_CALLBACK,
	CLOSE_UP_RELEASE,
	CLOSE_UP_VBLANK,
	CLOSE_UP_SERIES,
};

static const struct {
	enum series_style style;
	const char *title;
	struct mark mark;
} close_up_styles[CLOSE_UP_SERIES] = {
	{ SERIES_SPANS, "before swap", { COLOUR_ORANGE, MARKER_DOT } },
	{ SERIES_SPANS, "in swap", { COLOUR_MIST, MARKER_DOT } },
	{ SERIES_MARKERS, "shown", { COLOUR_INK, MARKER_WEDGE } },
	{ SERIES_MARKERS, "commit", { COLOUR_BLUE, MARKER_TRIANGLE } },
	{ SERIES_MARKERS, "callback", { COLOUR_GREEN, MARKER_DIAMOND } },
	{ SERIES_MARKERS, "release", { COLOUR_VERMILION, MARKER_RING } },
	{ SERIES_MARKERS, "vblank", { COLOUR_GREY, MARKER_SQUARE } },
};

struct close_up {
	struct chart *chart; /* its series are in the order of the enum */
	int64_t start_ns;
	double lane;
};

static void
start_lane(struct close_up *close_up, const char *label)
{
	close_up->lane--;
	chart_annotate(close_up->chart, ANNOTATION_LANE, close_up->lane, 0,
		       "%s", label);
}

static void
add_span(struct close_up *close_up, enum close_up_series series,
	 int64_t from_ns, int64_t to_ns)
{
	from_ns = MAX(from_ns - close_up->start_ns, 0);
	to_ns = MIN(to_ns - close_up->start_ns, CLOSE_UP_NS);
	if (from_ns < to_ns)
		series_add(close_up->chart->series[series], ms_from_ns(to_ns),
			   close_up->lane, ms_from_ns(from_ns));
}

static void
add_instant(struct close_up *close_up, enum close_up_series series,
	    int64_t time_ns)
{
	if (time_ns >= close_up->start_ns &&
	    time_ns <= close_up->start_ns + CLOSE_UP_NS)
		series_add(close_up->chart->series[series],
			   ms_from_ns(time_ns - close_up->start_ns),
			   close_up->lane, 0);
}

static void
add_surface_lane(struct close_up *close_up, const struct view *view)
{
	const struct vpd_table *frames = view->surface->frames;
	const size_t first = vpd_column_search(
		view->ends, close_up->start_ns - CLOSE_UP_NS / 4);

	start_lane(close_up, view->label);
	for (size_t row = first;
	     row < MIN(first + MAX_CLOSE_UP_ROWS, frames->row_count); row++) {
		const int64_t end_ns = vpd_column_get(view->ends, row);
		const int64_t swap_ns =
			end_ns -
			MAX(vpd_table_get(frames, VPD_IN_SWAP, row), 0);

		add_span(close_up, CLOSE_UP_DRAWING,
			 end_ns - vpd_column_get_or(view->elapsed, row, 0),
			 swap_ns);
		add_span(close_up, CLOSE_UP_SWAP, swap_ns, end_ns);
		if (!view->surface->misses_inferred)
			add_instant(close_up, CLOSE_UP_SHOWN,
				    vpd_column_get(&view->surface->shown, row));
	}
}

static void
add_event_lane(struct close_up *close_up, const char *label,
	       const struct vpd_table *events)
{
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const size_t first = vpd_column_search(times, close_up->start_ns);

	start_lane(close_up, label);
	for (size_t row = first;
	     row < MIN(first + MAX_CLOSE_UP_ROWS, events->row_count); row++) {
		const int64_t time_ns = vpd_column_get(times, row);
		const int64_t kind = vpd_table_get(events, VPD_KIND, row);

		if (events->kind == VPD_TABLE_VBLANKS)
			add_instant(close_up, CLOSE_UP_VBLANK, time_ns);
		else if (kind == VPD_CLIENT_COMMIT)
			add_instant(close_up, CLOSE_UP_COMMIT, time_ns);
		else if (kind == VPD_CLIENT_CALLBACK)
			add_instant(close_up, CLOSE_UP_CALLBACK, time_ns);
		else if (kind == VPD_CLIENT_RELEASE)
			add_instant(close_up, CLOSE_UP_RELEASE, time_ns);
	}
}

static void
add_display_lane(struct close_up *close_up,
		 const struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *vblanks = vpd_stream_table(
			recording->streams[i], VPD_TABLE_VBLANKS);

		if (vpd_table_column(vblanks, VPD_TIME)) {
			add_event_lane(close_up,
				       "the display's sampled vblanks",
				       vblanks);
			return;
		}
	}
}

static struct close_up
start_close_up(struct chart_set *set, const struct view *views,
	       size_t view_count)
{
	const int64_t origin_ns = views[0].analysis->start_ns;
	struct close_up close_up = {
		.start_ns = MAX(telling_moment_ns(views, view_count) -
					CLOSE_UP_NS / 2,
				origin_ns),
	};

	close_up.chart = chart_add(set, "close-up", "A close-up from %.3f s",
				   s_from_ns(close_up.start_ns - origin_ns));
	close_up.chart->x =
		(struct axis){ .label = "ms", .high = ms_from_ns(CLOSE_UP_NS) };
	for (size_t i = 0; i < CLOSE_UP_SERIES; i++)
		chart_add_series(close_up.chart, close_up_styles[i].style,
				 close_up_styles[i].title, NULL)
			->mark = close_up_styles[i].mark;
	return close_up;
}

void
chart_processes(struct chart_set *set, const struct view *views,
		size_t view_count)
{
	const struct analysis *analysis = views[0].analysis;
	const struct vpd_stream *clients[MAX_CLIENTS];
	const size_t client_count = find_clients(analysis->recording, clients);
	struct close_up close_up;
	struct chart *rates;

	if (view_count + client_count < 2)
		return;
	rates = chart_add(set, "frame-rates", "Frame rate of each surface");
	rates->x = time_axis(analysis);
	close_up = start_close_up(set, views, view_count);
	for (size_t i = 0; i < view_count; i++) {
		add_rate(rates, analysis, views[i].label,
			 views[i].surface->frames);
		add_surface_lane(&close_up, &views[i]);
	}
	for (size_t i = 0; i < client_count; i++) {
		char *label = client_label(clients[i]);

		if (!has_own_surface(clients[i], views, view_count))
			add_rate(rates, analysis, label,
				 client_events(clients[i]));
		add_event_lane(&close_up, label, client_events(clients[i]));
		free(label);
	}
	add_display_lane(&close_up, analysis->recording);

	rates->y = (struct axis){ .label = "fps",
				  .high = 1.12 * chart_highest(rates) };
	close_up.chart->y =
		(struct axis){ .low = close_up.lane - 0.5, .high = -0.4 };
	close_up.chart->plot_height = (int)-close_up.lane * LANE_HEIGHT;
}
