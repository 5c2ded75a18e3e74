/* SPDX-License-Identifier: MIT */
/* What each shader program cost to build and to draw with. */
#include <math.h>
#include <stdlib.h>

#include "report/analysis/summary.h"
#include "vpd/alloc.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int
by_name(const struct program *a, const struct program *b)
{
	return a->pid != b->pid ? ORDER(a->pid, b->pid)
				: ORDER(a->name, b->name);
}

static int
by_name_and_time(const void *left, const void *right)
{
	const struct program *a = left;
	const struct program *b = right;

	if (by_name(a, b) != 0)
		return by_name(a, b);
	return a->linked_ns != b->linked_ns ? ORDER(a->linked_ns, b->linked_ns)
					    : ORDER(a->row, b->row);
}

static double
build_ms(const struct program *program)
{
	return fmax(program->compile_ms, 0) + fmax(program->link_ms, 0);
}

static int
costliest_first(const void *left, const void *right)
{
	const struct program *a = left;
	const struct program *b = right;
	const int by_gpu = ORDER(fmax(b->gpu_ms, -1), fmax(a->gpu_ms, -1));
	const int by_build = ORDER(build_ms(b), build_ms(a));

	return by_gpu ? by_gpu : by_build ? by_build : by_name_and_time(a, b);
}

static double
cell_ms(const struct vpd_table *table, uint32_t id, size_t row)
{
	const int64_t cell = vpd_table_get(table, id, row);

	return cell == VPD_NONE ? NAN : ms_from_ns(cell);
}

/** A row of the programs, or of the draws. */
static struct program
read_program(const struct vpd_table *table, size_t row, int64_t pid)
{
	const bool is_link = table->kind == VPD_TABLE_PROGRAMS;

	return (struct program){
		.pid = pid,
		.name = vpd_table_get(table, VPD_PROGRAM, row),
		.linked_ns = vpd_table_get(table, VPD_TIME, row),
		.row = is_link ? row : PROGRAM_NOT_LISTED,
		.compile_ms = cell_ms(table, VPD_COMPILE, row),
		.link_ms = cell_ms(table, VPD_LINK, row),
		.draws = (double)MAX(vpd_table_get(table, VPD_COUNT, row), 0),
		.gpu_ms = cell_ms(table, VPD_GPU_BUSY, row),
	};
}

/** Either may be NAN, for not measured. */
static double
sum_ms(double a_ms, double b_ms)
{
	return isnan(a_ms) ? b_ms : a_ms + fmax(b_ms, 0);
}

/*
 * Sorted by name and time, a draw follows the link of its program. Draws that
 * come before any link belong to the first, or else stand for an unlisted one.
 */
static size_t
charge_draws(struct program *list, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct program next = list[i];
		struct program *last = &list[kept - MIN(kept, 1)];

		if (kept == 0 || by_name(last, &next) != 0) {
			list[kept++] = next;
		} else if (next.row != PROGRAM_NOT_LISTED &&
			   last->row != PROGRAM_NOT_LISTED) {
			last->name_is_reused = next.name_is_reused = true;
			list[kept++] = next;
		} else {
			next.draws = last->draws += next.draws;
			next.gpu_ms = last->gpu_ms =
				sum_ms(last->gpu_ms, next.gpu_ms);
			if (next.row != PROGRAM_NOT_LISTED)
				*last = next;
		}
	}
	return kept;
}

struct program *
list_programs(const struct analysis *analysis,
	      const struct surface_analysis *surface, size_t *count)
{
	const struct vpd_table *links = vpd_stream_table(
		vpd_recording_system(analysis->recording), VPD_TABLE_PROGRAMS);
	struct program *list = NULL;
	double total_ms = 0;

	*count = 0;
	for (size_t row = 0; row < vpd_table_rows(links); row++)
		ARRAY_APPEND(list, *count) = read_program(
			links, row, vpd_table_get(links, VPD_PID, row));
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *drawn = &analysis->surfaces[i];
		const struct vpd_table *draws =
			vpd_stream_table(drawn->stream, VPD_TABLE_DRAWS);

		for (size_t row = 0; (!surface || surface == drawn) &&
				     row < vpd_table_rows(draws);
		     row++)
			ARRAY_APPEND(list, *count) =
				read_program(draws, row, drawn->pid);
	}
	if (!list)
		return NULL;
	qsort(list, *count, sizeof(*list), by_name_and_time);
	*count = charge_draws(list, *count);
	qsort(list, *count, sizeof(*list), costliest_first);
	for (size_t i = 0; i < *count; i++)
		total_ms += fmax(list[i].gpu_ms, 0);
	for (size_t i = 0; i < *count; i++)
		list[i].percent =
			total_ms > 0 ? 100 * list[i].gpu_ms / total_ms : NAN;
	return list;
}
