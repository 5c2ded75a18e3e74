/* SPDX-License-Identifier: MIT */
#include "report/host/page/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

#define USUAL_PLOT_HEIGHT 230

struct chart *
chart_add(struct chart_set *set, const char *name, const char *title_format,
	  ...)
{
	struct chart *chart = xcalloc(1, sizeof(*chart));
	va_list arguments;

	va_start(arguments, title_format);
	chart->title = xvasprintf(title_format, arguments);
	va_end(arguments);
	chart->name = xstrdup(name);
	chart->plot_height = USUAL_PLOT_HEIGHT;
	ARRAY_APPEND(set->charts, set->count) = chart;
	return chart;
}

struct series *
chart_add_series(struct chart *chart, enum series_style style,
		 const char *title, const char *colour)
{
	struct series *series = xcalloc(1, sizeof(*series));

	series->style = style;
	series->title = title ? xstrdup(title) : NULL;
	series->mark.colour = colour;
	ARRAY_APPEND(chart->series, chart->series_count) = series;
	return series;
}

void
chart_annotate(struct chart *chart, enum annotation_kind kind, double from,
	       double to, const char *format, ...)
{
	struct annotation annotation = { .kind = kind, .from = from, .to = to };
	va_list arguments;

	va_start(arguments, format);
	annotation.label = xvasprintf(format, arguments);
	va_end(arguments);
	ARRAY_APPEND(chart->annotations, chart->annotation_count) = annotation;
}

void
series_add(struct series *series, double x, double y, double base)
{
	const struct point point = { .x = x, .y = y, .base = base };

	ARRAY_APPEND(series->points, series->point_count) = point;
}

void
series_add_bar(struct series *series, double left, double right, double y,
	       double base)
{
	if (series->point_count > 0 &&
	    series->points[series->point_count - 1].x < left)
		series_add(series, left, NAN, 0);
	series_add(series, left, y, base);
	series_add(series, right, y, base);
}

double
chart_highest(const struct chart *chart)
{
	double highest = 0;

	for (size_t i = 0; i < chart->series_count; i++) {
		const struct series *series = chart->series[i];

		for (size_t at = 0; at < series->point_count; at++)
			highest = fmax(highest, series->points[at].y);
	}
	return highest;
}

struct thinner
thinner(struct series *series, const struct axis *x, int columns)
{
	return (struct thinner){
		.series = series,
		.column_width = (x->high - x->low) / columns,
	};
}

void
thinner_flush(struct thinner *thinner)
{
	const bool rising = thinner->lowest.x < thinner->highest.x;
	const struct point first = rising ? thinner->lowest : thinner->highest;
	const struct point last = rising ? thinner->highest : thinner->lowest;

	if (!thinner->open)
		return;
	series_add(thinner->series, first.x, first.y, 0);
	if (last.y != first.y)
		series_add(thinner->series, last.x, last.y, 0);
	thinner->open = false;
}

/* A break narrower than a column would not show, and would defeat thinning. */
static void
break_line(struct thinner *thinner, double x)
{
	if (!thinner->open || x < thinner->column_end)
		return;
	thinner_flush(thinner);
	series_add(thinner->series, x, NAN, 0);
}

void
thinner_add(struct thinner *thinner, double x, double y)
{
	const struct point point = { .x = x, .y = y };

	if (isnan(y)) {
		break_line(thinner, x);
	} else if (!thinner->open || x >= thinner->column_end) {
		thinner_flush(thinner);
		thinner->open = true;
		thinner->column_end = x + thinner->column_width;
		thinner->lowest = point;
		thinner->highest = point;
	} else if (y < thinner->lowest.y) {
		thinner->lowest = point;
	} else if (y > thinner->highest.y) {
		thinner->highest = point;
	}
}

static void
chart_destroy(struct chart *chart)
{
	for (size_t i = 0; i < chart->series_count; i++) {
		free(chart->series[i]->title);
		free(chart->series[i]->points);
		free(chart->series[i]);
	}
	for (size_t i = 0; i < chart->annotation_count; i++)
		free(chart->annotations[i].label);
	free(chart->series);
	free(chart->annotations);
	free(chart->name);
	free(chart->title);
	free(chart->png);
	free(chart);
}

void
chart_set_finish(struct chart_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		chart_destroy(set->charts[i]);
	free(set->charts);
}

const struct chart *
chart_find(const struct chart_set *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++) {
		if (strcmp(set->charts[i]->name, name) == 0)
			return set->charts[i];
	}
	return NULL;
}

/* Lets a script turn a click on the picture into a value of x. */
static void
write_x_at_edges(struct html *html, const struct axis *x)
{
	const double per_pixel =
		(x->high - x->low) /
		(CHART_WIDTH - CHART_LEFT_MARGIN - CHART_RIGHT_MARGIN);

	html_attribute(html, "data-left", "%.6f",
		       x->low - per_pixel * CHART_LEFT_MARGIN);
	html_attribute(html, "data-right", "%.6f",
		       x->high + per_pixel * CHART_RIGHT_MARGIN);
}

void
html_chart(struct html *html, const struct chart *chart, const char *caption)
{
	if (!chart)
		return;
	html_open(html, "figure", NULL);
	html_open(html, "img", NULL);
	html_attribute(html, "alt", "%s", chart->title);
	html_attribute(html, "data-chart", "%s", chart->name);
	write_x_at_edges(html, &chart->x);
	xmlTextWriterStartAttribute(html->writer, (const xmlChar *)"src");
	html_text(html, "data:image/png;base64,");
	html_base64(html, chart->png, chart->png_size);
	html_close_void(html);
	html_open(html, "figcaption", NULL);
	html_text(html, "%s ", caption);
	html_element(html, "span", "file", "%s.png", chart->name);
	html_close(html);
	html_close(html);
}
