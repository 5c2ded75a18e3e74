/* SPDX-License-Identifier: MIT */
/*
 * A plane shows a new picture when it gets another buffer. A compositor also
 * commits the one that is shown, to move the cursor or to hear of a vblank. But
 * a program that only ever has one draws in place, and commits each picture.
 *
 *   buffers   A  B  A  A  A  B        A  A  A  A
 *   pictures  ^  ^  ^        ^        ^  ^  ^  ^
 */
#include "capture/hook/display/planes.h"

#include <string.h>

#include "capture/drm/abi.h"
#include "vpd/util.h"

#define OBJECTS_MAX 128
#define PROPERTIES_MAX 64

/* A plane, or any other object that a call names. */
struct plane {
	int fd;
	uint32_t id; /* 0 for a free place */
	bool is_cursor;
	uint32_t buffer_property, crtc_property; /* 0 if it has none */
	uint32_t output;
	uint32_t buffer;
};

/* Under hook_lock(). The oldest gives way. */
static struct plane planes[OBJECTS_MAX];
static unsigned int next_place;
static bool has_alternated;

static struct plane *
find_plane(int fd, uint32_t id)
{
	for (size_t i = 0; i < MIN(next_place, OBJECTS_MAX); i++)
		if (planes[i].id == id && planes[i].fd == fd)
			return &planes[i];
	return NULL;
}

static bool
is_named(const struct abi_drm_property *property, const char *name)
{
	return strncmp(property->name, name, sizeof(property->name)) == 0;
}

/* Each driver numbers its properties in its own way. Fails for a CRTC. */
static void
ask_kernel(struct plane *plane)
{
	uint32_t ids[PROPERTIES_MAX];
	uint64_t values[PROPERTIES_MAX];
	struct abi_drm_object_properties object = {
		.ids = (uintptr_t)ids,
		.values = (uintptr_t)values,
		.count = PROPERTIES_MAX,
		.object = plane->id,
		.object_type = ABI_OBJECT_PLANE,
	};

	if (hook_real_ioctl(plane->fd, ABI_DRM_GET_PROPERTIES, &object) != 0)
		return;
	for (size_t i = 0; i < MIN(object.count, PROPERTIES_MAX); i++) {
		struct abi_drm_property property = { .id = ids[i] };

		hook_real_ioctl(plane->fd, ABI_DRM_GET_PROPERTY, &property);
		if (is_named(&property, "type")) {
			plane->is_cursor = values[i] == ABI_PLANE_CURSOR;
		} else if (is_named(&property, "FB_ID")) {
			plane->buffer_property = ids[i];
		} else if (is_named(&property, "CRTC_ID")) {
			plane->crtc_property = ids[i];
			plane->output = (uint32_t)values[i];
		}
	}
}

/* Returns with the lock held, which it gives up while it asks the kernel. */
static const struct plane *
learn_locked(int fd, uint32_t id)
{
	struct plane learned = { .fd = fd, .id = id };
	struct plane *plane = find_plane(fd, id);

	if (plane)
		return plane;
	hook_unlock();
	ask_kernel(&learned);
	hook_lock();
	plane = &planes[next_place++ % OBJECTS_MAX];
	*plane = learned;
	return plane;
}

static void
add_change(struct plane_changes *changes, const struct plane *plane,
	   uint32_t output, uint32_t buffer)
{
	if (plane->is_cursor || changes->count == PLANE_CHANGES_MAX)
		return;
	changes->list[changes->count++] = (struct plane_change){
		.plane = plane->id,
		.output = output,
		.buffer = buffer,
		.is_new_picture = buffer != 0 && output != 0 &&
				  (buffer != plane->buffer || !has_alternated),
	};
}

/* The properties of all objects lie in one list. */
static void
read_commit(int fd, const struct abi_drm_atomic *commit,
	    struct plane_changes *changes)
{
	const uint32_t *objects = (const void *)(uintptr_t)commit->objects;
	const uint32_t *counts = (const void *)(uintptr_t)commit->counts;
	const uint32_t *ids = (const void *)(uintptr_t)commit->properties;
	const uint64_t *values = (const void *)(uintptr_t)commit->values;

	if (commit->flags & ABI_ATOMIC_TEST_ONLY || !objects || !counts ||
	    !ids || !values)
		return;
	for (uint32_t i = 0; i < commit->object_count; i++) {
		const struct plane *plane = learn_locked(fd, objects[i]);
		const uint64_t *buffer = NULL;
		uint32_t crtc = plane->output;

		for (uint32_t n = 0; n < counts[i]; n++, ids++, values++) {
			if (*ids == plane->buffer_property)
				buffer = values;
			else if (*ids == plane->crtc_property)
				crtc = (uint32_t)*values;
		}
		if (buffer)
			add_change(changes, plane, crtc, (uint32_t)*buffer);
	}
}

void
planes_read_call(const struct hook_ioctl *call, struct plane_changes *changes)
{
	const struct abi_drm_page_flip *flip = call->argument;
	const struct abi_drm_set_plane *set = call->argument;

	changes->count = 0;
	hook_lock();
	if (call->request == ABI_DRM_PAGE_FLIP)
		add_change(changes, learn_locked(call->fd, flip->crtc),
			   flip->crtc, flip->framebuffer);
	else if (call->request == ABI_DRM_SET_PLANE)
		add_change(changes, learn_locked(call->fd, set->plane),
			   set->plane, set->framebuffer);
	else
		read_commit(call->fd, call->argument, changes);
	hook_unlock();
}

void
planes_apply(int fd, const struct plane_changes *changes)
{
	hook_lock();
	for (size_t i = 0; i < changes->count; i++) {
		const struct plane_change *change = &changes->list[i];
		struct plane *plane = find_plane(fd, change->plane);

		if (!plane)
			continue;
		has_alternated |= change->buffer != 0 && plane->buffer != 0 &&
				  change->buffer != plane->buffer;
		plane->output = change->output;
		plane->buffer = change->buffer;
	}
	hook_unlock();
}

uint32_t
planes_remove_buffer(int fd, uint32_t buffer)
{
	uint32_t output = 0;

	hook_lock();
	for (size_t i = 0; buffer != 0 && i < OBJECTS_MAX; i++) {
		if (planes[i].fd == fd && planes[i].buffer == buffer) {
			planes[i].buffer = 0;
			output = planes[i].output;
		}
	}
	for (size_t i = 0; output != 0 && i < OBJECTS_MAX; i++)
		if (planes[i].fd == fd && planes[i].output == output &&
		    planes[i].buffer != 0)
			output = 0;
	hook_unlock();
	return output;
}

/* Calls go unread between two recorders. */
static void
forget_planes(void)
{
	memset(planes, 0, sizeof(planes));
	next_place = 0;
}

static const struct hook_module planes_module = {
	.recorder_changed = forget_planes,
};
HOOK_MODULE(planes_module);
