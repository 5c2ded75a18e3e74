/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/drm/device.h"

#define MAX_CRTCS 8

/** A card with displays, opened so that another program can be its master. */
struct drm_card {
	int fd;
	struct drm_driver driver;
	uint32_t crtc_ids[MAX_CRTCS];
	uint32_t crtc_count;
};

/** See framebuffer.h for when. Sets `refused` where more rights would help. */
bool drm_card_open(struct drm_card *card, const char *path, bool *refused);
