/* SPDX-License-Identifier: MIT */
/* Whether an application was at rest while its screen stood still. */
#include <stdlib.h>

#include "report/analysis/system/history.h"
#include "report/analysis/tuning.h"
#include "vpd/alloc.h"

struct gap {
	struct scene scene;
	int64_t start_ns;
	int64_t end_ns;
	struct activity_spells held;
	struct activity_spells doubted;
	struct activity_spells answer;
};

/* Joins a spell to the last, if that is of its kind and within reach. */
static void
append(struct activity_spells *list, struct activity_spell spell,
       int64_t reach_ns)
{
	struct activity_spell *last =
		list->count > 0 ? &list->spells[list->count - 1] : NULL;

	if (spell.end_ns <= spell.start_ns)
		return;
	if (last && last->rest == spell.rest &&
	    spell.start_ns >= last->start_ns &&
	    spell.start_ns - last->end_ns <= reach_ns)
		last->end_ns = MAX(last->end_ns, spell.end_ns);
	else
		ARRAY_APPEND(list->spells, list->count) = spell;
}

static bool
is_frame_thread(const struct gap *gap, const struct history *thread)
{
	const struct history *render = &gap->scene.render;
	const bool is_main = thread->tid == render->pid;

	if (thread->tid == render->tid || thread->is_software_renderer)
		return true;
	if (gap->scene.activity->learned)
		return (is_main || !thread->renders) &&
		       history_habit(thread, gap->end_ns).role ==
			       VPD_ROLE_FRAME;
	/* Without roles: one that worked up to the frame, and then stopped. */
	return !history_runs_on(thread, gap->end_ns) &&
	       (is_main ||
		(gap->scene.row < vpd_table_rows(gap->scene.frames) &&
		 history_held_ns(thread, gap->start_ns, gap->end_ns) >
			 (gap->end_ns - gap->start_ns) / 4 * 3));
}

static void
collect(struct gap *gap, const struct history *thread)
{
	for (size_t i = history_span_from(thread, gap->start_ns);
	     i < thread->span_count && thread->spans[i].start_ns < gap->end_ns;
	     i++) {
		const struct span *span = &thread->spans[i];
		const struct activity_spell spell = {
			.rest = ACTIVITY_HELD,
			.start_ns = MAX(span->start_ns, gap->start_ns),
			.end_ns = MIN(span->end_ns, gap->end_ns),
			.error_ns = span->slack_ns,
		};

		if (span->rest == VPD_REST_HELD)
			append(&gap->held, spell, 0);
		else if (span->rest == VPD_REST_NOT_KNOWN)
			append(&gap->doubted, spell, 0);
	}
}

