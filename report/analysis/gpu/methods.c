/* SPDX-License-Identifier: MIT */
/* Each kind of reading by itself, where the analysis would take the best. */
#include "report/analysis/gpu/index.h"

const char *
gpu_method_name(const struct gpu_analysis *gpu, enum gpu_method method)
{
	const struct gpu_core *core = &gpu->index->core_3d;

	switch (method) {
	case GPU_BY_INTERVALS:
		return core->polls.time ? "cycle-registers"
					: vpd_stream_get(core->stream,
							 VPD_KEY_METHOD, NULL);
	case GPU_BY_POLLS:
		return core->polls.time ? "idle-polling" : NULL;
	case GPU_BY_SHADER_POLLS:
		return core->polls.time ? "shader load" : NULL;
	default:
		return gpu->index->jobs.time ? "scheduler-trace" : NULL;
	}
}

static struct gpu_tally
tally_by(const struct gpu_index *index, enum gpu_method method,
	 int64_t start_ns, int64_t end_ns)
{
	const struct gpu_core *core = &index->core_3d;

	switch (method) {
	case GPU_BY_INTERVALS:
		return gpu_series_tally(&core->intervals, start_ns, end_ns);
	case GPU_BY_POLLS:
		return gpu_unit_tally(core, VPD_GPU_WORKING, start_ns, end_ns);
	case GPU_BY_SHADER_POLLS:
		return gpu_unit_tally(core, VPD_GPU_SH, start_ns, end_ns);
	default:
		return gpu_jobs_tally(index, start_ns, end_ns);
	}
}

struct gpu_reading
gpu_read_by(const struct gpu_analysis *gpu, enum gpu_method method,
	    int64_t start_ns, int64_t end_ns)
{
	const struct gpu_tally tally =
		tally_by(gpu->index, method, start_ns, end_ns);

	return (struct gpu_reading){
		.percent = gpu_tally_percent(&tally),
		.error_percent =
			100 * gpu_tally_error_ns(&tally) / tally.covered_ns,
		.covered_share = tally.covered_ns / (double)(end_ns - start_ns),
	};
}
