/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "report/host/compare/compare.h"
#include "report/host/page/sections.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MAX_STREAMS_OF_A_KIND 16U

/* These differ between any two runs. */
static const char *const passing_keys[] = {
	VPD_KEY_PID,          VPD_KEY_SURFACE,       VPD_KEY_COMPOSITOR_PID,
	VPD_KEY_POLL_HZ,      VPD_KEY_VENDOR_BUSY,   "started",
	VPD_KEY_RECORDER_PID, VPD_KEY_FIRST_FRAME_S,
};

static bool
is_passing(const char *key)
{
	for (size_t i = 0; i < ARRAY_LENGTH(passing_keys); i++) {
		if (strcmp(passing_keys[i], key) == 0)
			return true;
	}
	return false;
}

static void
add_change(struct comparison *comparison, const struct vpd_stream *stream,
	   const char *key, const char *before, const char *after)
{
	struct system_change change;

	if (is_passing(key) || (before && after && strcmp(before, after) == 0))
		return;
	change = (struct system_change){
		.where = vpd_printable(stream_title(stream), false),
		.key = printable_copy(key),
		.sides = { before ? printable_copy(before) : NULL,
			   after ? printable_copy(after) : NULL },
	};
	ARRAY_APPEND(comparison->changes, comparison->change_count) = change;
}

/** Either stream may be NULL. */
static void
compare_properties(struct comparison *comparison,
		   const struct vpd_stream *before,
		   const struct vpd_stream *after)
{
	for (size_t i = 0; before && i < before->property_count; i++) {
		const struct vpd_property *property = &before->properties[i];

		add_change(comparison, before, property->key, property->value,
			   vpd_stream_get(after, property->key, NULL));
	}
	for (size_t i = 0; after && i < after->property_count; i++) {
		const struct vpd_property *property = &after->properties[i];

		if (!vpd_stream_get(before, property->key, NULL))
			add_change(comparison, after, property->key, NULL,
				   property->value);
	}
}

static const struct vpd_stream *
next_stream(const struct analysis *analysis, enum vpd_stream_kind kind,
	    size_t *at)
{
	while (*at < analysis->recording->stream_count) {
		const struct vpd_stream *stream =
			analysis->recording->streams[(*at)++];

		if (stream->kind == kind)
			return stream;
	}
	return NULL;
}

static void
compare_streams(struct comparison *comparison, const struct analysis *first,
		const struct analysis *second, enum vpd_stream_kind kind)
{
	size_t at[SIDE_COUNT] = { 0 };

	for (size_t i = 0; i < MAX_STREAMS_OF_A_KIND; i++) {
		const struct vpd_stream *before =
			next_stream(first, kind, &at[SIDE_BEFORE]);
		const struct vpd_stream *after =
			next_stream(second, kind, &at[SIDE_AFTER]);

		compare_properties(comparison, before, after);
	}
}

static void
compare_machines(struct comparison *comparison, const struct run *first,
		 const struct run *second)
{
	static const enum vpd_stream_kind kinds[] = { VPD_STREAM_SYSTEM,
						      VPD_STREAM_GPU,
						      VPD_STREAM_DISPLAY };

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		compare_streams(comparison, first->analysis, second->analysis,
				kinds[i]);
}

/* The runs of one side should be alike, so a file on the wrong side shows. */
static void
note_odd_runs(struct comparison *comparison, const struct runs *runs)
{
	for (size_t i = 1; i < runs->count; i++) {
		struct comparison within = { 0 };

		compare_machines(&within, &runs->items[0], &runs->items[i]);
		if (within.change_count > 0)
			notes_add(
				&comparison->notes,
				"%s differs from %s, on the same side, in %.80s.",
				runs->items[i].name, runs->items[0].name,
				within.changes[0].key);
		comparison_finish(&within);
	}
}

void
compare_systems(struct comparison *comparison)
{
	const struct runs *runs = comparison->runs;

	note_odd_runs(comparison, &runs[SIDE_BEFORE]);
	note_odd_runs(comparison, &runs[SIDE_AFTER]);
	compare_machines(comparison, &runs[SIDE_BEFORE].items[0],
			 &runs[SIDE_AFTER].items[0]);
	for (size_t i = 0; i < comparison->pair_count; i++)
		compare_properties(
			comparison,
			comparison->pairs[i].sides[SIDE_BEFORE]->stream,
			comparison->pairs[i].sides[SIDE_AFTER]->stream);
}
