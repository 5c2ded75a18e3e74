/* SPDX-License-Identifier: MIT */
/*
 * Other programs come and go, and no interval within a run shows that. So where
 * their use of the CPU explains a difference, it is no change:
 *
 *   before  ......x.......   after  .x.xx..x.xxx.x   x waited behind cc1, ld
 *
 * It is one all the same if the program's own work or lateness differs too, or
 * if the waits are all for one process that held up no run of the other side:
 *
 *   before  ......x.......   after  .x.Ox..O.xxO.O   O its own code
 *   before  ..............   after  .L.LL..L.LLL.L   L waited behind logger
 */
#include <stdlib.h>
#include <string.h>

#include "report/host/compare/compare.h"
#include "vpd/alloc.h"

/* Of what the frames grew by, and of a stall. */
#define EXPLAINED_SHARE 0.5
/* Of a run's waits. */
#define ONE_RIVAL_SHARE 0.75
#define ABSENT_RIVAL_SHARE 0.1
/* Of a CPU, that other programs took while a recorded thread waited. */
#define BUSY_SHARE 0.1
/* Shared caches make the same work take somewhat longer. */
#define MORE_WORK_RATIO 1.25
#define MORE_WORK_MS 3
/* A finding takes time, so of more stalls only some are looked at. */
#define MOST_FINDINGS 2000U

/** How long other programs held up one run. */
struct crowd {
	struct held_by {
		struct rival rival;
		double ms;
	} * list;
	size_t count;
	double total_ms;
};

static bool
is_outsider(const struct surface_analysis *surface, const struct rival *rival)
{
	const struct analysis *analysis = surface->analysis;

	if (rival->kind != RIVAL_PROCESS)
		return rival->kind == RIVAL_NOT_KNOWN ||
		       rival->kind == RIVAL_RECORDER;
	for (size_t i = 0; i < analysis->surface_count; i++) {
		if (strcmp(rival->name, analysis->surfaces[i].process) == 0)
			return false;
	}
	return (double)rival->id !=
	       vpd_stream_number(surface->stream, VPD_KEY_COMPOSITOR_PID, NAN);
}

/** The part of `lost_ms` that went on such waits, and the longest of them. */
static struct held_by
find_wait(const struct surface_analysis *surface, const struct finding *finding,
	  double lost_ms)
{
	struct held_by wait = { 0 };
	double longest_ms = 0;

	for (size_t i = 0; i <= finding->segment_count; i++) {
		const bool is_compositor = i == finding->segment_count;
		const struct segment *segment =
			is_compositor ? &finding->in_compositor
				      : &finding->path[i];

		if (segment->step != STEP_PREEMPTED || !(segment->ms > 0) ||
		    !is_outsider(surface, &segment->rival))
			continue;
		/* A short wait that passes a deadline costs a whole period. */
		wait.ms += (i == 0 && finding->cause == CAUSE_PREEMPTED) ||
					   is_compositor
				   ? lost_ms
				   : segment->ms;
		if (segment->ms > longest_ms) {
			longest_ms = segment->ms;
			wait.rival = segment->rival;
		}
	}
	wait.ms = fmin(wait.ms, lost_ms);
	return wait;
}

static double
stall_lost_ms(const struct surface_analysis *surface, const struct stall *stall)
{
	return stall->missed > 0
		       ? stall->missed * 1e3 / surface->refresh_hz
		       : fmax(ms_from_ns(stall->length_ns) -
				      surface->active.frame_time.p50_ms,
			      0);
}

static struct held_by
find_stall_wait(const struct surface_analysis *surface,
		const struct stall *stall)
{
	struct finding finding;

	stall_finding(surface, stall, &finding);
	return find_wait(surface, &finding, stall_lost_ms(surface, stall));
}

bool
is_late_by_itself(const struct surface_analysis *surface,
		  const struct frame_facts *facts)
{
	const struct stall *stall = facts->stall;

	if (facts->cause != CAUSE_PREEMPTED && facts->cause != CAUSE_COMPOSITOR)
		return facts->cause != CAUSE_UNKNOWN &&
		       facts->cause != CAUSE_NONE;
	return stall && surface->stall_count <= MOST_FINDINGS &&
	       find_stall_wait(surface, stall).ms <
		       EXPLAINED_SHARE * stall_lost_ms(surface, stall);
}

