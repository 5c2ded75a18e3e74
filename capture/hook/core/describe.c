/* SPDX-License-Identifier: MIT */
/* What a recording says of a surface, whichever API draws to it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/hook/core/surface.h"
#include "capture/hook/loading/objects.h"
#include "vpd/util.h"

static const char *const platform_names[] = {
	[HOOK_PLATFORM_WAYLAND] = "wayland",
	[HOOK_PLATFORM_GBM] = "gbm",
	[HOOK_PLATFORM_KMS] = "kms",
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

enum hook_platform
platform_named(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_LENGTH(platform_names); i++)
		if (platform_names[i] && strcmp(name, platform_names[i]) == 0)
			return (enum hook_platform)i;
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
	const char *(*qt_version)(void) =
		objects_symbol_among("libQt", "qVersion");
	char text[32];

	if (qt_version) {
		snprintf(text, sizeof(text), "Qt %s", qt_version());
		hook_emit_property(key, VPD_KEY_TOOLKIT, text);
	} else if (objects_symbol_among("libSDL", "SDL_GL_SwapWindow")) {
		hook_emit_property(key, VPD_KEY_TOOLKIT, "SDL");
	}
}

void
surface_describe_size(struct surface *surface)
{
	int width = 0;
	int height = 0;

	if (surface->api->measure)
		surface->api->measure(surface, &width, &height);
	if (width <= 0 ||
	    (width == surface->width && height == surface->height))
		return;
	surface->width = width;
	surface->height = height;
	describe_number(surface->public.key, VPD_KEY_WIDTH, width);
	describe_number(surface->public.key, VPD_KEY_HEIGHT, height);
}

void
surface_describe(const struct surface *surface)
{
	const uint32_t key = surface->public.key;
	char handle[24];

	snprintf(handle, sizeof(handle), "0x%" PRIxPTR,
		 (uintptr_t)surface->public.handle);
	hook_emit_property(key, VPD_KEY_SURFACE, handle);
	hook_emit_property(key, VPD_KEY_SURFACE_TYPE,
			   type_names[surface->type]);
	hook_emit_property(key, VPD_KEY_PLATFORM,
			   platform_names[surface->public.platform]);
	if (surface->api->describe)
		surface->api->describe(surface);
	describe_toolkit(key);
	describe_environment(key);
}
