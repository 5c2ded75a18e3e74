/* SPDX-License-Identifier: MIT */
/*
 * requests FORM
 *
 * A client that loads libwayland with dlopen(), and sends every request by one
 * form of wl_proxy_marshal. It connects twice. Each time its window gets 45
 * pictures and its border 2, among many commits that show none.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <wayland-client.h>

#include "tests/display/timing.h"
#include "tests/hook/check.h"

#define SIDE 16
#define BYTES (4 * SIDE * SIDE)
#define WORDS 6

static void *library;
static const char *form;
static struct wl_display *display;

#define CALL(function) ((__typeof__(&(function)))dlsym(library, #function))
#define INTERFACE(name)                                                        \
	((const struct wl_interface *)dlsym(library, #name "_interface"))

/* Unused arguments are 0, and every ABI passes a number as it does a word. */
#define SEND(proxy, opcode, made, ...)                                         \
	send_request(proxy, opcode, made, (intptr_t[WORDS]){ __VA_ARGS__ })
#define SPREAD(words) words[0], words[1], words[2], words[3], words[4], words[5]

static void *
send_request(void *proxy, uint32_t opcode, const struct wl_interface *made,
	     const intptr_t words[WORDS])
{
	union wl_argument array[WORDS];

	memcpy(array, words, sizeof(array));
	if (strcmp(form, "flags") == 0)
		return CALL(wl_proxy_marshal_flags)(proxy, opcode, made, 1, 0,
						    SPREAD(words));
	if (strcmp(form, "array-flags") == 0)
		return CALL(wl_proxy_marshal_array_flags)(proxy, opcode, made,
							  1, 0, array);
	if (strcmp(form, "versioned") == 0)
		return CALL(wl_proxy_marshal_array_constructor_versioned)(
			proxy, opcode, array, made, 1);
	if (made)
		return strcmp(form, "array") == 0
			       ? CALL(wl_proxy_marshal_array_constructor)(
					 proxy, opcode, array, made)
			       : CALL(wl_proxy_marshal_constructor)(
					 proxy, opcode, made, SPREAD(words));
	if (strcmp(form, "array") == 0)
		CALL(wl_proxy_marshal_array)(proxy, opcode, array);
	else
		CALL(wl_proxy_marshal)(proxy, opcode, SPREAD(words));
	return NULL;
}

static struct {
	void *compositor, *subcompositor, *shm, *seat;
} globals;
static void *buffer;

static void
add_global(void *data, struct wl_registry *registry, uint32_t name,
	   const char *interface, uint32_t version)
{
#define BIND(member)                                                           \
	if (strcmp(interface, "wl_" #member) == 0)                             \
	globals.member =                                                       \
		SEND(registry, WL_REGISTRY_BIND, INTERFACE(wl_##member), name, \
		     (intptr_t)interface, 1)
	BIND(compositor);
	BIND(subcompositor);
	BIND(shm);
	BIND(seat);
}

static void
connect_and_make_buffer(void)
{
	static struct wl_registry_listener listener = { .global = add_global };
	const int fd = memfd_create("pixels", MFD_CLOEXEC);
	void *pool;

	display = CALL(wl_display_connect)(NULL);
	CHECK(display && ftruncate(fd, BYTES) == 0);
	CALL(wl_proxy_add_listener)
	(SEND(display, WL_DISPLAY_GET_REGISTRY, INTERFACE(wl_registry), 0),
	 (void (**)(void)) & listener, NULL);
	CHECK(CALL(wl_display_roundtrip)(display) >= 0);
	pool = SEND(globals.shm, WL_SHM_CREATE_POOL, INTERFACE(wl_shm_pool), 0,
		    fd, BYTES);
	buffer = SEND(pool, WL_SHM_POOL_CREATE_BUFFER, INTERFACE(wl_buffer), 0,
		      0, SIDE, SIDE, 4 * SIDE, WL_SHM_FORMAT_XRGB8888);
	close(fd);
}

static void *
make_surface(void)
{
	return SEND(globals.compositor, WL_COMPOSITOR_CREATE_SURFACE,
		    INTERFACE(wl_surface), 0);
}

static void *
make_subsurface(void *surface, void *parent)
{
	return SEND(globals.subcompositor, WL_SUBCOMPOSITOR_GET_SUBSURFACE,
		    INTERFACE(wl_subsurface), 0, (intptr_t)surface,
		    (intptr_t)parent);
}

static void
commit(void *surface)
{
	SEND(surface, WL_SURFACE_COMMIT, NULL, 0);
}

static void *
show(void *surface)
{
	SEND(surface, WL_SURFACE_ATTACH, NULL, (intptr_t)buffer);
	commit(surface);
	return NULL;
}

/* As a Vulkan driver's own thread does. */
static void
show_through_wrapper(void *surface)
{
	void *wrapper = CALL(wl_proxy_create_wrapper)(surface);
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, show, wrapper) == 0);
	pthread_join(thread, NULL);
	CALL(wl_proxy_wrapper_destroy)(wrapper);
}

/* As an EGL driver does that commits after its swap has returned. */
static void
commit_behind_egl_window(void)
{
	void *egl = dlopen("libwayland-egl.so.1", RTLD_NOW);
	void *(*create)(void *, int, int) = dlsym(egl, "wl_egl_window_create");
	void (*destroy)(void *) = dlsym(egl, "wl_egl_window_destroy");
	void *surface = make_surface();
	void *window = create(surface, SIDE, SIDE);

	for (int frame = 0; frame < 7; frame++)
		show(surface);
	destroy(window);
}

static void
draw(void)
{
	void *window = make_surface();
	void *title = make_surface();
	void *border = make_surface();
	void *cursor = make_surface();

	make_subsurface(title, window);
	SEND(make_subsurface(border, window), WL_SUBSURFACE_SET_DESYNC, NULL,
	     0);
	show(cursor);
	SEND(SEND(globals.seat, WL_SEAT_GET_POINTER, INTERFACE(wl_pointer), 0),
	     WL_POINTER_SET_CURSOR, NULL, 0, (intptr_t)cursor);
	show(border);
	show_through_wrapper(window);
	for (int frame = 1; frame < 45; frame++) {
		burn_cpu(5 * NS_PER_MS);
		show(cursor);
		commit(window);
		show(title);
		if (frame < 40)
			show(window);
		else
			commit(window);
		CHECK(CALL(wl_display_roundtrip)(display) >= 0);
	}
	show(border);
	SEND(window, WL_SURFACE_ATTACH, NULL, 0);
	commit(window);
	commit_behind_egl_window();
	SEND(border, WL_SURFACE_DESTROY, NULL, 0);
	CHECK(CALL(wl_display_roundtrip)(display) >= 0);
}

int
main(int argc, char **argv)
{
	CHECK(argc == 2 && !dlsym(RTLD_DEFAULT, "wl_proxy_marshal_flags"));
	form = argv[1];
	library = dlopen("libwayland-client.so.0", RTLD_NOW);
	CHECK(library);
	for (int turn = 0; turn < 2; turn++) {
		connect_and_make_buffer();
		draw();
		CALL(wl_display_disconnect)(display);
	}
	return 0;
}
