/* SPDX-License-Identifier: MIT */
/*
 * Inside a compositor, follows each client's surfaces through libwayland's
 * protocol logger, which shows every message and changes none.
 */
#include "capture/hook/compositor/compositor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/hook/compositor/wayland-server.h"
#include "capture/hook/core/list.h"
#include "capture/hook/core/rejoin.h"
#include "capture/hook/display/wayland-library.h"
#include "capture/hook/display/wayland-scene.h"
#include "capture/hook/loading/interpose.h"

#define CALLBACKS_MAX 8
#define WL_OUTPUT_MODE_CURRENT 1
#define MODES_DIFFER (-1)
#define UNCOMMITTED INT64_MIN

struct client_surface {
	struct wl_listener on_destroy;
	struct client_surface *next;
	struct wl_client *client;
	bool is_cursor;
	uint32_t attached_id; /* the buffer of the next commit */
	struct client_frame latest;
	clockid_t cpu_clock;
	int64_t cpu_ns; /* at the latest commit; 0 if unknown */
	unsigned int callbacks_asked;
	struct {
		uint32_t id;
		int64_t frame;
		bool is_for_picture;
	} callbacks[CALLBACKS_MAX];
};

struct wl_server wl;

static struct client_surface *surfaces;
static _Atomic int32_t refresh_mhz; /* of all outputs; 0 until one is told */
atomic_bool compositor_is_observed;

static void
unlink_surface(const struct client_surface *surface)
{
	hook_emit_closed(surface->latest.key);
	hook_lock();
	LIST_UNLINK(surfaces, surface);
	hook_unlock();
}

static void
forget_surface(struct wl_listener *listener, void *resource)
{
	struct client_surface *surface = (struct client_surface *)listener;

	(void)resource;
	HOOK_VISIT(unlink_surface(surface));
	wl.list_remove(listener->link);
	free(surface);
}

void *
wl_attach_state(struct wl_resource *resource, size_t size, wl_notify forget)
{
	struct wl_listener *listener = calloc(1, size);

	if (listener) {
		listener->notify = forget;
		wl.resource_add_destroy_listener(resource, listener);
	}
	return listener;
}

static struct client_surface *
surface_of(struct wl_resource *resource)
{
	struct client_surface *surface =
		(void *)wl.resource_get_destroy_listener(resource,
							 forget_surface);

	if (surface)
		return surface;
	surface = wl_attach_state(resource, sizeof(*surface), forget_surface);
	if (surface) {
		surface->client = wl.resource_get_client(resource);
		LIST_PUSH(surfaces, surface);
	}
	return surface;
}

/* As the process names itself; its comm is cut to 15 letters. */
static void
describe_process(uint32_t key, pid_t pid)
{
	char path[32];
	char command[256] = "";
	const char *slash;
	char *arguments;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || pread(fd, command, sizeof(command) - 1, 0) <= 0)
		snprintf(command, sizeof(command), "unknown client");
	if (fd >= 0)
		close(fd);
	/* A program that sets its title may join its arguments to its name. */
	arguments = strstr(command, " -");
	if (arguments)
		*arguments = '\0';
	slash = strrchr(command, '/');
	hook_emit_property(key, VPD_KEY_PROCESS, slash ? slash + 1 : command);
	describe_number(key, VPD_KEY_PID, pid);
}

static void
describe_mode(uint32_t key)
{
	const int32_t mhz = refresh_mhz;
	char text[16];

	if (mhz <= 0)
		return;
	snprintf(text, sizeof(text), "%d.%03d", mhz / 1000, mhz % 1000);
	hook_emit_property(key, VPD_KEY_MODE_HZ, text);
}

static void
start_stream(struct client_surface *surface, struct wl_resource *resource)
{
	const uint32_t key = hook_new_stream(VPD_STREAM_CLIENT);
	const struct scene_buffer buffer =
		scene_buffer_of(surface->client, wayland_id(resource));
	pid_t pid = 0;

	surface->latest = (struct client_frame){ .key = key, .number = -1 };
	surface->cpu_ns = 0;
	for (size_t i = 0; i < CALLBACKS_MAX; i++)
		if (surface->callbacks[i].frame != UNCOMMITTED)
			surface->callbacks[i].id = 0;
	wl.client_get_credentials(surface->client, &pid, NULL, NULL);
	describe_process(key, pid);
	wayland_describe_surface(key, wl.resource_get_id(resource));
	hook_emit_property(key, VPD_KEY_SURFACE_TYPE,
			   buffer.is_shm ? "shm" : "window");
	if (buffer.width > 0) {
		describe_number(key, VPD_KEY_WIDTH, buffer.width);
		describe_number(key, VPD_KEY_HEIGHT, buffer.height);
	}
	hook_emit_property(key, VPD_KEY_PLATFORM, "wayland");
	hook_emit_property(key, VPD_KEY_COMPOSITOR,
			   program_invocation_short_name);
	describe_number(key, VPD_KEY_COMPOSITOR_PID, getpid());
	describe_mode(key);
	/* A client on a socket pair shows the credentials of who made the pair.
	 */
	if (pid <= 0 || pid == getpid() || !hook_can_read_usage() ||
	    clock_getcpuclockid(pid, &surface->cpu_clock) != 0)
		surface->cpu_clock = 0;
}

