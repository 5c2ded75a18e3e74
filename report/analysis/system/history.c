/* SPDX-License-Identifier: MIT */
/* Builds the index of threads, and looks things up in it. */
#include "report/analysis/system/history.h"

#include <stdlib.h>
#include <string.h>

#include "report/analysis/system/looks.h"
#include "report/analysis/tuning.h"
#include "vpd/alloc.h"

/* Times are rounded to the microsecond. */
#define ROUNDING_NS (3 * NS_PER_US)

/* Only a damaged file has more, which could overflow. */
#define LONGEST_HABIT_NS (60 * NS_PER_S)

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int
by_drawer(const void *left, const void *right)
{
	const struct look *a = left, *b = right;

	return a->drawer_pid != b->drawer_pid
		       ? ORDER(a->drawer_pid, b->drawer_pid)
		       : ORDER(a->row, b->row);
}

static int
by_thread(const void *left, const void *right)
{
	const struct look *a = left, *b = right;

	return a->drawer_pid == b->drawer_pid && a->tid != b->tid
		       ? ORDER(a->tid, b->tid)
		       : by_drawer(a, b);
}

static const struct vpd_table *
system_table(const struct activity *activity, enum vpd_table_kind kind)
{
	return vpd_stream_table(vpd_recording_system(activity->recording),
				kind);
}

/* The rows of a table of threads, by drawer and time. */
static struct look *
list_rows(const struct vpd_table *table, size_t *count)
{
	struct look *looks = xcalloc(vpd_table_rows(table) + 1, sizeof(*looks));

	*count = 0;
	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t drawer =
			vpd_table_get(table, VPD_DRAWER_PID, row);
		const int64_t time_ns = vpd_table_get(table, VPD_TIME, row);

		if (time_ns == VPD_NONE)
			continue;
		looks[(*count)++] = (struct look){
			.drawer_pid = drawer != VPD_NONE
					      ? drawer
					      : cell_ns(table, VPD_PID, row),
			.tid = cell_ns(table, VPD_TID, row),
			.row = row,
			.since_ns = time_ns - cell_ns(table, VPD_ELAPSED, row),
			.time_ns = time_ns,
		};
	}
	qsort(looks, *count, sizeof(*looks), by_drawer);
	return looks;
}

static void
link_round(const struct activity *activity, struct look *look,
	   const struct look *before)
{
	int64_t reach_ns = look->time_ns - look->since_ns + ROUNDING_NS;

	if (!activity->learned) {
		look->since_ns = look->time_ns - THREAD_OVERDUE_NS;
		reach_ns = THREAD_SLOWEST_ROUND_NS;
	}
	look->run_ns = look->since_ns;
	if (before && look->time_ns - before->time_ns <= reach_ns) {
		look->run_ns = before->run_ns;
		look->since_ns = look->time_ns == before->time_ns
					 ? before->since_ns
					 : before->time_ns;
	}
}

/* A thread keeps its state without a row only while the rounds go on. */
static void
find_runs(const struct activity *activity, struct look *looks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		link_round(activity, &looks[i],
			   i > 0 && looks[i - 1].drawer_pid ==
						   looks[i].drawer_pid
				   ? &looks[i - 1]
				   : NULL);
	for (size_t i = count; i-- > 0;) {
		struct look *look = &looks[i];

		look->until_ns = i + 1 < count &&
						 look[1].drawer_pid ==
							 look->drawer_pid &&
						 look[1].run_ns == look->run_ns
					 ? look[1].until_ns
					 : look->time_ns;
	}
}

static void
link_habits(struct look *habits, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || habits[i - 1].drawer_pid != habits[i].drawer_pid)
			habits[i].since_ns = VPD_NONE;
		else if (habits[i - 1].time_ns == habits[i].time_ns)
			habits[i].since_ns = habits[i - 1].since_ns;
		else
			habits[i].since_ns = habits[i - 1].time_ns;
	}
}

