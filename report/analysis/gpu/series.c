/* SPDX-License-Identifier: MIT */
#include "report/analysis/gpu/index.h"

/* A count of cycles and a clock are not read at the same instant. */
#define EXCESS_SHARE 50
#define EXCESS_NS (200 * NS_PER_US)

void
gpu_series_init(struct gpu_series *series, const struct vpd_table *table)
{
	*series = (struct gpu_series){
		.table = table,
		.time = vpd_table_column(table, VPD_TIME),
		.elapsed = vpd_table_column(table, VPD_ELAPSED),
		.busy = vpd_table_column(table, VPD_GPU_BUSY),
		.flags = vpd_table_column(table, VPD_FLAGS),
	};
}

/* A row with no length of its own is taken to be as long as the step to it. */
static int64_t
row_length_ns(const struct gpu_series *series, size_t number)
{
	const int64_t elapsed_ns = vpd_column_get(series->elapsed, number);
	const size_t later = MAX(number, 1);
	int64_t earlier_ns;
	int64_t later_ns;

	if (elapsed_ns != VPD_NONE || series->table->kind == VPD_TABLE_GPU_JOBS)
		return elapsed_ns;
	earlier_ns = vpd_column_get(series->time, later - 1);
	later_ns = vpd_column_get(series->time, later);
	if (earlier_ns == VPD_NONE || later_ns == VPD_NONE)
		return VPD_NONE;
	return MIN(later_ns - earlier_ns, VPD_MAX_TIME_NS);
}

static bool
is_impossible(const struct gpu_series *series, size_t number)
{
	const int64_t length_ns = row_length_ns(series, number);
	const int64_t busy_ns = vpd_column_get(series->busy, number);

	if (vpd_column_get_or(series->flags, number, 0) &
	    VPD_READING_IMPOSSIBLE)
		return true;
	if (busy_ns == VPD_NONE || length_ns == VPD_NONE)
		return false;
	return busy_ns < 0 || length_ns < 0 ||
	       busy_ns - length_ns > length_ns / EXCESS_SHARE + EXCESS_NS;
}

size_t
gpu_series_count_impossible(const struct gpu_series *series)
{
	size_t count = 0;

	for (size_t number = 0; number < vpd_table_rows(series->table);
	     number++)
		count += is_impossible(series, number);
	return count;
}

struct gpu_walk
gpu_walk_start(const struct gpu_series *series, int64_t start_ns,
	       int64_t end_ns)
{
	return (struct gpu_walk){
		.series = series,
		.next = vpd_column_search(series->time, start_ns + 1),
		.start_ns = start_ns,
		.end_ns = end_ns,
	};
}

static bool
read_row(const struct gpu_series *series, size_t number, int64_t previous_ns,
	 struct gpu_row *row)
{
	const int64_t length_ns = row_length_ns(series, number);

	row->number = number;
	row->end_ns = vpd_column_get(series->time, number);
	if (row->end_ns == VPD_NONE || length_ns <= 0 ||
	    is_impossible(series, number))
		return false;
	row->start_ns = MAX(row->end_ns - length_ns, previous_ns);
	row->flags = vpd_column_get_or(series->flags, number, 0);
	row->busy_ns = MIN(vpd_column_get(series->busy, number),
			   row->end_ns - row->start_ns);
	return true;
}

bool
gpu_walk_next(struct gpu_walk *walk)
{
	const struct gpu_series *series = walk->series;

	while (series->time && walk->next < series->time->count) {
		const size_t number = walk->next++;
		const int64_t previous_ns =
			number ? vpd_column_get(series->time, number - 1)
			       : VPD_NONE;

		if (previous_ns >= walk->end_ns)
			break;
		if (!read_row(series, number, previous_ns, &walk->row))
			continue;
		walk->overlap_ns = MIN(walk->row.end_ns, walk->end_ns) -
				   MAX(walk->row.start_ns, walk->start_ns);
		if (walk->overlap_ns > 0)
			return true;
	}
	return false;
}