/* With no buffer, the picture is that of a subsurface. */
static void
emit_commit(struct client_surface *surface, struct client_buffer *buffer,
	    bool is_picture)
{
	int64_t cpu_ns = surface->cpu_clock && hook_can_read_usage()
				 ? clock_read_ns(surface->cpu_clock)
				 : 0;
	struct hook_row row;

	surface->latest.number++;
	if (buffer)
		buffer->held = buffer->latest = surface->latest;
	client_init_event(&row, surface->latest, VPD_CLIENT_COMMIT,
			  clock_now_ns());
	if (surface->cpu_ns != 0 && cpu_ns >= surface->cpu_ns)
		hook_row_add(&row, VPD_CPU, cpu_ns - surface->cpu_ns);
	surface->cpu_ns = cpu_ns;
	if (!is_picture)
		hook_row_add(&row, VPD_FLAGS, VPD_CLIENT_NO_PICTURE);
	hook_emit_row(&row);
}

static void
commit(struct client_surface *surface, struct wl_resource *resource,
       bool is_picture)
{
	/* By its id, since the client may have destroyed it meanwhile. */
	struct wl_resource *attached =
		surface->attached_id
			? wl.client_get_object(surface->client,
					       surface->attached_id)
			: NULL;
	struct client_buffer *buffer = NULL;

	surface->attached_id = 0;
	if (attached &&
	    strcmp(wl.resource_get_class(attached), "wl_buffer") == 0)
		buffer = client_buffer_of(attached);
	if (buffer || is_picture) {
		if (!hook_stream_is_current(surface->latest.key))
			start_stream(surface, resource);
		emit_commit(surface, buffer, is_picture);
	}
	for (size_t i = 0; i < CALLBACKS_MAX; i++) {
		if (surface->callbacks[i].frame != UNCOMMITTED)
			continue;
		surface->callbacks[i].frame = surface->latest.number;
		surface->callbacks[i].is_for_picture = is_picture;
	}
}

static void
on_surface_request(const struct wl_logged_message *logged, bool is_picture)
{
	struct client_surface *surface = surface_of(logged->resource);
	const char *name = logged->message->name;

	if (!surface || surface->is_cursor)
		return;
	if (strcmp(name, "attach") == 0) {
		surface->attached_id = wayland_id(logged->arguments[0].object);
	} else if (strcmp(name, "frame") == 0) {
		size_t at = surface->callbacks_asked++ % CALLBACKS_MAX;

		surface->callbacks[at].id = logged->arguments[0].new_id;
		surface->callbacks[at].frame = UNCOMMITTED;
	} else if (strcmp(name, "commit") == 0) {
		commit(surface, logged->resource, is_picture);
	}
}

static void
disown_cursor(struct wl_client *client, uint32_t id)
{
	struct wl_resource *resource = wl.client_get_object(client, id);
	struct client_surface *surface = resource ? surface_of(resource) : NULL;

	if (!surface)
		return;
	surface->is_cursor = true;
	if (hook_stream_is_current(surface->latest.key)) {
		hook_emit_property(surface->latest.key, VPD_KEY_SURFACE_TYPE,
				   VPD_TYPE_CURSOR);
		hook_emit_closed(surface->latest.key);
	}
	surface->latest.key = 0;
}

static void
on_callback_done(const struct wl_logged_message *logged)
{
	const struct wl_client *client =
		wl.resource_get_client(logged->resource);
	uint32_t id = wl.resource_get_id(logged->resource);
	struct client_surface *surface;

	for (surface = surfaces; surface; surface = surface->next) {
		for (size_t i = 0;
		     surface->client == client && i < CALLBACKS_MAX; i++) {
			struct client_frame frame = {
				surface->latest.key, surface->callbacks[i].frame
			};

			if (surface->callbacks[i].id != id)
				continue;
			surface->callbacks[i].id = 0;
			if (frame.number >= 0)
				client_emit_event(
					frame, VPD_CLIENT_CALLBACK,
					surface->callbacks[i].is_for_picture);
		}
	}
}

