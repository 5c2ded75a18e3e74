/* SPDX-License-Identifier: MIT */
#include "report/host/compare/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/analysis/words.h"
#include "vpd/alloc.h"

#define MAX_PAIRS 64U
#define MAX_UNPAIRED_NOTES 8U

static const char *const run_words[RUN_COUNT] = { "before", "after" };

static const struct {
	const char *name;
	const char *words;
} findings[] = {
	[CHANGE_NOT_MEASURED] = { "not-measured", "not measured" },
	[CHANGE_UNTESTED] = { "untested", "not tested" },
	[CHANGE_WITHIN_NOISE] = { "within-noise", "within noise" },
	[CHANGE_BETTER] = { "better", "better" },
	[CHANGE_WORSE] = { "worse", "worse" },
	[CHANGE_HIGHER] = { "higher", "higher" },
	[CHANGE_LOWER] = { "lower", "lower" },
};

const char *
change_name(enum change finding)
{
	return findings[finding].name;
}

const char *
change_words(enum change finding)
{
	return findings[finding].words;
}

const char *
outcome_name(enum outcome outcome)
{
	static const char *const names[] = {
		[OUTCOME_UNDECIDED] = "undecided",
		[OUTCOME_SAME] = "same",
		[OUTCOME_IMPROVEMENT] = "improvement",
		[OUTCOME_REGRESSION] = "regression",
	};

	return names[outcome];
}

int
difference_decimals(const struct difference *difference)
{
	const double larger = fmax(fabs(difference->runs[RUN_BEFORE].value),
				   fabs(difference->runs[RUN_AFTER].value));

	return larger >= 1000 ? 0 : larger >= 10 ? 1 : 2;
}

const struct difference *
difference_find(const struct difference_list *list, const char *key)
{
	for (size_t i = 0; i < list->count; i++) {
		if (strcmp(list->items[i].key, key) == 0)
			return &list->items[i];
	}
	return NULL;
}

bool
difference_is_paired(const struct difference *difference)
{
	return difference->paired_ratio.value > 0;
}

double
difference_percent(const struct difference *difference)
{
	const double before = difference->runs[RUN_BEFORE].value;

	if (before == 0)
		return NAN;
	return 100 * (difference->runs[RUN_AFTER].value - before) / before;
}

static void
add_pair(struct comparison *comparison, bool *paired[RUN_COUNT], size_t before,
	 size_t after)
{
	struct surface_pair pair = {
		.runs = { &comparison->runs[RUN_BEFORE]->surfaces[before],
			  &comparison->runs[RUN_AFTER]->surfaces[after] },
	};

	paired[RUN_BEFORE][before] = paired[RUN_AFTER][after] = true;
	compare_frames(&pair, comparison->runs);
	ARRAY_APPEND(comparison->pairs, comparison->pair_count) = pair;
}

static bool
has_same(const char *key, const struct surface_analysis *a,
	 const struct surface_analysis *b)
{
	return strcmp(vpd_stream_get(a->stream, key, ""),
		      vpd_stream_get(b->stream, key, "")) == 0;
}

static void
pair_alike(struct comparison *comparison, bool *paired[RUN_COUNT], bool by_size)
{
	const struct analysis *before = comparison->runs[RUN_BEFORE];
	const struct analysis *after = comparison->runs[RUN_AFTER];

	for (size_t i = 0; i < MIN(before->surface_count, MAX_PAIRS); i++) {
		for (size_t k = 0;
		     k < after->surface_count && !paired[RUN_BEFORE][i]; k++) {
			const struct surface_analysis *a = &before->surfaces[i];
			const struct surface_analysis *b = &after->surfaces[k];

			if (!paired[RUN_AFTER][k] &&
			    strcmp(a->process, b->process) == 0 &&
			    (!by_size || (has_same(VPD_KEY_WIDTH, a, b) &&
					  has_same(VPD_KEY_HEIGHT, a, b))))
				add_pair(comparison, paired, i, k);
		}
	}
}

static void
note_unpaired(struct comparison *comparison, size_t run, const bool *paired)
{
	const struct analysis *analysis = comparison->runs[run];
	size_t unpaired = 0;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		if (!paired[i] && unpaired++ < MAX_UNPAIRED_NOTES)
			notes_add(
				&comparison->notes, &comparison->note_count,
				"Only in the run %s, and not compared: a surface of %.80s with %zu frame%s.",
				run_words[run], surface->process,
				surface->all.frames,
				plural((int64_t)surface->all.frames));
	}
	if (unpaired > MAX_UNPAIRED_NOTES)
		notes_add(&comparison->notes, &comparison->note_count,
			  "%zu more surfaces of the run %s are not compared.",
			  unpaired - MAX_UNPAIRED_NOTES, run_words[run]);
}

