/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "capture/clock.h"
#include "capture/hook/compositor/compositor.h"
#include "capture/hook/core/list.h"
#include "capture/hook/loading/interpose.h"

static struct client_buffer *buffers;

static void
unlink_buffer(const struct client_buffer *buffer)
{
	hook_lock();
	LIST_UNLINK(buffers, buffer);
	hook_unlock();
}

static void
forget_buffer(struct wl_listener *listener, void *resource)
{
	struct client_buffer *buffer = (struct client_buffer *)listener;

	(void)resource;
	HOOK_VISIT(unlink_buffer(buffer));
	wl.list_remove(listener->link);
	free(buffer);
}

struct client_buffer *
client_buffer_of(struct wl_resource *resource)
{
	struct client_buffer *buffer = (void *)wl.resource_get_destroy_listener(
		resource, forget_buffer);

	if (buffer)
		return buffer;
	buffer = wl_attach_state(resource, sizeof(*buffer), forget_buffer);
	if (!buffer)
		return NULL;
	LIST_PUSH(buffers, buffer);
	buffer->shm = wl.shm_buffer_get(resource);
	if (buffer->shm) {
		buffer->width = wl.shm_buffer_get_width(buffer->shm);
		buffer->height = wl.shm_buffer_get_height(buffer->shm);
		buffer->size = (size_t)wl.shm_buffer_get_stride(buffer->shm) *
			       (size_t)buffer->height;
	}
	return buffer;
}

void
client_init_event(struct hook_row *row, struct client_frame frame,
		  enum vpd_client_event kind, int64_t time_ns)
{
	hook_row_init(row, VPD_TABLE_CLIENT_EVENTS, frame.key, time_ns);
	hook_row_add(row, VPD_KIND, kind);
	hook_row_add(row, VPD_FRAME, frame.number);
}

void
client_emit_event(struct client_frame frame, enum vpd_client_event kind,
		  bool is_for_picture)
{
	struct hook_row row;

	if (frame.key == 0)
		return;
	client_init_event(&row, frame, kind, clock_now_ns());
	if (!is_for_picture)
		hook_row_add(&row, VPD_FLAGS, VPD_CLIENT_NO_PICTURE);
	hook_emit_row(&row);
}

void
client_buffer_release(struct wl_resource *resource)
{
	struct client_buffer *buffer = (void *)wl.resource_get_destroy_listener(
		resource, forget_buffer);

	if (!buffer)
		return;
	client_emit_event(buffer->held, VPD_CLIENT_RELEASE, true);
	buffer->held.key = 0;
}

static void
note_fetch(const struct wl_shm_buffer *shm, const void *pixels)
{
	static uint64_t fetches;

	hook_lock();
	for (struct client_buffer *buffer = buffers; buffer;
	     buffer = buffer->next) {
		if (buffer->shm == shm) {
			buffer->pixels = pixels;
			buffer->fetch_order = ++fetches;
		}
	}
	hook_unlock();
}

INTERPOSE("wl_shm_buffer_get_data", void *, hooked_wl_shm_buffer_get_data,
	  (struct wl_shm_buffer * shm))
{
	void *pixels = next_hooked_wl_shm_buffer_get_data()(shm);

	if (compositor_is_observed && hook_is_recording())
		HOOK_VISIT(note_fetch(shm, pixels));
	return pixels;
}

/* Qt uploads a converted copy, which only its size gives away. */
static struct client_buffer *
source_of(const struct gl_image *image)
{
	struct client_buffer *alike = NULL;
	struct client_buffer *buffer;

	for (buffer = buffers; buffer; buffer = buffer->next) {
		if (buffer->pixels &&
		    (uintptr_t)image->pixels - (uintptr_t)buffer->pixels <
			    buffer->size)
			return buffer;
		if (buffer->fetch_order != 0 && buffer->held.key != 0 &&
		    buffer->width == image->width &&
		    buffer->height == image->height &&
		    (!alike || buffer->fetch_order < alike->fetch_order))
			alike = buffer;
	}
	return alike;
}

void
compositor_charge_upload(const struct gl_image *image, int64_t end_ns,
			 int64_t length_ns)
{
	struct client_buffer *buffer;
	struct hook_row row;

	if (!compositor_is_observed)
		return;
	hook_lock();
	buffer = source_of(image);
	if (buffer) {
		buffer->fetch_order = 0;
		client_init_event(&row, buffer->latest, VPD_CLIENT_UPLOAD,
				  end_ns);
		hook_row_add(&row, VPD_ELAPSED, length_ns);
		hook_row_add(&row, VPD_UPLOAD_BYTES, image->bytes);
		hook_emit_row(&row);
	}
	hook_unlock();
}
