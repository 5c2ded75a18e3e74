/* SPDX-License-Identifier: MIT */
/*
 * Wayland commits as a drawing API, for a client that fills its buffers in any
 * way but EGL's swap. Every request passes through one of libwayland-client's
 * wl_proxy_marshal functions; which one depends on the age of the client.
 */
#include <stdarg.h>

#include "capture/hook/core/surface.h"
#include "capture/hook/display/wayland-library.h"
#include "capture/hook/display/wayland-scene.h"
#include "capture/hook/display/wayland.h"
#include "capture/hook/loading/interpose.h"

#define ARGUMENTS_MAX 20 /* libwayland's own limit */

struct call {
	const struct scene_rule *rule; /* if it still has to be applied */
	struct scene_request request;
	bool is_swap;
	struct swap swap;
};

static uint32_t
id_of(const struct hook_surface *surface)
{
	return (uint32_t)(uintptr_t)surface->handle;
}

static void
locate(struct hook_surface *surface)
{
	surface->platform = HOOK_PLATFORM_WAYLAND;
	surface->native_display = surface->display;
}

static struct scene_buffer
buffer_of(const struct hook_surface *surface)
{
	struct scene_buffer buffer;

	hook_lock();
	buffer = scene_buffer_of(surface->display, id_of(surface));
	hook_unlock();
	return buffer;
}

static void
describe(const struct surface *surface)
{
	const struct hook_surface *public = &surface->public;

	wayland_describe_surface(public->key, id_of(public));
	if (buffer_of(public).is_shm)
		hook_emit_property(public->key, VPD_KEY_SURFACE_TYPE, "shm");
}

static void
measure(const struct surface *surface, int *width, int *height)
{
	const struct scene_buffer buffer = buffer_of(&surface->public);

	*width = buffer.width;
	*height = buffer.height;
}

static const struct drawing_api commit_api = {
	.locate = locate,
	.describe = describe,
	.measure = measure,
};

/* By its id, since Vulkan drivers speak through wrappers of the proxy. */
static struct surface_name
name_of(void *display, uint32_t id)
{
	return (struct surface_name){ &commit_api, display,
				      (void *)(uintptr_t)id };
}

/* Some toolkits give a cursor its first picture before they say what it is. */
static void
disown_cursor(struct surface_name name)
{
	const struct surface *surface = surface_get(name, SURFACE_WINDOW);

	if (surface && hook_stream_is_current(surface->public.key))
		hook_emit_property(surface->public.key, VPD_KEY_SURFACE_TYPE,
				   VPD_TYPE_CURSOR);
	surfaces_end(name);
}

static bool
apply_rule(const struct call *call, struct wl_proxy *proxy)
{
	struct scene_change change;
	struct surface *surface = NULL;

	hook_lock();
	change = call->rule->apply(&call->request);
	if (change.kind == SCENE_PICTURE)
		surface =
			surface_get(name_of(proxy->display, change.surface_id),
				    SURFACE_WINDOW);
	if (surface)
		surface->public.native_window = proxy;
	hook_unlock();

	if (change.kind == SCENE_CURSOR)
		disown_cursor(name_of(proxy->display, change.surface_id));
	else if (change.kind == SCENE_SURFACE_GONE)
		surfaces_end(name_of(proxy->display, change.surface_id));
	/* So that a wait for the last frame callback counts for this frame. */
	if (surface && hook_is_recording())
		wayland_dispatch(&surface->public);
	return surface != NULL;
}

/*
 * One form of the call may go on to another, so a request may come by twice.
 * No rule minds that.
 */
static void
begin_request(struct call *call, struct wl_proxy *proxy, uint32_t opcode,
	      const union wl_argument *arguments)
{
	const struct wl_interface *interface = proxy->object.interface;
	bool is_picture = false;

	call->is_swap = false;
	call->rule = hook_is_following() && !hook_in_swap()
			     ? scene_rule_for(interface,
					      &interface->requests[opcode])
			     : NULL;
	call->request =
		(struct scene_request){ proxy->display, proxy->object.id,
					arguments, 0 };
	if (!call->rule || call->rule->makes_object)
		return;
	HOOK_VISIT(is_picture = apply_rule(call, proxy));
	call->rule = NULL;
	call->is_swap =
		is_picture && !(hook_modes() & HOOK_MODE_FINISH_FRAMES) &&
		frame_begin_swap(&call->swap,
				 name_of(proxy->display, proxy->object.id),
				 SURFACE_WINDOW);
}

static struct wl_proxy *
end_request(struct call *call, struct wl_proxy *made)
{
	if (call->is_swap)
		frame_end_swap(&call->swap, true);
	call->request.new_id = wayland_id(made);
	if (call->rule && made)
		HOOK_VISIT(apply_rule(call, made));
	return made;
}

INTERPOSE("wl_proxy_marshal_array", void, hooked_marshal_array,
	  (struct wl_proxy * proxy, uint32_t opcode,
	   union wl_argument *arguments))
{
	struct call call;

	begin_request(&call, proxy, opcode, arguments);
	next_hooked_marshal_array()(proxy, opcode, arguments);
	end_request(&call, NULL);
}
STAND_IN("wl_proxy_marshal_array", hooked_marshal_array);

