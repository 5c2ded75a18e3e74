/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/clients.h"

#include <math.h>
#include <stdlib.h>

#include "report/analysis/tuning.h"
#include "vpd/alloc.h"

#define MAX_SAMPLES 512U
#define MAX_OUTPUTS 4U

struct commit {
	int64_t time_ns;
	double interval_ms, answer_ms, cpu_ms; /* NAN where not seen */
	double upload_ms, upload_bytes;        /* since the commit before */
};

struct commit_reader {
	const struct vpd_column *time, *kind, *cpu, *elapsed, *upload_bytes;
	size_t row;
	int64_t last_ns;
};

static struct commit_reader
commits_from(const struct vpd_stream *stream, int64_t start_ns)
{
	const struct vpd_table *events =
		vpd_stream_table(stream, VPD_TABLE_CLIENT_EVENTS);
	const struct vpd_column *time = vpd_table_column(events, VPD_TIME);

	return (struct commit_reader){
		.time = time,
		.kind = vpd_table_column(events, VPD_KIND),
		.cpu = vpd_table_column(events, VPD_CPU),
		.elapsed = vpd_table_column(events, VPD_ELAPSED),
		.upload_bytes = vpd_table_column(events, VPD_UPLOAD_BYTES),
		.row = time ? vpd_column_search(time, start_ns) : 0,
		.last_ns = VPD_NONE,
	};
}

static double
since_ms(int64_t start_ns, int64_t end_ns)
{
	return start_ns == VPD_NONE || end_ns == VPD_NONE
		       ? NAN
		       : ms_from_ns(end_ns - start_ns);
}

static bool
next_commit(struct commit_reader *reader, struct commit *commit)
{
	int64_t callback_ns = VPD_NONE;

	*commit = (struct commit){ 0 };
	while (reader->time && reader->row < reader->time->count) {
		const size_t row = reader->row++;
		const int64_t time_ns = vpd_column_get(reader->time, row);
		const int64_t kind = vpd_column_get(reader->kind, row);

		if (kind == VPD_CLIENT_CALLBACK && callback_ns == VPD_NONE) {
			callback_ns = time_ns;
		} else if (kind == VPD_CLIENT_UPLOAD) {
			commit->upload_ms += length_ms(reader->elapsed, row);
			commit->upload_bytes +=
				(double)length_ns(reader->upload_bytes, row);
		} else if (kind == VPD_CLIENT_COMMIT && time_ns != VPD_NONE) {
			commit->time_ns = time_ns;
			commit->interval_ms =
				since_ms(reader->last_ns, time_ns);
			commit->answer_ms = since_ms(callback_ns, time_ns);
			commit->cpu_ms =
				since_ms(0, vpd_column_get(reader->cpu, row));
			reader->last_ns = time_ns;
			return true;
		}
	}
	return false;
}

struct series {
	double values[MAX_SAMPLES];
	size_t count;
};

static void
series_add(struct series *series, double value)
{
	if (!isnan(value))
		series->values[series->count++] = value;
}

static double
series_median(struct series *series)
{
	return stats_quantile(series->values, series->count, 0.5);
}

bool
client_between(const struct vpd_stream *stream, int64_t start_ns,
	       int64_t end_ns, struct client_view *view)
{
	struct commit_reader reader = commits_from(stream, start_ns);
	struct series intervals = { .count = 0 };
	struct series answers = { .count = 0 };
	struct series cpu = { .count = 0 };
	struct commit commit;

	*view = (struct client_view){
		.owner = owner_named(
			stream_pid(stream, VPD_KEY_PID),
			vpd_stream_get(stream, VPD_KEY_PROCESS, "a client"),
			VPD_NONE, NULL),
		.start_ns = start_ns,
		.end_ns = end_ns,
	};
	while (view->commits < MAX_SAMPLES && next_commit(&reader, &commit) &&
	       commit.time_ns <= end_ns) {
		series_add(&intervals, commit.interval_ms);
		series_add(&answers, commit.answer_ms);
		series_add(&cpu, commit.cpu_ms);
		view->upload_ms += commit.upload_ms;
		view->upload_bytes += commit.upload_bytes;
		view->commits++;
	}
	if (view->commits < FEWEST_FRAMES) {
		view->commits = 0;
		return false;
	}
	view->interval_ms = series_median(&intervals);
	view->answer_ms = series_median(&answers);
	view->cpu_ms = series_median(&cpu);
	view->upload_ms /= (double)view->commits;
	view->upload_bytes /= (double)view->commits;
	return true;
}

