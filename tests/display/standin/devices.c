/* SPDX-License-Identifier: MIT */
/* The kernel's side: a framebuffer, a DRM card and sync files. */
#include <drm.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fb.h>
#include <linux/sync_file.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "tests/display/standin/internal.h"

#define CRTC_ID 31
#define MAX_FENCE_FD 1024
#define BLANKING 160 /* pixels a line, and lines a frame */

static int framebuffer_fd = -1;
static int card_fd = -1;
static int64_t fence_done_ns[MAX_FENCE_FD];
static struct swapped_frame back_buffer;
static struct drm_event_vblank pending_event;

int
standin_framebuffer(void)
{
	if (framebuffer_fd < 0)
		framebuffer_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	return framebuffer_fd;
}

int
standin_card(void)
{
	if (card_fd < 0)
		card_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return card_fd;
}

void
device_set_back_buffer(const struct swapped_frame *frame)
{
	back_buffer = *frame;
}

static void
make_readable_at(int timer_fd, int64_t time_ns)
{
	const struct itimerspec when = { .it_value =
						 timespec_from_ns(time_ns) };

	timerfd_settime(timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

int
device_open_fence(int64_t done_ns)
{
	const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (fd >= 0 && fd < MAX_FENCE_FD) {
		fence_done_ns[fd] = done_ns;
		make_readable_at(fd, done_ns);
	}
	return fd;
}

static int
fail(int error)
{
	errno = error;
	return -1;
}

static int
describe_fence(int64_t done_ns, struct sync_file_info *info)
{
	info->status = clock_now_ns() >= done_ns;
	if (info->num_fences)
		*(struct sync_fence_info *)(uintptr_t)info->sync_fence_info =
			(struct sync_fence_info){
				.status = info->status,
				.timestamp_ns =
					info->status ? (uint64_t)done_ns : 0,
			};
	info->num_fences = 1;
	return 0;
}

static int
describe_screen(struct fb_var_screeninfo *screen)
{
	/* The mode is a panel's, whatever the size of what Mesa draws. */
	const uint32_t width = 800;
	const uint32_t height = 480;
	const double pixels = (width + BLANKING) * (height + BLANKING);

	*screen = (struct fb_var_screeninfo){
		.xres = width,
		.yres = height,
		.xres_virtual = width,
		.yres_virtual = height * (uint32_t)settings()->buffers,
		.bits_per_pixel = 32,
		.pixclock = (uint32_t)(1e12 / settings()->mode_hz / pixels),
		.left_margin = BLANKING / 2,
		.right_margin = BLANKING / 4,
		.hsync_len = BLANKING / 4,
		.upper_margin = BLANKING / 4,
		.lower_margin = BLANKING / 2,
		.vsync_len = BLANKING / 4,
	};
	return 0;
}

/* The i.MX6 waits for the previous flip, DRM's emulation for this one. */
static int
pan(void)
{
	panel_wait(sleep_until, panel_last_shown_ns());

	const int64_t shown_ns = panel_queue(&back_buffer);
	if (settings()->blocks_on_own_flip)
		panel_wait(sleep_until, shown_ns);
	return 0;
}

static int
framebuffer_ioctl(uint32_t request, void *argument)
{
	switch (request) {
	case FBIOGET_VSCREENINFO:
		return describe_screen(argument);
	case FBIOPAN_DISPLAY:
		return pan();
	case FBIO_WAITFORVSYNC:
		panel_wait(sleep_until, panel_vblank_after(clock_now_ns()));
		return 0;
	default:
		return fail(ENOTTY);
	}
}

static int
flip(uint32_t flags, uint64_t user_data)
{
	if (clock_now_ns() < panel_last_shown_ns())
		return fail(EBUSY);

	const int64_t shown_ns = panel_queue(&back_buffer);
	if (!(flags & DRM_MODE_PAGE_FLIP_EVENT))
		return 0;
	pending_event = (struct drm_event_vblank){
		.base = { DRM_EVENT_FLIP_COMPLETE, sizeof(pending_event) },
		.user_data = user_data,
		.tv_sec = (uint32_t)(shown_ns / NS_PER_S),
		.tv_usec = (uint32_t)(shown_ns % NS_PER_S / NS_PER_US),
		.sequence = (uint32_t)panel_sequence(shown_ns),
		.crtc_id = CRTC_ID,
	};
	make_readable_at(card_fd, shown_ns);
	return 0;
}

static int
wait_for_next_vblank(union drm_wait_vblank *wait)
{
	const int64_t vblank_ns = panel_vblank_after(clock_now_ns());

	panel_wait(sleep_until, vblank_ns);
	wait->reply.sequence = (uint32_t)panel_sequence(vblank_ns);
	wait->reply.tval_sec = (long)(vblank_ns / NS_PER_S);
	wait->reply.tval_usec = (long)(vblank_ns % NS_PER_S / NS_PER_US);
	return 0;
}

static int
card_ioctl(uint32_t request, void *argument)
{
	const struct drm_mode_crtc_page_flip *legacy = argument;
	const struct drm_mode_atomic *atomic = argument;

	switch (request) {
	case DRM_IOCTL_MODE_PAGE_FLIP:
		return flip(legacy->flags, legacy->user_data);
	case DRM_IOCTL_MODE_ATOMIC:
		if (atomic->flags & DRM_MODE_ATOMIC_TEST_ONLY)
			return 0;
		return flip(atomic->flags, atomic->user_data);
	case DRM_IOCTL_WAIT_VBLANK:
		return wait_for_next_vblank(argument);
	default:
		return fail(ENOTTY);
	}
}

int
ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);

	if (fd >= 0 && fd == framebuffer_fd)
		return framebuffer_ioctl((uint32_t)request, argument);
	if (fd >= 0 && fd == card_fd)
		return card_ioctl((uint32_t)request, argument);
	if ((uint32_t)request == SYNC_IOC_FILE_INFO && fd >= 0 &&
	    fd < MAX_FENCE_FD && fence_done_ns[fd])
		return describe_fence(fence_done_ns[fd], argument);
	return NEXT(ioctl)(fd, request, argument);
}

ssize_t
read(int fd, void *buffer, size_t size)
{
	uint64_t expirations;

	if (fd < 0 || fd != card_fd)
		return NEXT(read)(fd, buffer, size);
	if (size < sizeof(pending_event))
		return 0;
	if (NEXT(read)(fd, &expirations, sizeof(expirations)) < 0)
		return -1;
	/* A thread of its own does nothing but wait for this. */
	if (gettid() != getpid())
		panel_note_waking(panel_last_shown_ns());
	memcpy(buffer, &pending_event, sizeof(pending_event));
	return sizeof(pending_event);
}
