/* SPDX-License-Identifier: MIT */
#include "capture/drm/card.h"

#include <fcntl.h>
#include <unistd.h>

#include "vpd/util.h"

/* Only the master may authenticate; it is told that the token is invalid. */
static bool
is_master(int fd)
{
	uint32_t token = 0;

	return device_ioctl(fd, ABI_DRM_AUTHENTICATE, &token) == 0 ||
	       errno != EACCES;
}

static bool
list_crtcs(struct drm_card *card)
{
	struct abi_drm_resources resources = {
		.crtcs = (uintptr_t)card->crtc_ids, .crtc_count = MAX_CRTCS
	};
	struct abi_drm_capability monotonic = { ABI_CAPABILITY_MONOTONIC, 0 };

	if (!drm_read_driver(device_ioctl, card->fd, &card->driver) ||
	    device_ioctl(card->fd, ABI_DRM_GET_RESOURCES, &resources) != 0 ||
	    device_ioctl(card->fd, ABI_DRM_GET_CAPABILITY, &monotonic) != 0 ||
	    !monotonic.value)
		return false;
	card->crtc_count = MIN(resources.crtc_count, MAX_CRTCS);
	return card->crtc_count > 0;
}

bool
drm_card_open(struct drm_card *card, const char *path, bool *refused)
{
	card->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (card->fd < 0) {
		*refused |= errno == EACCES || errno == EPERM;
		return false;
	}
	/*
	 * Whoever opens a card with no master becomes it, and keeps any
	 * compositor out. Before Linux 5.8 only root may give that up.
	 */
	device_ioctl(card->fd, ABI_DRM_DROP_MASTER, NULL);
	if (list_crtcs(card)) {
		if (!is_master(card->fd))
			return true;
		*refused = true;
	}
	close(card->fd);
	return false;
}
