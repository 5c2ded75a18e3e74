/* SPDX-License-Identifier: MIT */
#include "report/host/page/palette.h"

const struct mark cause_marks[CAUSE_COUNT] = {
	[CAUSE_NONE] = { COLOUR_GREEN, MARKER_CIRCLE },
	[CAUSE_CPU] = { COLOUR_ORANGE, MARKER_CIRCLE },
	[CAUSE_BLOCKED] = { COLOUR_INDIGO, MARKER_DIAMOND },
	[CAUSE_PREEMPTED] = { COLOUR_WINE, MARKER_WEDGE },
	[CAUSE_CPU_CLOCK] = { COLOUR_ORANGE, MARKER_WEDGE },
	[CAUSE_GPU_WAKEUP] = { COLOUR_SKY, MARKER_WEDGE },
	[CAUSE_SHADER_COMPILE] = { COLOUR_PINK, MARKER_TRIANGLE },
	[CAUSE_UPLOAD] = { COLOUR_GREEN, MARKER_SQUARE },
	[CAUSE_GPU_SYNC] = { COLOUR_SKY, MARKER_DIAMOND },
	[CAUSE_GPU] = { COLOUR_BLUE, MARKER_CIRCLE },
	[CAUSE_GPU_CONTENTION] = { COLOUR_INDIGO, MARKER_TRIANGLE },
	[CAUSE_SERIALISED] = { COLOUR_INDIGO, MARKER_SQUARE },
	[CAUSE_COMPOSITOR] = { COLOUR_VERMILION, MARKER_DIAMOND },
	[CAUSE_THERMAL] = { COLOUR_VERMILION, MARKER_TRIANGLE },
	[CAUSE_BANDWIDTH] = { COLOUR_WINE, MARKER_CIRCLE },
	[CAUSE_PACED] = { COLOUR_SKY, MARKER_CIRCLE },
	[CAUSE_UNKNOWN] = { COLOUR_INK, MARKER_CIRCLE },
};

/* A part has the colour of the cause that it points to. */
const char *const part_colours[PART_COUNT] = {
	[PART_CPU] = COLOUR_ORANGE,
	[PART_COMPILE] = COLOUR_PINK,
	[PART_UPLOAD] = COLOUR_GREEN,
	[PART_GPU_WAIT] = COLOUR_BLUE,
	[PART_PREEMPTED] = COLOUR_WINE,
	[PART_ASLEEP] = COLOUR_INDIGO,
	[PART_DISPLAY_WAIT] = COLOUR_MIST,
	[PART_IDLE] = "#eef1f4",
	[PART_OTHER_THREADS] = COLOUR_VERMILION,
	[PART_UNMEASURED] = COLOUR_GREY,
};

const char *const marker_glyphs[MARKER_COUNT] = {
	[MARKER_CIRCLE] = "●", [MARKER_SQUARE] = "■",  [MARKER_TRIANGLE] = "▲",
	[MARKER_WEDGE] = "▼",  [MARKER_DIAMOND] = "◆", [MARKER_RING] = "○",
	[MARKER_DOT] = "•",
};

const char *
series_colour(size_t index)
{
	static const char *const colours[] = {
		COLOUR_BLUE, COLOUR_ORANGE,    COLOUR_GREEN,  COLOUR_PINK,
		COLOUR_SKY,  COLOUR_VERMILION, COLOUR_INDIGO, COLOUR_INK,
	};

	return colours[index % ARRAY_LENGTH(colours)];
}

const char *
step_colour(enum step step)
{
	static const enum cause by_step[STEP_COUNT] = {
#define STEP(id, name, part, cause, ...) CAUSE_##cause,
#include "report/analysis/steps.def"
#undef STEP
	};

	return cause_marks[by_step[step]].colour;
}
