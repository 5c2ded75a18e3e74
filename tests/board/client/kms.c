// SPDX-License-Identifier: MIT
/* Flips, and waits for that flip. */
#include <fcntl.h>
#include <gbm.h>
#include <stdlib.h>
#include <xf86drm.h>
#include <xf86drmMode.h>

#include "tests/board/client/client.h"
#include "vpd/util.h"

#include <EGL/eglext.h>

static int card;
static uint32_t crtc_id;
static drmModeConnector *connector;
static struct gbm_surface *surface;
static struct gbm_bo *shown;

static void
open_kms(void)
{
	const char *path = getenv("DISPLAY_CARD");
	struct gbm_device *device;
	drmModeRes *resources;

	card = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	resources = drmModeGetResources(card);
	require(resources, "open $DISPLAY_CARD");
	crtc_id = resources->crtcs[0];
	connector = drmModeGetConnector(card, resources->connectors[0]);
	device = gbm_create_device(card);
	require(connector && device, "find the display");
	surface = gbm_surface_create(device, connector->modes[0].hdisplay,
				     connector->modes[0].vdisplay,
				     GBM_FORMAT_XRGB8888,
				     GBM_BO_USE_SCANOUT | GBM_BO_USE_RENDERING);
	require(surface, "create a surface");
	gl_open(EGL_PLATFORM_GBM_KHR, device, surface);
}

static uint32_t
framebuffer_of(struct gbm_bo *buffer)
{
	uint32_t *id = gbm_bo_get_user_data(buffer);

	if (id)
		return *id;
	id = malloc(sizeof(*id));
	require(id && drmModeAddFB(card, gbm_bo_get_width(buffer),
				   gbm_bo_get_height(buffer), 24, 32,
				   gbm_bo_get_stride(buffer),
				   gbm_bo_get_handle(buffer).u32, id) == 0,
		"add a framebuffer");
	gbm_bo_set_user_data(buffer, id, NULL);
	return *id;
}

static void
flipped(int fd, unsigned int sequence, unsigned int time_s,
	unsigned int time_us, void *data)
{
	log_shown(time_s * NS_PER_S + time_us * NS_PER_US);
}

static void
present_kms(void)
{
	drmEventContext events = { .version = 2, .page_flip_handler = flipped };
	struct gbm_bo *next;

	gl_swap();
	next = gbm_surface_lock_front_buffer(surface);
	if (shown) {
		require(drmModePageFlip(card, crtc_id, framebuffer_of(next),
					DRM_MODE_PAGE_FLIP_EVENT, NULL) == 0,
			"flip");
		drmHandleEvent(card, &events);
		gbm_surface_release_buffer(surface, shown);
	} else {
		require(drmModeSetCrtc(card, crtc_id, framebuffer_of(next), 0,
				       0, &connector->connector_id, 1,
				       &connector->modes[0]) == 0,
			"set the mode");
	}
	shown = next;
}

const struct backend kms_backend = { "kms", true, open_kms, present_kms };
