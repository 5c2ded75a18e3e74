/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "vpd/alloc.h"
#include "vpd/host/log.h"

#define JUDGED_ROWS 4096U
/* fps * frametime is 1e3 in milliseconds and 1e6 in microseconds. */
#define MICROSECOND_PRODUCT 3e4
/* A log of every frame has a clock that steps by the frame's time. */
#define EXACT_TOLERANCE 0.01
#define LOOSE_TOLERANCE 0.2
#define AGREEING_SHARE 0.7
#define MAX_UNCOVERED_RATIO 1.1
#define MAX_STANDING_SHARE 0.1

struct step {
	double ticks;
	double frame_ns; /* as if the log had milliseconds */
};

struct survey {
	enum log_tool tool;
	bool has_frame_time;
	bool has_clock;
	size_t row_count;
	size_t microsecond_rows;
	struct step steps[JUDGED_ROWS];
	size_t step_count;
	struct {
		bool seen;
		int64_t clock;
		int64_t frame_ns;
	} last[LOG_MAX_STREAMS];
};

int64_t
log_frame_time_ns(const struct log_row *row, const struct log_units *units)
{
	const int64_t *values = row->values;
	const int64_t unitless = values[LOG_UNITLESS_FRAME_TIME];

	if (row->header->tool == LOG_TOOL_VIVSCOPE)
		return values[LOG_FRAME_TIME];
	if (row->header->tool == LOG_TOOL_PRESENTMON_1)
		return values[LOG_BETWEEN_PRESENTS];
	if (unitless != VPD_NONE)
		return units->frame_time_in_us ? unitless / 1000 : unitless;
	if (values[LOG_CPU_BUSY] != VPD_NONE &&
	    values[LOG_CPU_WAIT] != VPD_NONE)
		return values[LOG_CPU_BUSY] + values[LOG_CPU_WAIT];
	/* fps is in thousandths. */
	if (!log_has(row->header, LOG_UNITLESS_FRAME_TIME) &&
	    values[LOG_FPS] > 0)
		return NS_PER_S * 1000 / values[LOG_FPS];
	return VPD_NONE;
}

int64_t
log_clock(const struct log_row *row)
{
	static const enum log_field clocks[] = {
		[LOG_TOOL_VIVSCOPE] = LOG_TIME,
		[LOG_TOOL_PRESENTMON_1] = LOG_PRESENT_CLOCK,
		[LOG_TOOL_PRESENTMON_2] = LOG_START_CLOCK,
		[LOG_TOOL_MANGOHUD] = LOG_SAMPLE_CLOCK,
	};

	return row->values[clocks[row->header->tool]];
}

static enum sheet_step
survey_row(const struct log_row *row, void *data)
{
	static const struct log_units as_written = { 0 };
	struct survey *survey = data;
	const int64_t frame_ns = log_frame_time_ns(row, &as_written);
	const int64_t clock = log_clock(row);
	__typeof__(&survey->last[0]) last = &survey->last[row->surface];
	/* PresentMon 2 stamps a frame's start, the others its end. */
	const int64_t spanned_ns = row->header->tool == LOG_TOOL_PRESENTMON_2
					   ? last->frame_ns
					   : frame_ns;

	survey->has_clock = survey->has_clock || clock != VPD_NONE;
	survey->tool = row->header->tool;
	survey->has_frame_time = log_has(row->header, LOG_UNITLESS_FRAME_TIME);
	if (frame_ns > 0 && row->values[LOG_FPS] > 0 &&
	    ms_from_ns(frame_ns) * (double)row->values[LOG_FPS] / 1000 >
		    MICROSECOND_PRODUCT)
		survey->microsecond_rows++;
	if (last->seen && !row->unfinished && clock != VPD_NONE &&
	    spanned_ns > 0)
		survey->steps[survey->step_count++] =
			(struct step){ (double)(clock - last->clock),
				       (double)spanned_ns };
	last->seen = clock != VPD_NONE;
	last->clock = clock;
	last->frame_ns = frame_ns;
	return ++survey->row_count < JUDGED_ROWS ? SHEET_CONTINUE : SHEET_STOP;
}

