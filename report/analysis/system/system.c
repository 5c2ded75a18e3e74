/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

int64_t
stream_pid(const struct vpd_stream *stream, const char *key)
{
	const double pid = vpd_stream_number(stream, key, -1);

	return pid >= 0 && pid <= INT32_MAX ? (int64_t)pid : VPD_NONE;
}

void
name_copy(char *name, size_t size, const char *text)
{
	snprintf(name, size, "%s", text ? text : "");
	vpd_printable(name, false);
}

struct owner
owner_named(int64_t pid, const char *process, int64_t tid, const char *thread)
{
	struct owner owner = { .pid = pid, .tid = tid };

	name_copy(owner.process, sizeof(owner.process), process);
	name_copy(owner.thread, sizeof(owner.thread), thread);
	return owner;
}

static void
read_column(struct readings *readings, const struct vpd_table *table,
	    uint32_t id)
{
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const struct vpd_column *column = vpd_table_column(table, id);

	for (size_t row = 0; column && row < table->row_count; row++) {
		const int64_t value = vpd_column_get(column, row);

		if (value != VPD_NONE &&
		    (!readings->count ||
		     readings->items[readings->count - 1].value !=
			     (double)value))
			readings_add(readings, vpd_column_get(times, row), 0,
				     (double)value);
	}
}

static void
read_traffic(struct system *system, const struct vpd_stream *stream)
{
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_SYSTEM);
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const struct vpd_column *spans = vpd_table_column(table, VPD_ELAPSED);
	const struct vpd_column *reads =
		vpd_table_column(table, VPD_DDR_READ_BYTES);
	const struct vpd_column *writes =
		vpd_table_column(table, VPD_DDR_WRITE_BYTES);
	const double peak = vpd_stream_number(stream, VPD_KEY_DDR_PEAK, 0);
	struct readings *shares = &system->ddr_share;

	for (size_t row = 0; peak > 0 && reads && row < table->row_count;
	     row++) {
		const int64_t span_ns = length_ns(spans, row);
		const double bytes = (double)vpd_column_get_or(reads, row, 0) +
				     (double)vpd_column_get_or(writes, row, 0);
		int64_t start_ns = vpd_column_get_or(times, row, 0) - span_ns;

		if (!span_ns || vpd_column_get(reads, row) == VPD_NONE)
			continue;
		if (shares->count)
			start_ns =
				MAX(start_ns,
				    shares->items[shares->count - 1].time_ns);
		readings_add(shares, start_ns, 0,
			     bytes / s_from_ns(span_ns) / peak);
	}
}

static void
read_events(struct system *system, const struct vpd_table *events)
{
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const struct vpd_column *spans = vpd_table_column(events, VPD_ELAPSED);
	const struct vpd_column *kinds = vpd_table_column(events, VPD_KIND);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const int64_t kind = vpd_column_get(kinds, row);
		const int64_t time_ns = vpd_column_get(times, row);

		if (kind == VPD_EVENT_INTRUSION)
			readings_add(&system->intrusions, time_ns,
				     length_ns(spans, row), 1);
		else if (kind == VPD_EVENT_GPU_OFF || kind == VPD_EVENT_GPU_ON)
			readings_add(&system->gpu_power, time_ns, 0,
				     kind == VPD_EVENT_GPU_ON);
	}
}

static void
list_streams(struct system *system)
{
	for (size_t i = 0; i < system->recording->stream_count; i++) {
		const struct vpd_stream *stream = system->recording->streams[i];

		if (stream->kind == VPD_STREAM_DISPLAY)
			ARRAY_APPEND(system->displays, system->display_count) =
				stream;
		else if (stream->kind == VPD_STREAM_CLIENT)
			ARRAY_APPEND(system->clients, system->client_count) =
				stream;
	}
}

struct system *
system_create(const struct vpd_recording *recording,
	      const struct gpu_analysis *gpu,
	      const struct analysis_options *options, int64_t end_ns)
{
	const struct vpd_stream *stream = vpd_recording_system(recording);
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_SYSTEM);
	struct system *system = xcalloc(1, sizeof(*system));

	*system = (struct system){
		.recording = recording,
		.gpu = gpu,
		.options = *options,
		.end_ns = end_ns,
		.is_galcore =
			gpu->driver && strcmp(gpu->driver, "galcore") == 0,
		.is_sampled = vpd_stream_number(stream, VPD_KEY_SAMPLED, 0) > 0,
		.cpu_max_khz =
			vpd_stream_number(stream, VPD_KEY_CPU_MAX_KHZ, 0),
		.activity = activity_create(recording),
	};
	lives_init(&system->lives, recording, end_ns);
	list_streams(system);
	read_column(&system->cpu_khz, table, VPD_CPU_CLOCK);
	read_column(&system->gpu_64ths, table, VPD_GPU_CLOCK_64THS);
	read_column(&system->millicelsius, table, VPD_TEMPERATURE);
	read_traffic(system, stream);
	read_events(system, vpd_stream_table(stream, VPD_TABLE_EVENTS));
	for (size_t i = 0; i < system->cpu_khz.count; i++)
		system->cpu_max_khz = MAX(system->cpu_max_khz,
					  system->cpu_khz.items[i].value);
	return system;
}

void
system_destroy(struct system *system)
{
	activity_destroy(system->activity);
	lives_finish(&system->lives);
	free((void *)system->displays);
	free((void *)system->clients);
	free(system->cpu_khz.items);
	free(system->gpu_64ths.items);
	free(system->millicelsius.items);
	free(system->ddr_share.items);
	free(system->gpu_power.items);
	free(system->intrusions.items);
	free(system);
}
