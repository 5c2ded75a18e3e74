/* SPDX-License-Identifier: MIT */
/* What the reader should know about the GPU's readings. */
#include "report/prose/prose.h"

static void
add_note(struct notes *notes, const struct gpu_note *note)
{
	const double *values = note->values;

	switch (note->kind) {
	case GPU_NOTE_POWERED_TIME:
		notes_add(
			notes,
			"Busy is an upper bound: the time for which the driver kept the GPU on, waking it included.");
		break;
	case GPU_NOTE_PARTLY_READ:
		notes_add(
			notes,
			"The GPU's figures are of the %.0f%% of the recording in which it was read.",
			values[0]);
		break;
	case GPU_NOTE_IMPOSSIBLE_FIGURE:
		notes_add(
			notes,
			"The counters give %.4g%s for %s, which cannot be true, so it is left out.",
			values[0], vpd_unit_name(note->counter->unit),
			note->counter->name);
		break;
	case GPU_NOTE_IMPOSSIBLE_READINGS:
		notes_add(
			notes,
			"%.0f of the GPU's readings cannot be true, and %s left out. A reset of the GPU or another profiler can cause that.",
			values[0], values[0] > 1 ? "are" : "is");
		break;
	case GPU_NOTE_UNCLAIMED_WORK:
		notes_add(
			notes,
			"For at least %.0f%% of the time, the GPU worked for a process that was not recorded. Time spent waiting behind it counts as the recorded processes' own.",
			values[0]);
		break;
	case GPU_NOTE_TOO_MANY_PROCESSES:
		notes_add(
			notes,
			"Only the first %.0f processes that used the GPU are listed.",
			values[0]);
		break;
	case GPU_NOTE_TEXTURE_MISSES:
		notes_add(
			notes,
			"Texturing limits the GPU: only %.0f%% of texels were in the cache, with %.1f arithmetic instructions for each load.",
			values[0], values[1]);
		break;
	case GPU_NOTE_TEXTURE_LOADS:
		notes_add(
			notes,
			"Texturing limits the GPU: pixel shaders ran only %.1f arithmetic instructions for each texture load.",
			values[0]);
		break;
	case GPU_NOTE_PIXEL_WORK:
		notes_add(
			notes,
			"Pixel work limits the GPU: pixel shaders ran %.0f%% of all shader instructions.",
			values[0]);
		break;
	case GPU_NOTE_MEMORY_STALLS:
		notes_add(
			notes,
			"Memory limits the GPU: the bus held it up in %.0f%% of its working cycles.",
			values[0]);
		break;
	case GPU_NOTE_VERTEX_INSTRUCTIONS:
		notes_add(
			notes,
			"Vertex work limits the GPU: vertex shaders ran %.0f%% of all shader instructions.",
			values[0]);
		break;
	case GPU_NOTE_VERTEX_UNITS:
		notes_add(
			notes,
			"Vertex work limits the GPU: the shader worked in %.0f%% of the busy time, and the rasteriser in only %.0f%%.",
			values[0], values[1]);
		break;
	case GPU_NOTE_SHIFTED_CYCLES:
		notes_add(
			notes,
			"The usual formula, 1 - idle / total cycles, gives %.0f%% for this file. On a GC880 or GC2000, old galcore drivers read those counts from the wrong registers. The busy figure here is (gpu_cycles - gpu_total_cycles) / gpu_cycles.",
			values[0]);
		break;
	case GPU_NOTE_PIPE_COUNTED_TWICE:
		notes_add(
			notes,
			"This driver also counts one of two pixel pipes twice, so bandwidth and overdraw may be 1.5 times too high.");
		break;
	case GPU_NOTE_NO_IDLE_CYCLES:
		notes_add(
			notes,
			"A GC600 does not count idle cycles, so this file gives no busy figure.");
		break;
	case GPU_NOTE_IDLE_CYCLES_STOP:
		notes_add(
			notes,
			"The busy figure is an upper bound, since power management stops the count of idle cycles. The GPU worked for %.0f million cycles a second: divide that by its clock in MHz.",
			values[0]);
		break;
	}
}

struct notes
prose_gpu_notes(const struct gpu_analysis *gpu)
{
	struct notes notes = { 0 };

	for (size_t i = 0; i < gpu->note_count; i++)
		add_note(&notes, &gpu->notes[i]);
	return notes;
}
