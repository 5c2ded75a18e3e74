/* SPDX-License-Identifier: MIT */
#include "report/analysis/frame.h"

#include <math.h>
#include <string.h>

#include "report/analysis/model.h"

#define USUAL_SAMPLES 31

const struct frame_part_info frame_parts[PART_COUNT] = {
	[PART_CPU] = { "CPU",
		       "the render thread computing, in the application or the driver" },
	[PART_COMPILE] = { "Shader compile", "compiling and linking shaders" },
	[PART_UPLOAD] = { "Upload", "uploading textures and buffers" },
	[PART_GPU_WAIT] = { "GPU wait",
			    "waiting for the GPU: glFinish, read-back and fences" },
	[PART_PREEMPTED] = { "Preempted", "ready to run, with no CPU" },
	[PART_ASLEEP] = { "Asleep",
			  "in I/O, on a timer, or waiting for another thread" },
	[PART_DISPLAY_WAIT] = { "Display wait",
				"waiting for the display or a free buffer: spare time, not work" },
	[PART_IDLE] = { "Idle", "nothing to draw" },
	[PART_UNMEASURED] = { "Not measured",
			      "the file does not say where this time went" },
};

void
frame_columns_init(struct frame_columns *columns,
		   const struct vpd_table *frames)
{
	*columns = (struct frame_columns){
		.time = vpd_table_column(frames, VPD_TIME),
		.number = vpd_table_column(frames, VPD_FRAME),
		.elapsed = vpd_table_column(frames, VPD_ELAPSED),
		.before_gl = vpd_table_column(frames, VPD_BEFORE_GL),
		.in_swap = vpd_table_column(frames, VPD_IN_SWAP),
		.cpu = vpd_table_column(frames, VPD_CPU),
		.cpu_before_gl = vpd_table_column(frames, VPD_CPU_BEFORE_GL),
		.cpu_in_swap = vpd_table_column(frames, VPD_CPU_IN_SWAP),
		.main_cpu = vpd_table_column(frames, VPD_MAIN_THREAD_CPU),
		.runqueue = vpd_table_column(frames, VPD_RUNQUEUE),
		.voluntary_switches =
			vpd_table_column(frames, VPD_VOLUNTARY_SWITCHES),
		.compile = vpd_table_column(frames, VPD_COMPILE),
		.upload = vpd_table_column(frames, VPD_UPLOAD),
		.gpu_sync = vpd_table_column(frames, VPD_GPU_SYNC),
		.slowest_call = vpd_table_column(frames, VPD_SLOWEST_CALL),
		.slowest_call_time =
			vpd_table_column(frames, VPD_SLOWEST_CALL_TIME),
		.other_swaps = vpd_table_column(frames, VPD_OTHER_SWAPS),
		.display_wait = vpd_table_column(frames, VPD_DISPLAY_WAIT),
		.timer_sleep = vpd_table_column(frames, VPD_TIMER_SLEEP),
		.gpu_wait = vpd_table_column(frames, VPD_GPU_WAIT),
		.gpu_wait_in_swap =
			vpd_table_column(frames, VPD_GPU_WAIT_IN_SWAP),
		.swap_interval = vpd_table_column(frames, VPD_SWAP_INTERVAL),
	};
}

int64_t
surface_frame_number(const struct surface_analysis *surface, size_t row)
{
	return vpd_column_get_or(surface->model->columns.number, row,
				 (int64_t)row);
}

int64_t
frame_end_ns(const struct surface_analysis *surface, size_t row)
{
	return vpd_column_get_or(surface->model->columns.time, row, 0);
}

int64_t
frame_swap_call_ns(const struct surface_analysis *surface, size_t row)
{
	return frame_end_ns(surface, row) -
	       length_ns(surface->model->columns.in_swap, row);
}

int64_t
frame_start_ns(const struct surface_analysis *surface, size_t row)
{
	return frame_end_ns(surface, row) -
	       length_ns(surface->model->columns.elapsed, row);
}

int64_t
frame_first_gl_ns(const struct surface_analysis *surface, size_t row)
{
	const struct vpd_column *before_gl = surface->model->columns.before_gl;

	if (vpd_column_get(before_gl, row) == VPD_NONE)
		return frame_swap_call_ns(surface, row);
	return frame_start_ns(surface, row) + length_ns(before_gl, row);
}

double
frame_elapsed_ms(const struct surface_analysis *surface, size_t row)
{
	return length_ms(surface->model->columns.elapsed, row);
}

bool
frame_is_active(const struct surface_analysis *surface, size_t row)
{
	return !(surface->flags[row] & (FRAME_IDLE | FRAME_PAUSE)) &&
	       vpd_column_get(surface->model->columns.elapsed, row) != VPD_NONE;
}

