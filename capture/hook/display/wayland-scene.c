/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/wayland-scene.h"

#include <stdlib.h>
#include <string.h>

#include "capture/hook/core/list.h"
#include "vpd/util.h"

/* The id of a parent that has gone may come again, and close a loop. */
#define MAX_DEPTH 16
#define NO_CHANGE ((struct scene_change){ SCENE_SAME, 0 })

/* A surface, or a buffer, which has no use for the later members. */
struct node {
	struct node *next;
	const void *connection;
	uint32_t id;
	struct scene_buffer buffer; /* a surface's last */
	bool is_attached;           /* a buffer waits for its commit */
	bool has_cached_part;       /* a subsurface's buffer does */
	bool is_cursor;
	const void *egl_window;
	uint32_t subsurface_id; /* 0 if it is none */
	uint32_t parent_id;
	bool is_synchronized;
};

static struct node *nodes;

/* A surface also goes by the id of its wl_subsurface. */
static struct node *
find_node(const void *connection, uint32_t id)
{
	struct node *node = id ? nodes : NULL;

	while (node && (node->connection != connection ||
			(node->id != id && node->subsurface_id != id)))
		node = node->next;
	return node;
}

static struct node *
ensure_node(const void *connection, uint32_t id)
{
	struct node *node = find_node(connection, id);

	if (!node && id && (node = calloc(1, sizeof(*node)))) {
		node->connection = connection;
		node->id = id;
		LIST_PUSH(nodes, node);
	}
	return node;
}

static void
remove_node(struct node *node)
{
	if (!node)
		return;
	LIST_UNLINK(nodes, node);
	free(node);
}

static struct scene_change
attach(const struct scene_request *request)
{
	const uint32_t buffer_id = wayland_id(request->arguments[0].object);
	const struct node *buffer = find_node(request->connection, buffer_id);
	struct node *surface = ensure_node(request->connection, request->id);

	if (surface)
		surface->is_attached = buffer_id != 0;
	if (surface && buffer_id != 0)
		surface->buffer =
			buffer ? buffer->buffer : (struct scene_buffer){ 0 };
	return NO_CHANGE;
}

/* It is, if it or any subsurface above it is set to be. */
static bool
is_synchronized(const struct node *surface)
{
	for (int depth = 0; surface && depth < MAX_DEPTH; depth++) {
		if (surface->is_synchronized)
			return true;
		surface = find_node(surface->connection, surface->parent_id);
	}
	return false;
}

static struct scene_change
commit(const struct scene_request *request)
{
	struct node *surface = find_node(request->connection, request->id);
	struct node *parent;

	if (!surface || !(surface->is_attached || surface->has_cached_part))
		return NO_CHANGE;
	surface->is_attached = surface->has_cached_part = false;
	if (surface->is_cursor || surface->egl_window)
		return NO_CHANGE;
	if (!is_synchronized(surface))
		return (struct scene_change){ SCENE_PICTURE, surface->id };
	parent = find_node(surface->connection, surface->parent_id);
	if (parent)
		parent->has_cached_part = true;
	return NO_CHANGE;
}

static struct scene_change
destroy_buffer(const struct scene_request *request)
{
	remove_node(find_node(request->connection, request->id));
	return NO_CHANGE;
}

static struct scene_change
destroy_surface(const struct scene_request *request)
{
	remove_node(find_node(request->connection, request->id));
	return (struct scene_change){ SCENE_SURFACE_GONE, request->id };
}

static struct scene_change
make_cursor(const struct scene_request *request, size_t argument)
{
	struct node *surface =
		ensure_node(request->connection,
			    wayland_id(request->arguments[argument].object));

	if (!surface || surface->is_cursor)
		return NO_CHANGE;
	surface->is_cursor = true;
	return (struct scene_change){ SCENE_CURSOR, surface->id };
}

static struct scene_change
set_cursor(const struct scene_request *request)
{
	return make_cursor(request, 1);
}

