/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/page/view.h"

/* Each adds its charts, or none if the recording has nothing for them. */

void chart_frame_times(struct chart_set *set, const struct view *view);
void chart_frame_parts(struct chart_set *set, const struct view *view);
void chart_histogram(struct chart_set *set, const struct view *view);
void chart_gpu(struct chart_set *set, const struct analysis *analysis);
void chart_system(struct chart_set *set, const struct analysis *analysis);
void chart_processes(struct chart_set *set, const struct view *views,
		     size_t view_count);

/** The whole recording, as the x axis of every chart over time. */
struct axis time_axis(const struct analysis *analysis);

/** Marks the multiples of the refresh period that `axis` has room for. */
void chart_refresh_multiples(struct chart *chart, enum annotation_kind kind,
			     const struct axis *axis, double refresh_hz);
