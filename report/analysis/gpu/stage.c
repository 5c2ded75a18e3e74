/* SPDX-License-Identifier: MIT */
/* Names the stage that limits the GPU, but only where the evidence is clear. */
#include <math.h>

#include "report/analysis/gpu/index.h"

static double
figure(const struct gpu_analysis *gpu, uint32_t id)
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
	const double alu = figure(gpu, VPD_ALU_TEXTURE_RATIO);
	const double hits = figure(gpu, VPD_TEXTURE_HIT_RATE);

	if (alu < SOME_ALU_PER_LOAD && hits < POOR_HIT_PERCENT) {
		gpu_note(
			gpu,
			"Texturing limits the GPU: only %.0f%% of texels were in the cache, with %.1f arithmetic instructions for each load.",
			hits, alu);
		return "texture";
	}
	if (alu < FEW_ALU_PER_LOAD) {
		gpu_note(
			gpu,
			"Texturing limits the GPU: pixel shaders ran only %.1f arithmetic instructions for each texture load.",
			alu);
		return "texture";
	}
	gpu_note(
		gpu,
		"Pixel work limits the GPU: pixel shaders ran %.0f%% of all shader instructions.",
		pixel_percent);
	return "pixel";
}

static const char *
stage_by_counters(struct gpu_analysis *gpu, double vertex, double pixel)
{
	const double stalls = figure(gpu, VPD_AXI_STALL_SHARE);

	if (stalls >= MEMORY_STALL_PERCENT) {
		gpu_note(
			gpu,
			"Memory limits the GPU: the bus held it up in %.0f%% of its working cycles.",
			stalls);
		return "memory";
	}
	if (vertex > DOMINANT_FACTOR * pixel) {
		gpu_note(
			gpu,
			"Vertex work limits the GPU: vertex shaders ran %.0f%% of all shader instructions.",
			100 * vertex / (vertex + pixel));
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
	const double shader = figure(gpu, VPD_LOAD_SH) / gpu->busy_percent;
	const double raster = figure(gpu, VPD_LOAD_RA) / gpu->busy_percent;
	const double pixels = figure(gpu, VPD_LOAD_PE) / gpu->busy_percent;

	if (!(gpu->busy_percent >= LEAST_BUSY_PERCENT &&
	      shader >= UNIT_LOADED_SHARE && raster <= UNIT_SLACK_SHARE &&
	      pixels <= UNIT_SLACK_SHARE))
		return NULL;
	gpu_note(
		gpu,
		"Vertex work limits the GPU: the shader worked in %.0f%% of the busy time, and the rasteriser in only %.0f%%.",
		fmin(100 * shader, 100), 100 * raster);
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
