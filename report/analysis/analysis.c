/* SPDX-License-Identifier: MIT */
#include "report/analysis/analysis.h"

#include <stdlib.h>

#include "report/analysis/conditions.h"
#include "vpd/alloc.h"

static size_t
frame_count(const struct vpd_stream *stream)
{
	const struct vpd_table *frames =
		vpd_stream_table(stream, VPD_TABLE_FRAMES);

	return stream->kind == VPD_STREAM_SURFACE ? vpd_table_rows(frames) : 0;
}

static int
most_frames_first(const void *left, const void *right)
{
	const struct surface_analysis *a = left;
	const struct surface_analysis *b = right;

	if (a->frames->row_count != b->frames->row_count)
		return a->frames->row_count > b->frames->row_count ? -1 : 1;
	return a->stream->id < b->stream->id ? -1 : 1;
}

struct analysis *
analysis_create(const struct vpd_recording *recording,
		const struct analysis_options *options)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));

	analysis->recording = recording;
	analysis->options = *options;
	vpd_recording_span(recording, &analysis->start_ns, &analysis->end_ns);
	if (options->has_origin)
		analysis->start_ns = options->origin_ns;
	gpu_analysis_init(&analysis->gpu, recording);
	analysis->model = xcalloc(1, sizeof(*analysis->model));
	system_model_init(analysis->model, analysis);

	for (size_t i = 0; i < recording->stream_count; i++) {
		if (frame_count(recording->streams[i]))
			surface_analysis_init(
				&ARRAY_APPEND(analysis->surfaces,
					      analysis->surface_count),
				recording->streams[i], analysis->model);
	}
	if (analysis->surface_count)
		qsort(analysis->surfaces, analysis->surface_count,
		      sizeof(*analysis->surfaces), most_frames_first);
	analysis_collect_notes(analysis);
	analysis_give_verdict(analysis);
	return analysis;
}

void
analysis_destroy(struct analysis *analysis)
{
	if (!analysis)
		return;
	for (size_t i = 0; i < analysis->surface_count; i++)
		surface_analysis_finish(&analysis->surfaces[i]);
	for (size_t i = 0; i < analysis->not_measured_count; i++) {
		free(analysis->not_measured[i].what);
		free(analysis->not_measured[i].why);
		free(analysis->not_measured[i].fix);
	}
	notes_free(analysis->notes, analysis->note_count);
	system_model_finish(analysis->model);
	gpu_analysis_finish(&analysis->gpu);
	free(analysis->verdict.text);
	free(analysis->verdict.process);
	free(analysis->not_measured);
	free(analysis->surfaces);
	free(analysis->model);
	free(analysis);
}