/* Moves up to `wanted_ms` out of `*pool_ms`, and returns how much. */
static double
take(double *pool_ms, double wanted_ms)
{
	const double taken_ms = MAX(0, MIN(*pool_ms, wanted_ms));

	*pool_ms -= taken_ms;
	return taken_ms;
}

/* Takes from the calls what they spent off the CPU, up to `wanted_ms`. */
static double
take_from_calls(double *ms, double *calls_off_cpu_ms, double wanted_ms)
{
	const double off_ms = take(calls_off_cpu_ms, wanted_ms);
	const double calls_ms = ms[SHARE_COMPILE] + ms[SHARE_UPLOAD];

	if (off_ms > 0) {
		ms[SHARE_COMPILE] *= fmax(1 - off_ms / calls_ms, 0);
		ms[SHARE_UPLOAD] *= fmax(1 - off_ms / calls_ms, 0);
	}
	return off_ms;
}

/*
 * The kernel gives one total of time without a CPU. It goes first where time
 * is unexplained, then to the calls that it interrupted, then to the wake-ups.
 */
static void
place_runqueue(double *ms, double runqueue_ms, double *calls_off_cpu_ms,
	       double sync_cpu_ms)
{
	static const enum share waits[] = {
		SHARE_SWAP_SLEEP, SHARE_DISPLAY, SHARE_TIMER,
		SHARE_GPU_WAIT,   SHARE_SYNC,    SHARE_OTHER_SWAPS
	};
	double placed_ms = take(&ms[SHARE_ASLEEP], runqueue_ms);

	placed_ms +=
		take_from_calls(ms, calls_off_cpu_ms, runqueue_ms - placed_ms);
	if (sync_cpu_ms > WAITED_MS)
		placed_ms += take(&ms[SHARE_SYNC],
				  MIN(runqueue_ms - placed_ms,
				      ms[SHARE_SYNC] - sync_cpu_ms));
	for (size_t i = 0; i < ARRAY_LENGTH(waits); i++)
		placed_ms += take(&ms[waits[i]], runqueue_ms - placed_ms);
	ms[SHARE_PREEMPTED] = placed_ms;
}

double
frame_egl_wait_ms(const struct surface_model *model, size_t row)
{
	static const char wait[] = "eglClientWaitSync";
	const char *call = vpd_recording_text(
		model->system->recording,
		vpd_column_get(model->columns.slowest_call, row));

	return call && strncmp(call, wait, strlen(wait)) == 0
		       ? length_ms(model->columns.slowest_call_time, row)
		       : 0;
}

static void
split_measured(const struct surface_model *model, size_t row, double outside_ms,
	       struct split *split)
{
	const struct frame_columns *columns = &model->columns;
	double *ms = split->ms;
	double swap_ms = take(&outside_ms, length_ms(columns->in_swap, row));
	double cpu_ms = length_ms(columns->cpu, row);
	const double swap_cpu_ms =
		take(&swap_ms, length_ms(columns->cpu_in_swap, row));
	double calls_off_cpu_ms;

	take(&cpu_ms, swap_cpu_ms);
	ms[SHARE_COMPILE] = take(&outside_ms, length_ms(columns->compile, row));
	ms[SHARE_UPLOAD] = take(&outside_ms, length_ms(columns->upload, row));
	ms[SHARE_SYNC] = take(&outside_ms, length_ms(columns->gpu_sync, row));
	ms[SHARE_OTHER_SWAPS] =
		take(&outside_ms, length_ms(columns->other_swaps, row));
	ms[SHARE_DISPLAY] =
		take(&outside_ms, length_ms(columns->display_wait, row));
	ms[SHARE_TIMER] =
		take(&outside_ms, length_ms(columns->timer_sleep, row));
	ms[SHARE_GPU_WAIT] =
		take(&outside_ms,
		     length_ms(columns->gpu_wait, row) - ms[SHARE_SYNC]);

	/* Compiling and uploading are CPU work, and are counted once. */
	calls_off_cpu_ms = ms[SHARE_COMPILE] + ms[SHARE_UPLOAD];
	calls_off_cpu_ms -= take(&cpu_ms, calls_off_cpu_ms);
	ms[SHARE_CPU] = take(&outside_ms, cpu_ms);
	cpu_ms -= ms[SHARE_CPU];
	ms[SHARE_CPU] += swap_cpu_ms;
	ms[SHARE_ASLEEP] = outside_ms;

