/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/surface.h"

#include <stdatomic.h>
#include <string.h>

#include "vpd/util.h"

#define DISPLAYS_MAX 16
#define DEFAULT_SWAP_INTERVAL 1

struct display {
	void *egl_display;
	void *native;
	enum hook_platform platform;
};

static struct display displays[DISPLAYS_MAX];
static size_t displays_added;
static struct surface surfaces[SURFACES_MAX];
static size_t surfaces_used;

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

static bool
matches(const struct surface *surface, const void *egl_display,
	const void *handle)
{
	return surface->public.egl_surface == handle &&
	       surface->public.egl_display == egl_display;
}

static struct surface *
find_surface(const void *egl_display, const void *handle)
{
	for (size_t i = 0; i < surfaces_used; i++)
		if (matches(&surfaces[i], egl_display, handle))
			return &surfaces[i];
	return NULL;
}

static struct surface *
add_locked(void *egl_display, void *handle, enum surface_type type)
{
	const struct display *display = find_display(egl_display);
	struct surface *surface = find_surface(NULL, NULL);

	if (!surface && surfaces_used == SURFACES_MAX)
		return NULL;
	if (!surface)
		surface = &surfaces[surfaces_used++];
	*surface = (struct surface){
		.public = { .egl_display = egl_display,
			    .egl_surface = handle,
			    .is_window = type == SURFACE_WINDOW },
		.type = type,
		.swap_interval = DEFAULT_SWAP_INTERVAL,
	};
	if (display) {
		surface->public.platform = display->platform;
		surface->public.native_display = display->native;
	}
	return surface;
}

static void
tell_table_full(void)
{
	static atomic_flag has_told = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&has_told))
		hook_emit_loss(
			"frames of some surfaces",
			"a process has more than 256 EGL surfaces at once",
			"destroy the surfaces that are no longer used");
}

struct surface *
surface_get(void *egl_display, void *handle, enum surface_type type)
{
	struct surface *surface = hook_thread.bound;

	if (!handle)
		return NULL;
	if (surface && matches(surface, egl_display, handle))
		return surface;
	hook_lock();
	surface = find_surface(egl_display, handle);
	if (!surface)
		surface = add_locked(egl_display, handle, type);
	hook_unlock();
	if (!surface)
		tell_table_full();
	return surface;
}

struct surface *
surface_add(void *egl_display, void *handle, enum surface_type type,
	    void *egl_config, void *native_window)
{
	struct surface *surface;

	surfaces_end(egl_display, handle);
	surface = surface_get(egl_display, handle, type);
	if (surface) {
		surface->egl_config = egl_config;
		surface->public.native_window = native_window;
	}
	return surface;
}

static void
end_surface(struct surface *surface)
{
	if (surface->public.key != 0)
		registry_for_each(entry, hook_modules)
			if ((*entry)->surface_ending)
				(*entry)->surface_ending(&surface->public);
	hook_emit_closed(surface->public.key);
	if (hook_thread.recent == surface) {
		hook_thread.recent = NULL;
		hook_set_phase(0, HOOK_PHASE_BEFORE_GL, 0);
	}
	if (hook_thread.bound == surface)
		hook_thread.bound = NULL;
	hook_lock();
	memset(surface, 0, sizeof(*surface));
	hook_unlock();
}

void
surfaces_end(void *egl_display, void *handle)
{
	hook_lock();
	for (size_t i = 0; i < surfaces_used; i++) {
		struct surface *surface = &surfaces[i];
		const void *own = surface->public.egl_surface;

		if (!own ||
		    !matches(surface, egl_display, handle ? handle : own))
			continue;
		hook_unlock();
		end_surface(surface);
		hook_lock();
	}
	hook_unlock();
}

void
surfaces_note_call(const struct slow_call *call)
{
	hook_lock();
	for (size_t i = 0; i < surfaces_used; i++)
		if (surfaces[i].thread_serial == hook_thread.serial &&
		    surfaces[i].slowest.length_ns < call->length_ns)
			surfaces[i].slowest = *call;
	hook_unlock();
}

void
surfaces_forget_streams(void)
{
	for (size_t i = 0; i < surfaces_used; i++) {
		struct surface *surface = &surfaces[i];

		surface->public.key = 0;
		surface->public.frame = 0;
		surface->thread_serial = 0;
		surface->width = 0;
		memset(&surface->work, 0, sizeof(surface->work));
		memset(surface->slots, 0, sizeof(surface->slots));
	}
}

void **
hook_surface_slot(struct hook_surface *surface,
		  const struct hook_module *module)
{
	struct surface *whole = (struct surface *)surface;
	size_t i = 0;

	while (i < SURFACE_SLOTS - 1 && whole->slots[i].module &&
	       whole->slots[i].module != module)
		i++;
	whole->slots[i].module = module;
	return &whole->slots[i].value;
}

struct hook_surface *
hook_current_surface(void)
{
	struct surface *surface = hook_thread.recent;

	return surface && surface->public.key != 0 ? &surface->public : NULL;
}
