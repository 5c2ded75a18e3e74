/* SPDX-License-Identifier: MIT */
/*
 * A KMS screen has a new frame when a plane has another framebuffer. The kernel
 * tells that from the commit on, and the next vblank shows it.
 *
 *   vblanks   |            |            |            |
 *   commits     A            B                      A
 *   looks                 ^            ^           ^ ^
 *
 * The look comes just before the vblank, since the next commit may follow that
 * at once. If it finds nothing new, another at the vblank finds a late commit.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/drm/card.h"
#include "capture/drm/framebuffer.h"
#include "capture/screen/screen.h"
#include "capture/source-runner.h"

#define LEAD_NS NS_PER_MS
/* No program draws and commits its next frame this soon after a vblank. */
#define IN_TIME_NS (500 * NS_PER_US)
#define MAX_CARD_PLANES 64U

struct vblank {
	uint32_t number;
	int64_t time_ns;
};

/* Gives the latest vblank, once `number` has come. False if the CRTC is off. */
static bool
await_vblank(const struct screen *screen, uint32_t how, uint32_t number,
	     struct vblank *vblank)
{
	struct abi_drm_wait_vblank wait = {
		.type = how | screen->crtc_index << ABI_VBLANK_CRTC_SHIFT,
		.sequence = number,
	};

	if (device_ioctl(screen->fd, ABI_DRM_WAIT_VBLANK, &wait) != 0)
		return false;
	*vblank = (struct vblank){ wait.sequence,
				   (int64_t)wait.user_data * NS_PER_S +
					   wait.microseconds * NS_PER_US };
	return true;
}

static bool
await_next(const struct screen *screen, struct vblank last, struct vblank *next)
{
	return await_vblank(screen, ABI_VBLANK_ABSOLUTE, last.number + 1,
			    next) &&
	       next->number != last.number && next->time_ns > last.time_ns;
}

/* A sum that changes with any framebuffer on the CRTC. */
static uint64_t
look(const struct screen *screen)
{
	uint64_t picture = 0;

	for (size_t i = 0; i < screen->plane_count; i++) {
		struct abi_drm_plane plane = { .id = screen->planes[i] };

		device_ioctl(screen->fd, ABI_DRM_GET_PLANE, &plane);
		picture =
			picture * 1000003 +
			(plane.crtc == screen->crtc_id ? plane.framebuffer : 0);
	}
	return picture;
}

/* How much of the screen's time went unseen, for a look that begins now. */
static int64_t
blindness_ns(int64_t vblank_ns, int64_t period_ns)
{
	const int64_t late_ns = clock_now_ns() - vblank_ns;

	return late_ns > IN_TIME_NS ? (late_ns / period_ns + 1) * period_ns : 0;
}

/*
 * A blocking commit holds the plane's lock until it is shown. So a look may
 * return vblanks later, and then tells of the latest.
 */
static void
watch_planes(struct screen *screen)
{
	struct vblank last, next;
	uint64_t shown;

	if (screen->stops ||
	    !await_vblank(screen, ABI_VBLANK_RELATIVE, 0, &last) ||
	    !await_next(screen, last, &next))
		return;
	for (shown = look(screen); !screen->stops;) {
		const int64_t period_ns =
			MAX((next.time_ns - last.time_ns) /
				    (next.number - last.number),
			    2 * LEAD_NS);
		int64_t blind_ns;
		uint64_t seen;

		last = next;
		screen_sleep_until(last.time_ns + period_ns - LEAD_NS);
		blind_ns = blindness_ns(last.time_ns + period_ns, period_ns);
		seen = look(screen);
		if (!await_next(screen, last, &next))
			return;
		if (seen == shown) {
			blind_ns = MAX(blind_ns,
				       blindness_ns(next.time_ns, period_ns));
			seen = look(screen);
			if (seen != shown && !await_next(screen, last, &next))
				return;
		}
		screen->blind_ns += blind_ns;
		if (seen == shown)
			continue;
		screen_add_frame(screen, next.time_ns, next.number, period_ns);
		/* That look may have taken the next vblank's frame. */
		screen->blind_ns += blind_ns;
		shown = seen;
	}
}

static void
list_planes(struct screen *screen)
{
	uint32_t ids[MAX_CARD_PLANES];
	struct abi_drm_planes planes = { (uintptr_t)ids, MAX_CARD_PLANES };

	if (device_ioctl(screen->fd, ABI_DRM_GET_PLANES, &planes) != 0)
		return;
	for (size_t i = 0; i < MIN(planes.count, MAX_CARD_PLANES) &&
			   screen->plane_count < SCREEN_MAX_PLANES;
	     i++) {
		struct abi_drm_plane plane = { .id = ids[i] };

		if (device_ioctl(screen->fd, ABI_DRM_GET_PLANE, &plane) == 0 &&
		    plane.possible_crtcs >> screen->crtc_index & 1)
			screen->planes[screen->plane_count++] = ids[i];
	}
}

static struct screen
screen_of_crtc(const struct drm_card *card, uint32_t index)
{
	struct abi_drm_crtc crtc = { .id = card->crtc_ids[index] };
	struct screen screen = {
		.is_kms = true,
		.fd = fcntl(card->fd, F_DUPFD_CLOEXEC, 0),
		.crtc_index = index,
		.crtc_id = crtc.id,
		.watch = watch_planes,
	};

	snprintf(screen.name, sizeof(screen.name), "%.15s CRTC %u",
		 card->driver.name, index);
	if (device_ioctl(screen.fd, ABI_DRM_GET_CRTC, &crtc) == 0 &&
	    crtc.has_mode) {
		screen.is_on = true;
		screen.width = crtc.mode.horizontal.visible;
		screen.height = crtc.mode.vertical.visible;
	}
	list_planes(&screen);
	return screen;
}

size_t
screens_of_card(const char *node, struct screen *screens, size_t max)
{
	struct abi_drm_capability every_plane = { ABI_CLIENT_UNIVERSAL_PLANES,
						  1 };
	char path[PATH_MAX];
	struct drm_card card;
	bool refused = false;
	size_t count = 0;

	snprintf(path, sizeof(path), "%s%s", source_sysroot(), node);
	if (!framebuffer_cannot_pan(source_sysroot(), strrchr(node, '/') + 1) ||
	    !drm_card_open(&card, path, &refused))
		return 0;
	/* Before Linux 3.15 the main picture is on no plane. */
	if (device_ioctl(card.fd, ABI_DRM_SET_CLIENT_CAPABILITY,
			 &every_plane) == 0) {
		for (; count < MIN(card.crtc_count, max); count++)
			screens[count] = screen_of_crtc(&card, (uint32_t)count);
	}
	close(card.fd);
	return count;
}