#define INTERPOSE_MARSHAL(symbol, function, parameters, passed)                \
	INTERPOSE(symbol, struct wl_proxy *, function, parameters)             \
	{                                                                      \
		struct call call;                                              \
                                                                               \
		begin_request(&call, proxy, opcode, arguments);                \
		return end_request(&call, next_##function() passed);           \
	}                                                                      \
	STAND_IN(symbol, function)

/* clang-format off */
INTERPOSE_MARSHAL("wl_proxy_marshal_array_constructor", hooked_construct_array,
	(struct wl_proxy *proxy, uint32_t opcode, union wl_argument *arguments, const void *interface),
	(proxy, opcode, arguments, interface));
INTERPOSE_MARSHAL("wl_proxy_marshal_array_constructor_versioned", hooked_construct_versioned,
	(struct wl_proxy *proxy, uint32_t opcode, union wl_argument *arguments, const void *interface, uint32_t version),
	(proxy, opcode, arguments, interface, version));
INTERPOSE_MARSHAL("wl_proxy_marshal_array_flags", hooked_marshal_array_flags,
	(struct wl_proxy *proxy, uint32_t opcode, const void *interface, uint32_t version, uint32_t flags, union wl_argument *arguments),
	(proxy, opcode, interface, version, flags, arguments));
/* clang-format on */

/*
 * C cannot pass a variable list on. So these do as libwayland does: make an
 * array of it by the request's signature, and call the form for arrays.
 */
static void
read_arguments(const struct wl_proxy *proxy, uint32_t opcode, va_list list,
	       union wl_argument arguments[ARGUMENTS_MAX])
{
	const char *type = proxy->object.interface->requests[opcode].signature;

	for (size_t count = 0; *type && count < ARGUMENTS_MAX; type++) {
		if (*type == 'i' || *type == 'u' || *type == 'f' ||
		    *type == 'h')
			arguments[count++].number = va_arg(list, int32_t);
		else if (*type == 's' || *type == 'o' || *type == 'n' ||
			 *type == 'a')
			arguments[count++].object = va_arg(list, void *);
	}
}

#define READ_ARGUMENTS(last_parameter)                                         \
	union wl_argument arguments[ARGUMENTS_MAX];                            \
	va_list list;                                                          \
                                                                               \
	va_start(list, last_parameter);                                        \
	read_arguments(proxy, opcode, list, arguments);                        \
	va_end(list)

HOOK_EXPORT void wl_proxy_marshal(struct wl_proxy *proxy, uint32_t opcode, ...);
HOOK_EXPORT struct wl_proxy *
wl_proxy_marshal_constructor(struct wl_proxy *proxy, uint32_t opcode,
			     const void *interface, ...);
HOOK_EXPORT struct wl_proxy *wl_proxy_marshal_flags(struct wl_proxy *proxy,
						    uint32_t opcode,
						    const void *interface,
						    uint32_t version,
						    uint32_t flags, ...);

void
wl_proxy_marshal(struct wl_proxy *proxy, uint32_t opcode, ...)
{
	READ_ARGUMENTS(opcode);
	hooked_marshal_array(proxy, opcode, arguments);
}
STAND_IN("wl_proxy_marshal", wl_proxy_marshal);

struct wl_proxy *
wl_proxy_marshal_constructor(struct wl_proxy *proxy, uint32_t opcode,
			     const void *interface, ...)
{
	READ_ARGUMENTS(interface);
	return hooked_construct_array(proxy, opcode, arguments, interface);
}
STAND_IN("wl_proxy_marshal_constructor", wl_proxy_marshal_constructor);

struct wl_proxy *
wl_proxy_marshal_flags(struct wl_proxy *proxy, uint32_t opcode,
		       const void *interface, uint32_t version, uint32_t flags,
		       ...)
{
	READ_ARGUMENTS(flags);
	return hooked_marshal_array_flags(proxy, opcode, interface, version,
					  flags, arguments);
}
STAND_IN("wl_proxy_marshal_flags", wl_proxy_marshal_flags);

static void
begin_egl_window(const struct wl_proxy *surface, const void *window)
{
	hook_lock();
	scene_add_egl_window(surface->display, surface->object.id, window);
	hook_unlock();
	surfaces_end(name_of(surface->display, surface->object.id));
}

/* A driver may commit on a thread of its own, after the swap has returned. */
INTERPOSE("wl_egl_window_create", void *, hooked_window_create,
	  (struct wl_proxy * surface, int width, int height))
{
	void *window = next_hooked_window_create()(surface, width, height);

	if (window && surface)
		HOOK_VISIT(begin_egl_window(surface, window));
	return window;
}
STAND_IN("wl_egl_window_create", hooked_window_create);

static void
end_egl_window(const void *window)
{
	hook_lock();
	scene_end_egl_window(window);
	hook_unlock();
	wayland_object_ending(window);
}

INTERPOSE("wl_egl_window_destroy", void, hooked_window_destroy, (void *window))
{
	if (window)
		HOOK_VISIT(end_egl_window(window));
	next_hooked_window_destroy()(window);
}
STAND_IN("wl_egl_window_destroy", hooked_window_destroy);

static void
end_connection(void *display)
{
	surfaces_end(name_of(display, 0));
	hook_lock();
	scene_end_connection(display);
	hook_unlock();
	wayland_object_ending(display);
}

INTERPOSE("wl_display_disconnect", void, hooked_disconnect, (void *display))
{
	HOOK_VISIT(end_connection(display));
	next_hooked_disconnect()(display);
}
STAND_IN("wl_display_disconnect", hooked_disconnect);
