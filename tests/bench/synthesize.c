/* SPDX-License-Identifier: MIT */
/*
 * synthesize FRAMES STALL_EVERY > FILE
 *
 * Writes a recording as the recorder would: a block a second, with display
 * times, GPU readings, and thread samples in each stall.
 */
#include <err.h>
#include <stdlib.h>

#include "tests/unit/seeded.h"
#include "vpd/vpdx.h"

#define PERIOD_NS (NS_PER_S / 60)
#define GPU_INTERVAL_NS (100 * NS_PER_MS)
#define PID 412
/* The one worst frame, which a thinned chart must still show. */
#define WORST_PERIODS 13

struct run {
	struct vpd_recording *batch;
	struct vpd_stream *surface;
	struct vpd_stream *gpu;
	uint64_t seed;
	int64_t vblank;
	int64_t swap_ns;
	int64_t gpu_read_ns;
	int64_t cpu_total_ns;
};

static int64_t
about(struct run *run, int64_t usual, int64_t spread)
{
	return usual + seeded_below(&run->seed, spread);
}

static void
add_samples(struct run *run, int64_t end_ns)
{
	for (int64_t at_ns = run->swap_ns + PERIOD_NS * 6 / 5; at_ns < end_ns;
	     at_ns += 2 * NS_PER_MS) {
		struct vpd_table *table = vpd_recording_add_row(
			run->batch, VPD_TABLE_THREADS, at_ns);

		run->cpu_total_ns += 2 * NS_PER_MS;
		vpd_table_set(table, VPD_PID, PID);
		vpd_table_set(table, VPD_TID, PID);
		vpd_table_set(table, VPD_NAME,
			      vpd_recording_intern(run->batch, "dashboard"));
		vpd_table_set(table, VPD_THREAD_STATE, VPD_THREAD_RUNNING);
		vpd_table_set(table, VPD_CPU_TOTAL, run->cpu_total_ns);
		vpd_table_set(table, VPD_RUNQUEUE_TOTAL, 0);
	}
}

static void
add_frame_row(struct run *run, int64_t frame, int64_t end_ns, int64_t extra_ns)
{
	static const uint32_t zeros[] = {
		VPD_INVOLUNTARY_SWITCHES,
		VPD_MINOR_FAULTS,
		VPD_MAJOR_FAULTS,
		VPD_UPLOAD,
		VPD_UPLOAD_BYTES,
		VPD_GPU_SYNC,
		VPD_OTHER_SWAPS,
		VPD_DISPLAY_WAIT,
		VPD_DISPLAY_WAITS,
		VPD_TIMER_SLEEP,
		VPD_POINTS,
		VPD_LINES,
	};
	struct vpd_table *table =
		vpd_stream_add_row(run->surface, VPD_TABLE_FRAMES, end_ns);
	const int64_t work_ns =
		about(run, 4 * NS_PER_MS, 2 * NS_PER_MS) + extra_ns;

	vpd_table_set(table, VPD_FRAME, frame);
	vpd_table_set(table, VPD_TID, PID);
	vpd_table_set(table, VPD_SWAP_INTERVAL, 1);
	if (frame == 0)
		return;
	vpd_table_set(table, VPD_ELAPSED, end_ns - run->swap_ns);
	vpd_table_set(table, VPD_IN_SWAP, end_ns - run->swap_ns - work_ns);
	vpd_table_set(table, VPD_CPU, about(run, work_ns, 100 * NS_PER_US));
	vpd_table_set(table, VPD_BEFORE_GL,
		      about(run, NS_PER_MS, 200 * NS_PER_US));
	vpd_table_set(table, VPD_CPU_BEFORE_GL,
		      about(run, 800 * NS_PER_US, 200 * NS_PER_US));
	vpd_table_set(table, VPD_CPU_IN_SWAP,
		      about(run, 100 * NS_PER_US, 50 * NS_PER_US));
	vpd_table_set(table, VPD_RUNQUEUE, about(run, 0, 50 * NS_PER_US));
	vpd_table_set(table, VPD_COMPILE, frame % 3 == 0 ? extra_ns : 0);
	vpd_table_set(table, VPD_VOLUNTARY_SWITCHES, about(run, 1, 2));
	vpd_table_set(table, VPD_GL_CALLS, about(run, 400, 8));
	vpd_table_set(table, VPD_DRAW_CALLS, about(run, 40, 2));
	vpd_table_set(table, VPD_TRIANGLES, about(run, 9000, 64));
	for (size_t i = 0; i < ARRAY_LENGTH(zeros); i++)
		vpd_table_set(table, zeros[i], 0);
}