static bool
system_was_busy(const struct surface_analysis *surface)
{
	const struct analysis *analysis = surface->analysis;
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(analysis->recording), VPD_TABLE_PROCESSES);
	double taken_ns = 0;

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const char *name = vpd_recording_cell_text(
			analysis->recording, table, VPD_NAME, row);
		struct rival rival = { .kind = RIVAL_PROCESS,
				       .id = vpd_table_get(table, VPD_PID,
							   row) };

		snprintf(rival.name, sizeof(rival.name), "%s",
			 name ? name : "");
		if (is_outsider(surface, &rival))
			taken_ns += fmax(
				measured(vpd_table_get(table, VPD_CPU, row)),
				0);
	}
	return taken_ns > BUSY_SHARE * (double)(analysis->end_ns -
						first_time_ns(analysis));
}

static void
add_wait(struct crowd *crowd, struct held_by wait, double times)
{
	size_t at = 0;

	if (!(wait.ms > 0))
		return;
	while (at < crowd->count && crowd->list[at].rival.id != wait.rival.id)
		at++;
	if (at == crowd->count)
		ARRAY_APPEND(crowd->list, crowd->count) =
			(struct held_by){ .rival = wait.rival };
	crowd->list[at].ms += wait.ms * times;
	crowd->total_ms += wait.ms * times;
}

static struct crowd
find_crowd(const struct surface_analysis *surface)
{
	const size_t stride = surface->stall_count / MOST_FINDINGS + 1;
	const bool was_busy = system_was_busy(surface);
	struct crowd crowd = { 0 };

	for (size_t i = 0; i < surface->stall_count; i += stride)
		add_wait(&crowd, find_stall_wait(surface, &surface->stalls[i]),
			 (double)stride);
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		const double lost_ms =
			1e3 / phase->fps - (phase->fps < phase->target_fps
						    ? 1e3 / phase->target_fps
						    : 0);
		struct finding finding;
		struct held_by wait;

		if (phase->cause == CAUSE_NONE)
			continue;
		phase_finding(surface, phase, &finding);
		wait = find_wait(surface, &finding, lost_ms);
		/* A compositor's short waits in every frame are not seen. */
		if (was_busy && phase->cause == CAUSE_COMPOSITOR &&
		    !(finding.in_compositor.ms > 0))
			wait.ms = lost_ms;
		add_wait(&crowd, wait,
			 (double)(phase->end_row - phase->first_row));
	}
	return crowd;
}

/** NULL if none is known by name. */
static const struct held_by *
longest_wait(const struct crowd *crowd)
{
	const struct held_by *longest = NULL;

	for (size_t i = 0; i < crowd->count; i++) {
		if (crowd->list[i].rival.kind == RIVAL_PROCESS &&
		    (!longest || crowd->list[i].ms > longest->ms))
			longest = &crowd->list[i];
	}
	return longest;
}

static double
waited_for_ms(const struct crowd *crowd, const char *name)
{
	double ms = 0;

	for (size_t i = 0; i < crowd->count; i++)
		ms += strcmp(crowd->list[i].rival.name, name) == 0
			      ? crowd->list[i].ms
			      : 0;
	return ms;
}

struct side_crowds {
	struct crowd runs[COMPARE_MAX_RUNS];
	size_t count;
	/* Means for a frame. */
	double waited_ms;
	double lost_ms;
	double frame_ms;
};

static void
side_crowds_init(struct side_crowds *side, const struct runs *runs)
{
	*side = (struct side_crowds){ .count = runs->count };
	for (size_t i = 0; i < runs->count; i++) {
		const struct surface_analysis *surface = runs->items[i].surface;
		const double frames =
			(double)(MAX(surface->active.frames, 1U) * runs->count);

		side->runs[i] = find_crowd(surface);
		side->waited_ms += side->runs[i].total_ms / frames;
		side->lost_ms += surface->verdict.lost_ms / frames;
		side->frame_ms += surface->active.frame_time.mean_ms /
				  (double)runs->count;
	}
}

