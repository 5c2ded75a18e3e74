/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/flips.h"
#include "capture/hook/apis/gles/context.h"
#include "capture/hook/apis/gles/displays.h"
#include "capture/hook/apis/gles/driver.h"
#include "capture/hook/apis/gles/gl.h"

void *
hooked_eglGetProcAddress(const char *name)
{
	TARGET_OF(eglGetProcAddress);
	void *found = target(name);
	enum entry_id id = entry_find(name);

	if (id != ENTRY_COUNT)
		RECORD(found = entry_substitute(id, found));
	return found;
}

static bool
begin_swap(struct swap *swap, void *display, void *handle)
{
	bool ends_frame = !(hook_modes() & HOOK_MODE_FINISH_FRAMES);

	flips_leave_to_egl();
	return frame_begin_swap(
		swap, egl_surface(display, ends_frame ? handle : NULL),
		SURFACE_UNSEEN);
}

EGLBoolean
hooked_eglSwapBuffers(void *display, void *handle)
{
	TARGET_OF(eglSwapBuffers);
	struct swap swap;
	bool is_recorded = begin_swap(&swap, display, handle);
	EGLBoolean succeeded = target(display, handle);

	if (is_recorded)
		frame_end_swap(&swap, succeeded);
	return succeeded;
}

EGLBoolean
hooked_eglSwapBuffersWithDamageKHR(void *display, void *handle,
				   const EGLint *rects, EGLint count)
{
	TARGET_OF(eglSwapBuffersWithDamageKHR);
	struct swap swap;
	bool is_recorded = begin_swap(&swap, display, handle);
	EGLBoolean succeeded = target(display, handle, rects, count);

	if (is_recorded)
		frame_end_swap(&swap, succeeded);
	return succeeded;
}
SAME_AS(eglSwapBuffersWithDamageEXT, eglSwapBuffersWithDamageKHR);

EGLBoolean
hooked_eglSwapInterval(void *display, EGLint interval)
{
	TARGET_OF(eglSwapInterval);
	EGLBoolean succeeded = target(display, interval);

	if (succeeded && hook_thread.bound)
		hook_thread.bound->swap_interval = interval;
	return succeeded;
}

void *
hooked_eglGetDisplay(void *native)
{
	TARGET_OF(eglGetDisplay);
	void *display = target(native);

	if (display)
		RECORD(display_add(display, display_guess_platform(native),
				   native));
	return display;
}

static enum hook_platform
platform_from_egl(EGLenum platform)
{
	switch (platform) {
	case EGL_PLATFORM_WAYLAND_KHR:
		return HOOK_PLATFORM_WAYLAND;
	case EGL_PLATFORM_GBM_KHR:
		return HOOK_PLATFORM_GBM;
	case EGL_PLATFORM_X11_KHR:
	case EGL_PLATFORM_XCB_EXT:
		return HOOK_PLATFORM_X11;
	case EGL_PLATFORM_SURFACELESS_MESA:
		return HOOK_PLATFORM_SURFACELESS;
	default:
		return HOOK_PLATFORM_UNKNOWN;
	}
}

void *
hooked_eglGetPlatformDisplay(EGLenum platform, void *native,
			     const void *attributes)
{
	TARGET_OF(eglGetPlatformDisplay);
	void *display = target(platform, native, attributes);

	if (display)
		RECORD(display_add(display, platform_from_egl(platform),
				   native));
	return display;
}
SAME_AS(eglGetPlatformDisplayEXT, eglGetPlatformDisplay);

EGLBoolean
hooked_eglTerminate(void *display)
{
	TARGET_OF(eglTerminate);

	RECORD(surfaces_end(egl_surface(display, NULL)));
	RECORD(contexts_end(display, NULL));
	RECORD(display_end(display));
	return target(display);
}

