/* SPDX-License-Identifier: MIT */
#include "report/stacks/profile.h"

#include <stdlib.h>

#include "vpd/alloc.h"

/* A sample is stored when it ends, which for a sleep may be this much later. */
#define LONGEST_SAMPLE_NS NS_PER_S
/* Watched stretches, of two or three frames each. */
#define MAX_STRETCHES 48U
#define MAX_STRETCHES_TRIED 512U
#define NOT_ORDINARY                                                           \
	(FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP | FRAME_STALL |            \
	 FRAME_NEAR_MISS)

struct sample {
	int64_t kind;
	int64_t tid;
	int64_t end_ns;
	int64_t start_ns;
	int64_t stack;
};

struct query {
	const struct samples *samples;
	const struct surface_analysis *surface;
	int64_t tid;
	bool computing;
	bool asleep;
	struct profile profile;
};

/* Rows that a stretch must lie in, and flags that none of its frames may have.
 */
struct frames_wanted {
	size_t first_row;
	size_t end_row;
	unsigned int excluded;
};

static int
compare_samples(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

void
samples_init(struct samples *samples, struct call_stacks *stacks)
{
	const struct vpd_table *table =
		vpd_stream_table(vpd_recording_system(stacks->copies.recording),
				 VPD_TABLE_STACK_SAMPLES);

	*samples = (struct samples){
		.stacks = stacks,
		.list = xcalloc(vpd_table_rows(table), sizeof(struct sample)),
		.times = vpd_table_column(table, VPD_TIME),
	};
	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t end_ns = vpd_table_get(table, VPD_TIME, row);
		const int64_t elapsed_ns =
			vpd_table_get(table, VPD_ELAPSED, row);

		if (end_ns != VPD_NONE && elapsed_ns > 0)
			samples->list[samples->count++] = (struct sample){
				.kind = vpd_table_get(table, VPD_KIND, row),
				.tid = vpd_table_get(table, VPD_TID, row),
				.end_ns = end_ns,
				.start_ns = end_ns - elapsed_ns,
				.stack = vpd_table_get(table, VPD_STACK, row),
			};
	}
	qsort(samples->list, samples->count, sizeof(struct sample),
	      compare_samples);
}

void
samples_finish(struct samples *samples)
{
	free(samples->list);
}

bool
samples_are_near(const struct samples *samples, const struct stall *stall)
{
	return vpd_column_search(samples->times, stall->time_ns -
							 stall->length_ns -
							 LONGEST_SAMPLE_NS) <
	       vpd_column_search(samples->times,
				 stall->time_ns + LONGEST_SAMPLE_NS);
}