	/* On galcore the same wait also serves for a free buffer. */
	if (!model->system->is_galcore)
		ms[SHARE_GPU_WAIT] += take(
			&swap_ms, length_ms(columns->gpu_wait_in_swap, row));
	ms[SHARE_SWAP_SLEEP] = swap_ms;
	if (model->waits_on_out_fence)
		ms[SHARE_DISPLAY] +=
			take(&ms[SHARE_SYNC], frame_egl_wait_ms(model, row));
	place_runqueue(ms, length_ms(columns->runqueue, row), &calls_off_cpu_ms,
		       cpu_ms);
	/* A call that neither ran, slept nor queued lost that time to others.
	 */
	if (vpd_column_get(columns->runqueue, row) != VPD_NONE &&
	    vpd_column_get(columns->voluntary_switches, row) == 0)
		ms[SHARE_ASLEEP] +=
			take_from_calls(ms, &calls_off_cpu_ms, INFINITY);
}

struct split
frame_split(const struct surface_analysis *surface, size_t row)
{
	const struct surface_model *model = surface->model;
	const struct frame_columns *columns = &model->columns;
	const int64_t switches =
		vpd_column_get(columns->voluntary_switches, row);
	struct split split = {
		.elapsed_ms = length_ms(columns->elapsed, row),
		.main_cpu_ms = length_ms(columns->main_cpu, row),
		.sleeps = NAN,
	};
	double idle_ms = length_ms(&model->idle, row);

	if (!model->has_split) {
		double rest_ms = split.elapsed_ms;
		double cpu_ms = length_ms(columns->cpu, row);

		split.ms[SHARE_COMPILE] =
			take(&rest_ms, length_ms(columns->compile, row));
		split.ms[SHARE_UPLOAD] =
			take(&rest_ms, length_ms(columns->upload, row));
		take(&cpu_ms, split.elapsed_ms - rest_ms);
		split.ms[SHARE_SYNC] =
			take(&rest_ms, length_ms(columns->gpu_sync, row));
		split.ms[SHARE_CPU] = take(&rest_ms, cpu_ms);
		split.ms[SHARE_IDLE] = take(&rest_ms, idle_ms);
		split.ms[SHARE_UNMEASURED] = rest_ms;
		return split;
	}

	split_measured(model, row, split.elapsed_ms, &split);
	if (idle_ms > 0) {
		static const enum share sleeps[] = {
			SHARE_ASLEEP,      SHARE_TIMER,      SHARE_DISPLAY,
			SHARE_OTHER_SWAPS, SHARE_SWAP_SLEEP, SHARE_GPU_WAIT
		};

		for (size_t i = 0; i < ARRAY_LENGTH(sleeps); i++)
			split.ms[SHARE_IDLE] +=
				take(&split.ms[sleeps[i]],
				     idle_ms - split.ms[SHARE_IDLE]);
	}
	if (switches != VPD_NONE)
		split.sleeps = (double)switches -
			       (split.ms[SHARE_SWAP_SLEEP] > WAITED_MS);
	return split;
}

struct split
frames_mean(const struct surface_analysis *surface, size_t first_row,
	    size_t end_row)
{
	struct split mean = { 0 };
	double count = 0;

	for (size_t row = first_row; row < end_row; row++) {
		struct split split;

		if (!frame_is_active(surface, row))
			continue;
		split = frame_split(surface, row);
		for (size_t i = 0; i < SHARE_COUNT; i++)
			mean.ms[i] += split.ms[i];
		mean.elapsed_ms += split.elapsed_ms;
		mean.main_cpu_ms += split.main_cpu_ms;
		mean.sleeps += split.sleeps;
		count++;
	}
	count = MAX(count, 1);
	for (size_t i = 0; i < SHARE_COUNT; i++)
		mean.ms[i] /= count;
	mean.elapsed_ms /= count;
	mean.main_cpu_ms /= count;
	mean.sleeps /= count;
	return mean;
}

static double
median_or_zero(double *values, size_t count)
{
	return count ? stats_quantile(values, count, 0.5) : 0;
}

static void
find_usual(const struct surface_analysis *surface, size_t block,
	   struct split *usual)
{
	const size_t rows = surface->frames->row_count;
	const size_t end = MIN(rows, (block + 1) * USUAL_BLOCK_ROWS);
	const size_t span = MIN(end, USUAL_BLOCK_ROWS);
	const size_t wanted = MIN(span, USUAL_SAMPLES);
	double shares[SHARE_COUNT][USUAL_SAMPLES];
	double elapsed[USUAL_SAMPLES];
	double main_cpu[USUAL_SAMPLES];
	double sleeps[USUAL_SAMPLES];
	size_t count = 0;

