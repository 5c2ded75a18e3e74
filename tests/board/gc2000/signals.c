// SPDX-License-Identifier: MIT
/* The performance counters. Each grows by a made-up multiple of the work. */
#include <linux/kernel.h>

#include "gc2000.h"

enum port_name {
	PORT_READS,
	PORT_WRITES,
	PORT_HI,
	PORT_PE,
	PORT_SH,
	PORT_PA,
	PORT_SE,
	PORT_RA,
	PORT_TX,
	PORT_MC,
};

/** A register that shows the signal which a byte of another one selects. */
static const struct port {
	u32 read_offset;
	u32 select_offset; /* 0 if the register always shows one signal */
	u32 select_shift;
} ports[] = {
	[PORT_READS] = { 0x040 },         [PORT_WRITES] = { 0x044 },
	[PORT_HI] = { 0x46c, 0x478, 8 },  [PORT_PE] = { 0x454, 0x470, 16 },
	[PORT_SH] = { 0x45c, 0x470, 24 }, [PORT_PA] = { 0x460, 0x474, 0 },
	[PORT_SE] = { 0x464, 0x474, 8 },  [PORT_RA] = { 0x448, 0x474, 16 },
	[PORT_TX] = { 0x44c, 0x474, 24 }, [PORT_MC] = { 0x468, 0x478, 0 },
};

static const struct signal {
	const char *name;
	enum port_name port;
	u8 selector;
	u32 pipes; /* that share the count */
	u32 per_primitive;
	u32 per_busy_us;
} signals[] = {
	{ "HI.TOTAL_READ_BYTES8", PORT_READS, 0, 2, 6, 60 },
	{ "HI.TOTAL_WRITE_BYTES8", PORT_WRITES, 0, 2, 0, 44 },
	{ "HI.AXI_CYCLES_READ_REQUEST_STALLED", PORT_HI, 0, 1, 0, 21 },
	{ "HI.AXI_CYCLES_WRITE_REQUEST_STALLED", PORT_HI, 1, 1, 0, 9 },
	{ "HI.AXI_CYCLES_WRITE_DATA_STALLED", PORT_HI, 2, 1, 0, 5 },
	{ "PE.PIXEL_COUNT_KILLED_BY_COLOR_PIPE", PORT_PE, 0, 2, 0, 2 },
	{ "PE.PIXEL_COUNT_KILLED_BY_DEPTH_PIPE", PORT_PE, 1, 2, 0, 8 },
	{ "PE.PIXEL_COUNT_DRAWN_BY_COLOR_PIPE", PORT_PE, 2, 2, 0, 70 },
	{ "PE.PIXEL_COUNT_DRAWN_BY_DEPTH_PIPE", PORT_PE, 3, 2, 0, 72 },
	{ "SH.SHADER_CYCLES", PORT_SH, 4, 1, 0, 450 },
	{ "SH.PS_INST_COUNTER", PORT_SH, 7, 1, 0, 1600 },
	{ "SH.RENDERED_PIXEL_COUNTER", PORT_SH, 8, 1, 0, 80 },
	{ "SH.VS_INST_COUNTER", PORT_SH, 9, 2, 96, 0 },
	{ "SH.RENDERED_VERTICE_COUNTER", PORT_SH, 10, 2, 4, 0 },
	{ "SH.VTX_BRANCH_INST_COUNTER", PORT_SH, 11, 2, 8, 0 },
	{ "SH.VTX_TEXLD_INST_COUNTER", PORT_SH, 12, 2, 2, 0 },
	{ "SH.PXL_BRANCH_INST_COUNTER", PORT_SH, 13, 2, 0, 40 },
	{ "SH.PXL_TEXLD_INST_COUNTER", PORT_SH, 14, 2, 0, 160 },
	{ "PA.INPUT_VTX_COUNTER", PORT_PA, 3, 1, 3, 0 },
	{ "PA.INPUT_PRIM_COUNTER", PORT_PA, 4, 1, 1, 0 },
	{ "PA.OUTPUT_PRIM_COUNTER", PORT_PA, 5, 1, 1, 0 },
	{ "PA.DEPTH_CLIPPED_COUNTER", PORT_PA, 6, 2, 0, 0 },
	{ "PA.TRIVIAL_REJECTED_COUNTER", PORT_PA, 7, 2, 0, 0 },
	{ "PA.CULLED_COUNTER", PORT_PA, 8, 2, 0, 0 },
	{ "SE.CULLED_TRIANGLE_COUNT", PORT_SE, 0, 1, 0, 0 },
	{ "SE.CULLED_LINES_COUNT", PORT_SE, 1, 1, 0, 0 },
	{ "RA.VALID_PIXEL_COUNT", PORT_RA, 0, 1, 0, 90 },
	{ "RA.TOTAL_QUAD_COUNT", PORT_RA, 1, 1, 0, 26 },
	{ "RA.VALID_QUAD_COUNT_AFTER_EARLY_Z", PORT_RA, 2, 1, 0, 22 },
	{ "RA.TOTAL_PRIMITIVE_COUNT", PORT_RA, 3, 1, 1, 0 },
	{ "RA.PIPE_CACHE_MISS_COUNTER", PORT_RA, 9, 1, 0, 3 },
	{ "RA.PREFETCH_CACHE_MISS_COUNTER", PORT_RA, 10, 1, 0, 1 },
	{ "RA.CULLED_QUAD_COUNT", PORT_RA, 11, 1, 0, 4 },
	{ "TX.TOTAL_BILINEAR_REQUESTS", PORT_TX, 0, 1, 0, 130 },
	{ "TX.TOTAL_TRILINEAR_REQUESTS", PORT_TX, 1, 1, 0, 30 },
	{ "TX.TOTAL_DISCARDED_TEXTURE_REQUESTS", PORT_TX, 2, 1, 0, 6 },
	{ "TX.TOTAL_TEXTURE_REQUESTS", PORT_TX, 3, 1, 0, 166 },
	{ "TX.MEM_READ_COUNT", PORT_TX, 5, 1, 0, 7 },
	{ "TX.MEM_READ_IN_8B_COUNT", PORT_TX, 6, 1, 0, 56 },
	{ "TX.CACHE_MISS_COUNT", PORT_TX, 7, 1, 0, 11 },
	{ "TX.CACHE_HIT_TEXEL_COUNT", PORT_TX, 8, 1, 0, 600 },
	{ "TX.CACHE_MISS_TEXEL_COUNT", PORT_TX, 9, 1, 0, 64 },
	{ "MC.TOTAL_READ_REQ_8B_FROM_PIPELINE", PORT_MC, 1, 1, 6, 58 },
	{ "MC.TOTAL_READ_REQ_8B_FROM_IP", PORT_MC, 2, 1, 6, 59 },
	{ "MC.TOTAL_WRITE_REQ_8B_FROM_PIPELINE", PORT_MC, 3, 1, 0, 43 },
};

