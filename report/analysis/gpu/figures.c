/* SPDX-License-Identifier: MIT */
/* The formulas of vpd/counters/gpu.def that are made of hardware counters. */
#include <math.h>

#include "report/analysis/gpu/index.h"

#define MAX_INPUTS 5
#define BYTES_PER_UNIT 8

/** Sums over the rows that hold every input of a formula. */
struct sums {
	double inputs[MAX_INPUTS];
	double rows;
	double pixels; /* of the surfaces, once for each row */
	double covered_ns;
	int64_t first_ns;
	int64_t last_ns;
};

enum scope {
	SCOPE_ANY,    /* frames first, since they have every counter */
	SCOPE_GLOBAL, /* intervals first, since they see every process */
	SCOPE_FRAMES,
};

struct formula {
	uint32_t id;
	enum scope scope;
	double (*evaluate)(const struct sums *sums);
	uint32_t inputs[MAX_INPUTS];
};

static double
total(const struct sums *sums)
{
	return sums->inputs[0];
}

static double
ratio(const struct sums *sums)
{
	return sums->inputs[0] / sums->inputs[1];
}

static double
percent_of_second(const struct sums *sums)
{
	return 100 * ratio(sums);
}

static double
percent_of_both(const struct sums *sums)
{
	return 100 * sums->inputs[0] / (sums->inputs[0] + sums->inputs[1]);
}

static double
per_frame(const struct sums *sums)
{
	return sums->inputs[0] / sums->rows;
}

static double
per_pixel(const struct sums *sums)
{
	return sums->inputs[0] / sums->pixels;
}

/* The rows of surfaces that draw side by side cover the same time. */
static double
bandwidth(const struct sums *sums)
{
	const double time_ns = fmin(sums->covered_ns,
				    (double)(sums->last_ns - sums->first_ns));

	return BYTES_PER_UNIT * sums->inputs[0] * (double)NS_PER_S / time_ns;
}

static double
alu_per_texture_load(const struct sums *sums)
{
	return (sums->inputs[0] - sums->inputs[1] - sums->inputs[2]) /
	       sums->inputs[1];
}

/* The three kinds of stall can fall in one cycle, so they do not add up. */
static double
stall_percent(const struct sums *sums)
{
	return 100 *
	       fmax(sums->inputs[0], fmax(sums->inputs[1], sums->inputs[2])) /
	       (sums->inputs[3] - sums->inputs[4]);
}

static const struct formula formulas[] = {
	{ VPD_READ_BANDWIDTH, SCOPE_GLOBAL, bandwidth, { VPD_GPU_READ } },
	{ VPD_WRITE_BANDWIDTH, SCOPE_GLOBAL, bandwidth, { VPD_GPU_WRITE } },
	{ VPD_AXI_STALL_SHARE,
	  SCOPE_ANY,
	  stall_percent,
	  { VPD_AXI_READ_STALLS, VPD_AXI_WRITE_STALLS, VPD_AXI_DATA_STALLS,
	    VPD_GPU_TOTAL_CYCLES, VPD_GPU_IDLE_CYCLES } },
	{ VPD_OVERDRAW, SCOPE_FRAMES, per_pixel, { VPD_PE_COLOR_DRAWN } },
	{ VPD_EARLY_Z_PASS_RATE,
	  SCOPE_ANY,
	  percent_of_second,
	  { VPD_RA_QUADS_AFTER_EARLY_Z, VPD_RA_QUADS } },
	{ VPD_DEPTH_PASS_RATE,
	  SCOPE_ANY,
	  percent_of_both,
	  { VPD_PE_DEPTH_DRAWN, VPD_PE_DEPTH_KILLED } },
	{ VPD_PRIMITIVES_IN,
	  SCOPE_FRAMES,
	  per_frame,
	  { VPD_PA_PRIMITIVES_IN } },
	{ VPD_PRIMITIVES_OUT,
	  SCOPE_FRAMES,
	  per_frame,
	  { VPD_PA_PRIMITIVES_OUT } },
	{ VPD_INSTRUCTIONS_PER_VERTEX,
	  SCOPE_ANY,
	  ratio,
	  { VPD_VS_INSTRUCTIONS, VPD_VS_VERTICES } },
	{ VPD_INSTRUCTIONS_PER_PIXEL,
	  SCOPE_ANY,
	  ratio,
	  { VPD_PS_INSTRUCTIONS, VPD_PS_PIXELS } },
	{ VPD_ALU_TEXTURE_RATIO,
	  SCOPE_ANY,
	  alu_per_texture_load,
	  { VPD_PS_INSTRUCTIONS, VPD_PS_TEXTURE_LOADS, VPD_PS_BRANCHES } },
	{ VPD_TEXTURE_HIT_RATE,
	  SCOPE_ANY,
	  percent_of_both,
	  { VPD_TX_HIT_TEXELS, VPD_TX_MISSED_TEXELS } },
};

