/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "report/host/page/html.h"
#include "report/host/page/palette.h"

/* Pixels of the PNG. The page shows it at two thirds, for dense screens. */
#define CHART_WIDTH 1680
#define CHART_LEFT_MARGIN 104
#define CHART_RIGHT_MARGIN 132
/* A long series keeps its least and its greatest value in each of these. */
#define CHART_COLUMNS 720

enum series_style {
	SERIES_LINE,
	SERIES_STEPS,
	SERIES_AREA, /* between `base` and `y` */
	SERIES_MARKERS,
};

/** A NAN `y` breaks a line. */
struct point {
	double x;
	double y;
	double base;
};

struct series {
	enum series_style style;
	char *title; /* NULL to leave it out of the key */
	struct mark mark;
	double line_width; /* 0 for the usual */
	struct point *points;
	size_t point_count;
};

enum annotation_kind {
	ANNOTATION_LEVEL,  /* a line across at y = `from` */
	ANNOTATION_MOMENT, /* an upright line at x = `from` */
	ANNOTATION_BAND,   /* shading from x = `from` to `to` */
	ANNOTATION_LANE,   /* a caption at y = `from`, in place of an axis */
};

struct annotation {
	enum annotation_kind kind;
	double from;
	double to;
	char *label;
};

struct axis {
	const char *label; /* NULL to draw no axis */
	double low;
	double high;
	bool logarithmic;
	double tic_unit; /* 60 to mark seconds as minutes; 0 for none */
};

struct chart {
	char *name; /* of its file, without .png */
	char *title;
	int plot_height;
	struct axis x;
	struct axis y;
	struct series **series;
	size_t series_count;
	struct annotation *annotations;
	size_t annotation_count;
	uint8_t *png; /* once it is drawn */
	size_t png_size;
};

#define GNUPLOT_PROCESSES 2

struct gnuplot {
	pid_t pid; /* 0 if none was started */
	FILE *pictures;
	FILE *messages;
};

struct chart_set {
	struct chart **charts;
	size_t count;
	struct gnuplot gnuplots[GNUPLOT_PROCESSES];
};

struct chart *chart_add(struct chart_set *set, const char *name,
			const char *title_format, ...) PRINTF_LIKE(3, 4);
struct series *chart_add_series(struct chart *chart, enum series_style style,
				const char *title, const char *colour);
void chart_annotate(struct chart *chart, enum annotation_kind kind, double from,
		    double to, const char *format, ...) PRINTF_LIKE(5, 6);
void series_add(struct series *series, double x, double y, double base);

/** A bar of a SERIES_AREA. Bars come from left to right. */
void series_add_bar(struct series *series, double left, double right, double y,
		    double base);

/** The greatest y of any series, or 0. */
double chart_highest(const struct chart *chart);

/** Adds points in order of x, and keeps the extremes of each column. */
struct thinner {
	struct series *series;
	double column_width;
	double column_end;
	struct point lowest;
	struct point highest;
	bool open;
};

struct thinner thinner(struct series *series, const struct axis *x,
		       int columns);
void thinner_add(struct thinner *thinner, double x, double y);
void thinner_flush(struct thinner *thinner);

/** The gnuplot commands that draw one chart to standard output. */
void chart_write_script(const struct chart *chart, FILE *script);

/** Starts gnuplot on every chart. If that works, chart_set_wait() follows. */
bool chart_set_start(struct chart_set *set, struct vpd_error *error);

/** Waits for the pictures. */
bool chart_set_wait(struct chart_set *set, struct vpd_error *error);
void chart_set_finish(struct chart_set *set);

/** NULL if there is none of this name. */
const struct chart *chart_find(const struct chart_set *set, const char *name);

/** Puts a drawn chart on the page. Does nothing for NULL. */
void html_chart(struct html *html, const struct chart *chart,
		const char *caption);