static struct work_done all_work;
/* Selected signals stand still while the debug registers are off. */
static struct work_done debugged_work;

static void
add_work(struct work_done *sum, const struct work_done *work)
{
	sum->primitives += work->primitives;
	sum->busy_us += work->busy_us;
}

void
signals_count(const struct work_done *work, bool debug_enabled)
{
	add_work(&all_work, work);
	if (debug_enabled)
		add_work(&debugged_work, work);
}

void
signals_clear(void)
{
	all_work = (struct work_done){ 0 };
	debugged_work = all_work;
}

static u32
count_in_one_pipe(const struct signal *signal)
{
	const struct work_done *work =
		ports[signal->port].select_offset ? &debugged_work : &all_work;

	return work->primitives * (signal->per_primitive / signal->pipes) +
	       work->busy_us * (signal->per_busy_us / signal->pipes);
}

static bool
is_selected(const struct signal *signal, const u32 *registers)
{
	const struct port *port = &ports[signal->port];
	u8 selector = registers[port->select_offset / sizeof(u32)] >>
		      port->select_shift;

	return port->select_offset == 0 || selector == signal->selector;
}

bool
signals_read(u32 offset, const u32 *registers, u32 *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (ports[signals[i].port].read_offset == offset &&
		    is_selected(&signals[i], registers)) {
			*value = count_in_one_pipe(&signals[i]);
			return true;
		}
	}
	return false;
}

void
signals_show(struct seq_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		seq_printf(file, "signal %s %u %u\n", signals[i].name,
			   signals[i].per_primitive, signals[i].per_busy_us);
}