/*
 * On a GC880 or GC2000, galcore up to 5.0.11 gives the total as gpu_cycles,
 * the idle count as the total, and 0 or the same again as the idle count.
 */
static void
repair_cycles(int64_t cycles, int64_t *total_cycles, int64_t *idle_cycles)
{
	const int64_t clearly_fewer = cycles - cycles / 100;

	if (cycles > 0 && *total_cycles < clearly_fewer &&
	    (*idle_cycles == 0 || *idle_cycles == *total_cycles)) {
		*idle_cycles = *total_cycles;
		*total_cycles = cycles;
	}
}

static void
add_series(struct sums *sums, const struct formula *formula,
	   const struct gpu_frames *source, int64_t start_ns, int64_t end_ns)
{
	const struct vpd_table *table = source->series.table;
	const struct vpd_column *cycles =
		vpd_table_column(table, VPD_GPU_CYCLES);
	const struct vpd_column *columns[MAX_INPUTS];
	struct gpu_walk walk =
		gpu_walk_start(&source->series, start_ns, end_ns);
	size_t count = 0;

	for (; count < MAX_INPUTS && formula->inputs[count]; count++) {
		columns[count] =
			vpd_table_column(table, formula->inputs[count]);
		if (!columns[count])
			return;
	}
	while (gpu_walk_next(&walk)) {
		const struct gpu_row *row = &walk.row;
		const double share = (double)walk.overlap_ns /
				     (double)(row->end_ns - row->start_ns);
		int64_t cells[MAX_INPUTS] = { 0 };
		bool whole = true;

		for (size_t i = 0; i < count; i++) {
			cells[i] = vpd_column_get(columns[i], row->number);
			whole = whole && cells[i] >= 0;
		}
		if (!whole)
			continue;
		if (formula->id == VPD_AXI_STALL_SHARE)
			repair_cycles(vpd_column_get_or(cycles, row->number, 0),
				      &cells[3], &cells[4]);
		for (size_t i = 0; i < count; i++)
			sums->inputs[i] += share * (double)cells[i];
		sums->rows += share;
		sums->pixels += share * source->pixels;
		sums->covered_ns += (double)walk.overlap_ns;
		sums->first_ns =
			MIN(sums->first_ns, MAX(row->start_ns, start_ns));
		sums->last_ns = MAX(sums->last_ns, MIN(row->end_ns, end_ns));
	}
}

static double
evaluate(const struct gpu_index *index, const struct formula *formula,
	 int64_t start_ns, int64_t end_ns)
{
	const struct gpu_frames intervals = { index->core_3d.intervals, NAN };
	struct sums sums = { .first_ns = end_ns, .last_ns = start_ns };

	if (formula->scope == SCOPE_GLOBAL)
		add_series(&sums, formula, &intervals, start_ns, end_ns);
	if (sums.rows == 0) {
		for (size_t i = 0; i < index->surface_count; i++)
			add_series(&sums, formula, &index->surfaces[i],
				   start_ns, end_ns);
	}
	if (sums.rows == 0 && formula->scope == SCOPE_ANY)
		add_series(&sums, formula, &intervals, start_ns, end_ns);
	return sums.rows > 0 ? formula->evaluate(&sums) : NAN;
}

double
gpu_counter_figure(const struct gpu_index *index, uint32_t id, int64_t start_ns,
		   int64_t end_ns)
{
	for (size_t i = 0; i < ARRAY_LENGTH(formulas); i++) {
		if (formulas[i].id == id)
			return evaluate(index, &formulas[i], start_ns, end_ns);
	}
	return NAN;
}

double
gpu_counter_total(const struct gpu_index *index, uint32_t id, int64_t start_ns,
		  int64_t end_ns)
{
	const struct formula sum = { id, SCOPE_ANY, total, { id } };

	return evaluate(index, &sum, start_ns, end_ns);
}
