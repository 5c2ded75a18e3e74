/* SPDX-License-Identifier: MIT */
#include "vpd/table.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

struct vpd_table *
vpd_table_create(enum vpd_table_kind kind)
{
	struct vpd_table *table = xcalloc(1, sizeof(*table));

	table->kind = kind;
	return table;
}

void
vpd_table_clear(struct vpd_table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		vpd_column_finish(table->columns[i]);
		free(table->columns[i]);
	}
	free(table->columns);
	*table = (struct vpd_table){ .kind = table->kind };
}

void
vpd_table_destroy(struct vpd_table *table)
{
	if (table)
		vpd_table_clear(table);
	free(table);
}

const char *
vpd_table_name(enum vpd_table_kind kind)
{
	static const char *const names[] = {
		[VPD_TABLE_FRAMES] = "frames",
		[VPD_TABLE_PRESENTS] = "presents",
		[VPD_TABLE_DISPLAY_CALLS] = "display_calls",
		[VPD_TABLE_COMPLETIONS] = "completions",
		[VPD_TABLE_FRAME_COUNTERS] = "frame_counters",
		[VPD_TABLE_CALLS] = "calls",
		[VPD_TABLE_DRAWS] = "draws",
		[VPD_TABLE_VBLANKS] = "vblanks",
		[VPD_TABLE_GPU_INTERVALS] = "gpu_intervals",
		[VPD_TABLE_GPU_POLLS] = "gpu_polls",
		[VPD_TABLE_GPU_JOBS] = "gpu_jobs",
		[VPD_TABLE_THREADS] = "threads",
		[VPD_TABLE_SYSTEM] = "system",
		[VPD_TABLE_PROCESSES] = "processes",
		[VPD_TABLE_EVENTS] = "events",
		[VPD_TABLE_NOT_MEASURED] = "not_measured",
		[VPD_TABLE_PROGRAMS] = "programs",
		[VPD_TABLE_CLIENT_EVENTS] = "client_events",
		[VPD_TABLE_THREAD_ROLES] = "thread_roles",
		[VPD_TABLE_STACK_SAMPLES] = "stack_samples",
		[VPD_TABLE_STACKS] = "stacks",
		[VPD_TABLE_MODULES] = "modules",
	};

	return (size_t)kind < ARRAY_LENGTH(names) ? names[kind] : NULL;
}

static size_t
column_position(const struct vpd_table *table, uint32_t id)
{
	size_t low = 0;
	size_t high = table->column_count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (table->columns[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct vpd_column *
vpd_table_column(const struct vpd_table *table, uint32_t id)
{
	size_t at;

	if (!table)
		return NULL;
	at = column_position(table, id);
	if (at == table->column_count || table->columns[at]->id != id)
		return NULL;
	return table->columns[at];
}

struct vpd_column *
vpd_table_ensure_column(struct vpd_table *table, uint32_t id)
{
	const size_t at = column_position(table, id);
	const size_t later = table->column_count - at;

	if (later > 0 && table->columns[at]->id == id)
		return table->columns[at];

	ARRAY_APPEND(table->columns, table->column_count) = NULL;
	memmove(&table->columns[at + 1], &table->columns[at],
		later * sizeof(struct vpd_column *));
	table->columns[at] = xcalloc(1, sizeof(struct vpd_column));
	table->columns[at]->id = id;
	return table->columns[at];
}

void
vpd_table_add_row(struct vpd_table *table)
{
	table->row_count++;
}

void
vpd_table_set(struct vpd_table *table, uint32_t id, int64_t value)
{
	assert(table->row_count > 0);

	if (value != VPD_NONE || vpd_table_column(table, id))
		vpd_column_set(vpd_table_ensure_column(table, id),
			       table->row_count - 1, value);
}

int64_t
vpd_table_get(const struct vpd_table *table, uint32_t id, size_t row)
{
	return vpd_column_get(vpd_table_column(table, id), row);
}

/* New row i is old row `first + i`, or `order[i]` if there is an order. */
static void
rearrange(struct vpd_table *table, const uint32_t *order, size_t first,
	  size_t count)
{
	for (size_t i = 0; i < table->column_count; i++) {
		struct vpd_column *old = table->columns[i];
		struct vpd_column fresh = { .id = old->id };

		for (size_t row = 0; row < count; row++) {
			const int64_t value = vpd_column_get(
				old, order ? order[row] : first + row);

			if (value != VPD_NONE)
				vpd_column_set(&fresh, row, value);
		}
		vpd_column_finish(old);
		*old = fresh;
	}
	table->row_count = count;
}

static void
merge(const struct vpd_column *time, uint32_t *order, uint32_t *spare,
      size_t middle, size_t end)
{
	size_t left = 0;
	size_t right = middle;

	/* Rows are nearly in order, so most runs need nothing. */
	if (vpd_column_get(time, order[middle - 1]) <=
	    vpd_column_get(time, order[middle]))
		return;

	memcpy(spare, order, middle * sizeof(*order));
	for (size_t to = 0; left < middle; to++) {
		if (right < end && vpd_column_get(time, order[right]) <
					   vpd_column_get(time, spare[left]))
			order[to] = order[right++];
		else
			order[to] = spare[left++];
	}
}

void
vpd_table_sort(struct vpd_table *table)
{
	const struct vpd_column *time = vpd_table_column(table, VPD_TIME);
	const size_t count = table->row_count;
	uint32_t *order;
	uint32_t *spare;
	size_t row = 1;

	while (time && row < count &&
	       vpd_column_get(time, row - 1) <= vpd_column_get(time, row))
		row++;
	if (!time || row >= count)
		return;

	order = xcalloc(count, sizeof(*order));
	spare = xcalloc(count, sizeof(*spare));
	for (row = 0; row < count; row++)
		order[row] = (uint32_t)row;
	for (size_t run = 1; run < count; run *= 2) {
		for (row = 0; row + run < count; row += 2 * run)
			merge(time, order + row, spare, run,
			      MIN(2 * run, count - row));
	}
	free(spare);
	rearrange(table, order, 0, count);
	free(order);
}

void
vpd_table_keep(struct vpd_table *table, size_t first, size_t end)
{
	if (first > 0 || end < table->row_count)
		rearrange(table, NULL, first, end > first ? end - first : 0);
}
