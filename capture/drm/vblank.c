/* SPDX-License-Identifier: MIT */
/*
 * The time of every vblank of every DRM display. Events are asked for well
 * ahead and read in batches, so the recorder does not wake at the vblank, when
 * the compositor needs the CPU.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/drm/card.h"
#include "capture/drm/framebuffer.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define PERIOD_NS (100 * NS_PER_MS)
/* The kernel keeps at most 128 events for an open file. */
#define MAX_EVENTS 128
#define EVENTS_AHEAD 30
/* Asking for a master waits for any pan. It may take this part of the time. */
#define ASKING_TIME_SHARE 40
#define WHAT "vblank times"

struct crtc {
	struct vpd_stream *stream; /* NULL until it is first seen on */
	struct abi_drm_mode mode;
	bool running;
	uint32_t last_asked;
};

struct card {
	struct drm_card device;
	struct crtc crtcs[MAX_CRTCS];
};

struct vblanks {
	struct card *cards;
	size_t count;
	/* The paths of cards that cannot be opened without harm yet. */
	char **waiting;
	size_t waiting_count;
	int64_t next_try_ns;
	bool wait_was_reported;
};

static void
report_refusal(struct source_context *context)
{
	vpd_recording_not_measured(
		context->batch, WHAT,
		"this user may not watch the displays in /dev/dri",
		"record as root, or as a member of the group video while the compositor runs");
}

static const char *
name_of(const char *path)
{
	return strrchr(path, '/') + 1;
}

static void *
vblanks_open(struct source_context *context)
{
	struct vblanks *vblanks = xcalloc(1, sizeof(*vblanks));
	bool refused = false;
	glob_t paths;

	platform_glob(context->sysroot, "/dev/dri/card*", &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char *path = paths.gl_pathv[i];
		struct card card = { 0 };

		if (access(path, R_OK | W_OK) != 0)
			refused = true;
		else if (!framebuffer_cannot_pan(context->sysroot,
						 name_of(path)) &&
			 !framebuffer_is_unused(context->sysroot,
						name_of(path)))
			ARRAY_APPEND(vblanks->waiting, vblanks->waiting_count) =
				xstrdup(path);
		else if (drm_card_open(&card.device, path, &refused))
			ARRAY_APPEND(vblanks->cards, vblanks->count) = card;
	}
	globfree(&paths);
	if (vblanks->count + vblanks->waiting_count > 0)
		return vblanks;

	free(vblanks);
	if (refused)
		report_refusal(context);
	else
		vpd_recording_not_measured(
			context->batch, WHAT, "there is no DRM display",
			"they need a KMS driver such as imx-drm; on a framebuffer, the application's own pans and swaps are used");
	return NULL;
}

/* A program that is to be master is so before its first frame. */
static void
report_wait(struct vblanks *vblanks, struct source_context *context)
{
	char *why;

	if (vblanks->waiting_count == 0 || vblanks->wait_was_reported ||
	    (!context->system_wide && context->last_frame_ns == 0))
		return;
	why = xasprintf(
		"a program may be drawing to the framebuffer of %s, and opening that card would make its pans fail",
		name_of(vblanks->waiting[0]));
	vpd_recording_not_measured(
		context->batch, WHAT, why,
		"start vivscope before that program, as root and outside any container; under a compositor, access to /dev/fb* is enough");
	free(why);
	vblanks->wait_was_reported = true;
}

static void
try_waiting_cards(struct vblanks *vblanks, struct source_context *context,
		  int64_t now_ns)
{
	bool refused = false;
	size_t kept = 0;

	for (size_t i = 0; i < vblanks->waiting_count; i++) {
		char *path = vblanks->waiting[i];
		struct card card = { 0 };

		if (!framebuffer_cannot_pan(context->sysroot, name_of(path))) {
			vblanks->waiting[kept++] = path;
			continue;
		}
		if (drm_card_open(&card.device, path, &refused))
			ARRAY_APPEND(vblanks->cards, vblanks->count) = card;
		free(path);
	}
	vblanks->waiting_count = kept;
	vblanks->next_try_ns =
		now_ns + ASKING_TIME_SHARE * (clock_now_ns() - now_ns);
	if (refused)
		report_refusal(context);
	report_wait(vblanks, context);
}

static double
mode_hz(const struct abi_drm_mode *mode)
{
	double dots = (double)mode->horizontal.total * mode->vertical.total *
		      MAX(mode->scans, 1);

	if (mode->flags & ABI_MODE_INTERLACE)
		dots /= 2;
	if (mode->flags & ABI_MODE_DOUBLE_SCAN)
		dots *= 2;
	return dots > 0 ? 1000.0 * mode->clock_khz / dots : 0;
}

/*
 * Each mode gets a stream, so that a stream has one rate. Reading the mode
 * takes the CRTC's lock, so it is done only when the CRTC comes on.
 */
