/* SPDX-License-Identifier: MIT */
/* What the reader should know about the recording itself. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/prose/code.h"
#include "report/prose/prose.h"
#include "vpd/alloc.h"

#define MAX_NOT_MEASURED 64U

static int64_t
count_in(const struct vpd_column *column, size_t row)
{
	return MAX(vpd_column_get(column, row), 0);
}

static void
add_not_measured(struct not_measured_list *list, const char *what,
		 const char *why, const char *fix)
{
	struct not_measured entry;

	if (!what || list->count == MAX_NOT_MEASURED)
		return;
	entry.what = printable_copy(what);
	if (*entry.what >= 'a' && *entry.what <= 'z')
		*entry.what = (char)(*entry.what - 'a' + 'A');
	for (size_t i = 0; i < list->count; i++) {
		if (strcasecmp(list->entries[i].what, entry.what) == 0) {
			free(entry.what);
			return;
		}
	}
	entry.why = printable_copy(why ? why : "");
	entry.fix = printable_copy(fix ? fix : "");
	ARRAY_APPEND(list->entries, list->count) = entry;
}

static bool
says_why_no_gpu(const struct not_measured_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *what = list->entries[i].what;

		if (strstr(what, "GPU load") || strstr(what, "GPU busy"))
			return true;
	}
	return false;
}

struct not_measured_list
prose_not_measured(const struct analysis *analysis)
{
	struct not_measured_list list = { 0 };
	const struct vpd_recording *recording = analysis->recording;
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_NOT_MEASURED);
	const struct surface_analysis *surface = analysis->surfaces;

	for (size_t row = 0; row < vpd_table_rows(table); row++)
		add_not_measured(&list,
				 vpd_recording_cell_text(recording, table,
							 VPD_NAME, row),
				 vpd_recording_cell_text(recording, table,
							 VPD_DETAIL, row),
				 vpd_recording_cell_text(recording, table,
							 VPD_FIX, row));
	if (isnan(analysis->gpu.busy_percent) && !says_why_no_gpu(&list))
		add_not_measured(
			&list, "GPU load",
			"the file holds no readings of a Vivante GPU",
			"run 'vivscope record' on a board with galcore or etnaviv");
	/* The recorder has said what the hook would add. */
	if (!analysis->surface_count || surface->traits.is_watched)
		return list;
	if (!surface->traits.has_split)
		add_not_measured(&list, "where each frame's time went",
				 "the file does not hold it",
				 "record with 'vivscope record'");
	if (!surface->latency.count)
		add_not_measured(
			&list, "swap-to-display latency",
			"nothing told when each frame reached the display",
			"it needs Wayland presentation feedback, DRM page flips or framebuffer pans");
	return list;
}

void
not_measured_finish(struct not_measured_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->entries[i].what);
		free(list->entries[i].why);
		free(list->entries[i].fix);
	}
	free(list->entries);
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
collect_events(const struct analysis *analysis, struct notes *notes)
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
			notes_add(notes, "%s", detail);
		else if (kind == VPD_EVENT_EXIT && detail &&
			 count_in(counts, row))
			notes_add(notes, "Process %" PRId64 " %s.",
				  count_in(vpd_table_column(events, VPD_PID),
					   row),
				  detail);
		else if (kind == VPD_EVENT_INTRUSION)
			tally_add(&intrusions,
				  ms_from_ns(count_in(spans, row)));
		else if (kind == VPD_EVENT_GAP && count_in(counts, row))
			lost_records += (double)count_in(counts, row);
		else if (kind == VPD_EVENT_GAP)
			tally_add(&absences, ms_from_ns(count_in(spans, row)));
	}
	if (lost_records > 0)
		notes_add(
			notes,
			"%.0f records were lost because the recorder fell behind. A gap is never counted as a stall.",
			lost_records);
	if (absences.count)
		notes_add(
			notes,
			"The recorder was held up for %.1f s in all, so GPU and thread samples are missing there.",
			absences.ms / 1000);
	/* A stall that they could have tipped says so itself. */
	notes->routine_count = intrusions.count > 0;
	if (intrusions.count)
		notes_add(
			notes,
			"vivscope stopped the GPU for %" PRId64
			" counter sample%s, of at most %.2f ms on average and %.2f ms at worst. --passive takes none.",
			intrusions.count, plural(intrusions.count),
			intrusions.ms / (double)intrusions.count,
			intrusions.most_ms);
}

struct notes
prose_notes(const struct analysis *analysis)
{
	struct notes notes = { 0 };
	const struct vpd_stream *system =
		vpd_recording_system(analysis->recording);
	const size_t prefix = strlen(VPD_KEY_MODE_PREFIX);

	for (size_t i = 0; i < system->property_count; i++) {
		const struct vpd_property *property = &system->properties[i];

		if (strncmp(property->key, VPD_KEY_MODE_PREFIX, prefix) == 0)
			notes_add(&notes, "Recorded in %s mode: %s.",
				  property->key + prefix, property->value);
	}
	note_missing_files(&notes, analysis);
	collect_events(analysis, &notes);
	return notes;
}
