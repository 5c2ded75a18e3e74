/* SPDX-License-Identifier: MIT */
/*
 * Pans and page flips as a drawing API, for a program that fills the display's
 * buffers in any way but EGL's swap. The ioctl is the swap, and display/ sees
 * it as it would inside any other. A surface is a framebuffer, a CRTC, or a
 * plane that is set by itself, as for a video.
 */
#include "capture/hook/apis/flips.h"

#include <linux/fb.h>
#include <stdatomic.h>
#include <stdio.h>

#include "capture/drm/abi.h"
#include "capture/hook/core/rejoin.h"
#include "capture/hook/core/surface.h"
#include "capture/hook/display/kms.h"

#define FRAMEBUFFER_HANDLE 1
#define OFFSET_PLACES 64

static atomic_bool belong_to_egl;

/* By descriptor; those that share a place would be far apart. */
static atomic_uint pan_offsets[OFFSET_PLACES];

void
flips_leave_to_egl(void)
{
	atomic_store_explicit(&belong_to_egl, true, memory_order_relaxed);
}

static void
locate_framebuffer(struct hook_surface *surface)
{
	surface->platform = HOOK_PLATFORM_FBDEV;
}

static void
locate_kms(struct hook_surface *surface)
{
	surface->platform = HOOK_PLATFORM_KMS;
}

static const struct drawing_api pan_api = { .locate = locate_framebuffer };
static const struct drawing_api kms_api = { .locate = locate_kms };

static struct surface_name
name_of(const struct hook_ioctl *call, uint32_t handle)
{
	return (struct surface_name){
		call->request == FBIOPAN_DISPLAY ? &pan_api : &kms_api,
		(void *)(intptr_t)call->fd, (void *)(uintptr_t)handle
	};
}

static void
describe(const struct hook_ioctl *call, const struct hook_surface *surface)
{
	const struct fb_var_screeninfo *pan = call->argument;
	const struct abi_drm_set_plane *set = call->argument;
	struct abi_drm_crtc crtc = {
		.id = (uint32_t)(uintptr_t)surface->handle
	};
	char name[24] = "framebuffer";
	uint32_t width, height;

	if (call->request == FBIOPAN_DISPLAY) {
		width = pan->xres;
		height = pan->yres;
	} else if (call->request == ABI_DRM_SET_PLANE) {
		snprintf(name, sizeof(name), "plane %u", set->plane);
		width = set->width;
		height = set->height;
	} else {
		snprintf(name, sizeof(name), "CRTC %u", crtc.id);
		hook_real_ioctl(call->fd, ABI_DRM_GET_CRTC, &crtc);
		width = crtc.mode.horizontal.visible;
		height = crtc.mode.vertical.visible;
	}
	hook_emit_property(surface->key, VPD_KEY_SURFACE, name);
	if (width == 0 || height == 0)
		return;
	describe_number(surface->key, VPD_KEY_WIDTH, (int)width);
	describe_number(surface->key, VPD_KEY_HEIGHT, (int)height);
}

static void
end_swap(const struct swap *swap, const struct hook_ioctl *call)
{
	if (call->result == 0 && swap->surface &&
	    swap->surface->public.frame == 0)
		HOOK_VISIT(describe(call, &swap->surface->public));
	frame_end_swap(swap, call->result == 0);
}

static uint32_t
offset_of(const struct fb_var_screeninfo *pan)
{
	return pan->yoffset << 16 | pan->xoffset;
}

/* The output of this change, if it is the first new picture there; or 0. */
static uint32_t
output_to_swap(const struct plane_changes *changes, size_t at)
{
	const struct plane_change *change = &changes->list[at];

	for (size_t i = 0; i < at; i++)
		if (changes->list[i].is_new_picture &&
		    changes->list[i].output == change->output)
			return 0;
	return change->is_new_picture ? change->output : 0;
}

/* Many programs with one buffer pan to it once, as they start. */
static uint32_t
find_picture(struct flip *flip, const struct hook_ioctl *call)
{
	uint32_t handle = 0;

	if (call->request == FBIOPAN_DISPLAY)
		return offset_of(call->argument) !=
				       pan_offsets[call->fd % OFFSET_PLACES]
			       ? FRAMEBUFFER_HANDLE
			       : 0;
	if (call->request != ABI_DRM_REMOVE_FRAMEBUFFER)
		HOOK_VISIT(planes_read_call(call, &flip->changes));
	for (size_t i = 0; handle == 0 && i < flip->changes.count; i++)
		handle = output_to_swap(&flip->changes, i);
	return handle;
}

/* EGL may flip on any thread. Beside it, another may play a video on a plane.
 */
static bool
is_ours(uint32_t request)
{
	switch (request) {
	case FBIOPAN_DISPLAY:
	case ABI_DRM_PAGE_FLIP:
	case ABI_DRM_ATOMIC:
		return !belong_to_egl;
	case ABI_DRM_SET_PLANE:
	case ABI_DRM_REMOVE_FRAMEBUFFER:
		return !belong_to_egl || !hook_thread.bound;
	default:
		return false;
	}
}

bool
flip_begin(struct flip *flip, const struct hook_ioctl *call)
{
	uint32_t handle;

	if (!is_ours(call->request) || call->fd < 0 || !call->argument ||
	    hook_in_swap() || hook_modes() & HOOK_MODE_FINISH_FRAMES ||
	    !rejoin_before_swap())
		return false;
	flip->changes.count = 0;
	handle = find_picture(flip, call);
	flip->is_swap = handle != 0 &&
			frame_begin_swap(&flip->swap, name_of(call, handle),
					 SURFACE_WINDOW);
	return true;
}

/* A thread is in one swap at a time, so each other output's comes afterwards.
 */
static void
swap_other_outputs(const struct flip *flip, struct hook_ioctl *call)
{
	size_t outputs = 0;

	for (size_t i = 0; i < flip->changes.count; i++) {
		const uint32_t output = output_to_swap(&flip->changes, i);
		struct swap swap;

		if (output == 0 || outputs++ == 0 ||
		    !frame_begin_swap(&swap, name_of(call, output),
				      SURFACE_WINDOW))
			continue;
		HOOK_VISIT(kms_share_commit(call));
		end_swap(&swap, call);
	}
}

/* A player that takes its last picture off the screen has not frozen. */
static void
note_success(const struct flip *flip, const struct hook_ioctl *call)
{
	const struct abi_drm_set_plane *set = call->argument;
	const uint32_t *removed = call->argument;
	uint32_t ended = 0;

	if (call->request == FBIOPAN_DISPLAY)
		pan_offsets[call->fd % OFFSET_PLACES] =
			offset_of(call->argument);
	else if (call->request == ABI_DRM_REMOVE_FRAMEBUFFER)
		ended = planes_remove_buffer(call->fd, *removed);
	else
		planes_apply(call->fd, &flip->changes);
	if (call->request == ABI_DRM_SET_PLANE && set->framebuffer == 0)
		ended = set->plane;
	if (ended != 0)
		surfaces_end(name_of(call, ended));
}

void
flip_end(const struct flip *flip, struct hook_ioctl *call)
{
	if (flip->is_swap)
		end_swap(&flip->swap, call);
	if (call->result != 0)
		return;
	swap_other_outputs(flip, call);
	HOOK_VISIT(note_success(flip, call));
}
