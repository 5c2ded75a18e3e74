/* SPDX-License-Identifier: MIT */
/*
 * A DRM card and a framebuffer that take every call at once, on any socket. The
 * other end of that socket is the next descriptor, and sends the events.
 *
 * CRTCs are 10 and 20. Each has a primary plane, an overlay and a cursor plane,
 * numbered from it. A flip to buffer 13 fails.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/fb.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "capture/clock.h"

#define BUSY_BUFFER 13
#define POINTER(address) ((void *)(uintptr_t)(address))

enum property {
	TYPE = 1,
	FB_ID,
	CRTC_ID,
	CRTC_X,
};

static int
fail(int error)
{
	errno = error;
	return -1;
}

static uint32_t
crtc_of(uint32_t object)
{
	return object / 10 * 10;
}

static int
list_properties(struct drm_mode_obj_get_properties *object)
{
	static const uint64_t types[] = { 0, DRM_PLANE_TYPE_PRIMARY,
					  DRM_PLANE_TYPE_OVERLAY,
					  DRM_PLANE_TYPE_CURSOR };
	const uint64_t values[] = { types[object->obj_id % 10 % 4], 0,
				    crtc_of(object->obj_id), 0 };

	if (object->obj_id % 10 == 0)
		return fail(ENOENT);
	for (uint32_t i = 0; i < CRTC_X && i < object->count_props; i++) {
		((uint32_t *)POINTER(object->props_ptr))[i] = i + 1;
		((uint64_t *)POINTER(object->prop_values_ptr))[i] = values[i];
	}
	object->count_props = CRTC_X;
	return 0;
}

static int
name_property(struct drm_mode_get_property *property)
{
	static const char *const names[] = { "", "type", "FB_ID", "CRTC_ID",
					     "CRTC_X" };

	snprintf(property->name, sizeof(property->name), "%s",
		 names[property->prop_id]);
	return 0;
}

/* The sequence tells whose event it is. */
static int
send_event(int fd, uint32_t crtc, uint64_t user_data)
{
	const int64_t now_ns = clock_now_ns();
	const struct drm_event_vblank event = {
		.base = { DRM_EVENT_FLIP_COMPLETE, sizeof(event) },
		.user_data = user_data,
		.tv_sec = (uint32_t)(now_ns / NS_PER_S),
		.tv_usec = (uint32_t)(now_ns % NS_PER_S / NS_PER_US),
		.sequence = crtc,
		.crtc_id = crtc,
	};

	return write(fd + 1, &event, sizeof(event)) < 0 ? -1 : 0;
}

static int
flip(int fd, const struct drm_mode_crtc_page_flip *request)
{
	if (request->fb_id == BUSY_BUFFER)
		return fail(EBUSY);
	return send_event(fd, request->crtc_id, request->user_data);
}

/* The later CRTC's vblank comes first. libdrm sorts the objects. */
static int
commit(int fd, const struct drm_mode_atomic *request)
{
	const uint32_t *objects = POINTER(request->objs_ptr);
	uint32_t told = 0;

	for (uint32_t i = request->count_objs;
	     request->flags & DRM_MODE_PAGE_FLIP_EVENT && i-- > 0;) {
		if (crtc_of(objects[i]) != told)
			send_event(fd, crtc_of(objects[i]), request->user_data);
		told = crtc_of(objects[i]);
	}
	return 0;
}

int ioctl(int fd, unsigned long request, ...);

int
ioctl(int fd, unsigned long request, ...)
{
	int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, __func__);
	va_list rest;
	void *argument;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	switch ((uint32_t)request) {
	case DRM_IOCTL_MODE_OBJ_GETPROPERTIES:
		return list_properties(argument);
	case DRM_IOCTL_MODE_GETPROPERTY:
		return name_property(argument);
	case DRM_IOCTL_MODE_PAGE_FLIP:
		return flip(fd, argument);
	case DRM_IOCTL_MODE_ATOMIC:
		return commit(fd, argument);
	case DRM_IOCTL_MODE_SETPLANE:
	case DRM_IOCTL_MODE_CURSOR:
	case DRM_IOCTL_MODE_RMFB:
	case FBIOPAN_DISPLAY:
		return 0;
	default:
		return next(fd, request, argument);
	}
}
