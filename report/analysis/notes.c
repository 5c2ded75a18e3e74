/* SPDX-License-Identifier: MIT */
/* What the reader should know about the recording itself. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/model.h"
#include "vpd/alloc.h"

#define MAX_NOT_MEASURED 64U

#define note(analysis, ...)                                                    \
	notes_add(&(analysis)->notes, &(analysis)->note_count, __VA_ARGS__)

static void
add_not_measured(struct analysis *analysis, const char *what, const char *why,
		 const char *fix)
{
	struct not_measured entry;

	if (!what || analysis->not_measured_count == MAX_NOT_MEASURED)
		return;
	entry.what = printable_copy(what);
	if (*entry.what >= 'a' && *entry.what <= 'z')
		*entry.what = (char)(*entry.what - 'a' + 'A');
	for (size_t i = 0; i < analysis->not_measured_count; i++) {
		if (strcasecmp(analysis->not_measured[i].what, entry.what) ==
		    0) {
			free(entry.what);
			return;
		}
	}
	entry.why = printable_copy(why ? why : "");
	entry.fix = printable_copy(fix ? fix : "");
	ARRAY_APPEND(analysis->not_measured, analysis->not_measured_count) =
		entry;
}

static bool
says_why_no_gpu(const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->not_measured_count; i++) {
		const char *what = analysis->not_measured[i].what;

		if (strstr(what, "GPU load") || strstr(what, "GPU busy"))
			return true;
	}
	return false;
}

static void
collect_not_measured(struct analysis *analysis)
{
	const struct vpd_recording *recording = analysis->recording;
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_NOT_MEASURED);
	const struct surface_analysis *surface = analysis->surfaces;

	for (size_t row = 0; row < vpd_table_rows(table); row++)
		add_not_measured(analysis,
				 vpd_recording_cell_text(recording, table,
							 VPD_NAME, row),
				 vpd_recording_cell_text(recording, table,
							 VPD_DETAIL, row),
				 vpd_recording_cell_text(recording, table,
							 VPD_FIX, row));
	if (isnan(analysis->gpu.busy_percent) && !says_why_no_gpu(analysis))
		add_not_measured(
			analysis, "GPU load",
			"the file holds no readings of a Vivante GPU",
			"run 'vivscope record' on a board with galcore or etnaviv");
	if (!analysis->surface_count)
		return;
	if (!surface->model->has_split)
		add_not_measured(analysis, "where each frame's time went",
				 "the file does not hold it",
				 "record with 'vivscope record'");
	if (!surface->latency.count)
		add_not_measured(
			analysis, "swap-to-display latency",
			"nothing told when each frame reached the display",
			"it needs Wayland presentation feedback, DRM page flips or framebuffer pans");
}

struct tally {
	int64_t count;
	double ms;
	double most_ms;
};

static void
tally_add(struct tally *tally, double ms)
{
	tally->count++;
	tally->ms += ms;
	tally->most_ms = MAX(tally->most_ms, ms);
}

static void
collect_events(struct analysis *analysis)
{
	const struct vpd_recording *recording = analysis->recording;
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_EVENTS);
	const struct vpd_column *kinds = vpd_table_column(events, VPD_KIND);
	const struct vpd_column *spans = vpd_table_column(events, VPD_ELAPSED);
	const struct vpd_column *counts = vpd_table_column(events, VPD_COUNT);
	const struct vpd_column *details = vpd_table_column(events, VPD_DETAIL);
	struct tally intrusions = { 0 };
	struct tally absences = { 0 };
	double lost_records = 0;

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const char *detail = vpd_recording_text(
			recording, vpd_column_get(details, row));
		const int64_t kind = vpd_column_get(kinds, row);

		if (kind == VPD_EVENT_NOTE && detail)
			note(analysis, "%s", detail);
		else if (kind == VPD_EVENT_EXIT && detail &&
			 length_ns(counts, row))
			note(analysis, "Process %" PRId64 " %s.",
			     length_ns(vpd_table_column(events, VPD_PID), row),
			     detail);
		else if (kind == VPD_EVENT_INTRUSION)
			tally_add(&intrusions, length_ms(spans, row));
		else if (kind == VPD_EVENT_GAP && length_ns(counts, row))
			lost_records += (double)length_ns(counts, row);
		else if (kind == VPD_EVENT_GAP)
			tally_add(&absences, length_ms(spans, row));
	}
	if (intrusions.count)
		note(analysis,
		     "vivscope stopped the GPU for %" PRId64
		     " counter sample%s, of at most %.2f ms on average and %.2f ms at worst. --passive takes none.",
		     intrusions.count, plural(intrusions.count),
		     intrusions.ms / (double)intrusions.count,
		     intrusions.most_ms);
	if (lost_records > 0)
		note(analysis,
		     "%.0f records were lost because the recorder fell behind. A gap is never counted as a stall.",
		     lost_records);
	if (absences.count)
		note(analysis,
		     "The recorder was held up for %.1f s in all, so GPU and thread samples are missing there.",
		     absences.ms / MS_PER_S);
}

void
analysis_collect_notes(struct analysis *analysis)
{
	const struct vpd_stream *system =
		vpd_recording_system(analysis->recording);
	const size_t prefix = strlen(VPD_KEY_MODE_PREFIX);

	for (size_t i = 0; i < system->property_count; i++) {
		const struct vpd_property *property = &system->properties[i];

		if (strncmp(property->key, VPD_KEY_MODE_PREFIX, prefix) == 0)
			note(analysis, "Recorded in %s mode: %s.",
			     property->key + prefix, property->value);
	}
	collect_events(analysis);
	collect_not_measured(analysis);
}
