/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/hook/apis/gles/driver.h"
#include "capture/hook/core/surface.h"
#include "capture/hook/loading/objects.h"
#include "vpd/util.h"

static const char *const platform_names[] = {
	[HOOK_PLATFORM_WAYLAND] = "wayland",
	[HOOK_PLATFORM_GBM] = "gbm",
	[HOOK_PLATFORM_FBDEV] = "fbdev",
	[HOOK_PLATFORM_X11] = "x11",
	[HOOK_PLATFORM_SURFACELESS] = "surfaceless",
};

static const char *const type_names[] = {
	[SURFACE_WINDOW] = "window",
	[SURFACE_PBUFFER] = "pbuffer",
	[SURFACE_PIXMAP] = "pixmap",
	[SURFACE_CONTEXT] = "context",
};

/* Only these: the rest of the environment may hold secrets. */
static const char *const graphics_variables[] = {
	"EGL_PLATFORM=",
	"ETNA_",
	"FB_FRAMEBUFFER_",
	"FB_IGNORE_DISPLAY_SIZE=",
	"FB_LEGACY=",
	"FB_MULTI_BUFFER=",
	"GALLIUM_",
	"GPU_VIV_",
	"LIBGL_",
	"MESA_",
	"QSG_",
	"QT_EGLFS_",
	"QT_QPA_EGLFS_",
	"QT_QPA_PLATFORM=",
	"QT_QPA_UPDATE_IDLE_TIME=",
	"QT_QUICK_BACKEND=",
	"QT_WAYLAND_",
	"SDL_RENDER_",
	"SDL_VIDEO",
	"VIV_",
	"vblank_mode=",
};

/* The first word of a native display, which need not be a pointer at all. */
static void *
first_pointer(void *object)
{
	size_t offset = (uintptr_t)object % (size_t)sysconf(_SC_PAGESIZE);
	unsigned char resident;

	if (!object || offset % sizeof(void *) != 0 ||
	    mincore((char *)object - offset, 1, &resident) != 0)
		return NULL;
	return *(void **)object;
}

static bool
lies_in(const void *address, const char *library)
{
	const char *name = objects_name_at(address);

	return name && strncmp(name, library, strlen(library)) == 0;
}

static enum hook_platform
platform_from_environment(void)
{
	const char *name = getenv("EGL_PLATFORM");

	if (name && strcmp(name, "drm") == 0)
		return HOOK_PLATFORM_GBM;
	for (size_t i = 0; name && i < ARRAY_LENGTH(platform_names); i++)
		if (platform_names[i] && strcmp(name, platform_names[i]) == 0)
			return (enum hook_platform)i;
	return HOOK_PLATFORM_UNKNOWN;
}

/*
 * A wl_display starts with its interface, which starts with its name; the
 * interface itself may have been copied into the program. A gbm_device starts
 * with a function of libgbm.
 */
enum hook_platform
display_guess_platform(void *native)
{
	void *first = first_pointer(native);
	enum hook_platform named = platform_from_environment();

	if (lies_in(first, "libgbm"))
		return HOOK_PLATFORM_GBM;
	if (objects_name_at(first) &&
	    lies_in(first_pointer(first), "libwayland-client"))
		return HOOK_PLATFORM_WAYLAND;
	/* Modules call into a Wayland or GBM display, so never guess one. */
	if (named != HOOK_PLATFORM_UNKNOWN &&
	    (!native ||
	     (named != HOOK_PLATFORM_WAYLAND && named != HOOK_PLATFORM_GBM)))
		return named;
	if (objects_next_symbol("fbGetDisplayByIndex"))
		return HOOK_PLATFORM_FBDEV;
	if (native && objects_symbol_in("libX11.so.6", "XOpenDisplay"))
		return HOOK_PLATFORM_X11;
	return HOOK_PLATFORM_UNKNOWN;
}

void
describe_number(uint32_t key, const char *name, int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	hook_emit_property(key, name, text);
}

static bool
is_graphics_variable(const char *assignment)
{
	for (size_t i = 0; i < ARRAY_LENGTH(graphics_variables); i++)
		if (strncmp(assignment, graphics_variables[i],
			    strlen(graphics_variables[i])) == 0)
			return true;
	return false;
}

static void
describe_environment(uint32_t key)
{
	for (char **each = environ; each && *each; each++) {
		const char *equals = strchr(*each, '=');
		char name[96];

		if (!equals || !is_graphics_variable(*each))
			continue;
		snprintf(name, sizeof(name), VPD_KEY_ENV_PREFIX "%.*s",
			 (int)(equals - *each), *each);
		hook_emit_property(key, name, equals + 1);
	}
}

static void
describe_toolkit(uint32_t key)
{
	const char *(*qt_version)(void) = objects_next_symbol("qVersion");
	char text[32];

	if (qt_version) {
		snprintf(text, sizeof(text), "Qt %s", qt_version());
		hook_emit_property(key, VPD_KEY_TOOLKIT, text);
	} else if (objects_next_symbol("SDL_GL_SwapWindow")) {
		hook_emit_property(key, VPD_KEY_TOOLKIT, "SDL");
	}
}

/* The handle may be another EGL's, such as a bundled ANGLE's. */
static bool
driver_knows(const struct surface *surface)
{
	return surface->type != SURFACE_CONTEXT &&
	       (!driver.eglGetCurrentSurface ||
		driver.eglGetCurrentSurface(EGL_DRAW) ==
			surface->public.egl_surface);
}

void
surface_describe_size(struct surface *surface)
{
	const struct hook_surface *public = &surface->public;
	EGLint width = 0;
	EGLint height = 0;

	if (!driver.eglQuerySurface || !driver_knows(surface))
		return;
	driver.eglQuerySurface(public->egl_display, public->egl_surface,
			       EGL_WIDTH, &width);
	driver.eglQuerySurface(public->egl_display, public->egl_surface,
			       EGL_HEIGHT, &height);
	if (width <= 0 ||
	    (width == surface->width && height == surface->height))
		return;
	surface->width = width;
	surface->height = height;
	describe_number(public->key, VPD_KEY_WIDTH, width);
	describe_number(public->key, VPD_KEY_HEIGHT, height);
}

void
surface_describe(struct surface *surface)
{
	const struct hook_surface *public = &surface->public;
	bool is_current = driver_knows(surface);
	EGLint max_interval = -1;
	char handle[24];

	snprintf(handle, sizeof(handle), "0x%" PRIxPTR,
		 (uintptr_t) public->egl_surface);
	hook_emit_property(public->key, VPD_KEY_SURFACE, handle);
	hook_emit_property(public->key, VPD_KEY_SURFACE_TYPE,
			   type_names[surface->type]);
	hook_emit_property(public->key, VPD_KEY_PLATFORM,
			   platform_names[public->platform]);
	if (driver.glGetString &&
	    (is_current || surface->type == SURFACE_CONTEXT)) {
		hook_emit_property(public->key, VPD_KEY_RENDERER,
				   driver.glGetString(GL_RENDERER));
		hook_emit_property(public->key, "gl_version",
				   driver.glGetString(GL_VERSION));
	}
	if (is_current && surface->egl_config && driver.eglGetConfigAttrib)
		driver.eglGetConfigAttrib(public->egl_display,
					  surface->egl_config,
					  EGL_MAX_SWAP_INTERVAL, &max_interval);
	if (max_interval >= 0 && public->is_window)
		describe_number(public->key, VPD_KEY_MAX_SWAP_INTERVAL,
				max_interval);
	describe_toolkit(public->key);
	describe_environment(public->key);
}