/* One run has only the process to go by, and several have its name. */
static bool
has_new_rival(const struct side_crowds *side, const struct side_crowds *other)
{
	const struct held_by *longest = longest_wait(&side->runs[0]);

	if (!longest ||
	    (side->count == 1 &&
	     longest->ms < ONE_RIVAL_SHARE * side->runs[0].total_ms))
		return false;
	for (size_t i = 0; i < side->count; i++) {
		if (waited_for_ms(&side->runs[i], longest->rival.name) <=
		    ONE_RIVAL_SHARE * side->runs[i].total_ms)
			return false;
	}
	for (size_t i = 0; i < other->count; i++) {
		if (waited_for_ms(&other->runs[i], longest->rival.name) >
		    ABSENT_RIVAL_SHARE * longest->ms)
			return false;
	}
	return true;
}

static bool
crowd_explains(const struct side_crowds *side, const struct side_crowds *other)
{
	const double grew_ms = fmax(side->frame_ms - other->frame_ms,
				    side->lost_ms - other->lost_ms);

	return side->waited_ms > 0 &&
	       side->waited_ms - other->waited_ms >=
		       EXPLAINED_SHARE * grew_ms &&
	       !has_new_rival(side, other);
}

/* More work waits for longer under the same load. */
static bool
works_harder(const struct surface_pair *pair, enum side side,
	     enum figure_id figure)
{
	const struct difference *work = pair_difference(pair, figure);

	return work && work->change > CHANGE_WITHIN_NOISE &&
	       work->sides[side].value >
		       fmax(MORE_WORK_RATIO * work->sides[!side].value,
			    work->sides[!side].value + MORE_WORK_MS);
}

static bool
has_own_freeze(const struct runs *runs)
{
	for (size_t i = 0; i < runs->count; i++) {
		const struct surface_analysis *surface = runs->items[i].surface;
		const struct stall *stall = surface->worst_stall;

		if (stall &&
		    ms_from_ns(stall->length_ns) -
				    find_stall_wait(surface, stall).ms >=
			    COMPARE_FREEZE_MS)
			return true;
	}
	return false;
}

static void
set_aside(struct surface_pair *pair, enum side side,
	  const struct side_crowds *crowds)
{
	const enum change_kind change = change_if_worse(side);

	for (size_t i = 0; i < pair->figures.count; i++) {
		struct difference *item = &pair->figures.items[i];

		if (item->change != change ||
		    (item->figure->test == TEST_FREEZE &&
		     has_own_freeze(&pair->runs[side])))
			continue;
		item->change = item->sides[SIDE_AFTER].value >
					       item->sides[SIDE_BEFORE].value
				       ? CHANGE_HIGHER
				       : CHANGE_LOWER;
		pair->is_crowded[side] = true;
	}
	for (size_t i = 0; i < crowds->count; i++) {
		const struct held_by *longest = longest_wait(&crowds->runs[i]);

		if (longest)
			pair->rivals[side] = longest->rival;
	}
}

void
compare_crowding(struct surface_pair *pair)
{
	struct side_crowds sides[SIDE_COUNT];
	enum change_kind own_change = CHANGE_WITHIN_NOISE;

	for (enum side side = 0; side < SIDE_COUNT; side++)
		side_crowds_init(&sides[side], &pair->runs[side]);
	if (sides[SIDE_BEFORE].waited_ms + sides[SIDE_AFTER].waited_ms > 0)
		own_change = compare_own_lateness(pair);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (own_change != change_if_worse(side) &&
		    !works_harder(pair, side, FIGURE_CPU) &&
		    !works_harder(pair, side, FIGURE_GPU) &&
		    crowd_explains(&sides[side], &sides[!side]))
			set_aside(pair, side, &sides[side]);
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < sides[side].count; i++)
			free(sides[side].runs[i].list);
	}
}