static void
add_habit(struct history *thread, const struct activity *activity,
	  const struct look *told)
{
	const size_t row = told->row;
	const struct vpd_recording *recording = activity->recording;
	const struct vpd_table *table =
		system_table(activity, VPD_TABLE_THREAD_ROLES);
	const int64_t frames = cell_ns(table, VPD_COUNT, row);
	const int64_t role = cell_ns(table, VPD_KIND, row);
	struct habit habit = { 0 };

	if (frames > 0)
		habit = (struct habit){
			.frame_ns = cell_ns(table, VPD_ELAPSED, row) / frames,
			.cpu_ns = MIN(cell_ns(table, VPD_CPU, row) / frames,
				      LONGEST_HABIT_NS),
			.runqueue_ns =
				MIN(cell_ns(table, VPD_RUNQUEUE, row) / frames,
				    LONGEST_HABIT_NS),
		};
	else if (thread->habit_count > 0)
		habit = thread->habits[thread->habit_count - 1];
	habit.since_ns = told->since_ns;
	habit.time_ns = told->time_ns;
	habit.role = role <= VPD_ROLE_COMPOSITOR ? (enum vpd_thread_role)role
						 : VPD_ROLE_BYSTANDER;
	habit.nice = (int32_t)MIN(cell_ns(table, VPD_NICE, row), 20);
	ARRAY_APPEND(thread->habits, thread->habit_count) = habit;
	thread->pid = cell_ns(table, VPD_PID, row);
	thread->name = vpd_recording_cell_text(recording, table, VPD_NAME, row);
	thread->process =
		vpd_recording_cell_text(recording, table, VPD_DETAIL, row);
}

static bool
is_of(const struct look *look, const struct history *thread)
{
	return look->drawer_pid == thread->drawer_pid &&
	       look->tid == thread->tid;
}

static void
add_threads(struct activity *activity)
{
	const struct vpd_table *table =
		system_table(activity, VPD_TABLE_THREADS);
	size_t look_count, habit_count, l = 0, h = 0;
	struct look *looks = list_rows(table, &look_count);
	struct look *habits = list_rows(
		system_table(activity, VPD_TABLE_THREAD_ROLES), &habit_count);

	find_runs(activity, looks, look_count);
	link_habits(habits, habit_count);
	qsort(looks, look_count, sizeof(*looks), by_thread);
	qsort(habits, habit_count, sizeof(*habits), by_thread);
	while (l < look_count || h < habit_count) {
		const bool look_first = h == habit_count ||
					(l < look_count &&
					 by_thread(&looks[l], &habits[h]) < 0);
		const struct look *next = look_first ? &looks[l] : &habits[h];
		struct history thread = { .drawer_pid = next->drawer_pid,
					  .tid = next->tid };
		const size_t first = l;

		for (; h < habit_count && is_of(&habits[h], &thread); h++)
			add_habit(&thread, activity, &habits[h]);
		for (; l < look_count && is_of(&looks[l], &thread); l++)
			thread.pid = cell_ns(table, VPD_PID, looks[l].row);
		if (l > first)
			history_add_looks(&thread, activity, &looks[first],
					  l - first);
		thread.is_software_renderer =
			thread.name &&
			strncmp(thread.name, "llvmpipe-", 9) == 0;
		ARRAY_APPEND(activity->threads, activity->thread_count) =
			thread;
	}
	free(looks);
	free(habits);
}

/* The first thread that does not come before this one. */
static size_t
thread_from(const struct activity *activity, int64_t drawer_pid, int64_t tid)
{
	size_t low = 0, high = activity->thread_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct history *thread = &activity->threads[middle];

		if (thread->drawer_pid < drawer_pid ||
		    (thread->drawer_pid == drawer_pid && thread->tid < tid))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct history *
find_thread(const struct activity *activity, int64_t drawer_pid, int64_t tid)
{
	const size_t at = thread_from(activity, drawer_pid, tid);

	return at < activity->thread_count &&
			       activity->threads[at].drawer_pid == drawer_pid &&
			       activity->threads[at].tid == tid
		       ? &activity->threads[at]
		       : NULL;
}

static int64_t
surface_pid(const struct vpd_stream *surface)
{
	const double pid = vpd_stream_number(surface, VPD_KEY_PID, 0);

	return pid > 0 && pid <= INT32_MAX ? (int64_t)pid : 0;
}

static void
mark_render_threads(struct activity *activity, const struct vpd_stream *surface)
{
	const struct vpd_column *tids = vpd_table_column(
		vpd_stream_table(surface, VPD_TABLE_FRAMES), VPD_TID);
	int64_t tid = VPD_NONE;

	for (size_t row = 0; tids && row < tids->count; row++) {
		struct history *thread;

		if (vpd_column_get(tids, row) == tid)
			continue;
		tid = vpd_column_get(tids, row);
		thread = find_thread(activity, surface_pid(surface), tid);
		if (thread)
			thread->renders = true;
	}
}

static void
add_screen_changes(struct activity *activity)
{
	const struct vpd_table *events =
		system_table(activity, VPD_TABLE_EVENTS);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		if (vpd_table_get(events, VPD_KIND, row) == VPD_EVENT_SCREENS)
			ARRAY_APPEND(activity->screen_changes,
				     activity->screen_change_count) =
				(struct screen_change){
					cell_ns(events, VPD_TIME, row),
					cell_ns(events, VPD_COUNT, row) == 0
				};
	}
}

