/* SPDX-License-Identifier: MIT */
/* Watches the application's page flips, vblank waits and their events. */
#include "capture/hook/display/kms.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/drm/abi.h"
#include "capture/hook/core/thread.h"
#include "capture/hook/display/scanout.h"
#include "capture/hook/display/waits.h"

/* The low half of a request: the size in the rest differs between CPUs. */
#define REQUEST_MASK 0xffffU
#define REQUEST_WAIT_VBLANK 0x643aU
#define REQUEST_PAGE_FLIP 0x64b0U
#define REQUEST_SET_PLANE 0x64b7U
#define REQUEST_ATOMIC 0x64bcU

#define VBLANK_NEXT_ON_MISS 0x10000000U
#define EVENT_VBLANK 1U
#define EVENT_FLIP_COMPLETE 2U
#define EVENT_HEADER_BYTES 8U

#define AWAITED_MAX 8
#define NO_SLOT (-1)

enum {
	START_NS,
	KEY,
	FRAME,
	SLOT
};

struct awaited {
	uint32_t event_type; /* 0 for a free slot */
	uint32_t crtc_id;    /* 0 if unknown */
	uint64_t user_data;
	bool tears;
	struct scanout_frame shown;
};

/* Under hook_lock(). The oldest gives way, should its event go unseen. */
static struct awaited awaited[AWAITED_MAX];
static unsigned int next_slot;
static atomic_int awaited_fd = -1;

int
kms_awaited_fd(void)
{
	return atomic_load_explicit(&awaited_fd, memory_order_relaxed);
}

/* Before the call, since another thread may read the event at once. */
static int64_t
await_event(int fd, struct awaited event)
{
	unsigned int slot;

	hook_lock();
	slot = next_slot++ % AWAITED_MAX;
	awaited[slot] = event;
	awaited_fd = fd;
	hook_unlock();
	return slot;
}

static void
release_locked(struct awaited *slot)
{
	slot->event_type = 0;
	for (size_t i = 0; i < AWAITED_MAX; i++)
		if (awaited[i].event_type != 0)
			return;
	awaited_fd = -1;
}

static bool
answers(const struct abi_drm_vblank_event *event, const struct awaited *slot)
{
	return slot->event_type == event->type &&
	       slot->user_data == event->user_data &&
	       (slot->crtc_id == 0 || event->crtc_id == 0 ||
		slot->crtc_id == event->crtc_id);
}

static struct awaited
take_awaited(const struct abi_drm_vblank_event *event)
{
	struct awaited found = { 0 };

	hook_lock();
	for (unsigned int age = AWAITED_MAX; age > 0; age--) {
		struct awaited *slot =
			&awaited[(next_slot - age) % AWAITED_MAX];

		if (answers(event, slot)) {
			found = *slot;
			release_locked(slot);
			break;
		}
	}
	hook_unlock();
	return found;
}

static void
note_event(const struct abi_drm_vblank_event *event)
{
	const struct awaited request = take_awaited(event);
	const int64_t time_ns =
		event->seconds * NS_PER_S + event->microseconds * NS_PER_US;
	struct hook_row row;

	if (request.event_type == 0)
		return;
	display_wait_finish(time_ns);
	if (event->type == EVENT_VBLANK)
		scanout_emit_call(request.shown, VPD_CALL_WAIT_FOR_VSYNC, 0,
				  time_ns);
	if (request.shown.frame == SCANOUT_NO_FRAME)
		return;
	hook_row_init(&row, VPD_TABLE_PRESENTS, request.shown.key, time_ns);
	hook_row_add(&row, VPD_FRAME, request.shown.frame);
	hook_row_add(&row, VPD_KIND, VPD_PRESENT_FLIP_EVENT);
	hook_row_add(&row, VPD_FLAGS,
		     VPD_PRESENT_HW_COMPLETION |
			     (request.tears ? 0 : VPD_PRESENT_VSYNC));
	hook_row_add(&row, VPD_SEQUENCE, event->sequence);
	hook_emit_row(&row);
}

void
kms_note_events(const char *bytes, size_t size)
{
	struct abi_drm_vblank_event event;

	while (size >= sizeof(event)) {
		memcpy(&event, bytes, sizeof(event));
		if (event.length < EVENT_HEADER_BYTES || event.length > size)
			return;
		if (event.type == EVENT_VBLANK ||
		    event.type == EVENT_FLIP_COMPLETE)
			note_event(&event);
		bytes += event.length;
		size -= event.length;
	}
}

static void
begin_call(struct hook_ioctl *call, struct awaited event, bool blocks)
{
	call->scratch[KEY] = event.shown.key;
	call->scratch[FRAME] = event.shown.frame;
	call->scratch[SLOT] =
		event.event_type != 0 ? await_event(call->fd, event) : NO_SLOT;
	call->scratch[START_NS] =
		blocks && !hook_in_swap() ? clock_now_ns() : 0;
}

static struct awaited
flip_event(uint32_t flags, uint32_t crtc_id, uint64_t user_data)
{
	return (struct awaited){
		.event_type = flags & ABI_FLIP_EVENT ? EVENT_FLIP_COMPLETE : 0,
		.crtc_id = crtc_id,
		.user_data = user_data,
		.tears = flags & ABI_FLIP_ASYNC,
		.shown = scanout_take_newest(),
	};
}

