/* SPDX-License-Identifier: MIT */
/* What to try first, from the finding and the recorded stack. */
#include <math.h>
#include <string.h>

#include "report/prose/prose.h"
#include "report/prose/timer.h"

static bool
property_has(const struct surface_analysis *surface, const char *key,
	     const char *text)
{
	return strstr(vpd_stream_get(surface->stream, key, ""), text) != NULL;
}

static const char *
for_segment(const struct surface_analysis *surface,
	    const struct finding *finding)
{
	const struct segment *first = finding->path;

	if (!finding->blamed_count)
		return NULL;
	if (prose_blames_software(surface, finding))
		return "Get the GPU's own driver loaded: check the EGL libraries and the permissions of the GPU's device.";
	switch (first->step) {
	case STEP_SPIN:
		return "Wait in poll() instead of spinning, and stop drawing while frame callbacks do not come, as on a blank screen.";
	case STEP_POLL:
		return "Do not wait for a child process or a socket there: let the event loop take the answer.";
	case STEP_EVENT_LOOP:
		return finding->is_steady
			       ? NULL
			       : "No thread held the frame, so look at what feeds it: the stream, the decoder or the timer.";
	case STEP_PAGE_FAULT:
		return "Touch or lock (mlockall) that code and data while loading, and check for memory pressure.";
	case STEP_OTHER_SWAPS:
		return "Give each display a thread of its own, or let only one of the swaps wait.";
	case STEP_PREEMPTED:
		if (first->rival.kind == RIVAL_QUOTA)
			return "Raise or remove that quota (CPUQuota= in systemd, cpu.max).";
		if (first->rival.kind == RIVAL_RECORDER)
			return "Record again with fewer sources, or on another core (taskset).";
		return first->rival.waiter_nice > 0
			       ? "Give a thread that frames wait for the priority of those that draw."
			       : NULL;
	case STEP_GPU:
		return finding->gpu_owner_unknown &&
				       finding->cause == CAUSE_UNKNOWN
			       ? "Record as root with tracefs, or record those processes too, to see whose work it is."
			       : NULL;
	default:
		return NULL;
	}
}

static const char *
for_qt(const struct surface_analysis *surface, const struct finding *finding)
{
	const enum role role =
		finding->blamed_count ? finding->path[0].role : ROLE_NO_THREAD;
	const bool on_gui_thread =
		role == ROLE_MAIN_THREAD ||
		(role == ROLE_RENDER_THREAD && !surface->traits.has_gui_thread);

	switch (finding->cause) {
	case CAUSE_CPU:
		if (role == ROLE_MAIN_THREAD)
			return "Qt's threaded render loop waits for the GUI thread in every frame: move long work to a worker thread, and find it with the QML profiler.";
		if (on_gui_thread)
			return "Qt draws on its GUI thread here: try QSG_RENDER_LOOP=threaded, and move long work to a worker thread.";
		return role == ROLE_RENDER_THREAD
			       ? "The time is on Qt's render thread: QSG_RENDER_TIMING=1 splits it, and QSG_VISUALIZE=batches shows what is drawn apart."
			       : NULL;
	case CAUSE_BLOCKED:
		return on_gui_thread
			       ? "Qt cannot start a frame while its GUI thread waits: move I/O and locks to a worker thread, and load images and components with 'asynchronous: true'."
			       : NULL;
	case CAUSE_SHADER_COMPILE:
		return "Show each effect once while loading, and keep Qt's shader disk cache on a writable partition.";
	case CAUSE_UPLOAD:
		return "Set sourceSize on large images, and show them once while loading.";
	default:
		return NULL;
	}
}