struct activity *
activity_create(const struct vpd_recording *recording)
{
	struct activity *activity = xcalloc(1, sizeof(*activity));

	activity->recording = recording;
	activity->learned =
		system_table(activity, VPD_TABLE_THREAD_ROLES) ||
		vpd_table_column(system_table(activity, VPD_TABLE_THREADS),
				 VPD_ELAPSED);
	add_threads(activity);
	for (size_t i = 0; i < recording->stream_count; i++)
		mark_render_threads(activity, recording->streams[i]);
	add_screen_changes(activity);
	return activity;
}

void
activity_destroy(struct activity *activity)
{
	if (!activity)
		return;
	for (size_t i = 0; i < activity->thread_count; i++) {
		free(activity->threads[i].spans);
		free(activity->threads[i].habits);
	}
	free(activity->threads);
	free(activity->screen_changes);
	free(activity);
}

struct scene
scene_at(const struct activity *activity, const struct vpd_stream *surface,
	 int64_t end_ns)
{
	const int64_t pid = surface_pid(surface);
	const size_t first = thread_from(activity, pid, 0);
	struct scene scene = {
		.activity = activity,
		.surface = surface,
		.frames = vpd_stream_table(surface, VPD_TABLE_FRAMES),
		.threads = activity->threads ? &activity->threads[first] : NULL,
		.thread_count = thread_from(activity, pid + 1, 0) - first,
		.render = { .drawer_pid = pid, .pid = pid, .tid = pid },
	};
	const struct vpd_column *times =
		vpd_table_column(scene.frames, VPD_TIME);
	const struct history *render;

	if (times && times->count > 0) {
		scene.row = vpd_column_search(times, end_ns);
		scene.render.tid = vpd_column_get_or(
			vpd_table_column(scene.frames, VPD_TID),
			MIN(scene.row, times->count - 1), pid);
	}
	render = find_thread(activity, pid, scene.render.tid);
	if (render)
		scene.render = *render;
	return scene;
}

