/* SPDX-License-Identifier: MIT */
#include "report/marks.h"

#include <stdlib.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

/*
 * A program sets a mark just before the work that it names, which is inside the
 * late frame. A script's next mark may come during a freeze, and is not its.
 */
#define SETTING_NS (50 * NS_PER_MS)

struct marks *
marks_create(const struct vpd_recording *recording)
{
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_EVENTS);
	size_t *name_of_text = xcalloc(recording->text_count, sizeof(size_t));
	struct marks *marks = xcalloc(1, sizeof(*marks));
	size_t current = 0;

	ARRAY_APPEND(marks->names, marks->name_count) = NULL;
	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const int64_t cell = vpd_table_get(events, VPD_DETAIL, row);
		const char *text = vpd_recording_text(recording, cell);

		if (vpd_table_get(events, VPD_KIND, row) != VPD_EVENT_MARK ||
		    !text || vpd_table_get(events, VPD_TIME, row) == VPD_NONE)
			continue;
		if (text[0] && name_of_text[cell] == 0) {
			name_of_text[cell] = marks->name_count;
			ARRAY_APPEND(marks->names, marks->name_count) =
				vpd_printable(xstrdup(text), false);
		}
		if (name_of_text[cell] == current)
			continue;
		current = name_of_text[cell];
		ARRAY_APPEND(marks->list, marks->count) =
			(struct marked){ vpd_table_get(events, VPD_TIME, row),
					 current };
	}
	free(name_of_text);
	if (marks->count > 0)
		return marks;
	marks_destroy(marks);
	return NULL;
}

void
marks_destroy(struct marks *marks)
{
	if (!marks)
		return;
	for (size_t i = 0; i < marks->name_count; i++)
		free(marks->names[i]);
	free(marks->names);
	free(marks->list);
	free(marks);
}

static size_t
name_at(const struct marks *marks, int64_t time_ns)
{
	size_t low = 0;

	for (size_t high = marks->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (marks->list[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? marks->list[low - 1].name : 0;
}

static size_t
name_of_stall(const struct marks *marks, const struct stall *stall)
{
	return name_at(marks,
		       stall->time_ns - MAX(stall->length_ns - SETTING_NS, 0));
}

const char *
stall_mark(const struct surface_analysis *surface, const struct stall *stall)
{
	const struct marks *marks = surface->analysis->marks;

	return marks ? marks->names[name_of_stall(marks, stall)] : NULL;
}

struct mark_total *
surface_mark_totals(const struct surface_analysis *surface, size_t *count)
{
	const struct marks *marks = surface->analysis->marks;
	const struct vpd_column *times =
		vpd_table_column(surface->frames, VPD_TIME);
	struct mark_total *totals;

	*count = 0;
	if (!marks)
		return NULL;
	totals = xcalloc(marks->name_count, sizeof(*totals));
	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		struct mark_total *total = &totals[name_of_stall(marks, stall)];

		total->stalls++;
		total->longest_ns = MAX(total->longest_ns, stall->length_ns);
	}
	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const struct frame_facts facts = surface_frame(surface, row);
		struct mark_total *total =
			&totals[facts.stall
					? name_of_stall(marks, facts.stall)
					: name_at(marks,
						  vpd_column_get(times, row))];

		total->frames++;
		total->missed += MAX(facts.missed, 0);
		if (facts.is_active)
			total->longest_ns =
				MAX(total->longest_ns, facts.active_ns);
	}
	for (size_t i = 0; i < marks->name_count; i++) {
		totals[i].name = marks->names[i];
		if (totals[i].frames > 0 || totals[i].stalls > 0)
			totals[(*count)++] = totals[i];
	}
	return totals;
}