/* By process and size, then by process; failing both, the two main ones. */
static void
pair_surfaces(struct comparison *comparison)
{
	bool *paired[RUN_COUNT];

	for (size_t run = 0; run < RUN_COUNT; run++)
		paired[run] = xcalloc(comparison->runs[run]->surface_count + 1,
				      sizeof(bool));
	pair_alike(comparison, paired, true);
	pair_alike(comparison, paired, false);
	if (comparison->pair_count == 0 &&
	    comparison->runs[RUN_BEFORE]->surface_count > 0 &&
	    comparison->runs[RUN_AFTER]->surface_count > 0)
		add_pair(comparison, paired, 0, 0);
	for (size_t run = 0; run < RUN_COUNT; run++) {
		note_unpaired(comparison, run, paired[run]);
		free(paired[run]);
	}
}

static size_t
client_event_count(const struct vpd_stream *stream)
{
	return vpd_table_rows(
		vpd_stream_table(stream, VPD_TABLE_CLIENT_EVENTS));
}

/** The busiest client of this name, or NULL if its swaps were recorded. */
static const struct vpd_stream *
client_without_surface(const struct analysis *analysis, const char *name)
{
	const struct vpd_stream *busiest = NULL;

	for (size_t i = 0; i < analysis->recording->stream_count; i++) {
		const struct vpd_stream *stream =
			analysis->recording->streams[i];

		if (strcmp(vpd_stream_get(stream, VPD_KEY_PROCESS, ""), name) !=
		    0)
			continue;
		if (vpd_stream_table(stream, VPD_TABLE_FRAMES))
			return NULL;
		if (client_event_count(stream) > client_event_count(busiest))
			busiest = stream;
	}
	return busiest;
}

static void
pair_clients(struct comparison *comparison)
{
	const struct vpd_recording *before =
		comparison->runs[RUN_BEFORE]->recording;

	for (size_t i = 0; i < before->stream_count &&
			   comparison->clients.count < MAX_COMPARED_CLIENTS;
	     i++) {
		const char *name =
			vpd_stream_get(before->streams[i], VPD_KEY_PROCESS, "");
		const struct vpd_stream *clients[RUN_COUNT];

		if (client_event_count(before->streams[i]) < NOISE_LEAST_FRAMES)
			continue;
		for (size_t run = 0; run < RUN_COUNT; run++)
			clients[run] = client_without_surface(
				comparison->runs[run], name);
		if (clients[RUN_BEFORE] == before->streams[i] &&
		    clients[RUN_AFTER])
			compare_commits(comparison, clients);
	}
}

void
comparison_init(struct comparison *comparison,
		const struct analysis *const runs[RUN_COUNT],
		const char *const names[RUN_COUNT])
{
	*comparison = (struct comparison){ 0 };
	for (size_t run = 0; run < RUN_COUNT; run++) {
		comparison->runs[run] = runs[run];
		comparison->names[run] = printable_copy(names[run]);
		if (!runs[run]->recording->complete)
			notes_add(
				&comparison->notes, &comparison->note_count,
				"%s is cut or damaged; what could be read is compared.",
				names[run]);
	}
	pair_surfaces(comparison);
	pair_clients(comparison);
	compare_gpu(comparison);
	compare_systems(comparison);
	compare_reach_verdict(comparison);
}

void
comparison_finish(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->pair_count; i++) {
		free(comparison->pairs[i].figures.items);
		free(comparison->pairs[i].causes.items);
	}
	for (size_t i = 0; i < comparison->change_count; i++) {
		free(comparison->changes[i].where);
		free(comparison->changes[i].key);
		free(comparison->changes[i].runs[RUN_BEFORE]);
		free(comparison->changes[i].runs[RUN_AFTER]);
	}
	for (size_t i = 0; i < comparison->clients.count; i++)
		free(comparison->client_names[i]);
	free(comparison->clients.items);
	notes_free(comparison->notes, comparison->note_count);
	free(comparison->names[RUN_BEFORE]);
	free(comparison->names[RUN_AFTER]);
	free(comparison->pairs);
	free(comparison->gpu.items);
	free(comparison->changes);
	free(comparison->verdict);
}