static void *
create_surface(enum surface_type type, void *display, void *config,
	       void *native, const void *attributes)
{
	TARGET_OF(eglCreateWindowSurface);
	void *handle = target(display, config, native, attributes);

	if (handle)
		RECORD(surface_add(egl_surface(display, handle), type, config,
				   native));
	return handle;
}

void *
hooked_eglCreateWindowSurface(void *display, void *config, void *native,
			      const void *attributes)
{
	flips_leave_to_egl();
	return create_surface(SURFACE_WINDOW, display, config, native,
			      attributes);
}
SAME_AS(eglCreatePlatformWindowSurface, eglCreateWindowSurface);
SAME_AS(eglCreatePlatformWindowSurfaceEXT, eglCreateWindowSurface);

void *
hooked_eglCreatePixmapSurface(void *display, void *config, void *native,
			      const void *attributes)
{
	return create_surface(SURFACE_PIXMAP, display, config, native,
			      attributes);
}
SAME_AS(eglCreatePlatformPixmapSurface, eglCreatePixmapSurface);
SAME_AS(eglCreatePlatformPixmapSurfaceEXT, eglCreatePixmapSurface);

void *
hooked_eglCreatePbufferSurface(void *display, void *config,
			       const void *attributes)
{
	TARGET_OF(eglCreatePbufferSurface);
	void *handle = target(display, config, attributes);

	if (handle)
		RECORD(surface_add(egl_surface(display, handle),
				   SURFACE_PBUFFER, config, NULL));
	return handle;
}

EGLBoolean
hooked_eglDestroySurface(void *display, void *handle)
{
	TARGET_OF(eglDestroySurface);

	if (handle)
		RECORD(surfaces_end(egl_surface(display, handle)));
	return target(display, handle);
}

void *
hooked_eglCreateContext(void *display, void *config, void *share,
			const void *attributes)
{
	TARGET_OF(eglCreateContext);
	void *handle = target(display, config, share, attributes);

	if (handle) {
		RECORD(contexts_end(display, handle));
		RECORD(context_add(display, handle, share));
	}
	return handle;
}

EGLBoolean
hooked_eglDestroyContext(void *display, void *handle)
{
	TARGET_OF(eglDestroyContext);

	if (handle) {
		RECORD(surfaces_end(egl_surface(display, handle)));
		RECORD(contexts_end(display, handle));
	}
	return target(display, handle);
}

EGLBoolean
hooked_eglMakeCurrent(void *display, void *draw, void *read, void *context)
{
	TARGET_OF(eglMakeCurrent);
	EGLBoolean succeeded;

	if (context)
		RECORD(driver_load());
	succeeded = target(display, draw, read, context);
	if (succeeded) {
		RECORD(context_bind(display, context));
		RECORD(frame_bind(surface_get(egl_surface(display, draw),
					      SURFACE_UNSEEN)));
	}
	return succeeded;
}

EGLBoolean
hooked_eglReleaseThread(void)
{
	TARGET_OF(eglReleaseThread);

	RECORD(context_bind(NULL, NULL));
	RECORD(frame_bind(NULL));
	return target();
}

EGLint
hooked_eglClientWaitSync(void *display, void *sync, EGLint flags,
			 uint64_t timeout)
{
	struct gl_call call;
	__typeof__(&hooked_eglClientWaitSync) target = gl_call_begin(&call);
	EGLint status;

	if (call.is_recorded)
		gl_watch_fence(&call, timeout);
	status = target(display, sync, flags, timeout);
	gl_call_end(&call);
	return status;
}
SAME_AS(eglClientWaitSyncKHR, eglClientWaitSync);

EGLBoolean
hooked_eglWaitClient(void)
{
	struct gl_call call;
	__typeof__(&hooked_eglWaitClient) target = gl_call_begin(&call);
	EGLBoolean succeeded;

	if (call.is_recorded)
		gl_watch_sync(&call);
	succeeded = target();
	gl_call_end(&call);
	return succeeded;
}
SAME_AS(eglWaitGL, eglWaitClient);
