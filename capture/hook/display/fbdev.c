/* SPDX-License-Identifier: MIT */
/*
 * Watches the framebuffer calls of the application and of its EGL. It makes
 * none itself: on an i.MX6 each takes a lock that the application's pan needs.
 */
#include <linux/fb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "capture/clock.h"
#include "capture/hook/display/scanout.h"

#define PS_PER_S 1e12
#define MILLI 1000U
#define MAX_MODE_HZ 1000.0
#define MAX_BUFFERS 8U

enum {
	START_NS,
	KEY,
	FRAME
};

static atomic_uint mode_millihertz;
static atomic_uint buffer_count;

static void
note_mode(const struct fb_var_screeninfo *mode)
{
	const double width = (double)mode->xres + mode->left_margin +
			     mode->right_margin + mode->hsync_len;
	const double height = (double)mode->yres + mode->upper_margin +
			      mode->lower_margin + mode->vsync_len;
	double frame_ps = width * height * mode->pixclock;

	if (mode->yres != 0)
		buffer_count = mode->yres_virtual / mode->yres;
	if (mode->vmode & FB_VMODE_INTERLACED)
		frame_ps /= 2;
	if (mode->vmode & FB_VMODE_DOUBLE)
		frame_ps *= 2;
	/* DRM's emulation gives a pixel clock of 0. */
	if (frame_ps > PS_PER_S / MAX_MODE_HZ)
		mode_millihertz =
			(unsigned int)(MILLI * PS_PER_S / frame_ps + 0.5);
}

static void
describe_mode(struct hook_surface *surface, int64_t now_ns)
{
	const unsigned int millihertz = mode_millihertz;
	char text[16];

	(void)now_ns;
	if (surface->frame != 0 || millihertz == 0 || !surface->is_window ||
	    surface->platform == HOOK_PLATFORM_WAYLAND)
		return;
	/* Whole numbers, since the application's locale may have a comma. */
	snprintf(text, sizeof(text), "%u.%03u", millihertz / MILLI,
		 millihertz % MILLI);
	hook_emit_property(surface->key, VPD_KEY_MODE_HZ, text);
}

static struct scanout_frame
take_panned_frame(void)
{
	const unsigned int buffers = buffer_count;

	if (hook_current_surface())
		return scanout_take_newest();
	return scanout_take_oldest(buffers != 0 ? buffers : MAX_BUFFERS);
}

static bool
before_ioctl(struct hook_ioctl *call)
{
	struct scanout_frame shown;

	switch (call->request) {
	case FBIOGET_VSCREENINFO:
	case FBIOPUT_VSCREENINFO:
		return true;
	case FBIOPAN_DISPLAY:
		shown = take_panned_frame();
		break;
	case FBIO_WAITFORVSYNC:
		shown = scanout_surface();
		break;
	default:
		return false;
	}
	call->scratch[KEY] = shown.key;
	call->scratch[FRAME] = shown.frame;
	/* The swap is timed already, and a clock read is a system call. */
	call->scratch[START_NS] = hook_in_swap() ? 0 : clock_now_ns();
	return true;
}

static void
after_ioctl(struct hook_ioctl *call)
{
	const struct scanout_frame shown = { (uint32_t)call->scratch[KEY],
					     call->scratch[FRAME] };
	const int64_t start_ns = call->scratch[START_NS];
	int64_t end_ns;

	if (call->result != 0)
		return;
	if (call->request == FBIOGET_VSCREENINFO ||
	    call->request == FBIOPUT_VSCREENINFO) {
		if (call->argument)
			note_mode(call->argument);
		return;
	}
	end_ns = clock_now_ns();
	if (start_ns != 0)
		hook_account_wait(HOOK_WAIT_DISPLAY, end_ns - start_ns);
	scanout_emit_call(shown,
			  call->request == FBIOPAN_DISPLAY
				  ? VPD_CALL_PAN
				  : VPD_CALL_WAIT_FOR_VSYNC,
			  start_ns, end_ns);
}

static const struct hook_module fbdev_module = {
	.after_swap = describe_mode,
	.before_ioctl = before_ioctl,
	.after_ioctl = after_ioctl,
};
HOOK_MODULE(fbdev_module);
