/* SPDX-License-Identifier: MIT */
#include "report/analysis/summary.h"

#include <math.h>

#define MILLI 1e3
#define BYTES_PER_MB 1e6

/** 0 where it was not measured. */
static double
amount(const struct vpd_column *column, size_t row)
{
	return (double)MAX(vpd_column_get(column, row), 0);
}

static double
ratio(double part, double whole)
{
	return whole > 0 ? part / whole : NAN;
}

static struct range
range_in_thousands(const struct vpd_table *table, uint32_t id)
{
	const struct vpd_column *column = vpd_table_column(table, id);
	struct range range = { NAN, NAN };

	for (size_t row = 0; column && row < column->count; row++) {
		const int64_t value = vpd_column_get(column, row);

		if (value != VPD_NONE)
			range = (struct range){
				fmin(range.lowest, (double)value / MILLI),
				fmax(range.highest, (double)value / MILLI)
			};
	}
	return range;
}

struct system_summary
summarise_system(const struct vpd_recording *recording)
{
	const struct vpd_stream *stream = vpd_recording_system(recording);
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_SYSTEM);
	const struct vpd_column *spans = vpd_table_column(table, VPD_ELAPSED);
	const struct vpd_column *reads =
		vpd_table_column(table, VPD_DDR_READ_BYTES);
	const struct vpd_column *writes =
		vpd_table_column(table, VPD_DDR_WRITE_BYTES);
	struct system_summary summary = {
		.celsius = range_in_thousands(table, VPD_TEMPERATURE),
		.cpu_mhz = range_in_thousands(table, VPD_CPU_CLOCK),
		.gpu_mhz = range_in_thousands(table, VPD_GPU_CLOCK),
		.highest_mb_per_s = NAN,
		.peak_mb_per_s =
			vpd_stream_number(stream, VPD_KEY_DDR_PEAK, NAN) /
			BYTES_PER_MB,
	};
	double total_mb = 0;
	double total_s = 0;

	for (size_t row = 0; reads && row < reads->count; row++) {
		const double span_s = amount(spans, row) / NS_PER_S;
		const double mb = (amount(reads, row) + amount(writes, row)) /
				  BYTES_PER_MB;

		if (span_s <= 0 || vpd_column_get(reads, row) == VPD_NONE)
			continue;
		total_mb += mb;
		total_s += span_s;
		summary.highest_mb_per_s =
			fmax(summary.highest_mb_per_s, mb / span_s);
	}
	summary.mean_mb_per_s = ratio(total_mb, total_s);
	return summary;
}

int64_t
first_time_ns(const struct analysis *analysis)
{
	int64_t first_ns = analysis->start_ns;
	int64_t last_ns;

	if (!analysis->options.has_origin)
		return first_ns;
	/* Programs and notes from before a crop are kept, so ask the frames. */
	first_ns = analysis->end_ns;
	for (size_t i = 0; i < analysis->surface_count; i++)
		first_ns = MIN(first_ns,
			       vpd_table_get(analysis->surfaces[i].frames,
					     VPD_TIME, 0));
	if (analysis->surface_count == 0)
		vpd_recording_span(analysis->recording, &first_ns, &last_ns);
	return first_ns;
}

struct client_summary
summarise_client(const struct vpd_table *events)
{
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const struct vpd_column *spans = vpd_table_column(events, VPD_ELAPSED);
	const struct vpd_column *sizes =
		vpd_table_column(events, VPD_UPLOAD_BYTES);
	double first_ns = 0, last_ns = 0, wait_ns = 0, upload_ns = 0;
	double commits = 0, callbacks = 0, bytes = 0;
	bool awaits_callback = false;

	for (size_t row = 0; row < events->row_count; row++) {
		const int64_t kind = vpd_table_get(events, VPD_KIND, row);

		if (kind == VPD_CLIENT_COMMIT) {
			last_ns = amount(times, row);
			if (commits++ == 0)
				first_ns = last_ns;
			awaits_callback = true;
		} else if (kind == VPD_CLIENT_CALLBACK && awaits_callback) {
			callbacks++;
			wait_ns += amount(times, row) - last_ns;
			awaits_callback = false;
		} else if (kind == VPD_CLIENT_UPLOAD) {
			upload_ns += amount(spans, row);
			bytes += amount(sizes, row);
		}
	}
	return (struct client_summary){
		.commits = (size_t)commits,
		.commits_per_s =
			ratio(commits - 1, (last_ns - first_ns) / NS_PER_S),
		.callback_wait_ms = ratio(wait_ns / NS_PER_MS, callbacks),
		.upload_ms = ratio(upload_ns / NS_PER_MS, commits),
		.upload_bytes = ratio(bytes, commits),
	};
}
