/* SPDX-License-Identifier: MIT */
/*
 * GLX as a drawing API. The hook asks the X server nothing, since an error
 * from there ends the program. The GL calls that OpenGL shares with OpenGL ES
 * are timed by gles/.
 */
#include <stdlib.h>

#include "capture/hook/apis/gles/context.h"
#include "capture/hook/apis/gles/driver.h"
#include "capture/hook/apis/gles/gl.h"
#include "capture/hook/apis/gles/profile.h"

#define DRAWABLES_MAX 64

/* Xlib or xcb destroys a window unseen, so it ends with its latest context. */
struct drawable {
	struct surface_name name;
	const void *context; /* NULL for a free place */
	uint64_t turn;       /* when it was last made current */
};

/* Under hook_lock(). */
static struct drawable drawables[DRAWABLES_MAX];
static uint64_t turns;

static void
locate(struct hook_surface *surface)
{
	surface->platform = HOOK_PLATFORM_X11;
	surface->native_display = surface->display;
}

static void
describe(const struct surface *surface)
{
	driver_load();
	if (hook_thread.context)
		driver_describe(surface->public.key);
}

static const struct drawing_api glx_api = {
	.locate = locate,
	.describe = describe,
	.finish = driver_finish,
	.frame_ended = profile_emit,
};

static struct surface_name
glx_surface(void *display, unsigned long drawable)
{
	return (struct surface_name){ &glx_api, display, (void *)drawable };
}

void *
hooked_glXGetProcAddress(const char *name)
{
	/* It goes on to the function that the application called. */
	return hooked_eglGetProcAddress(name);
}
SAME_AS(glXGetProcAddressARB, glXGetProcAddress);

void
hooked_glXSwapBuffers(void *display, unsigned long drawable)
{
	TARGET_OF(glXSwapBuffers);
	const bool ends_frame = !(hook_modes() & HOOK_MODE_FINISH_FRAMES);
	struct swap swap;
	const bool is_recorded = frame_begin_swap(
		&swap, glx_surface(display, ends_frame ? drawable : 0),
		SURFACE_WINDOW);

	target(display, drawable);
	if (is_recorded)
		frame_end_swap(&swap, true);
}

/* One below 0 lets a late frame tear. */
static void
set_interval(struct surface *surface, int interval)
{
	if (surface)
		surface->swap_interval = abs(interval);
}

void
hooked_glXSwapIntervalEXT(void *display, unsigned long drawable, int interval)
{
	TARGET_OF(glXSwapIntervalEXT);

	target(display, drawable, interval);
	RECORD(set_interval(
		surface_get(glx_surface(display, drawable), SURFACE_WINDOW),
		interval));
}

int
hooked_glXSwapIntervalMESA(int interval)
{
	TARGET_OF(glXSwapIntervalMESA);
	const int error = target(interval);

	if (error == 0)
		set_interval(hook_thread.bound, interval);
	return error;
}
SAME_AS(glXSwapIntervalSGI, glXSwapIntervalMESA);

/* The one that was current longest ago gives way. Returns its name. */
static struct surface_name
note_context(struct surface_name name, const void *context)
{
	struct surface_name evicted = { 0 };
	struct drawable *place = drawables;

	hook_lock();
	for (size_t i = 0; i < DRAWABLES_MAX; i++) {
		if (drawables[i].name.handle == name.handle &&
		    drawables[i].name.display == name.display) {
			place = &drawables[i];
			break;
		}
		if (drawables[i].turn < place->turn)
			place = &drawables[i];
	}
	if (place->name.handle != name.handle)
		evicted = place->name;
	*place = (struct drawable){ name, context, ++turns };
	hook_unlock();
	return evicted;
}

static void
make_current(void *display, unsigned long drawable, void *context)
{
	const struct surface_name name = glx_surface(display, drawable);

	if (context)
		driver_load();
	if (context && drawable) {
		const struct surface_name evicted = note_context(name, context);

		if (evicted.handle)
			surfaces_end(evicted);
	}
	context_bind(display, context);
	frame_bind(surface_get(name, SURFACE_WINDOW));
}

int
hooked_glXMakeCurrent(void *display, unsigned long drawable, void *context)
{
	TARGET_OF(glXMakeCurrent);
	const int succeeded = target(display, drawable, context);

	if (succeeded)
		RECORD(make_current(display, drawable, context));
	return succeeded;
}

int
hooked_glXMakeContextCurrent(void *display, unsigned long drawable,
			     unsigned long read, void *context)
{
	TARGET_OF(glXMakeContextCurrent);
	const int succeeded = target(display, drawable, read, context);

	if (succeeded)
		RECORD(make_current(display, drawable, context));
	return succeeded;
}

static void
end_context(const void *display, const void *context)
{
	hook_lock();
	for (size_t i = 0; i < DRAWABLES_MAX; i++) {
		const struct surface_name name = drawables[i].name;

		if (drawables[i].context != context)
			continue;
		drawables[i] = (struct drawable){ 0 };
		hook_unlock();
		surfaces_end(name);
		hook_lock();
	}
	hook_unlock();
	contexts_end(display, context);
}

void
hooked_glXDestroyContext(void *display, void *context)
{
	TARGET_OF(glXDestroyContext);

	if (context)
		RECORD(end_context(display, context));
	target(display, context);
}

void
hooked_glXDestroyWindow(void *display, unsigned long drawable)
{
	TARGET_OF(glXDestroyWindow);

	if (drawable)
		RECORD(surfaces_end(glx_surface(display, drawable)));
	target(display, drawable);
}