static int
by_start(const void *left, const void *right)
{
	const struct activity_spell *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Joins what overlaps, and drops what is brief and near no frame. */
static void
tidy(const struct gap *gap, struct activity_spells *list, bool keep_ends)
{
	struct activity_spells joined = { 0 }, kept = { 0 };

	if (list->count == 0)
		return;
	qsort(list->spells, list->count, sizeof(*list->spells), by_start);
	for (size_t i = 0; i < list->count; i++)
		append(&joined, list->spells[i], THREAD_LEAST_WORK_NS);
	for (size_t i = 0; i < joined.count; i++) {
		struct activity_spell spell = joined.spells[i];
		const bool is_long =
			spell.end_ns - spell.start_ns >= THREAD_BRIEF_NS;
		const bool opens =
			spell.start_ns - gap->start_ns <= THREAD_RUNS_ON_NS;
		const bool closes =
			gap->end_ns - spell.end_ns <= THREAD_HAND_OVER_NS;

		if (is_long && opens)
			spell.start_ns = gap->start_ns;
		if (is_long && closes)
			spell.end_ns = gap->end_ns;
		while (is_long && kept.count > 0 &&
		       kept.spells[kept.count - 1].start_ns >= spell.start_ns)
			kept.count--;
		if (is_long ||
		    (keep_ends && (opens || closes) &&
		     spell.end_ns - spell.start_ns >= THREAD_LEAST_WORK_NS))
			append(&kept, spell, is_long ? THREAD_RUNS_ON_NS : 0);
	}
	free(joined.spells);
	free(list->spells);
	*list = kept;
}

/* The recorder looks closely only once a frame is overdue. */
static bool
was_watched(const struct gap *gap, int64_t start_ns, int64_t end_ns)
{
	const struct scene *scene = &gap->scene;

	return history_was_seen(&scene->render, start_ns, end_ns) ||
	       (scene->activity->learned && scene->thread_count > 0 &&
		((gap->end_ns - gap->start_ns > THREAD_SHORTEST_REST_NS &&
		  !frame_is_steady(scene->frames, scene->row)) ||
		 history_was_seen(&scene->render, gap->start_ns,
				  gap->start_ns + 2 * THREAD_RUNS_ON_NS)));
}

/*
 * `rest` is VPD_REST_NOT_KNOWN where the render thread has not been seen yet.
 * A rest must outlast the hold before it, or it only hands that frame on.
 */
static void
add_quiet(struct gap *gap, enum vpd_thread_rest rest, int64_t start_ns,
	  int64_t end_ns)
{
	const struct activity_spell *last =
		gap->answer.count > 0
			? &gap->answer.spells[gap->answer.count - 1]
			: NULL;
	struct activity_spell spell = { ACTIVITY_AT_REST, start_ns, end_ns, 0 };
	int64_t least_ns =
		rest == VPD_REST_IN_LOOP ? 0 : THREAD_SHORTEST_REST_NS;

	if (last && last->rest == ACTIVITY_HELD)
		least_ns = MAX(least_ns, MIN(last->end_ns - last->start_ns,
					     THREAD_HAND_OVER_NS));
	if (rest == VPD_REST_IN_SWAP)
		spell.rest = ACTIVITY_AWAITS_DISPLAY;
	else if (end_ns - start_ns < least_ns)
		spell.rest = ACTIVITY_REST_NOT_KNOWN;
	append(&gap->answer, spell, 0);
}

/* The recorder keeps no rounds while nothing changes. */
static void
fill_quiet(struct gap *gap, int64_t start_ns, int64_t end_ns)
{
	const struct history *render = &gap->scene.render;
	enum vpd_thread_rest rest = VPD_REST_NOT_KNOWN;

	if (!was_watched(gap, start_ns, end_ns)) {
		append(&gap->answer,
		       (struct activity_spell){ ACTIVITY_REST_NOT_KNOWN,
						start_ns, end_ns, 0 },
		       0);
		return;
	}
	for (size_t i = history_span_from(render, start_ns);
	     i < render->span_count && render->spans[i].start_ns < end_ns;
	     i++) {
		const struct span *span = &render->spans[i];

		if (span->end_ns <= gap->start_ns || span->rest == rest ||
		    (span->rest != VPD_REST_IN_SWAP &&
		     span->rest != VPD_REST_IN_LOOP))
			continue;
		if (span->start_ns > start_ns &&
		    (rest != VPD_REST_NOT_KNOWN ||
		     span->rest != VPD_REST_IN_LOOP)) {
			add_quiet(gap, rest, start_ns, span->start_ns);
			start_ns = span->start_ns;
		}
		rest = span->rest;
	}
	add_quiet(gap, rest, start_ns, end_ns);
}

/* `*next` is the first doubt that may still lie ahead. */
static void
fill(struct gap *gap, int64_t start_ns, int64_t end_ns, size_t *next)
{
	for (; *next < gap->doubted.count; (*next)++) {
		struct activity_spell doubt = gap->doubted.spells[*next];

		if (doubt.start_ns >= end_ns)
			break;
		if (doubt.end_ns <= start_ns)
			continue;
		doubt.rest = ACTIVITY_REST_NOT_KNOWN;
		doubt.start_ns = MAX(doubt.start_ns, start_ns);
		doubt.end_ns = MIN(doubt.end_ns, end_ns);
		fill_quiet(gap, start_ns, doubt.start_ns);
		append(&gap->answer, doubt, 0);
		start_ns = doubt.end_ns;
		if (start_ns == end_ns)
			return;
	}
	fill_quiet(gap, start_ns, end_ns);
}

static struct activity_spells
cut_gap(const struct activity *activity, const struct vpd_stream *surface,
	int64_t start_ns, int64_t end_ns)
{
	struct gap gap = { .scene = scene_at(activity, surface, end_ns),
			   .start_ns = start_ns,
			   .end_ns = end_ns };
	size_t next_doubt = 0;

	for (size_t i = 0; i < gap.scene.thread_count; i++) {
		if (is_frame_thread(&gap, &gap.scene.threads[i]))
			collect(&gap, &gap.scene.threads[i]);
	}
	tidy(&gap, &gap.held, true);
	tidy(&gap, &gap.doubted, false);
	for (size_t i = 0; i < gap.held.count; i++) {
		fill(&gap, start_ns, gap.held.spells[i].start_ns, &next_doubt);
		append(&gap.answer, gap.held.spells[i], 0);
		start_ns = gap.held.spells[i].end_ns;
	}
	fill(&gap, start_ns, end_ns, &next_doubt);
	free(gap.held.spells);
	free(gap.doubted.spells);
	return gap.answer;
}

struct activity_spells
activity_spells(const struct activity *activity,
		const struct vpd_stream *surface, int64_t start_ns,
		int64_t end_ns)
{
	const struct scene scene = scene_at(activity, surface, end_ns);
	const int64_t shift_ns = scene_shift_to_twin_ns(&scene);
	struct activity_spells answer = cut_gap(
		activity, surface, start_ns + shift_ns, end_ns + shift_ns);

	for (size_t i = 0; i < answer.count; i++) {
		answer.spells[i].start_ns -= shift_ns;
		answer.spells[i].end_ns -= shift_ns;
	}
	return answer;
}

enum activity_answer
activity_screen_blank(const struct activity *activity, int64_t start_ns,
		      int64_t end_ns)
{
	const struct screen_change *changes = activity->screen_changes;
	size_t low = 0, high = activity->screen_change_count;
	int64_t blank_ns = 0;

	if (high == 0)
		return ACTIVITY_NOT_KNOWN;
	while (low + 1 < high) {
		const size_t middle = low + (high - low) / 2;

		if (changes[middle].time_ns <= start_ns)
			low = middle;
		else
			high = middle;
	}
	for (size_t i = low;
	     i < activity->screen_change_count && changes[i].time_ns < end_ns;
	     i++) {
		if (changes[i].blank)
			blank_ns +=
				overlap_ns(changes[i].time_ns,
					   i + 1 < activity->screen_change_count
						   ? changes[i + 1].time_ns
						   : end_ns,
					   start_ns, end_ns);
	}
	return blank_ns > (end_ns - start_ns) / 2 ? ACTIVITY_YES : ACTIVITY_NO;
}

enum activity_answer
activity_compositor_alive(const struct activity *activity,
			  const struct vpd_stream *surface, int64_t start_ns,
			  int64_t end_ns)
{
	const struct scene scene = scene_at(activity, surface, end_ns);
	const struct history *compositor = scene_compositor(&scene, end_ns);
	const int64_t shift_ns = scene_shift_to_twin_ns(&scene);

	if (!compositor)
		return ACTIVITY_NOT_KNOWN;
	start_ns += shift_ns;
	end_ns += shift_ns;
	if (history_held_ns(compositor, start_ns, end_ns) >
	    (end_ns - start_ns) / 2)
		return ACTIVITY_NO;
	/* In a long gap, a compositor that is held gets the rounds kept. */
	return end_ns - start_ns > THREAD_SLOWEST_ROUND_NS ||
			       history_was_seen(compositor, start_ns, end_ns)
		       ? ACTIVITY_YES
		       : ACTIVITY_NOT_KNOWN;
}