/* The first of this kind that ends after `time_ns`. */
static const struct sample *
first_after(const struct query *query, enum vpd_stack_sample kind,
	    int64_t time_ns)
{
	const struct sample key = { .kind = kind,
				    .tid = query->tid,
				    .end_ns = time_ns };
	const struct sample *list = query->samples->list;
	size_t low = 0;

	for (size_t high = query->samples->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (compare_samples(&list[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &list[low];
}

static void
add_kind(struct query *query, enum vpd_stack_sample kind, int64_t start_ns,
	 int64_t end_ns)
{
	const bool is_sleep = kind == VPD_STACK_ASLEEP;
	const struct sample *end = first_after(
		query, kind, end_ns + (is_sleep ? LONGEST_SAMPLE_NS : 0));

	for (const struct sample *sample = first_after(query, kind, start_ns);
	     sample < end; sample++) {
		/* A sleep has its own start. Computing was seen at one instant.
		 */
		const int64_t length_ns =
			is_sleep ? MIN(sample->end_ns, end_ns) -
					   MAX(sample->start_ns, start_ns)
				 : MIN(sample->end_ns - sample->start_ns,
				       end_ns - start_ns);
		const struct call_stack *stack =
			length_ns > 0 ? call_stacks_get(query->samples->stacks,
							sample->stack)
				      : NULL;

		if (stack)
			ARRAY_APPEND(query->profile.stacks,
				     query->profile.count) =
				(struct weighted_stack){ stack,
							 ms_from_ns(length_ns),
							 0 };
	}
}

static void
add_stretch(struct query *query, int64_t start_ns, int64_t end_ns)
{
	if (query->computing)
		add_kind(query, VPD_STACK_COMPUTING, start_ns, end_ns);
	if (query->asleep)
		add_kind(query, VPD_STACK_ASLEEP, start_ns, end_ns);
}

/* With the parts of those at its ends. 0 if any is not wanted. */
static double
frames_in(const struct surface_analysis *surface, int64_t start_ns,
	  int64_t end_ns, const struct frames_wanted *wanted)
{
	const struct vpd_column *times =
		vpd_table_column(surface->frames, VPD_TIME);
	double count = 0;

	for (size_t row = MAX(vpd_column_search(times, start_ns + 1), 1);
	     row < surface->frames->row_count; row++) {
		const int64_t from_ns = vpd_column_get(times, row - 1);
		const int64_t to_ns = vpd_column_get(times, row);

		if (from_ns >= end_ns)
			break;
		if (row < wanted->first_row || row >= wanted->end_row ||
		    (surface->flags[row] & wanted->excluded))
			return 0;
		if (from_ns != VPD_NONE && to_ns > from_ns)
			count += (double)(MIN(to_ns, end_ns) -
					  MAX(from_ns, start_ns)) /
				 (double)(to_ns - from_ns);
	}
	return count;
}

/* Adds the watched stretches nearest to `time_ns`, and counts their frames. */
static double
add_watched(struct query *query, int64_t time_ns,
	    const struct frames_wanted *wanted)
{
	const struct sample *first =
		first_after(query, VPD_STACK_WATCHED, INT64_MIN);
	const struct sample *end =
		first_after(query, VPD_STACK_WATCHED, INT64_MAX);
	const struct sample *later =
		first_after(query, VPD_STACK_WATCHED, time_ns);
	const struct sample *earlier = later;
	double frames = 0;

	for (size_t tried = 0, taken = 0;
	     tried < MAX_STRETCHES_TRIED && taken < MAX_STRETCHES &&
	     (earlier > first || later < end);
	     tried++) {
		const struct sample *stretch =
			earlier == first ||
					(later < end &&
					 later->end_ns - time_ns <
						 time_ns - earlier[-1].end_ns)
				? later++
				: --earlier;
		const double count =
			frames_in(query->surface, stretch->start_ns,
				  stretch->end_ns, wanted);

		if (count <= 0)
			continue;
		add_stretch(query, stretch->start_ns, stretch->end_ns);
		frames += count;
		taken++;
	}
	return frames;
}

/* A stall is compared with its own phase, and a slow phase with quick frames.
 */
static void
add_usual(struct query *query, const struct finding *finding,
	  double late_frames)
{
	const struct surface_analysis *surface = query->surface;
	const size_t row_count = surface->frames->row_count;
	const struct phase *phase =
		surface_frame(surface, MIN(finding->first_row, row_count - 1))
			.phase;
	const size_t first = query->profile.count;
	double frames = 0;

	if (phase && !finding->is_steady)
		frames = add_watched(query, finding->start_ns,
				     &(struct frames_wanted){ phase->first_row,
							      phase->end_row,
							      NOT_ORDINARY });
	if (frames <= 0)
		frames = add_watched(
			query, finding->start_ns,
			&(struct frames_wanted){ 0, row_count,
						 NOT_ORDINARY | FRAME_SLOW });
	for (size_t i = first; i < query->profile.count; i++) {
		struct weighted_stack *usual = &query->profile.stacks[i];

		usual->usual_ms = usual->late_ms * late_frames / frames;
		usual->late_ms = 0;
	}
}

/* A call of the driver's, or I/O, may do either. Nothing else is a thread's
 * code. */
static void
choose_kinds(struct query *query, enum step step)
{
	const bool is_call = step == STEP_COMPILE || step == STEP_UPLOAD ||
			     step == STEP_SYNC || step == STEP_IO ||
			     step == STEP_PAGE_FAULT;

	query->computing = is_call || step == STEP_CPU || step == STEP_SPIN;
	query->asleep = is_call || step == STEP_TIMER || step == STEP_LOCK ||
			step == STEP_POLL || step == STEP_ASLEEP ||
			step == STEP_VSYNC;
}

struct profile
profile_of(const struct samples *samples,
	   const struct surface_analysis *surface,
	   const struct finding *finding)
{
	struct query query = { .samples = samples, .surface = surface };
	const struct frames_wanted any = { 0, SIZE_MAX, 0 };
	double frames = 1;

	if (finding->blamed_count == 0)
		return query.profile;
	query.tid = finding->path[0].owner.tid;
	choose_kinds(&query, finding->path[0].step);
	if (finding->is_steady) {
		const double count = add_watched(
			&query, finding->start_ns / 2 + finding->end_ns / 2,
			&(struct frames_wanted){ finding->first_row,
						 finding->end_row,
						 NOT_ORDINARY });

		for (size_t i = 0; i < query.profile.count; i++)
			query.profile.stacks[i].late_ms /= count;
	} else {
		add_stretch(&query, finding->start_ns, finding->end_ns);
		frames = MAX(frames_in(surface, finding->start_ns,
				       finding->end_ns, &any),
			     1);
	}
	if (query.profile.count > 0)
		add_usual(&query, finding, frames);
	return query.profile;
}
