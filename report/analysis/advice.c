/* SPDX-License-Identifier: MIT */
/* What to try first, on the stack that was recorded. */
#include <math.h>
#include <string.h>

#include "report/analysis/compositor.h"

static bool
property_has(const struct surface_analysis *surface, const char *key,
	     const char *text)
{
	return strstr(vpd_stream_get(surface->stream, key, ""), text) != NULL;
}

static bool
is_vivante_framebuffer(const struct surface_analysis *surface)
{
	return !surface->model->is_composited &&
	       !surface->model->is_offscreen &&
	       property_has(surface, VPD_KEY_PLATFORM, "fbdev");
}

static double
framebuffer_count(const struct surface_analysis *surface)
{
	return vpd_stream_number(surface->stream,
				 VPD_KEY_ENV_PREFIX "FB_MULTI_BUFFER", NAN);
}

bool
surface_vsync_is_off(const struct surface_analysis *surface,
		     struct words *words)
{
	const double buffers = framebuffer_count(surface);

	if (surface->model->is_composited || surface->model->on_grid)
		return false;
	if (buffers <= 1) {
		words_add(
			words,
			"Vsync is off: with FB_MULTI_BUFFER=%.0f the swap never waits for the display, whatever the swap interval. Set FB_MULTI_BUFFER=2 or 3 to stop tearing.",
			buffers);
		return true;
	}
	if (isnan(buffers) && is_vivante_framebuffer(surface) &&
	    !surface->model->pans.count &&
	    surface->active.fps * surface_period_ms(surface) > 1.1 * MS_PER_S) {
		words_add(
			words,
			"Vsync is off: FB_MULTI_BUFFER is not set, no buffer is flipped, and frames come faster than the display. Set FB_MULTI_BUFFER=2 or 3 to stop tearing.");
		return true;
	}
	if (!surface->model->is_offscreen &&
	    surface->active.fps * surface_period_ms(surface) > 1.1 * MS_PER_S &&
	    vpd_column_get(surface->model->columns.swap_interval,
			   surface->frames->row_count - 1) == 0) {
		words_add(
			words,
			"Vsync is off: the application asked for swap interval 0, and does not pace itself.");
		return true;
	}
	return false;
}

static const char *
qt_advice(const struct surface_analysis *surface, enum cause cause)
{
	const bool threaded = surface->model->columns.main_cpu != NULL;
	const struct split worst =
		frames_mean(surface, surface->model->worst_first_row,
			    surface->model->worst_end_row);

	switch (cause) {
	case CAUSE_CPU:
		if (threaded && 2 * worst.main_cpu_ms < worst.ms[SHARE_CPU] &&
		    worst.ms[SHARE_CPU] > surface_period_ms(surface) / 2)
			return "The time is on Qt's render thread: QSG_RENDER_TIMING=1 splits it, and QSG_VISUALIZE=batches shows what is drawn apart.";
		return threaded
			       ? "Qt's threaded render loop waits for the GUI thread in every frame: move long work to a worker thread, and find it with the QML profiler."
			       : "Qt draws on its GUI thread here: try QSG_RENDER_LOOP=threaded, and move long work to a worker thread.";
	case CAUSE_BLOCKED:
		return "Qt cannot start a frame while its GUI thread waits: move I/O and locks to a worker thread, and load images and components with 'asynchronous: true'.";
	case CAUSE_SHADER_COMPILE:
		return "Show each effect once while loading, and keep Qt's shader disk cache on a writable partition.";
	case CAUSE_UPLOAD:
		return "Set sourceSize on large images, and show them once while loading.";
	default:
		return NULL;
	}
}

static const char *
stack_advice(const struct surface_analysis *surface, enum cause cause)
{
	const struct system_model *system = surface->model->system;
	const char *advice = property_has(surface, VPD_KEY_TOOLKIT, "Qt")
				     ? qt_advice(surface, cause)
				     : NULL;

	if (advice)
		return advice;
	switch (cause) {
	case CAUSE_SERIALISED:
		if (framebuffer_count(surface) >= 3)
			return "There are three buffers already, so look for a wait for the GPU or the display in every frame, or cut the work.";
		return is_vivante_framebuffer(surface) ||
				       !isnan(framebuffer_count(surface))
			       ? "Set FB_MULTI_BUFFER=3, so that the CPU starts a frame while the GPU draws the last."
			       : NULL;
	case CAUSE_COMPOSITOR:
		if (property_has(surface, VPD_KEY_COMPOSITOR, "weston") ||
		    (surface_is_compositor(surface) &&
		     strcmp(surface->process, "weston") == 0))
			return "Give Weston more time to compose: raise repaint-window (7 ms by default) under [core] in weston.ini.";
		return surface_is_compositor(surface)
			       ? "Have it start composing earlier, or compose less."
			       : NULL;
	case CAUSE_GPU:
		return vpd_stream_table(surface->stream, VPD_TABLE_DRAWS)
			       ? "Draw fewer pixels or use cheaper shaders, and start with the costliest program in this report."
			       : NULL;
	case CAUSE_GPU_WAKEUP:
		return system->is_galcore
			       ? "Load galcore with powerManagement=0, or draw one frame shortly before an animation starts."
			       : "Raise the GPU's power/autosuspend_delay_ms in sysfs, or draw one frame shortly before an animation starts.";
	case CAUSE_THERMAL:
		return system->is_galcore
			       ? "Improve the cooling; a higher gpu3DMinClock makes the fall less steep."
			       : NULL;
	case CAUSE_UNKNOWN:
		return surface->model->has_split
			       ? NULL
			       : "Record the application with 'vivscope record', which measures where each frame's time goes.";
	default:
		return NULL;
	}
}

void
surface_advise(const struct surface_analysis *surface, enum cause cause,
	       struct words *words)
{
	const char *advice = stack_advice(surface, cause);

	words_add(words, " %s", advice ? advice : causes[cause].advice);
}
