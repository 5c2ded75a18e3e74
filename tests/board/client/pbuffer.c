// SPDX-License-Identifier: MIT
/* Draws off-screen or not at all, paced by a timer, the GPU or the framebuffer.
 */
#include <GLES2/gl2.h>
#include <fcntl.h>
#include <linux/fb.h>
#include <sys/ioctl.h>

#include "capture/clock.h"
#include "tests/board/client/client.h"

#include <EGL/eglext.h>

static int framebuffer;
static struct fb_var_screeninfo screen;
static int64_t due_ns;

static void
open_offscreen(void)
{
	gl_open(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
}

static void
present_offscreen(void)
{
	struct timespec due;

	glFlush();
	gl_swap();
	due_ns = MAX(due_ns + timer_period_ns(), clock_now_ns());
	due = timespec_from_ns(due_ns);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

/* Mesa waits on a fence for the one, and on a buffer for the other. */
static void
present_waiting(void)
{
	static bool reads_back;
	uint8_t pixel[4];

	if (reads_back)
		glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
	else
		glFinish();
	reads_back = !reads_back;
	gl_swap();
}

static void
open_framebuffer(void)
{
	framebuffer = open("/dev/fb0", O_RDWR | O_CLOEXEC);
	require(ioctl(framebuffer, FBIOGET_VSCREENINFO, &screen) == 0,
		"open /dev/fb0");
}

static void
pan(void)
{
	screen.yoffset = screen.yoffset == 0 ? screen.yres : 0;
	require(ioctl(framebuffer, FBIOPAN_DISPLAY, &screen) == 0, "pan");
	log_shown(clock_now_ns());
}

static void
open_fbdev(void)
{
	open_framebuffer();
	open_offscreen();
}

/* Mesa has no EGL for a framebuffer, so the program pans for itself. */
static void
present_fbdev(void)
{
	glFlush();
	gl_swap();
	pan();
}

const struct backend offscreen_backend = { "offscreen", true, open_offscreen,
					   present_offscreen };
const struct backend waiting_backend = { "waiting", true, open_offscreen,
					 present_waiting };
const struct backend fbdev_backend = { "fbdev", true, open_fbdev,
				       present_fbdev };
const struct backend pan_backend = { "pan", false, open_framebuffer, pan };
