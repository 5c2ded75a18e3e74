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
#include "capture/hook/loading/interpose.h"

#define CALLBACKS_MAX 8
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
	bool has_size;
	unsigned int callbacks_asked;
	struct {
		uint32_t id;
		int64_t frame;
	} callbacks[CALLBACKS_MAX];
};

struct wl_server wl;

static struct client_surface *surfaces;
atomic_bool compositor_is_observed;

static void
unlink_surface(const struct client_surface *surface)
{
	struct client_surface **link = &surfaces;

	hook_emit_closed(surface->latest.key);
	hook_lock();
	while (*link != surface)
		link = &(*link)->next;
	*link = surface->next;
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
		surface->next = surfaces;
		surfaces = surface;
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
start_stream(struct client_surface *surface, struct wl_resource *resource,
	     bool is_shm)
{
	uint32_t key = hook_new_stream(VPD_STREAM_CLIENT);
	char name[32];
	pid_t pid = 0;

	surface->latest = (struct client_frame){ .key = key, .number = -1 };
	surface->cpu_ns = 0;
	surface->has_size = false;
	for (size_t i = 0; i < CALLBACKS_MAX; i++)
		if (surface->callbacks[i].frame != UNCOMMITTED)
			surface->callbacks[i].id = 0;
	wl.client_get_credentials(surface->client, &pid, NULL, NULL);
	describe_process(key, pid);
	snprintf(name, sizeof(name), "wl_surface@%u",
		 wl.resource_get_id(resource));
	hook_emit_property(key, VPD_KEY_SURFACE, name);
	hook_emit_property(key, VPD_KEY_SURFACE_TYPE,
			   is_shm ? "shm" : "window");
	hook_emit_property(key, VPD_KEY_PLATFORM, "wayland");
	hook_emit_property(key, VPD_KEY_COMPOSITOR,
			   program_invocation_short_name);
	describe_number(key, VPD_KEY_COMPOSITOR_PID, getpid());
	/* A client on a socket pair shows the credentials of who made the pair.
	 */
	if (pid <= 0 || pid == getpid() || !hook_can_read_usage() ||
	    clock_getcpuclockid(pid, &surface->cpu_clock) != 0)
		surface->cpu_clock = 0;
}

static void
commit_buffer(struct client_surface *surface, struct client_buffer *buffer)
{
	int64_t cpu_ns = surface->cpu_clock && hook_can_read_usage()
				 ? clock_read_ns(surface->cpu_clock)
				 : 0;
	struct hook_row row;

	surface->latest.number++;
	buffer->held = buffer->latest = surface->latest;
	client_init_event(&row, surface->latest, VPD_CLIENT_COMMIT,
			  clock_now_ns());
	if (surface->cpu_ns != 0 && cpu_ns >= surface->cpu_ns)
		hook_row_add(&row, VPD_CPU, cpu_ns - surface->cpu_ns);
	surface->cpu_ns = cpu_ns;
	hook_emit_row(&row);
	if (buffer->shm && !surface->has_size) {
		surface->has_size = true;
		describe_number(surface->latest.key, VPD_KEY_WIDTH,
				buffer->width);
		describe_number(surface->latest.key, VPD_KEY_HEIGHT,
				buffer->height);
	}
}

static void
commit(struct client_surface *surface, struct wl_resource *resource)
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
	if (buffer && !hook_stream_is_current(surface->latest.key))
		start_stream(surface, resource, buffer->shm != NULL);
	if (buffer)
		commit_buffer(surface, buffer);
	for (size_t i = 0; i < CALLBACKS_MAX; i++)
		if (surface->callbacks[i].frame == UNCOMMITTED)
			surface->callbacks[i].frame = surface->latest.number;
}

static void
on_surface_request(const struct wl_logged_message *logged, const char *name)
{
	struct client_surface *surface = surface_of(logged->resource);

	if (!surface || surface->is_cursor)
		return;
	if (strcmp(name, "attach") == 0) {
		struct wl_resource *buffer = logged->arguments[0].object;

		surface->attached_id = buffer ? wl.resource_get_id(buffer) : 0;
	} else if (strcmp(name, "frame") == 0) {
		size_t at = surface->callbacks_asked++ % CALLBACKS_MAX;

		surface->callbacks[at].id = logged->arguments[0].new_id;
		surface->callbacks[at].frame = UNCOMMITTED;
	} else {
		commit(surface, logged->resource);
	}
}

static void
on_set_cursor(const struct wl_logged_message *logged, const char *name)
{
	struct wl_resource *resource = logged->arguments[1].object;
	struct client_surface *surface = resource ? surface_of(resource) : NULL;

	(void)name;
	if (surface)
		surface->is_cursor = true;
}

static void
on_callback_done(const struct wl_logged_message *logged, const char *name)
{
	const struct wl_client *client =
		wl.resource_get_client(logged->resource);
	uint32_t id = wl.resource_get_id(logged->resource);
	struct client_surface *surface;

	(void)name;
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
				client_emit_event(frame, VPD_CLIENT_CALLBACK);
		}
	}
}

static void
on_buffer_release(const struct wl_logged_message *logged, const char *name)
{
	(void)name;
	client_buffer_release(logged->resource);
}

static void
on_message(void *unused, int direction, const struct wl_logged_message *logged)
{
	static const struct {
		const char *interface;
		const char *message;
		void (*handle)(const struct wl_logged_message *logged,
			       const char *name);
	} handlers[] = {
		{ "wl_surface", "attach", on_surface_request },
		{ "wl_surface", "frame", on_surface_request },
		{ "wl_surface", "commit", on_surface_request },
		{ "wl_pointer", "set_cursor", on_set_cursor },
		{ "wl_callback", "done", on_callback_done },
		{ "wl_buffer", "release", on_buffer_release },
	};
	const char *name = logged->message->name;
	struct hook_visit visit;

	(void)unused;
	(void)direction;
	/* A cursor is named once, perhaps before the recorder comes. */
	if (!hook_is_recording() && strcmp(name, "set_cursor") != 0)
		return;
	for (size_t i = 0; compositor_is_observed && i < ARRAY_LENGTH(handlers);
	     i++) {
		if (strcmp(name, handlers[i].message) != 0 ||
		    strcmp(wl.resource_get_class(logged->resource),
			   handlers[i].interface) != 0 ||
		    !hook_enter(&visit))
			continue;
		hook_lock();
		handlers[i].handle(logged, name);
		hook_unlock();
		hook_leave(&visit);
	}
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

static void
stop_observing(void)
{
	compositor_is_observed = false;
}

static const struct hook_module compositor = { .after_fork = stop_observing };
HOOK_MODULE(compositor);