static void
choose_stream(struct card *card, uint32_t index, struct vpd_recording *batch)
{
	struct crtc *crtc = &card->crtcs[index];
	struct abi_drm_crtc state = { .id = card->device.crtc_ids[index] };
	const struct abi_drm_mode *mode = &state.mode;

	if (device_ioctl(card->device.fd, ABI_DRM_GET_CRTC, &state) != 0 ||
	    !state.has_mode)
		state.mode = (struct abi_drm_mode){ 0 };
	if (crtc->stream &&
	    memcmp(mode, &crtc->mode, offsetof(struct abi_drm_mode, type)) == 0)
		return;
	crtc->mode = *mode;
	crtc->stream = vpd_recording_add_stream(batch, VPD_STREAM_DISPLAY);
	if (!crtc->stream)
		return;
	vpd_stream_set(crtc->stream, VPD_KEY_NAME, "%s CRTC %u",
		       card->device.driver.name, index);
	if (mode_hz(mode) <= 0)
		return;
	vpd_stream_set(crtc->stream, VPD_KEY_MODE_HZ, "%.4f", mode_hz(mode));
	vpd_stream_set(crtc->stream, VPD_KEY_WIDTH, "%u",
		       mode->horizontal.visible);
	vpd_stream_set(crtc->stream, VPD_KEY_HEIGHT, "%u",
		       mode->vertical.visible);
}

/* An event's user data, a `long`: the CRTC, and the vblank asked for. */
static uint32_t
event_tag(uint32_t index, uint32_t sequence)
{
	return sequence * MAX_CRTCS + index;
}

static bool
read_sequence(const struct card *card, uint32_t index, uint32_t *sequence)
{
	struct abi_drm_wait_vblank query = {
		.type = ABI_VBLANK_RELATIVE | index << ABI_VBLANK_CRTC_SHIFT,
	};

	if (device_ioctl(card->device.fd, ABI_DRM_WAIT_VBLANK, &query) != 0)
		return false;
	*sequence = query.sequence;
	return true;
}

static bool
ask_for_event(const struct card *card, uint32_t index, uint32_t sequence)
{
	struct abi_drm_wait_vblank request = {
		.type = ABI_VBLANK_EVENT | index << ABI_VBLANK_CRTC_SHIFT,
		.sequence = sequence,
		.user_data = event_tag(index, sequence),
	};

	return device_ioctl(card->device.fd, ABI_DRM_WAIT_VBLANK, &request) ==
	       0;
}

static void
ask_ahead(struct card *card, uint32_t index, struct vpd_recording *batch)
{
	struct crtc *crtc = &card->crtcs[index];
	uint32_t now;

	if (!read_sequence(card, index, &now)) {
		crtc->running = false;
		return;
	}
	if (!crtc->running)
		choose_stream(card, index, batch);
	if (!crtc->running || crtc->last_asked - now > EVENTS_AHEAD)
		crtc->last_asked = now;
	crtc->running = true;
	while (crtc->last_asked - now < EVENTS_AHEAD &&
	       ask_for_event(card, index, crtc->last_asked + 1))
		crtc->last_asked++;
}

static void
add_vblank(struct card *card, const struct abi_drm_vblank_event *event)
{
	const uint32_t index = (uint32_t)(event->user_data % MAX_CRTCS);
	struct crtc *crtc = &card->crtcs[index];

	if (!crtc->stream)
		return;
	/* A CRTC that goes off sends every waiting event at once. */
	if (event->user_data != event_tag(index, event->sequence)) {
		crtc->running = false;
		return;
	}
	vpd_table_set(
		vpd_stream_add_row(crtc->stream, VPD_TABLE_VBLANKS,
				   event->seconds * NS_PER_S +
					   event->microseconds * NS_PER_US),
		VPD_SEQUENCE, event->sequence);
}

static void
read_events(struct card *card)
{
	struct abi_drm_vblank_event events[MAX_EVENTS];
	const ssize_t bytes = read(card->device.fd, events, sizeof(events));

	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(events[0]); i++)
		add_vblank(card, &events[i]);
}

static int64_t
vblanks_sample(void *state, struct source_context *context, int64_t now_ns)
{
	struct vblanks *vblanks = state;

	if (vblanks->waiting_count > 0 && now_ns >= vblanks->next_try_ns)
		try_waiting_cards(vblanks, context, now_ns);
	for (size_t i = 0; i < vblanks->count; i++) {
		struct card *card = &vblanks->cards[i];

		read_events(card);
		for (uint32_t index = 0; index < card->device.crtc_count;
		     index++)
			ask_ahead(card, index, context->batch);
	}
	return now_ns - now_ns % PERIOD_NS + PERIOD_NS;
}

static void
vblanks_close(void *state, struct source_context *context)
{
	struct vblanks *vblanks = state;

	report_wait(vblanks, context);
	for (size_t i = 0; i < vblanks->count; i++) {
		read_events(&vblanks->cards[i]);
		close(vblanks->cards[i].device.fd);
	}
	for (size_t i = 0; i < vblanks->waiting_count; i++)
		free(vblanks->waiting[i]);
	free(vblanks->waiting);
	free(vblanks->cards);
	free(vblanks);
}

static const struct source drm_vblank_source = {
	.name = "drm-vblank",
	.purpose = WHAT,
	.open = vblanks_open,
	.sample = vblanks_sample,
	.close = vblanks_close,
};
CAPTURE_SOURCE(drm_vblank_source);
