/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/page/chart.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define TOP_MARGIN 52
#define AXIS_MARGIN 72
#define KEY_ROW_HEIGHT 28
#define KEY_ROW_CHARACTERS 120
#define KEY_SAMPLE_CHARACTERS 5
#define DASHES_ACROSS 150
#define CROWDED_MARKERS 80U
#define MAX_KEY_BYTES 34
#define MAX_TITLE_BYTES 110

static const struct {
	int point_type;
	double size;
} markers[MARKER_COUNT] = {
	[MARKER_CIRCLE] = { 7, 1.9 },   [MARKER_SQUARE] = { 5, 1.7 },
	[MARKER_TRIANGLE] = { 9, 2.5 }, [MARKER_WEDGE] = { 11, 2.5 },
	[MARKER_DIAMOND] = { 13, 2.4 }, [MARKER_RING] = { 6, 1.7 },
	[MARKER_DOT] = { 7, 0.7 },
};

/*
 * gnuplot runs what stands in backquotes, even inside a string. So every byte
 * is an octal escape, which it reads only after that step.
 */
static void
write_string(FILE *script, const char *text, size_t max_bytes)
{
	char *shown = vpd_printable(xstrdup(text), false);
	size_t length = strlen(shown);
	const bool cut = length > max_bytes;

	if (cut) {
		length = max_bytes;
		while (length > 0 && (shown[length] & 0xc0) == 0x80)
			length--;
	}
	fputc('"', script);
	for (size_t i = 0; i < length; i++)
		fprintf(script, "\\%03o", (unsigned char)shown[i]);
	fputs(cut ? "...\"" : "\"", script);
	free(shown);
}

static bool
is_drawn(const struct series *series)
{
	for (size_t i = 0; i < series->point_count; i++) {
		if (isfinite(series->points[i].y))
			return true;
	}
	return false;
}

struct key_layout {
	int columns;
	int rows;
};

static struct key_layout
lay_out_key(const struct chart *chart)
{
	size_t longest = 0;
	int entries = 0;
	int columns;

	for (size_t i = 0; i < chart->series_count; i++) {
		const struct series *series = chart->series[i];

		if (series->title && is_drawn(series)) {
			longest = MAX(longest, strlen(series->title));
			entries++;
		}
	}
	columns = KEY_ROW_CHARACTERS /
		  ((int)MIN(longest, MAX_KEY_BYTES) + KEY_SAMPLE_CHARACTERS);
	return (struct key_layout){ columns,
				    (entries + columns - 1) / columns };
}

static void
write_frame(const struct chart *chart, FILE *script)
{
	const struct key_layout key = lay_out_key(chart);
	const int bottom = AXIS_MARGIN + key.rows * KEY_ROW_HEIGHT;
	const double height = TOP_MARGIN + chart->plot_height + bottom;
	const double left = (double)CHART_LEFT_MARGIN / CHART_WIDTH;

	fprintf(script,
		"reset\n"
		"set encoding utf8\n"
		"set terminal pngcairo noenhanced size %d,%.0f font 'sans,14' background '#ffffff'\n"
		"set margins at screen %f, at screen %f, at screen %f, at screen %f\n",
		CHART_WIDTH, height, left,
		1 - (double)CHART_RIGHT_MARGIN / CHART_WIDTH, bottom / height,
		1 - TOP_MARGIN / height);
	fprintf(script,
		"set border 1 back linecolor rgb '" COLOUR_GREY "'\n"
		"set tics nomirror out scale 0.5,0 textcolor rgb '" COLOUR_SLATE
		"'\n"
		"set ytics scale 0\n"
		"set grid ytics back linetype 1 linecolor rgb '#e9edf1'\n"
		"set clip two\n"
		"set key at screen %f, screen %f left bottom horizontal Left reverse samplen 1.2 width 1 font 'sans,13' maxcolumns %d textcolor rgb '" COLOUR_INK
		"'\n",
		left - 0.008, 4 / height, key.columns);
	fputs("set label ", script);
	write_string(script, chart->title, MAX_TITLE_BYTES);
	fprintf(script,
		" at screen %f, screen %f font 'sans:Bold,14' textcolor rgb '" COLOUR_INK
		"'\n",
		left, 1 - 18 / height);
}

/* gnuplot's own marks on a logarithmic axis are too few. */
static void
write_log_tics(const struct axis *axis, char name, FILE *script)
{
	static const double steps[] = { 1, 2, 5 };
	const size_t per_decade =
		axis->high / axis->low > 500 ? 1 : ARRAY_LENGTH(steps);
	const int first = (int)floor(log10(axis->low));
	const int last = (int)ceil(log10(axis->high));

	fprintf(script, "set logscale %c\nset %ctics (", name, name);
	for (int decade = first; decade <= last; decade++) {
		for (size_t i = 0; i < per_decade; i++)
			fprintf(script, "%s%e",
				decade == first && i == 0 ? "" : ",",
				steps[i] * pow(10, decade));
	}
	fputs(")\n", script);
}