static int
compare_rates(const void *one, const void *other)
{
	const struct step *first = one;
	const struct step *second = other;
	const double difference = first->ticks / first->frame_ns -
				  second->ticks / second->frame_ns;

	return (difference > 0) - (difference < 0);
}

static bool
steps_agree(const struct survey *survey, double ns_per_tick, double tolerance)
{
	size_t agreeing = 0;

	for (size_t i = 0; i < survey->step_count; i++) {
		const struct step *step = &survey->steps[i];

		agreeing += fabs(step->ticks * ns_per_tick - step->frame_ns) <=
			    tolerance * step->frame_ns;
	}
	return (double)agreeing >= AGREEING_SHARE * (double)survey->step_count;
}

/* PresentMon does not state the rate of its QPC ticks. */
static void
judge_presentmon(struct survey *survey, struct log_units *units)
{
	const struct step *median = &survey->steps[survey->step_count / 2];
	double ns_per_tick;
	double round_rate;

	if (survey->step_count == 0)
		return;
	qsort(survey->steps, survey->step_count, sizeof(*median),
	      compare_rates);
	if (median->ticks <= 0) {
		units->clock_damaged = true;
		return;
	}
	ns_per_tick = median->frame_ns / median->ticks;
	round_rate = pow(10, round(log10(ns_per_tick)));
	if (fabs(ns_per_tick / round_rate - 1) < EXACT_TOLERANCE)
		ns_per_tick = round_rate;
	if (steps_agree(survey, ns_per_tick, EXACT_TOLERANCE))
		units->ns_per_tick = ns_per_tick;
	else
		units->clock_damaged = true;
}

static bool
judge_mangohud(const struct survey *survey, struct log_units *units,
	       struct vpd_error *error)
{
	double scale;
	double ticks = 0;
	double frames_ns = 0;
	size_t standing = 0;

	units->frame_time_in_us =
		survey->microsecond_rows * 2 > survey->row_count;
	scale = units->frame_time_in_us ? 1000 : 1;
	/* 0.6.0 brought frametime, and moved elapsed to nanoseconds. */
	units->ns_per_tick = survey->has_frame_time ? 1 : (double)NS_PER_US;

	for (size_t i = 0; i < survey->step_count; i++) {
		ticks += survey->steps[i].ticks;
		frames_ns += survey->steps[i].frame_ns / scale;
		standing += survey->steps[i].ticks <= 0;
	}
	if ((double)standing > MAX_STANDING_SHARE * (double)survey->step_count)
		return vpd_fail(
			error,
			"the column elapsed does not grow from row to row; a spreadsheet may have rounded or sorted it, so give the log as MangoHud wrote it");
	/* Without the clock nothing shows that the rows are every frame. */
	units->sampled = !survey->has_frame_time || survey->step_count == 0 ||
			 ticks > MAX_UNCOVERED_RATIO * frames_ns ||
			 !steps_agree(survey, scale, LOOSE_TOLERANCE);
	return true;
}

bool
log_find_units(gzFile file, struct log_units *units, struct vpd_error *error)
{
	struct survey *survey = xcalloc(1, sizeof(*survey));
	struct vpd_recording *scratch = vpd_recording_create();
	bool found = log_read_rows(file, scratch, survey_row, survey, error);

	*units = (struct log_units){ 0 };
	if (found && survey->tool == LOG_TOOL_VIVSCOPE)
		units->ns_per_tick = 1;
	else if (found && survey->tool == LOG_TOOL_MANGOHUD)
		found = judge_mangohud(survey, units, error);
	else if (found)
		judge_presentmon(survey, units);
	if (!survey->has_clock)
		units->ns_per_tick = 0;
	vpd_recording_destroy(scratch);
	free(survey);
	return found;
}
