/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/prose.h"

/*
 * The colours are those of Okabe and Ito, and of Paul Tol's muted scheme,
 * which colour-blind readers can tell apart. There are more causes than such
 * colours, so each cause also has a shape.
 */
#define COLOUR_BLUE "#0072b2"
#define COLOUR_SKY "#56b4e9"
#define COLOUR_GREEN "#009e73"
#define COLOUR_ORANGE "#e69f00"
#define COLOUR_VERMILION "#d55e00"
#define COLOUR_PINK "#cc79a7"
#define COLOUR_WINE "#882255"
#define COLOUR_INDIGO "#332288"
#define COLOUR_INK "#1c2733"
#define COLOUR_SLATE "#52667a"
#define COLOUR_GREY "#98a4b0"
#define COLOUR_MIST "#dbe2e9"
#define COLOUR_PAPER "#f3f5f7"

enum marker {
	MARKER_CIRCLE,
	MARKER_SQUARE,
	MARKER_TRIANGLE,
	MARKER_WEDGE, /* a triangle that points down */
	MARKER_DIAMOND,
	MARKER_RING,
	MARKER_DOT,
	MARKER_COUNT,
};

struct mark {
	const char *colour;
	enum marker marker;
};

extern const struct mark cause_marks[CAUSE_COUNT];
extern const char *const part_colours[PART_COUNT];
extern const char *const marker_glyphs[MARKER_COUNT];

/** For the series of a chart whose colours mean nothing else. */
const char *series_colour(size_t index);

/** That of the cause that it points to. */
const char *step_colour(enum step step);