static void
write_linear_tics(const struct axis *axis, char name, int most, FILE *script)
{
	const double unit = axis->tic_unit > 0 ? axis->tic_unit : 1;
	const double least_step = (axis->high - axis->low) / unit / most;
	const double decade = pow(10, floor(log10(least_step)));
	const double ratio = least_step / decade;
	const double step = decade * (ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
	const double first = floor(axis->low / unit / step);

	if (unit == 1) {
		fprintf(script, "set %ctics %e\n", name, step);
		return;
	}
	fprintf(script, "set %ctics (", name);
	for (int i = 0; i <= most + 1; i++)
		fprintf(script, "%s'%.9g' %.9e", i == 0 ? "" : ",",
			(first + i) * step, (first + i) * step * unit);
	fputs(")\n", script);
}

static void
write_axis(struct axis axis, char name, int most_tics, FILE *script)
{
	if (!(axis.high > axis.low))
		axis.high = axis.low + fmax(1, fabs(axis.low));
	fprintf(script, "set %crange [%.9e:%.9e]\n", name, axis.low, axis.high);
	if (!axis.label) {
		fprintf(script, "unset %ctics\n", name);
		return;
	}
	fprintf(script, "set format %c '%s'\nset %clabel ", name,
		axis.high < 1e6 ? "%.9g" : "%.0s%c", name);
	write_string(script, axis.label, MAX_TITLE_BYTES);
	fprintf(script, " offset %s textcolor rgb '" COLOUR_SLATE "'\n",
		name == 'x' ? "0,0.4" : "0,0");
	if (axis.logarithmic)
		write_log_tics(&axis, name, script);
	else
		write_linear_tics(&axis, name, most_tics, script);
}

static void
write_annotation(const struct annotation *note, FILE *script)
{
	static const char line[] =
		"nohead front dashtype (14,14) linecolor rgb '" COLOUR_GREY "'";

	fputs("set label ", script);
	write_string(script, note->label, MAX_TITLE_BYTES);
	fputs(" front font 'sans,12' textcolor rgb '" COLOUR_SLATE "' at ",
	      script);
	switch (note->kind) {
	case ANNOTATION_LEVEL:
		fprintf(script,
			"graph 1, first %e offset 0.7,0\n"
			"set arrow from graph 0, first %e to graph 1, first %e %s\n",
			note->from, note->from, note->from, line);
		break;
	case ANNOTATION_MOMENT:
		fprintf(script,
			"first %.9e, graph 1 offset 0.5,-0.3\n"
			"set arrow from first %.9e, graph 0 to first %.9e, graph 1 %s\n",
			note->from, note->from, note->from, line);
		break;
	case ANNOTATION_BAND:
		fprintf(script,
			"first %.9e, graph 1 offset 0.6,-0.6\n"
			"set object rectangle from first %.9e, graph 0 to first %.9e, graph 1 behind fillcolor rgb '#fdf1dc' fillstyle solid noborder\n",
			note->from, note->from, note->to);
		break;
	case ANNOTATION_LANE:
		fprintf(script, "graph 0, first %e offset 0.2,0\n", note->from);
		break;
	}
}

static void
write_style(const struct series *series, FILE *script)
{
	switch (series->style) {
	case SERIES_LINE:
		fprintf(script, "using 1:2 with lines linewidth %.1f",
			series->line_width > 0 ? series->line_width
			: series->point_count > CHART_COLUMNS ? 1.5
							      : 2.0);
		break;
	case SERIES_STEPS:
		fputs("using 1:2 with steps linewidth 2", script);
		break;
	case SERIES_AREA:
		fputs("using 1:3:2 with filledcurves fillstyle solid noborder",
		      script);
		break;
	case SERIES_MARKERS:
		fprintf(script,
			"using 1:2 with points linewidth 1.6 pointtype %d pointsize %.1f",
			markers[series->mark.marker].point_type,
			markers[series->mark.marker].size *
				(series->point_count > CROWDED_MARKERS ? 0.6
								       : 1));
		break;
	}
	fprintf(script, " linecolor rgb '%s' title ", series->mark.colour);
	write_string(script, series->title ? series->title : "", MAX_KEY_BYTES);
}

static bool
stands_alone(const struct series *series, size_t at)
{
	return isfinite(series->points[at].y) &&
	       (at == 0 || !isfinite(series->points[at - 1].y)) &&
	       (at + 1 == series->point_count ||
		!isfinite(series->points[at + 1].y));
}

/* A line of one point would not show, so it becomes a dash of this length. */
static void
write_points(const struct series *series, double dash, FILE *script)
{
	for (size_t i = 0; i < series->point_count; i++) {
		const struct point *point = &series->points[i];

		if (series->style == SERIES_LINE && stands_alone(series, i))
			fprintf(script, "%.9g %.5g 0\n", point->x - dash,
				point->y);
		if (isfinite(point->y))
			fprintf(script, "%.9g %.5g %.9g\n", point->x, point->y,
				point->base);
		else
			fputc('\n', script);
	}
	fputs("e\n", script);
}

void
chart_write_script(const struct chart *chart, FILE *script)
{
	write_frame(chart, script);
	write_axis(chart->x, 'x', 14, script);
	write_axis(chart->y, 'y', chart->plot_height / 32, script);
	if (chart->annotation_count > 1 &&
	    chart->annotations[chart->annotation_count - 1].kind ==
		    ANNOTATION_LEVEL)
		fputs("unset grid\n", script); /* two grids would clash */
	for (size_t i = 0; i < chart->annotation_count; i++)
		write_annotation(&chart->annotations[i], script);

	/* The first plot is empty, so that a chart with no points is valid. */
	fputs("plot NaN notitle", script);
	for (size_t i = 0; i < chart->series_count; i++) {
		if (!is_drawn(chart->series[i]))
			continue;
		fputs(", '-' ", script);
		write_style(chart->series[i], script);
	}
	fputc('\n', script);
	for (size_t i = 0; i < chart->series_count; i++) {
		if (is_drawn(chart->series[i]))
			write_points(chart->series[i],
				     (chart->x.high - chart->x.low) /
					     DASHES_ACROSS,
				     script);
	}
}