size_t
history_span_from(const struct history *thread, int64_t time_ns)
{
	size_t low = 0, high = thread->span_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->spans[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	/* The slack of a busy span lies in the span after it. */
	return low > 0 ? low - 1 : 0;
}

struct habit
history_habit(const struct history *thread, int64_t time_ns)
{
	size_t low = 0, high = thread->habit_count;
	struct habit habit;

	if (thread->habit_count == 0)
		return (struct habit){ .role = thread->tid == thread->drawer_pid
						       ? VPD_ROLE_FRAME
						       : VPD_ROLE_OCCASIONAL };
	while (low + 1 < high) {
		const size_t middle = low + (high - low) / 2;

		if (thread->habits[middle - 1].time_ns < time_ns)
			low = middle;
		else
			high = middle;
	}
	habit = thread->habits[low];
	/* A thread that was not worth a row then did nothing much. */
	if (habit.role != VPD_ROLE_COMPOSITOR &&
	    thread->tid != thread->drawer_pid &&
	    (time_ns <= habit.since_ns ||
	     (time_ns > habit.time_ns && habit.role == VPD_ROLE_OCCASIONAL)))
		return (struct habit){ .frame_ns = habit.frame_ns,
				       .role = VPD_ROLE_OCCASIONAL,
				       .nice = habit.nice };
	return habit;
}

int64_t
history_held_ns(const struct history *thread, int64_t start_ns, int64_t end_ns)
{
	int64_t held_ns = 0;

	for (size_t i = history_span_from(thread, start_ns);
	     i < thread->span_count && thread->spans[i].start_ns < end_ns;
	     i++) {
		const struct span *span = &thread->spans[i];

		if (span->rest == VPD_REST_HELD)
			held_ns += overlap_ns(span->start_ns, span->end_ns,
					      start_ns, end_ns);
	}
	return held_ns;
}

const struct history *
scene_compositor(const struct scene *scene, int64_t time_ns)
{
	for (size_t i = 0; i < scene->thread_count; i++) {
		if (history_habit(&scene->threads[i], time_ns).role ==
		    VPD_ROLE_COMPOSITOR)
			return &scene->threads[i];
	}
	return NULL;
}

static int64_t
seen_ns(const struct history *thread, int64_t start_ns, int64_t end_ns)
{
	int64_t sum_ns = 0;

	for (size_t i = history_span_from(thread, start_ns);
	     i < thread->span_count && thread->spans[i].start_ns < end_ns; i++)
		sum_ns += overlap_ns(thread->spans[i].start_ns,
				     thread->spans[i].end_ns, start_ns, end_ns);
	return sum_ns;
}

bool
history_was_seen(const struct history *thread, int64_t start_ns, int64_t end_ns)
{
	return seen_ns(thread, start_ns, end_ns) > (end_ns - start_ns) / 2;
}

bool
history_runs_on(const struct history *thread, int64_t time_ns)
{
	const int64_t end_ns = time_ns + THREAD_RUNS_ON_NS;

	return 8 * history_held_ns(thread, time_ns, end_ns) >
	       7 * seen_ns(thread, time_ns, end_ns);
}

static bool
are_alike(const struct vpd_table *frames, size_t row, int64_t length_ns)
{
	return llabs(cell_ns(frames, VPD_ELAPSED, row) - length_ns) <=
	       length_ns / 4;
}

bool
frame_is_steady(const struct vpd_table *frames, size_t row)
{
	const int64_t length_ns = cell_ns(frames, VPD_ELAPSED, row);

	return row >= 3 && length_ns > 0 &&
	       length_ns <= THREAD_LONGEST_RHYTHM_NS &&
	       (are_alike(frames, row - 1, length_ns) ||
		are_alike(frames, row - 2, length_ns) ||
		are_alike(frames, row - 3, length_ns));
}

static bool
is_twin(const struct scene *scene, size_t row, int64_t length_ns)
{
	const int64_t end_ns = cell_ns(scene->frames, VPD_TIME, row);

	return are_alike(scene->frames, row, length_ns) &&
	       frame_is_steady(scene->frames, row) &&
	       seen_ns(&scene->render, end_ns - length_ns, end_ns) >
		       length_ns / 8 * 7;
}

int64_t
scene_shift_to_twin_ns(const struct scene *scene)
{
	const struct history *render = &scene->render;
	const struct vpd_column *times =
		vpd_table_column(scene->frames, VPD_TIME);
	const int64_t end_ns = cell_ns(scene->frames, VPD_TIME, scene->row);
	const int64_t length_ns =
		cell_ns(scene->frames, VPD_ELAPSED, scene->row);
	const size_t before = history_span_from(render, end_ns);

	if (!times || length_ns < THREAD_OVERDUE_NS ||
	    !frame_is_steady(scene->frames, scene->row) ||
	    history_was_seen(render, end_ns - length_ns, end_ns))
		return 0;
	for (size_t i = before; i < MIN(before + 2, render->span_count); i++) {
		const size_t near =
			vpd_column_search(times, render->spans[i].end_ns);

		for (size_t row = near - MIN(near, THREAD_TWIN_ROWS);
		     row < MIN(near + THREAD_TWIN_ROWS, times->count); row++) {
			const int64_t shift_ns =
				cell_ns(scene->frames, VPD_TIME, row) - end_ns;

			if (llabs(shift_ns) < THREAD_SURVEY_NS &&
			    is_twin(scene, row, length_ns))
				return shift_ns;
		}
	}
	return 0;
}

const char *
activity_render_thread(const struct activity *activity,
		       const struct vpd_stream *surface, int64_t time_ns)
{
	return scene_at(activity, surface, time_ns).render.name;
}