/* Its icon moves with the pointer. */
static struct scene_change
start_drag(const struct scene_request *request)
{
	return make_cursor(request, 2);
}

static struct scene_change
get_subsurface(const struct scene_request *request)
{
	struct node *surface = ensure_node(
		request->connection, wayland_id(request->arguments[1].object));
	const struct node *parent = ensure_node(
		request->connection, wayland_id(request->arguments[2].object));

	if (surface && parent) {
		surface->subsurface_id = request->new_id;
		surface->parent_id = parent->id;
		surface->is_synchronized = true;
	}
	return NO_CHANGE;
}

static struct scene_change
set_mode(const struct scene_request *request, bool synchronized)
{
	struct node *surface = find_node(request->connection, request->id);

	if (surface)
		surface->is_synchronized = synchronized;
	return NO_CHANGE;
}

static struct scene_change
set_sync(const struct scene_request *request)
{
	return set_mode(request, true);
}

static struct scene_change
set_desync(const struct scene_request *request)
{
	return set_mode(request, false);
}

static struct scene_change
destroy_subsurface(const struct scene_request *request)
{
	struct node *surface = find_node(request->connection, request->id);

	if (surface) {
		surface->subsurface_id = surface->parent_id = 0;
		surface->is_synchronized = false;
	}
	return NO_CHANGE;
}

static struct scene_change
make_buffer(const struct scene_request *request, size_t width_argument,
	    bool is_shm)
{
	const union wl_argument *sizes = &request->arguments[width_argument];
	struct node *node = ensure_node(request->connection, request->new_id);

	if (node)
		node->buffer = (struct scene_buffer){ sizes[0].number,
						      sizes[1].number, is_shm };
	return NO_CHANGE;
}

static struct scene_change
make_shm_buffer(const struct scene_request *request)
{
	return make_buffer(request, 2, true);
}

static struct scene_change
make_dma_buffer(const struct scene_request *request)
{
	return make_buffer(request, 1, false);
}

const struct scene_rule *
scene_rule_for(const struct wl_interface *interface,
	       const struct wl_message *message)
{
	static const struct scene_rule rules[] = {
		{ "wl_surface", "attach", attach, false },
		{ "wl_surface", "commit", commit, false },
		{ "wl_surface", "destroy", destroy_surface, false },
		{ "wl_pointer", "set_cursor", set_cursor, false },
		{ "zwp_tablet_tool_v2", "set_cursor", set_cursor, false },
		{ "wl_data_device", "start_drag", start_drag, false },
		{ "wl_subcompositor", "get_subsurface", get_subsurface, true },
		{ "wl_subsurface", "set_sync", set_sync, false },
		{ "wl_subsurface", "set_desync", set_desync, false },
		{ "wl_subsurface", "destroy", destroy_subsurface, false },
		{ "wl_shm_pool", "create_buffer", make_shm_buffer, true },
		{ "zwp_linux_buffer_params_v1", "create_immed", make_dma_buffer,
		  true },
		{ "wl_buffer", "destroy", destroy_buffer, false },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
		if (strcmp(message->name, rules[i].request) == 0 &&
		    strcmp(interface->name, rules[i].interface) == 0)
			return &rules[i];
	return NULL;
}

void
scene_add_egl_window(const void *connection, uint32_t id, const void *window)
{
	struct node *surface = ensure_node(connection, id);

	if (surface)
		surface->egl_window = window;
}

void
scene_end_egl_window(const void *window)
{
	for (struct node *node = nodes; node; node = node->next)
		if (node->egl_window == window)
			node->egl_window = NULL;
}

struct scene_buffer
scene_buffer_of(const void *connection, uint32_t surface_id)
{
	const struct node *surface = find_node(connection, surface_id);

	return surface ? surface->buffer : (struct scene_buffer){ 0 };
}

void
scene_end_connection(const void *connection)
{
	for (struct node *node = nodes, *next; node; node = next) {
		next = node->next;
		if (node->connection == connection)
			remove_node(node);
	}
}
