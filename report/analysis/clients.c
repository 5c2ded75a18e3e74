/* SPDX-License-Identifier: MIT */
#include "report/analysis/clients.h"

#include <math.h>

#define MIN_COMMITS 10U
#define MAX_SAMPLES 512U
#define MAX_PID 1e15
#define LATE_PERIODS 1.5
#define MAX_PROMPT_COMMITS 3U /* in a row, inside a slow run */
#define COMPARED_NS (2 * NS_PER_S)
/* A client that computes for this share of its answer waited for nothing. */
#define COMPUTING 0.85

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
	const double pid = vpd_stream_number(stream, VPD_KEY_PID, -1);
	struct commit_reader reader = commits_from(stream, start_ns);
	struct series intervals = { .count = 0 };
	struct series answers = { .count = 0 };
	struct series cpu = { .count = 0 };
	struct commit commit;

	*view = (struct client_view){
		.process = vpd_stream_get(stream, VPD_KEY_PROCESS, "a client"),
		.pid = pid >= 0 && pid < MAX_PID ? (int64_t)pid : VPD_NONE,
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
	if (view->commits < MIN_COMMITS) {
		view->commits = 0;
		return false;
	}
	view->interval_ms = series_median(&intervals);
	view->answer_ms = series_median(&answers);
	view->wait_ms = view->interval_ms - view->answer_ms;
	view->cpu_ms = series_median(&cpu);
	view->upload_ms /= (double)view->commits;
	view->upload_bytes /= (double)view->commits;
	return true;
}

double
client_callback_wait_ms(const struct surface_analysis *surface,
			size_t first_row, size_t end_row)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;
	double shortest_ms = NAN;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		struct client_view view;

		if (stream->kind == VPD_STREAM_CLIENT &&
		    vpd_stream_number(stream, VPD_KEY_PID, -1) ==
			    (double)surface->pid &&
		    client_between(stream, frame_start_ns(surface, first_row),
				   frame_end_ns(surface, end_row - 1), &view))
			shortest_ms = fmin(shortest_ms, view.wait_ms);
	}
	return shortest_ms;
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
		if (!(commit.interval_ms > LATE_PERIODS * period_ms &&
		      commit.answer_ms > spare_ms &&
		      commit.cpu_ms > COMPUTING * spare_ms)) {
			if (++run.prompt > MAX_PROMPT_COMMITS)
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
		client_between(stream, run.start_ns - COMPARED_NS,
			       run.start_ns - 1, &client->before) &&
		client->before.interval_ms < LATE_PERIODS * period_ms &&
		client->before.cpu_ms < COMPUTING * spare_ms;
	if (!kept_up_before)
		client->before.commits = 0;
	/* A video player may well decode for most of a period, and then wait.
	 */
	return kept_up_before ||
	       client->slow.cpu_ms > COMPUTING * client->slow.answer_ms;
}

bool
surface_serves(const struct surface_analysis *surface,
	       const struct vpd_stream *stream)
{
	return stream != surface->stream &&
	       vpd_stream_number(stream, VPD_KEY_COMPOSITOR_PID, NAN) ==
		       (double)surface->pid;
}
