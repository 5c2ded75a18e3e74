/* SPDX-License-Identifier: MIT */
/* Names the stage that limits the GPU, but only where the evidence is clear. */
#include <math.h>

#include "report/analysis/gpu/index.h"

double
gpu_figure_value(const struct gpu_analysis *gpu, uint32_t id)
{
	for (size_t i = 0; i < gpu->figure_count; i++) {
		if (gpu->figures[i].counter->id == id)
			return gpu->figures[i].value;
	}
	return NAN;
}

static const char *
pixel_or_texture(struct gpu_analysis *gpu, double pixel_percent)
{
	const double alu = gpu_figure_value(gpu, VPD_ALU_TEXTURE_RATIO);
	const double hits = gpu_figure_value(gpu, VPD_TEXTURE_HIT_RATE);

	if (alu < SOME_ALU_PER_LOAD && hits < POOR_HIT_PERCENT) {
		gpu_note(gpu,
			 (struct gpu_note){ .kind = GPU_NOTE_TEXTURE_MISSES,
					    .values = { hits, alu } });
		return "texture";
	}
	if (alu < FEW_ALU_PER_LOAD) {
		gpu_note(gpu, (struct gpu_note){ .kind = GPU_NOTE_TEXTURE_LOADS,
						 .values = { alu } });
		return "texture";
	}
	gpu_note(gpu, (struct gpu_note){ .kind = GPU_NOTE_PIXEL_WORK,
					 .values = { pixel_percent } });
	return "pixel";
}

static const char *
stage_by_counters(struct gpu_analysis *gpu, double vertex, double pixel)
{
	const double stalls = gpu_figure_value(gpu, VPD_AXI_STALL_SHARE);

	if (stalls >= MEMORY_STALL_PERCENT) {
		gpu_note(gpu, (struct gpu_note){ .kind = GPU_NOTE_MEMORY_STALLS,
						 .values = { stalls } });
		return "memory";
	}
	if (vertex > DOMINANT_FACTOR * pixel) {
		gpu_note(gpu, (struct gpu_note){
				      .kind = GPU_NOTE_VERTEX_INSTRUCTIONS,
				      .values = { 100 * vertex /
						  (vertex + pixel) } });
		return "vertex";
	}
	if (pixel > DOMINANT_FACTOR * vertex)
		return pixel_or_texture(gpu, 100 * pixel / (vertex + pixel));
	return NULL;
}

/*
 * A unit that waits for the next one also reads as working, so loads show only
 * the one case where the pixel stages starve.
 */
static const char *
stage_by_loads(struct gpu_analysis *gpu)
{
	const double shader =
		gpu_figure_value(gpu, VPD_LOAD_SH) / gpu->busy_percent;
	const double raster =
		gpu_figure_value(gpu, VPD_LOAD_RA) / gpu->busy_percent;
	const double pixels =
		gpu_figure_value(gpu, VPD_LOAD_PE) / gpu->busy_percent;

	if (!(gpu->busy_percent >= LEAST_BUSY_PERCENT &&
	      shader >= UNIT_LOADED_SHARE && raster <= UNIT_SLACK_SHARE &&
	      pixels <= UNIT_SLACK_SHARE))
		return NULL;
	gpu_note(gpu, (struct gpu_note){ .kind = GPU_NOTE_VERTEX_UNITS,
					 .values = { fmin(100 * shader, 100),
						     100 * raster } });
	return "vertex";
}

void
gpu_find_limiting_stage(struct gpu_analysis *gpu, int64_t start_ns,
			int64_t end_ns)
{
	const double vertex = gpu_counter_total(gpu->index, VPD_VS_INSTRUCTIONS,
						start_ns, end_ns);
	const double pixel = gpu_counter_total(gpu->index, VPD_PS_INSTRUCTIONS,
					       start_ns, end_ns);

	gpu->limiting_stage = stage_by_counters(gpu, vertex, pixel);
	if (!gpu->limiting_stage && isnan(pixel))
		gpu->limiting_stage = stage_by_loads(gpu);
}
