/* SPDX-License-Identifier: MIT */
/* Runs the stages: gpu, system, and for each surface display and blame. */
#include <stdlib.h>

#include "report/analysis/blame/blame.h"
#include "vpd/alloc.h"

static size_t
frame_count(const struct life *life)
{
	return vpd_table_rows(vpd_stream_table(life->stream, VPD_TABLE_FRAMES));
}

static int
most_frames_first(const void *left, const void *right)
{
	const struct life *a = *(const struct life *const *)left;
	const struct life *b = *(const struct life *const *)right;

	if (frame_count(a) != frame_count(b))
		return frame_count(a) > frame_count(b) ? -1 : 1;
	return a->stream->id < b->stream->id ? -1 : 1;
}

static void
analyse_surfaces(struct analysis *analysis)
{
	const struct lives *lives = &analysis->system->lives;
	const struct life **order =
		(const struct life **)xcalloc(lives->count + 1, sizeof(*order));

	for (size_t i = 0; i < lives->count; i++)
		order[i] = &lives->lives[i];
	qsort((void *)order, lives->count, sizeof(*order), most_frames_first);
	if (lives->count)
		analysis->surfaces =
			xcalloc(lives->count, sizeof(*analysis->surfaces));
	analysis->surface_count = lives->count;
	for (size_t i = 0; i < lives->count; i++)
		surface_init(&analysis->surfaces[i], analysis, order[i]);
	free((void *)order);
}

/* The sources run on while the recorder winds up, and no frame is seen then. */
static int64_t
watched_until_ns(const struct analysis *analysis)
{
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(analysis->recording), VPD_TABLE_EVENTS);

	for (size_t row = vpd_table_rows(events); row-- > 0;) {
		if (vpd_table_get(events, VPD_KIND, row) == VPD_EVENT_STOP)
			return MIN(analysis->end_ns,
				   vpd_table_get(events, VPD_TIME, row));
	}
	return analysis->end_ns;
}

struct analysis *
analysis_create(const struct vpd_recording *recording,
		const struct analysis_options *options)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));

	analysis->recording = recording;
	analysis->options = *options;
	vpd_recording_span(recording, &analysis->start_ns, &analysis->end_ns);
	if (options->has_origin) {
		analysis->start_ns = options->origin_ns;
		analysis->end_ns = MIN(analysis->end_ns, options->to_ns);
	}
	gpu_analysis_init(&analysis->gpu, recording);
	analysis->system = system_create(recording, &analysis->gpu, options,
					 watched_until_ns(analysis));
	analyse_surfaces(analysis);
	analysis->verdict = chain_follow(analysis, &analysis->chain);
	return analysis;
}

void
analysis_destroy(struct analysis *analysis)
{
	if (!analysis)
		return;
	for (size_t i = 0; i < analysis->surface_count; i++)
		surface_finish(&analysis->surfaces[i]);
	system_destroy(analysis->system);
	gpu_analysis_finish(&analysis->gpu);
	free(analysis->surfaces);
	free(analysis);
}