static const char *
for_stack(const struct surface_analysis *surface, const struct finding *finding)
{
	const char *driver = surface->analysis->gpu.driver;
	const bool is_galcore = driver && strcmp(driver, "galcore") == 0;
	const bool is_compositor = surface->traits.is_compositor;
	const double buffers = vpd_stream_number(
		surface->stream, VPD_KEY_ENV_PREFIX "FB_MULTI_BUFFER", NAN);

	switch (finding->cause) {
	case CAUSE_SERIALISED:
		if (buffers >= 3)
			return "There are three buffers already, so look for a wait for the GPU or the display in every frame, or cut the work.";
		return property_has(surface, VPD_KEY_PLATFORM, "fbdev") ||
				       !isnan(buffers)
			       ? "Set FB_MULTI_BUFFER=3, so that the CPU starts a frame while the GPU draws the last."
			       : NULL;
	case CAUSE_COMPOSITOR:
		if (finding->in_compositor.ms > 0 &&
		    finding->in_compositor.step != STEP_PREEMPTED)
			return "Move that off the compositor's main thread.";
		if (finding->rule == RULE_WESTON_TIMER)
			return prose_timer_advice(&surface->traits);
		if (surface->traits.weston_timer_ms <= 0 &&
		    (property_has(surface, VPD_KEY_COMPOSITOR, "weston") ||
		     (is_compositor &&
		      strcmp(surface->process, "weston") == 0)))
			return "Give Weston more time to compose: raise repaint-window (7 ms by default) under [core] in weston.ini.";
		return is_compositor
			       ? "Have it start composing earlier, or compose less."
			       : NULL;
	case CAUSE_GPU:
		return vpd_stream_table(surface->stream, VPD_TABLE_DRAWS)
			       ? "Draw fewer pixels or use cheaper shaders, and start with the costliest program in this report."
			       : NULL;
	case CAUSE_GPU_WAKEUP:
		return is_galcore
			       ? "Load galcore with powerManagement=0, or draw one frame shortly before an animation starts."
			       : "Raise the GPU's power/autosuspend_delay_ms in sysfs, or draw one frame shortly before an animation starts.";
	case CAUSE_THERMAL:
		return is_galcore
			       ? "Improve the cooling; a higher gpu3DMinClock makes the fall less steep."
			       : NULL;
	case CAUSE_UNKNOWN:
		if (surface->traits.is_watched)
			return "Start the program with the hook, which measures where each frame's time goes.";
		if (!surface->traits.has_split)
			return "Record the application with 'vivscope record', which measures where each frame's time goes.";
		if (finding->has_no_frame)
			return "A hidden window does that, and so does a hung GPU, so look in the kernel log.";
		return finding->gpu_is_cleared || !isnan(finding->gpu_ms)
			       ? "Look in the kernel log, and at the interrupt load, around that time."
			       : NULL;
	default:
		return NULL;
	}
}

bool
prose_blames_software(const struct surface_analysis *surface,
		      const struct finding *finding)
{
	return finding->blamed_count &&
	       (finding->path[0].role == ROLE_SOFTWARE_RENDERER ||
		(surface->traits.is_software &&
		 finding->cpu_place == CPU_IN_SWAP));
}

const char *
prose_advice_for(const struct surface_analysis *surface,
		 const struct finding *finding)
{
	static const char *const on_any_stack[CAUSE_COUNT] = {
#define CAUSE(id, name, refines, test, meaning, format, advice) advice,
#include "report/analysis/blame/causes.def"
#undef CAUSE
	};
	const char *advice = for_segment(surface, finding);

	/* With no GL it is Widgets, or Qt Quick without its render thread. */
	if (!advice && property_has(surface, VPD_KEY_TOOLKIT, "Qt") &&
	    vpd_table_column(surface->frames, VPD_DRAW_CALLS))
		advice = for_qt(surface, finding);
	if (!advice)
		advice = for_stack(surface, finding);
	return advice ? advice : on_any_stack[finding->cause];
}

struct words
prose_advice(const struct surface_analysis *surface, enum cause cause)
{
	const struct verdict verdict = surface_verdict_on(surface, cause);
	struct words words = { .length = 0 };
	struct finding finding;

	verdict_finding(&verdict, &finding);
	words_add(&words, "%s", prose_advice_for(surface, &finding));
	return words;
}
