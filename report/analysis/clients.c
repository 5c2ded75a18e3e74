/* SPDX-License-Identifier: MIT */
#include "report/analysis/clients.h"

#include <math.h>

#define MIN_COMMITS 10U
#define MAX_SAMPLES 512U
#define MAX_PID 1e15

struct series {
	double values[MAX_SAMPLES];
	size_t count;
};

static void
series_add(struct series *series, int64_t start_ns, int64_t end_ns)
{
	if (start_ns != VPD_NONE && end_ns != VPD_NONE &&
	    series->count < MAX_SAMPLES)
		series->values[series->count++] = ms_from_ns(end_ns - start_ns);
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
	const struct vpd_table *events =
		vpd_stream_table(stream, VPD_TABLE_CLIENT_EVENTS);
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const double pid = vpd_stream_number(stream, VPD_KEY_PID, -1);
	struct series intervals = { .count = 0 };
	struct series answers = { .count = 0 };
	struct series waits = { .count = 0 };
	struct series cpu = { .count = 0 };
	int64_t commit_ns = VPD_NONE;
	int64_t callback_ns = VPD_NONE;

	if (!times)
		return false;
	*view = (struct client_view){
		.process = vpd_stream_get(stream, VPD_KEY_PROCESS, "a client"),
		.pid = pid >= 0 && pid < MAX_PID ? (int64_t)pid : VPD_NONE,
	};
	for (size_t row = vpd_column_search(times, start_ns);
	     row < times->count && vpd_column_get(times, row) <= end_ns &&
	     view->commits < MAX_SAMPLES;
	     row++) {
		const int64_t time_ns = vpd_column_get(times, row);
		const int64_t kind = vpd_table_get(events, VPD_KIND, row);

		if (kind == VPD_CLIENT_COMMIT) {
			series_add(&intervals, commit_ns, time_ns);
			series_add(&answers, callback_ns, time_ns);
			series_add(&cpu, 0,
				   vpd_table_get(events, VPD_CPU, row));
			commit_ns = time_ns;
			callback_ns = VPD_NONE;
			view->commits++;
		} else if (kind == VPD_CLIENT_CALLBACK &&
			   callback_ns == VPD_NONE) {
			series_add(&waits, commit_ns, time_ns);
			callback_ns = time_ns;
		} else if (kind == VPD_CLIENT_UPLOAD) {
			view->upload_ms += length_ms(
				vpd_table_column(events, VPD_ELAPSED), row);
			view->upload_bytes += (double)length_ns(
				vpd_table_column(events, VPD_UPLOAD_BYTES),
				row);
		}
	}
	if (view->commits < MIN_COMMITS)
		return false;
	view->interval_ms = series_median(&intervals);
	view->answer_ms = series_median(&answers);
	view->wait_ms = series_median(&waits);
	view->cpu_ms = series_median(&cpu);
	view->upload_ms /= (double)view->commits;
	view->upload_bytes /= (double)view->commits;
	return true;
}

bool
surface_serves(const struct surface_analysis *surface,
	       const struct vpd_stream *stream)
{
	return stream != surface->stream &&
	       vpd_stream_number(stream, VPD_KEY_COMPOSITOR_PID, NAN) ==
		       (double)surface->pid;
}

bool
surface_is_compositor(const struct surface_analysis *surface)
{
	const struct vpd_recording *recording =
		surface->model->system->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		if (surface_serves(surface, recording->streams[i]))
			return true;
	}
	return false;
}