	for (size_t i = 0; i < wanted; i++) {
		const size_t row = end - span + i * span / wanted;
		struct split split;

		if (!frame_is_active(surface, row))
			continue;
		split = frame_split(surface, row);
		for (size_t share = 0; share < SHARE_COUNT; share++)
			shares[share][count] = split.ms[share];
		elapsed[count] = split.elapsed_ms;
		main_cpu[count] = split.main_cpu_ms;
		sleeps[count++] = isnan(split.sleeps) ? 0 : split.sleeps;
	}
	for (size_t share = 0; share < SHARE_COUNT; share++)
		usual->ms[share] = median_or_zero(shares[share], count);
	usual->elapsed_ms = median_or_zero(elapsed, count);
	usual->main_cpu_ms = median_or_zero(main_cpu, count);
	usual->sleeps = median_or_zero(sleeps, count);
}

const struct split *
frame_usual(const struct surface_analysis *surface, size_t row)
{
	struct usual_block *block =
		&surface->model->usual[row / USUAL_BLOCK_ROWS];

	if (!block->known)
		find_usual(surface, row / USUAL_BLOCK_ROWS, &block->split);
	block->known = true;
	return &block->split;
}

double
frames_column_mean(const struct surface_analysis *surface, uint32_t id,
		   size_t first_row, size_t end_row)
{
	const struct vpd_column *column = vpd_table_column(surface->frames, id);
	double sum = 0;
	double count = 0;

	for (size_t row = first_row; column && row < end_row; row++) {
		if (frame_elapsed_ms(surface, row) <= 0)
			continue;
		sum += (double)vpd_column_get_or(column, row, 0);
		count++;
	}
	return count > 0 ? sum / count : NAN;
}

double
split_work_ms(const struct split *split)
{
	double work_ms = 0;

	for (size_t i = 0; i < WORK_SHARES; i++)
		work_ms += split->ms[i];
	return work_ms;
}

enum share
split_largest_work(const struct split *split)
{
	enum share largest = SHARE_CPU;

	for (enum share share = SHARE_CPU; share < WORK_SHARES; share++) {
		if (split->ms[share] > split->ms[largest])
			largest = share;
	}
	return largest;
}

/* galcore's wait in a swap was for the GPU as far as that was at work. */
static double
galcore_wait_ms(const struct surface_analysis *surface, size_t row)
{
	const struct surface_model *model = surface->model;
	const double waited_ms =
		length_ms(model->columns.gpu_wait_in_swap, row);
	struct gpu_work work;

	if (!model->system->is_galcore || waited_ms <= 0 ||
	    !gpu_work_between(model->system->gpu,
			      frame_swap_call_ns(surface, row),
			      frame_end_ns(surface, row), surface->pid, &work))
		return 0;
	return fmin(waited_ms, ms_from_ns(work.busy_ns));
}

void
surface_frame_parts(const struct surface_analysis *surface, size_t row,
		    int64_t parts_ns[PART_COUNT])
{
	static const enum frame_part part_of[SHARE_COUNT] = {
		[SHARE_CPU] = PART_CPU,
		[SHARE_COMPILE] = PART_COMPILE,
		[SHARE_UPLOAD] = PART_UPLOAD,
		[SHARE_SYNC] = PART_GPU_WAIT,
		[SHARE_PREEMPTED] = PART_PREEMPTED,
		[SHARE_TIMER] = PART_ASLEEP,
		[SHARE_ASLEEP] = PART_ASLEEP,
		[SHARE_GPU_WAIT] = PART_GPU_WAIT,
		[SHARE_OTHER_SWAPS] = PART_DISPLAY_WAIT,
		[SHARE_DISPLAY] = PART_DISPLAY_WAIT,
		[SHARE_SWAP_SLEEP] = PART_DISPLAY_WAIT,
		[SHARE_IDLE] = PART_IDLE,
		[SHARE_UNMEASURED] = PART_UNMEASURED,
	};
	const struct surface_model *model = surface->model;
	struct split split = frame_split(surface, row);
	int64_t rest_ns = length_ns(model->columns.elapsed, row);
	enum frame_part largest = PART_CPU;

	split.ms[SHARE_GPU_WAIT] += take(&split.ms[SHARE_SWAP_SLEEP],
					 galcore_wait_ms(surface, row));
	if (model->waits_outside_swap)
		split.ms[SHARE_DISPLAY] += take(&split.ms[SHARE_ASLEEP],
						surface_period_ms(surface));

	for (size_t i = 0; i < PART_COUNT; i++)
		parts_ns[i] = 0;
	for (size_t i = 0; i < SHARE_COUNT; i++) {
		const int64_t share_ns = (int64_t)(split.ms[i] * NS_PER_MS);

		parts_ns[part_of[i]] += share_ns;
		rest_ns -= share_ns;
		if (parts_ns[part_of[i]] > parts_ns[largest])
			largest = part_of[i];
	}
	parts_ns[largest] += rest_ns;
}
