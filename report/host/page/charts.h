/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/page/timeline.h"

/* Each adds its charts, or none if the recording has nothing for them. */

void chart_frame_times(struct chart_set *set, const struct view *view);
void chart_stall_counts(struct chart_set *set, const struct view *view);
void chart_frame_parts(struct chart_set *set, const struct view *view);
void chart_histogram(struct chart_set *set, const struct view *view);
void chart_gpu(struct chart_set *set, const struct analysis *analysis);
void chart_system(struct chart_set *set, const struct analysis *analysis);
void chart_processes(struct chart_set *set, const struct timeline *timeline);

/** Its scaling was read, and never cut in. That needs no chart. */
bool gpu_kept_full_clock(const struct analysis *analysis);

/** The whole recording, as the x axis of every chart over time. */
struct axis time_axis(const struct analysis *analysis);

/** A usual frame's time, by which the axes are scaled. */
double usual_frame_ms(const struct surface_analysis *surface);

/** Sets the y axis: logarithmic, if a spike would flatten the rest. */
void chart_fit_frame_times(struct chart *chart, double usual_ms);

/** Marks the multiples of the refresh period that `axis` has room for. */
void chart_refresh_multiples(struct chart *chart, enum annotation_kind kind,
			     const struct axis *axis, double refresh_hz);
