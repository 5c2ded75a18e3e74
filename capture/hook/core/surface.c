/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/surface.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/clock.h"

#define DEFAULT_SWAP_INTERVAL 1

static struct surface surfaces[SURFACES_MAX];
static size_t surfaces_used;

static bool
is_on_display(const struct surface *surface, struct surface_name name)
{
	return surface->api == name.api &&
	       surface->public.display == name.display;
}

static bool
matches(const struct surface *surface, struct surface_name name)
{
	return surface->public.handle == name.handle &&
	       is_on_display(surface, name);
}

static struct surface *
find_surface(struct surface_name name)
{
	for (size_t i = 0; i < surfaces_used; i++)
		if (matches(&surfaces[i], name))
			return &surfaces[i];
	return NULL;
}

static struct surface *
add_locked(struct surface_name name, enum surface_type type)
{
	struct surface *surface = find_surface((struct surface_name){ 0 });

	if (!surface && surfaces_used == SURFACES_MAX)
		return NULL;
	if (!surface)
		surface = &surfaces[surfaces_used++];
	*surface = (struct surface){
		.public = { .display = name.display,
			    .handle = name.handle,
			    .is_window = type == SURFACE_WINDOW,
			    .is_egl = name.api->is_egl },
		.api = name.api,
		.type = type,
		.swap_interval = DEFAULT_SWAP_INTERVAL,
	};
	if (name.api->locate)
		name.api->locate(&surface->public);
	return surface;
}

static void
tell_table_full(void)
{
	static atomic_flag has_told = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&has_told))
		hook_emit_loss(clock_now_ns(), "frames of some surfaces",
			       "a process has more than 256 surfaces at once",
			       "destroy the surfaces that are no longer used");
}

struct surface *
surface_get(struct surface_name name, enum surface_type type)
{
	struct surface *surface = hook_thread.bound;

	if (!name.handle)
		return NULL;
	if (surface && matches(surface, name))
		return surface;
	hook_lock();
	surface = find_surface(name);
	if (!surface)
		surface = add_locked(name, type);
	hook_unlock();
	if (!surface)
		tell_table_full();
	return surface;
}

struct surface *
surface_add(struct surface_name name, enum surface_type type, void *config,
	    void *native_window)
{
	struct surface *surface;

	surfaces_end(name);
	surface = surface_get(name, type);
	if (surface) {
		surface->config = config;
		surface->public.native_window = native_window;
	}
	return surface;
}

static void
forget_stream(struct surface *surface)
{
	surface->public.key = 0;
	surface->public.frame = 0;
	surface->thread_serial = 0;
	surface->width = 0;
	memset(&surface->work, 0, sizeof(surface->work));
	memset(surface->slots, 0, sizeof(surface->slots));
}

void
surface_end_stream(struct surface *surface)
{
	if (surface->public.key == 0)
		return;
	registry_for_each(entry, hook_modules)
		if ((*entry)->surface_ending)
			(*entry)->surface_ending(&surface->public);
	hook_emit_closed(surface->public.key);
	forget_stream(surface);
}

static void
end_surface(struct surface *surface)
{
	surface_end_stream(surface);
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
surfaces_end(struct surface_name name)
{
	hook_lock();
	for (size_t i = 0; i < surfaces_used; i++) {
		struct surface *surface = &surfaces[i];

		if (name.handle ? !matches(surface, name)
				: !is_on_display(surface, name))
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
	for (size_t i = 0; i < surfaces_used; i++)
		forget_stream(&surfaces[i]);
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
