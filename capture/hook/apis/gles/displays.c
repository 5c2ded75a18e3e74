/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/displays.h"

#include <stdlib.h>
#include <string.h>

#include "capture/hook/core/surface.h"
#include "capture/hook/loading/objects.h"
#include "vpd/util.h"

#define DISPLAYS_MAX 16

struct display {
	void *egl_display;
	void *native;
	enum hook_platform platform;
};

static struct display displays[DISPLAYS_MAX];
static size_t displays_added;

static struct display *
find_display(const void *egl_display)
{
	for (size_t i = 0; i < ARRAY_LENGTH(displays); i++)
		if (displays[i].egl_display == egl_display)
			return &displays[i];
	return NULL;
}

void
display_add(void *egl_display, enum hook_platform platform, void *native)
{
	struct display *display;

	hook_lock();
	display = find_display(egl_display);
	if (!display)
		display = &displays[displays_added++ % DISPLAYS_MAX];
	*display = (struct display){ egl_display, native, platform };
	hook_unlock();
}

void
display_locate(struct hook_surface *surface)
{
	const struct display *display;

	hook_lock();
	display = find_display(surface->display);
	if (display) {
		surface->platform = display->platform;
		surface->native_display = display->native;
	}
	hook_unlock();
}

void
display_end(void *egl_display)
{
	struct hook_surface place = { .display = egl_display };

	display_locate(&place);
	registry_for_each(entry, hook_modules)
		if (place.native_display && (*entry)->display_ending)
			(*entry)->display_ending(place.native_display);
}

/* The first word of a native display, which need not be a pointer at all. */
static void *
first_pointer(const void *object)
{
	void *first;

	return object && hook_copy_safely(&first, object, sizeof(first)) ? first
									 : NULL;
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

	return name && strcmp(name, "drm") == 0 ? HOOK_PLATFORM_GBM
						: platform_named(name);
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
	if (objects_symbol_among("libEGL", "fbGetDisplayByIndex"))
		return HOOK_PLATFORM_FBDEV;
	if (native && objects_symbol_among("libX11.", "XOpenDisplay"))
		return HOOK_PLATFORM_X11;
	return HOOK_PLATFORM_UNKNOWN;
}
