/* SPDX-License-Identifier: MIT */
#include "report/analysis/conditions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

#define MAX_RIVALS 16
#define MAX_RIVAL_ROWS 4096U
/* The recorder looks at other processes only after the wait. */
#define RIVAL_DELAY_NS (300 * NS_PER_MS)

static void
add_reading(struct readings *readings, int64_t time_ns, int64_t span_ns,
	    double value)
{
	if (time_ns != VPD_NONE)
		ARRAY_APPEND(readings->items, readings->count) =
			(struct reading){ time_ns, span_ns, value };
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
			add_reading(readings, vpd_column_get(times, row), 0,
				    (double)value);
	}
}

static void
read_traffic(struct system_model *system, const struct vpd_stream *stream)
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
		add_reading(shares, start_ns, 0,
			    bytes / s_from_ns(span_ns) / peak);
	}
}

static void
read_events(struct system_model *system, const struct vpd_table *events)
{
	const struct vpd_column *times = vpd_table_column(events, VPD_TIME);
	const struct vpd_column *spans = vpd_table_column(events, VPD_ELAPSED);
	const struct vpd_column *kinds = vpd_table_column(events, VPD_KIND);

	for (size_t row = 0; row < vpd_table_rows(events); row++) {
		const int64_t kind = vpd_column_get(kinds, row);
		const int64_t time_ns = vpd_column_get(times, row);

		if (kind == VPD_EVENT_INTRUSION)
			add_reading(&system->intrusions, time_ns,
				    length_ns(spans, row), 1);
		else if (kind == VPD_EVENT_GPU_OFF || kind == VPD_EVENT_GPU_ON)
			add_reading(&system->gpu_power, time_ns, 0,
				    kind == VPD_EVENT_GPU_ON);
	}
}

void
system_model_init(struct system_model *system, const struct analysis *analysis)
{
	const struct vpd_stream *stream =
		vpd_recording_system(analysis->recording);
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_SYSTEM);
	const char *driver = analysis->gpu.driver;

	*system = (struct system_model){
		.analysis = analysis,
		.recording = analysis->recording,
		.gpu = &analysis->gpu,
		.is_galcore = driver && strcmp(driver, "galcore") == 0,
		.sampled = vpd_stream_number(stream, VPD_KEY_SAMPLED, 0) > 0,
		.cpu_max_khz =
			vpd_stream_number(stream, VPD_KEY_CPU_MAX_KHZ, 0),
	};
	read_column(&system->cpu_khz, table, VPD_CPU_CLOCK);
	read_column(&system->gpu_64ths, table, VPD_GPU_CLOCK_64THS);
	read_column(&system->millicelsius, table, VPD_TEMPERATURE);
	read_traffic(system, stream);
	read_events(system, vpd_stream_table(stream, VPD_TABLE_EVENTS));
	for (size_t i = 0; i < system->cpu_khz.count; i++)
		system->cpu_max_khz = MAX(system->cpu_max_khz,
					  system->cpu_khz.items[i].value);
}

void
system_model_finish(struct system_model *system)
{
	free(system->cpu_khz.items);
	free(system->gpu_64ths.items);
	free(system->millicelsius.items);
	free(system->ddr_share.items);
	free(system->gpu_power.items);
	free(system->intrusions.items);
}

double
system_seconds(const struct system_model *system, int64_t time_ns)
{
	return s_from_ns(time_ns - system->analysis->start_ns);
}

/* How many readings were taken up to this time. */
static size_t
count_until(const struct readings *readings, int64_t time_ns)
{
	size_t low = 0;
	size_t high = readings->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (readings->items[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double
readings_at(const struct readings *readings, int64_t time_ns)
{
	const size_t count = count_until(readings, time_ns);

	return count ? readings->items[count - 1].value : NAN;
}

double
readings_mean(const struct readings *readings, int64_t start_ns, int64_t end_ns)
{
	const size_t before = count_until(readings, start_ns);
	double sum = 0;
	double covered_s = 0;

	for (size_t i = before ? before - 1 : 0;
	     i < readings->count && readings->items[i].time_ns < end_ns; i++) {
		const int64_t until_ns =
			i + 1 < readings->count
				? MIN(readings->items[i + 1].time_ns, end_ns)
				: end_ns;
		const double held_s = s_from_ns(
			until_ns - MAX(readings->items[i].time_ns, start_ns));

		sum += readings->items[i].value * held_s;
		covered_s += held_s;
	}
	return covered_s > 0 ? sum / covered_s : NAN;
}

static double
extreme(const struct readings *readings, int64_t start_ns, int64_t end_ns,
	double (*choose)(double, double))
{
	double chosen = readings_at(readings, start_ns);

	for (size_t i = count_until(readings, start_ns);
	     i < readings->count && readings->items[i].time_ns <= end_ns; i++)
		chosen = choose(chosen, readings->items[i].value);
	return chosen;
}

double
readings_lowest(const struct readings *readings, int64_t start_ns,
		int64_t end_ns)
{
	return extreme(readings, start_ns, end_ns, fmin);
}

double
readings_highest(const struct readings *readings, int64_t start_ns,
		 int64_t end_ns)
{
	return extreme(readings, start_ns, end_ns, fmax);
}

int64_t
readings_next_ns(const struct readings *readings, int64_t time_ns)
{
	const size_t next = count_until(readings, time_ns);

	return next < readings->count ? readings->items[next].time_ns
				      : VPD_MAX_TIME_NS;
}

bool
readings_overlap(const struct readings *readings, int64_t start_ns,
		 int64_t end_ns)
{
	const size_t next = count_until(readings, start_ns);

	return next < readings->count &&
	       readings->items[next].time_ns - readings->items[next].length_ns <
		       end_ns;
}

struct rival {
	int64_t pid;
	size_t row;
	double cpu_ms;
};

const char *
system_cpu_rival(const struct system_model *system, int64_t own_pid,
		 int64_t start_ns, int64_t end_ns, int64_t *pid)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(system->recording), VPD_TABLE_PROCESSES);
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	const struct vpd_column *spans = vpd_table_column(table, VPD_ELAPSED);
	const struct vpd_column *pids = vpd_table_column(table, VPD_PID);
	const struct vpd_column *cpu = vpd_table_column(table, VPD_CPU);
	struct rival rivals[MAX_RIVALS] = { 0 };
	const struct rival *busiest = rivals;
	size_t first;
	size_t end;

	if (!times || !cpu)
		return NULL;
	first = vpd_column_search(times, start_ns);
	end = MIN(vpd_column_search(times, end_ns + RIVAL_DELAY_NS),
		  first + MAX_RIVAL_ROWS);
	for (size_t row = first; row < end; row++) {
		const int64_t other = vpd_column_get_or(pids, row, own_pid);
		struct rival *rival = rivals;

		if (other == own_pid || !length_ns(cpu, row) ||
		    vpd_column_get(times, row) - length_ns(spans, row) >=
			    end_ns)
			continue;
		while (rival < &rivals[MAX_RIVALS - 1] && rival->cpu_ms > 0 &&
		       rival->pid != other)
			rival++;
		if (rival->cpu_ms > 0 && rival->pid != other)
			continue;
		*rival = (struct rival){ other, row,
					 rival->cpu_ms + length_ms(cpu, row) };
		if (rival->cpu_ms > busiest->cpu_ms)
			busiest = rival;
	}
	if (busiest->cpu_ms <= 0)
		return NULL;
	*pid = busiest->pid;
	return vpd_recording_cell_text(system->recording, table, VPD_NAME,
				       busiest->row);
}