struct run {
	int64_t start_ns, end_ns;
	size_t prompt; /* commits since the last late one */
	double lost_ms;
};

static struct run
longest_late_run(const struct vpd_stream *stream, double period_ms,
		 double spare_ms)
{
	struct commit_reader reader = commits_from(stream, 0);
	struct run longest = { 0 };
	struct run run = { 0 };
	struct commit commit;

	while (next_commit(&reader, &commit)) {
		if (!(commit.interval_ms > LATE_COMMIT_PERIODS * period_ms &&
		      commit.answer_ms > spare_ms &&
		      commit.cpu_ms > COMPUTING_SHARE * spare_ms)) {
			if (++run.prompt > SPARSE_FRAMES - 1)
				run.lost_ms = 0;
			continue;
		}
		if (run.lost_ms <= 0)
			run.start_ns = commit.time_ns;
		run.end_ns = commit.time_ns;
		run.prompt = 0;
		run.lost_ms += commit.interval_ms - period_ms;
		if (run.lost_ms > longest.lost_ms)
			longest = run;
	}
	return longest;
}

bool
client_was_slow(const struct vpd_stream *stream, double period_ms,
		double spare_ms, struct slow_client *client)
{
	const struct run run = longest_late_run(stream, period_ms, spare_ms);
	bool kept_up_before;

	if (run.lost_ms <= 0 ||
	    !client_between(stream, run.start_ns, run.end_ns, &client->slow))
		return false;
	client->lost_ms = run.lost_ms;
	kept_up_before =
		client_between(stream, run.start_ns - 2 * STEADY_NS,
			       run.start_ns - 1, &client->before) &&
		client->before.interval_ms < LATE_COMMIT_PERIODS * period_ms &&
		client->before.cpu_ms < COMPUTING_SHARE * spare_ms;
	if (!kept_up_before)
		client->before.commits = 0;
	/* A video player may decode for most of a period, then wait. */
	return kept_up_before ||
	       client->slow.cpu_ms > COMPUTING_SHARE * client->slow.answer_ms;
}

bool
life_serves(const struct life *life, const struct vpd_stream *stream)
{
	return stream != life->stream && life->pid != VPD_NONE &&
	       stream_pid(stream, VPD_KEY_COMPOSITOR_PID) == life->pid;
}

static int
earliest_first(const void *left, const void *right)
{
	const int64_t a = *(const int64_t *)left;
	const int64_t b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* Each output of a compositor would otherwise hold a copy of every commit. */
static bool
is_among_first_outputs(const struct lives *lives, const struct life *life)
{
	return (size_t)(life - lives->lives) < MAX_OUTPUTS ||
	       (life - MAX_OUTPUTS)->pid != life->pid;
}

size_t
clients_commits(const struct system *system, const struct life *life,
		int64_t **commits_ns)
{
	size_t count = 0;

	if (!is_among_first_outputs(&system->lives, life))
		return 0;
	for (size_t i = 0; i < system->client_count; i++) {
		struct commit_reader reader =
			commits_from(system->clients[i], 0);
		struct commit commit;

		if (!life_serves(life, system->clients[i]))
			continue;
		while (next_commit(&reader, &commit))
			ARRAY_APPEND(*commits_ns, count) = commit.time_ns;
	}
	if (count)
		qsort(*commits_ns, count, sizeof(**commits_ns), earliest_first);
	return count;
}