static void
end_connection(const struct wl_client *client)
{
	hook_lock();
	scene_end_connection(client);
	hook_unlock();
}

static void
forget_client(struct wl_listener *listener, void *client)
{
	HOOK_VISIT(end_connection(client));
	wl.list_remove(listener->link);
	free(listener);
}

/* False if the client's end would go unseen. */
static bool
watch_client(struct wl_client *client)
{
	struct wl_listener *listener =
		wl.client_get_destroy_listener(client, forget_client);

	if (!listener && (listener = calloc(1, sizeof(*listener)))) {
		listener->notify = forget_client;
		wl.client_add_destroy_listener(client, listener);
	}
	return listener != NULL;
}

/* Also with no recorder, since a surface is given its part only once. */
static bool
shows_picture(const struct scene_rule *rule,
	      const struct wl_logged_message *logged)
{
	struct wl_client *client = wl.resource_get_client(logged->resource);
	const struct scene_request request = {
		client, wayland_id(logged->resource), logged->arguments,
		rule->makes_object ? logged->arguments[0].new_id : 0
	};
	struct scene_change change = { SCENE_SAME, 0 };

	hook_lock();
	if (watch_client(client))
		change = rule->apply(&request);
	if (change.kind == SCENE_CURSOR)
		disown_cursor(client, change.surface_id);
	hook_unlock();
	return change.kind == SCENE_PICTURE;
}

static void
on_request(const struct wl_logged_message *logged,
	   const struct wl_interface *interface)
{
	const struct scene_rule *rule =
		scene_rule_for(interface, logged->message);
	const bool is_picture = rule && shows_picture(rule, logged);

	/* A compositor that never swaps finds its recorder at these. */
	if (strcmp(interface->name, "wl_surface") != 0 ||
	    !(is_picture ? rejoin_before_swap() : hook_is_recording()))
		return;
	hook_lock();
	on_surface_request(logged, is_picture);
	hook_unlock();
	if (is_picture)
		rejoin_after_swap(clock_now_ns());
}

static void
on_output_mode(const union wl_argument *arguments)
{
	const int32_t mhz = arguments[3].number;

	if (arguments[0].number & WL_OUTPUT_MODE_CURRENT)
		refresh_mhz = refresh_mhz == 0 || refresh_mhz == mhz
				      ? mhz
				      : MODES_DIFFER;
}

static void
on_event(const struct wl_logged_message *logged,
	 const struct wl_interface *interface)
{
	const bool is_callback = strcmp(interface->name, "wl_callback") == 0;

	if (strcmp(interface->name, "wl_output") == 0 &&
	    strcmp(logged->message->name, "mode") == 0)
		on_output_mode(logged->arguments);
	/* Each of the two has only the one event. */
	if (!hook_is_recording() ||
	    (!is_callback && strcmp(interface->name, "wl_buffer") != 0))
		return;
	hook_lock();
	if (is_callback)
		on_callback_done(logged);
	else
		client_buffer_release(logged->resource);
	hook_unlock();
}

static void
on_message(void *unused, int direction, const struct wl_logged_message *logged)
{
	const struct wl_object *object = (const void *)logged->resource;

	(void)unused;
	if (compositor_is_observed && direction == WL_LOGGED_REQUEST)
		HOOK_VISIT(on_request(logged, object->interface));
	else if (compositor_is_observed)
		HOOK_VISIT(on_event(logged, object->interface));
}

static void
observe(struct wl_display *display)
{
	bool has_all = true;

#define LOAD(result, name, parameters)                                         \
	wl.name = hook_loaded_symbol("libwayland-server.so.0", "wl_" #name);   \
	has_all = has_all && wl.name;
	WL_SERVER_FUNCTIONS(LOAD)
#undef LOAD
	if (has_all &&
	    wl.display_add_protocol_logger(display, on_message, NULL))
		compositor_is_observed = true;
	else
		hook_emit_not_measured(
			"commits of the compositor's clients",
			"libwayland-server is older than 1.13, and has no protocol logger",
			"record the EGL clients themselves, or update libwayland");
}

INTERPOSE("wl_display_create", struct wl_display *, hooked_wl_display_create,
	  (void))
{
	struct wl_display *display = next_hooked_wl_display_create()();

	if (display)
		HOOK_VISIT(observe(display));
	return display;
}
STAND_IN("wl_display_create", hooked_wl_display_create);

static void
stop_observing(void)
{
	compositor_is_observed = false;
}

static const struct hook_module compositor = { .after_fork = stop_observing };
HOOK_MODULE(compositor);