/* The CRTC or plane, if this thread's swaps are KMS calls; or 0. */
static uint32_t
own_output(void)
{
	const struct hook_surface *surface = hook_current_surface();

	return surface && !surface->is_egl &&
			       surface->platform == HOOK_PLATFORM_KMS
		       ? (uint32_t)(uintptr_t)surface->handle
		       : 0;
}

/* No frame waits for the event of a cursor's move. */
static bool
shows_nothing_new(void)
{
	return own_output() != 0 && !hook_in_swap();
}

static bool
begin_page_flip(struct hook_ioctl *call)
{
	const struct abi_drm_page_flip *flip = call->argument;

	if (shows_nothing_new())
		return false;
	begin_call(call, flip_event(flip->flags, flip->crtc, flip->user_data),
		   false);
	return true;
}

static bool
begin_atomic(struct hook_ioctl *call)
{
	const struct abi_drm_atomic *commit = call->argument;

	if (commit->flags & ABI_ATOMIC_TEST_ONLY || shows_nothing_new())
		return false;
	begin_call(call,
		   flip_event(commit->flags, own_output(), commit->user_data),
		   !(commit->flags & ABI_ATOMIC_NONBLOCK));
	return true;
}

static bool
begin_set_plane(struct hook_ioctl *call)
{
	if (own_output() == 0 || !hook_in_swap())
		return false;
	begin_call(call, flip_event(0, 0, 0), true);
	return true;
}

static bool
begin_vblank_wait(struct hook_ioctl *call)
{
	const struct abi_drm_wait_vblank *request = call->argument;
	const bool wants_event = request->type & ABI_VBLANK_EVENT;
	const bool only_asks_the_count =
		(request->type & (ABI_VBLANK_RELATIVE | VBLANK_NEXT_ON_MISS)) ==
			ABI_VBLANK_RELATIVE &&
		request->sequence == 0;

	if (only_asks_the_count)
		return false;
	begin_call(call,
		   (struct awaited){
			   .event_type = wants_event ? EVENT_VBLANK : 0,
			   .user_data = request->user_data,
			   .shown = scanout_surface(),
		   },
		   !wants_event);
	return true;
}

static bool
before_ioctl(struct hook_ioctl *call)
{
	if (!call->argument)
		return false;
	switch (call->request & REQUEST_MASK) {
	case REQUEST_PAGE_FLIP:
		return begin_page_flip(call);
	case REQUEST_SET_PLANE:
		return begin_set_plane(call);
	case REQUEST_ATOMIC:
		return begin_atomic(call);
	case REQUEST_WAIT_VBLANK:
		return begin_vblank_wait(call);
	default:
		return false;
	}
}

/* A call that blocks and asks for no event tells no more than a pan does. */
static enum vpd_display_call
kind_of(const struct hook_ioctl *call)
{
	const struct abi_drm_atomic *commit = call->argument;

	switch (call->request & REQUEST_MASK) {
	case REQUEST_WAIT_VBLANK:
		return VPD_CALL_WAIT_FOR_VSYNC;
	case REQUEST_SET_PLANE:
		return VPD_CALL_PAN;
	case REQUEST_ATOMIC:
		return own_output() == 0 ||
				       commit->flags & (ABI_ATOMIC_NONBLOCK |
							ABI_FLIP_EVENT)
			       ? VPD_CALL_PAGE_FLIP
			       : VPD_CALL_PAN;
	default:
		return VPD_CALL_PAGE_FLIP;
	}
}

static void
after_ioctl(struct hook_ioctl *call)
{
	const struct scanout_frame shown = { (uint32_t)call->scratch[KEY],
					     call->scratch[FRAME] };
	const bool is_flip =
		(call->request & REQUEST_MASK) != REQUEST_WAIT_VBLANK;
	const bool awaits_event = call->scratch[SLOT] != NO_SLOT;
	const int64_t start_ns = call->scratch[START_NS];
	int64_t end_ns;

	if (call->result != 0) {
		hook_lock();
		if (awaits_event)
			release_locked(&awaited[call->scratch[SLOT]]);
		hook_unlock();
		if (is_flip)
			scanout_give_back(shown);
		return;
	}
	if (!is_flip && awaits_event)
		return;
	end_ns = clock_now_ns();
	if (start_ns != 0)
		hook_account_wait(HOOK_WAIT_DISPLAY, end_ns - start_ns);
	scanout_emit_call(shown, kind_of(call), start_ns, end_ns);
}

void
kms_share_commit(struct hook_ioctl *call)
{
	if (begin_atomic(call))
		after_ioctl(call);
}

static void
forget_events(void)
{
	memset(awaited, 0, sizeof(awaited));
	awaited_fd = -1;
}

static const struct hook_module kms_module = {
	.recorder_changed = forget_events,
	.after_fork = forget_events,
	.before_ioctl = before_ioctl,
	.after_ioctl = after_ioctl,
};
HOOK_MODULE(kms_module);