static void
add_frame(struct run *run, int64_t frame, int64_t periods)
{
	const int64_t shown_ns = (run->vblank += periods) * PERIOD_NS;
	const int64_t end_ns =
		about(run, shown_ns + 50 * NS_PER_US, 100 * NS_PER_US);
	struct vpd_table *table;

	add_frame_row(run, frame, end_ns, (periods - 1) * PERIOD_NS);
	if (periods > 1 && frame > 0)
		add_samples(run, end_ns);
	run->swap_ns = end_ns;

	table = vpd_stream_add_row(run->surface, VPD_TABLE_PRESENTS, shown_ns);
	vpd_table_set(table, VPD_FRAME, frame);
	vpd_table_set(table, VPD_KIND, VPD_PRESENT_FLIP_EVENT);
	vpd_table_set(table, VPD_FLAGS, VPD_PRESENT_VSYNC);
	vpd_table_set(table, VPD_SEQUENCE, run->vblank);

	while (run->gpu_read_ns + GPU_INTERVAL_NS < end_ns) {
		run->gpu_read_ns += GPU_INTERVAL_NS;
		table = vpd_stream_add_row(run->gpu, VPD_TABLE_GPU_INTERVALS,
					   run->gpu_read_ns);
		vpd_table_set(table, VPD_ELAPSED, GPU_INTERVAL_NS);
		vpd_table_set(table, VPD_GPU_BUSY,
			      about(run, 30 * NS_PER_MS, 10 * NS_PER_MS));
	}
}

static void
describe(struct run *run)
{
	run->surface = vpd_recording_add_stream(run->batch, VPD_STREAM_SURFACE);
	vpd_stream_set(run->surface, VPD_KEY_PROCESS, "dashboard");
	vpd_stream_set(run->surface, VPD_KEY_PID, "%d", PID);
	vpd_stream_set(run->surface, VPD_KEY_SURFACE, "0x5a10");
	vpd_stream_set(run->surface, VPD_KEY_SURFACE_TYPE, "window");
	run->gpu = vpd_recording_add_stream(run->batch, VPD_STREAM_GPU);
	vpd_stream_set(run->gpu, VPD_KEY_DRIVER, "galcore");
	vpd_stream_set(run->gpu, VPD_KEY_MODEL, "GC2000");
	vpd_stream_set(run->gpu, VPD_KEY_CORE, "3d");
	vpd_stream_set(run->gpu, VPD_KEY_METHOD, "cycle-registers");
}

static void
write_block(struct run *run, struct vpdx_encoder *encoder, unsigned int flags)
{
	size_t size;
	const uint8_t *bytes = vpdx_encode(encoder, run->batch, flags, &size);

	if (fwrite(bytes, size, 1, stdout) != 1)
		err(1, "cannot write");
	vpd_recording_clear_rows(run->batch);
}

int
main(int argc, char **argv)
{
	const int64_t frames = argc == 3 ? strtoll(argv[1], NULL, 10) : 0;
	const int64_t stall_every = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
	struct run run = { .batch = vpd_recording_create() };
	struct vpdx_encoder *encoder = vpdx_encoder_create(true);

	if (frames <= 0 || stall_every <= 0)
		errx(2, "usage: synthesize FRAMES STALL_EVERY");
	describe(&run);
	fwrite(vpdx_signature, VPDX_SIGNATURE_BYTES, 1, stdout);
	write_block(&run, encoder, VPDX_BLOCK_FIRST);
	for (int64_t frame = 0; frame < frames; frame++) {
		/* Stalls of one length in a row would be a steady lower rate.
		 */
		const int64_t stalled =
			stall_every == 1 ? about(&run, 2, 3) : 2;

		add_frame(&run, frame,
			  frame == frames / 3 ? WORST_PERIODS
			  : frame % stall_every == stall_every - 1 ? stalled
								   : 1);
		if (frame % 60 == 59)
			write_block(&run, encoder, 0);
	}
	write_block(&run, encoder, VPDX_BLOCK_LAST);
	vpdx_encoder_destroy(encoder);
	vpd_recording_destroy(run.batch);
	return fflush(stdout) != 0;
}
