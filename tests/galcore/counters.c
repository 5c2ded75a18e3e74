/* SPDX-License-Identifier: MIT */
/* What each commit counts, and the faults with which the driver reports it. */
#include <string.h>

#include "tests/galcore/standin.h"

/* What a field holds if nobody should read it. */
#define JUNK 0x7badbeefU

static const struct count {
	uint32_t per_commit;
	bool per_pipe;
	const char *name;
	/* From 6.2.2, if it differs. Two fields hold half each. */
	const char *new_names[2];
} counts[] = {
	{ 600000,
	  true,
	  "gpuTotalRead64BytesPerFrame",
	  { "hi_total_read_8B_count" } },
	{ 300000,
	  true,
	  "gpuTotalWrite64BytesPerFrame",
	  { "hi_total_write_8B_count" } },
	{ 102,
	  true,
	  "pe_pixel_count_killed_by_color_pipe",
	  { "pe0_pixel_count_killed_by_color_pipe",
	    "pe1_pixel_count_killed_by_color_pipe" } },
	{ 5120,
	  true,
	  "pe_pixel_count_killed_by_depth_pipe",
	  { "pe0_pixel_count_killed_by_depth_pipe",
	    "pe1_pixel_count_killed_by_depth_pipe" } },
	{ 15360,
	  true,
	  "pe_pixel_count_drawn_by_color_pipe",
	  { "pe0_pixel_count_drawn_by_color_pipe",
	    "pe1_pixel_count_drawn_by_color_pipe" } },
	{ 15462,
	  true,
	  "pe_pixel_count_drawn_by_depth_pipe",
	  { "pe0_pixel_count_drawn_by_depth_pipe",
	    "pe1_pixel_count_drawn_by_depth_pipe" } },
	{ 240000, false, "ps_inst_counter" },
	{ 20000,
	  false,
	  "rendered_pixel_counter",
	  { "ps_rendered_pixel_counter" } },
	{ 9000, false, "vs_inst_counter" },
	{ 300,
	  false,
	  "rendered_vertice_counter",
	  { "vs_rendered_vertice_counter" } },
	{ 11, false, "vtx_branch_inst_counter", { "vs_branch_inst_counter" } },
	{ 12, false, "vtx_texld_inst_counter", { "vs_texld_inst_counter" } },
	{ 2000,
	  false,
	  "pxl_branch_inst_counter",
	  { "ps_branch_inst_counter" } },
	{ 34000, false, "pxl_texld_inst_counter", { "ps_texld_inst_counter" } },
	{ 13, false, "shader_cycle_count" },
	{ 301, false, "pa_input_vtx_counter" },
	{ 100, false, "pa_input_prim_counter" },
	{ 60, false, "pa_output_prim_counter" },
	{ 3, false, "pa_depth_clipped_counter" },
	{ 7, false, "pa_trivial_rejected_counter" },
	{ 30, false, "pa_culled_counter", { "pa_culled_prim_counter" } },
	{ 14, false, "se_culled_triangle_count" },
	{ 15, false, "se_culled_lines_count" },
	{ 25000,
	  false,
	  "ra_valid_pixel_count",
	  { "ra_valid_pixel_count_to_render" } },
	{ 8000, false, "ra_total_quad_count" },
	{ 6400, false, "ra_valid_quad_count_after_early_z" },
	{ 46, false, "ra_total_primitive_count", { "ra_input_prim_count" } },
	{ 16, false, "ra_pipe_cache_miss_counter" },
	{ 17, false, "ra_prefetch_cache_miss_counter" },
	{ 18, false, "ra_eez_culled_counter" },
	{ 33000, false, "tx_total_bilinear_requests" },
	{ 1000, false, "tx_total_trilinear_requests" },
	{ 19, false, "tx_total_discarded_texture_requests" },
	{ 34019, false, "tx_total_texture_requests" },
	{ 21, false, "tx_mem_read_count" },
	{ 22, false, "tx_mem_read_in_8B_count" },
	{ 24,
	  false,
	  "tx_cache_miss_count",
	  { "tx_mc0_miss_count", "tx_mc1_miss_count" } },
	{ 90000, false, "tx_cache_hit_texel_count" },
	{ 10000, false, "tx_cache_miss_texel_count" },
	{ 25, false, "mc_total_read_req_8B_from_pipeline" },
	{ 26, false, "mc_total_read_req_8B_from_IP" },
	{ 27, false, "mc_total_write_req_8B_from_pipeline" },
	{ 52800,
	  false,
	  "hi_axi_cycles_read_request_stalled",
	  { "hi0_axi_cycles_read_request_stalled" } },
	{ 28,
	  false,
	  "hi_axi_cycles_write_request_stalled",
	  { "hi0_axi_cycles_write_request_stalled" } },
	{ 29,
	  false,
	  "hi_axi_cycles_write_data_stalled",
	  { "hi0_axi_cycles_write_data_stalled" } },
};

static void
put(uint32_t *counters, const char *structure, const char *field,
    uint32_t value)
{
	const int offset = abi("off.%s.%s", structure, field);

	if (offset != ABSENT)
		WORD(counters, offset) = value;
}

static void
fill_old(uint32_t *counters, const struct context *context)
{
	const long model = setting("GALCORE_MODEL", 0x2000);
	const bool knows_idle_moved = release_from("5.0.11.p7") &&
				      (model == 0x880 || model == 0x2000);
	const bool adds_running_sum =
		!release_from("5.0.11.p7") && setting("GALCORE_PIPES", 2) == 2;

	memset(counters, 0, (size_t)abi("sizeof.counters"));
	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		const uint32_t value = counts[i].per_commit * context->commits;
		const bool again = counts[i].per_pipe && adds_running_sum;

		put(counters, "counters", counts[i].name,
		    value + (again ? value / 2 : 0));
	}
	put(counters, "counters", "ra_eez_culled_counter", 0);
	put(counters, "counters", "gpuCyclesCounter",
	    cycle_register(&context->cycles, 0x438));
	put(counters, "counters", "gpuTotalCyclesCounter",
	    cycle_register(&context->cycles, 0x078));
	put(counters, "counters", "gpuIdleCyclesCounter",
	    cycle_register(&context->cycles, knows_idle_moved ? 0x078 : 0x07c));
}

void
fill_counters(uint32_t *counters, const char *structure,
	      const struct context *context)
{
	if (strcmp(structure, "counters") == 0) {
		fill_old(counters, context);
		return;
	}
	for (int at = abi("sizeof.%s", structure); at > 0; at -= 4)
		WORD(counters, at - 4) = JUNK;
	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		const char *const *names = counts[i].new_names;
		const uint32_t value = counts[i].per_commit * context->commits;

		put(counters, structure, names[0] ? names[0] : counts[i].name,
		    names[1] ? value / 2 : value);
		if (names[1])
			put(counters, structure, names[1], value / 2);
	}
	put(counters, structure, "hi_total_cycle_count",
	    (uint32_t)context->cycles.total);
	put(counters, structure, "hi_total_idle_cycle_count",
	    (uint32_t)context->cycles.idle);
}
