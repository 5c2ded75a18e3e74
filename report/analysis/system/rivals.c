/* SPDX-License-Identifier: MIT */
/* Who else wanted the CPU or the GPU. */
#include <string.h>

#include "report/analysis/system/history.h"
#include "report/analysis/tuning.h"

#define MAX_RIVALS 16U

struct contest {
	const struct vpd_recording *recording;
	int64_t start_ns;
	int64_t end_ns;
	struct activity_rival rivals[MAX_RIVALS];
	size_t count;
};

static void
enter(struct contest *contest, struct activity_rival entry)
{
	for (size_t i = 0; i < contest->count; i++) {
		struct activity_rival *rival = &contest->rivals[i];

		if (rival->kind == entry.kind && rival->id == entry.id) {
			rival->ns = MIN(rival->ns + entry.ns,
					contest->end_ns - contest->start_ns);
			return;
		}
	}
	if (entry.ns > 0 && contest->count < MAX_RIVALS)
		contest->rivals[contest->count++] = entry;
}

/*
 * Enters the rows that give a length `id` over ELAPSED. One that covers far
 * more than the stretch counts only in proportion.
 */
static void
enter_rows(struct contest *contest, enum vpd_table_kind kind, uint32_t id,
	   int64_t pid)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(contest->recording), kind);
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const bool is_quota = kind == VPD_TABLE_EVENTS;

	for (size_t row = times ? vpd_column_search(times, contest->start_ns)
				: 0;
	     times && row < times->count; row++) {
		const int64_t time_ns = vpd_column_get(times, row);
		const int64_t window_ns = cell_ns(table, VPD_ELAPSED, row);
		const int64_t inside_ns =
			overlap_ns(time_ns - window_ns, time_ns,
				   contest->start_ns, contest->end_ns);
		const int64_t other = cell_ns(table, VPD_PID, row);
		const int64_t ns =
			share_ns(cell_ns(table, id, row),
				 inside_ns + THREAD_RUNS_ON_NS, window_ns);

		if (time_ns > contest->end_ns + THREAD_RIVAL_DELAY_NS)
			break;
		if (is_quota ? other == pid && cell_ns(table, VPD_KIND, row) ==
						       VPD_EVENT_THROTTLED
			     : other != pid)
			enter(contest,
			      (struct activity_rival){
				      .kind = is_quota ? ACTIVITY_RIVAL_QUOTA
						       : ACTIVITY_RIVAL_PROCESS,
				      .id = other,
				      .name = vpd_recording_cell_text(
					      contest->recording, table,
					      VPD_NAME, row),
				      .ns = MIN(ns, inside_ns) });
	}
}

static void
enter_thread(struct contest *contest, const struct history *thread)
{
	struct activity_rival entry = { .kind = ACTIVITY_RIVAL_OWN_THREAD,
					.id = thread->tid,
					.name = thread->name };

	for (size_t i = history_span_from(thread, contest->start_ns);
	     i < thread->span_count &&
	     thread->spans[i].start_ns < contest->end_ns;
	     i++) {
		const struct span *span = &thread->spans[i];

		entry.ns +=
			share_ns(span->cpu_ns,
				 overlap_ns(span->start_ns, span->end_ns,
					    contest->start_ns, contest->end_ns),
				 span->end_ns - span->start_ns);
	}
	if (entry.ns >= THREAD_LEAST_WORK_NS)
		enter(contest, entry);
}

static bool
is_recorder(const struct contest *contest, const struct activity_rival *rival)
{
	const double pid =
		vpd_stream_number(vpd_recording_system(contest->recording),
				  VPD_KEY_RECORDER_PID, -1);

	return rival->kind == ACTIVITY_RIVAL_PROCESS &&
	       (pid < 0 ? rival->name && strcmp(rival->name, "vivscope") == 0
			: pid == (double)rival->id);
}

struct activity_rival
scene_rival(const struct scene *scene, const struct history *waiter,
	    int64_t start_ns, int64_t end_ns, int64_t waited_ns)
{
	struct contest contest = { .recording = scene->activity->recording,
				   .start_ns = start_ns,
				   .end_ns = end_ns };
	struct activity_rival winner = { .kind = ACTIVITY_RIVAL_NOT_KNOWN };

	enter_rows(&contest, VPD_TABLE_EVENTS, VPD_COUNT, waiter->drawer_pid);
	enter_rows(&contest, VPD_TABLE_PROCESSES, VPD_CPU, waiter->pid);
	for (size_t i = 0; i < scene->thread_count; i++) {
		if (scene->threads[i].pid == waiter->pid &&
		    scene->threads[i].tid != waiter->tid)
			enter_thread(&contest, &scene->threads[i]);
	}
	for (size_t i = 0; i < contest.count; i++) {
		struct activity_rival *rival = &contest.rivals[i];

		if (is_recorder(&contest, rival))
			rival->kind = ACTIVITY_RIVAL_RECORDER;
		/* Whoever ran for little of the wait does not explain it. */
		if (rival->ns <
		    waited_ns / (rival->kind == ACTIVITY_RIVAL_PROCESS ? 4 : 2))
			continue;
		if (rival->ns > winner.ns)
			winner = *rival;
		/* Others may run meanwhile, and are not why it could not. */
		if (winner.kind == ACTIVITY_RIVAL_QUOTA)
			break;
	}
	winner.waiter_nice = history_habit(waiter, end_ns).nice;
	return winner;
}

struct activity_rival
activity_rival(const struct activity *activity,
	       const struct vpd_stream *surface, int64_t start_ns,
	       int64_t end_ns, int64_t waited_ns)
{
	const struct scene scene = scene_at(activity, surface, end_ns);

	return scene_rival(&scene, &scene.render, start_ns, end_ns, waited_ns);
}

static bool
is_listed(const char *name, const char *const *names, size_t count)
{
	while (count-- > 0) {
		if (strcmp(name, names[count]) == 0)
			return true;
	}
	return false;
}

size_t
activity_gpu_users(const struct activity *activity,
		   const struct vpd_stream *surface, int64_t time_ns,
		   const char **names, size_t max)
{
	const struct vpd_recording *recording = activity->recording;
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_EVENTS);
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const double own_pid = vpd_stream_number(surface, VPD_KEY_PID, -1);
	const double compositor_pid =
		vpd_stream_number(surface, VPD_KEY_COMPOSITOR_PID, -1);
	const size_t end =
		times ? vpd_column_search(times, time_ns + GPU_USERS_PASS_NS)
		      : 0;
	size_t count = 0;

	for (size_t row = times ? vpd_column_search(times,
						    time_ns - GPU_USERS_PASS_NS)
				: 0;
	     row < end && count < max; row++) {
		const double pid = (double)cell_ns(events, VPD_PID, row);
		const char *name = vpd_recording_cell_text(recording, events,
							   VPD_NAME, row);

		if (cell_ns(events, VPD_KIND, row) == VPD_EVENT_GPU_USER &&
		    name && pid != own_pid && pid != compositor_pid &&
		    !is_listed(name, names, count))
			names[count++] = name;
	}
	return count;
}
