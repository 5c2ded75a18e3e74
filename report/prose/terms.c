/* SPDX-License-Identifier: MIT */
/* The names and meanings of the result's enums. */
#include "report/prose/prose.h"

const struct term causes[CAUSE_COUNT] = {
#define CAUSE(id, name, refines, test, meaning, ...) { name, meaning },
#include "report/analysis/blame/causes.def"
#undef CAUSE
};

const struct term frame_parts[PART_COUNT] = {
	[PART_CPU] = { "CPU",
		       "the render thread computing, in the application or the driver" },
	[PART_COMPILE] = { "Shader compile", "compiling and linking shaders" },
	[PART_UPLOAD] = { "Upload", "uploading textures and buffers" },
	[PART_OTHER_THREADS] = { "Other threads",
				 "waiting while another thread or process computes for the frame" },
	[PART_GPU_WAIT] = { "GPU wait",
			    "waiting for the GPU: glFinish, read-back, fences, and a flip that it held up" },
	[PART_PREEMPTED] = { "Preempted", "ready to run, with no CPU" },
	[PART_ASLEEP] = { "Asleep",
			  "in I/O, on a timer or a lock, or spinning" },
	[PART_DISPLAY_WAIT] = { "Display wait",
				"waiting for the display, the compositor or a free buffer: not work" },
	[PART_IDLE] = { "Idle", "nothing to draw" },
	[PART_UNMEASURED] = { "Not measured",
			      "the file does not say where this time went" },
};

const struct term rules[RULE_COUNT] = {
	[RULE_MET_DEADLINE] = { "met-deadline", "the frame was not late" },
	[RULE_GREW_MOST] = { "grew-most",
			     "the segment that grew most beyond the usual path is to blame" },
	[RULE_LONGEST] = { "longest",
			   "every frame here is too long, so the longest segment is to blame" },
	[RULE_NEEDLESS_WAIT] = { "needless-wait",
				 "without this wait the frames would fit, with no work cut" },
	[RULE_TOGETHER] = { "together",
			    "no one segment's removal meets the deadline, and these together come closest" },
	[RULE_OWN_WORK_FIRST] = { "own-work-first",
				  "the application's own work would have missed with a CPU to itself" },
	[RULE_MEASURED_FITS] = { "measured-fits",
				 "what was measured meets the deadline, so the rest is to blame" },
	[RULE_ASKED_FOR] = { "asked-for",
			     "the application asks for this pace" },
	[RULE_WESTON_TIMER] = { "weston-timer",
				"each frame was ready, and waited for the timer that Weston has in place of vblanks" },
};

const char *
step_name(enum step step)
{
	static const char *const names[STEP_COUNT] = {
#define STEP(id, name, ...) name,
#include "report/analysis/steps.def"
#undef STEP
	};

	return names[step];
}

const char *
pacing_name(enum pacing pacing)
{
	static const char *const names[PACING_COUNT] = {
		[PACING_FULL_RATE] = "full-rate",
		[PACING_OVERLOADED] = "overloaded",
		[PACING_DIVIDED] = "divided",
		[PACING_ON_DEMAND] = "on-demand",
		[PACING_VIDEO] = "video",
		[PACING_UNLOCKED] = "unlocked",
	};

	return names[pacing];
}

const char *
refresh_source_name(enum refresh_source source)
{
	static const char *const names[] = {
		[REFRESH_NONE] = NULL,
		[REFRESH_OPTION] = "option",
		[REFRESH_VBLANK] = "vblank",
		[REFRESH_PRESENTATION] = "presentation",
		[REFRESH_SWAPS] = "swaps",
		[REFRESH_MODE] = "mode",
	};

	return names[source];
}
