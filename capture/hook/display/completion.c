/* SPDX-License-Identifier: MIT */
/* --fences: the time at which the GPU finished each frame. */
#include "capture/hook/display/completion.h"

#include <stdlib.h>
#include <string.h>

#include "capture/hook/core/thread.h"
#include "vpd/util.h"

#define IN_FLIGHT_MAX 8

struct frame_in_flight {
	int64_t frame;
	struct mark mark;
};

struct completions {
	const struct completion_method *method; /* NULL if there is none */
	const struct gl_context *context;
	struct frame_in_flight frames[IN_FLIGHT_MAX];
	unsigned int placed;
	unsigned int collected;
};

static const struct hook_module completion_module;

bool
has_extension(const char *list, const char *name)
{
	const size_t length = strlen(name);

	for (const char *at = list; at && (at = strstr(at, name)); at += length)
		if ((at == list || at[-1] == ' ') &&
		    (at[length] == ' ' || at[length] == '\0'))
			return true;
	return false;
}

static const struct completion_method *
choose_method(const struct hook_surface *surface)
{
	static const struct completion_method *const methods[] = {
		&native_fence_method,
		&timer_query_method,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
		if (methods[i]->is_offered(surface))
			return methods[i];
	hook_emit_not_measured(
		"when the GPU finished each frame",
		"the driver has neither EGL_ANDROID_native_fence_sync nor GL_EXT_disjoint_timer_query",
		"record with --sync, which waits for the GPU in every frame");
	return NULL;
}

static bool
can_use_marks(const struct completions *completions)
{
	return completions->method &&
	       (completions->method->outlives_context ||
		completions->context == hook_thread.context);
}

static void
collect(struct completions *completions, uint32_t key, bool waits_for_more)
{
	for (; completions->collected != completions->placed;
	     completions->collected++) {
		const struct frame_in_flight *oldest =
			&completions->frames[completions->collected %
					     IN_FLIGHT_MAX];
		const int64_t done_ns =
			completions->method->read(&oldest->mark);
		struct hook_row row;

		if (done_ns == MARK_PENDING && waits_for_more)
			return;
		completions->method->release(&oldest->mark);
		if (done_ns <= 0)
			continue;
		hook_row_init(&row, VPD_TABLE_COMPLETIONS, key, done_ns);
		hook_row_add(&row, VPD_FRAME, oldest->frame);
		hook_emit_row(&row);
	}
}

static struct completions *
completions_of(struct hook_surface *surface)
{
	void **slot = hook_surface_slot(surface, &completion_module);
	struct completions *completions = *slot;

	if (!completions && (completions = calloc(1, sizeof(*completions)))) {
		completions->method = choose_method(surface);
		completions->context = hook_thread.context;
		*slot = completions;
	}
	return completions;
}

/* Before the swap, which then sets the EGL error that the application sees. */
static void
before_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct completions *completions;
	struct frame_in_flight *next;

	(void)now_ns;
	if (!(hook_modes() & HOOK_MODE_FENCES) || !surface->is_egl ||
	    !hook_thread.context)
		return;
	completions = completions_of(surface);
	if (!completions || !can_use_marks(completions))
		return;
	collect(completions, surface->key, true);
	if (completions->placed - completions->collected == IN_FLIGHT_MAX)
		return;
	next = &completions->frames[completions->placed % IN_FLIGHT_MAX];
	next->frame = surface->frame;
	if (completions->method->place(surface, &next->mark))
		completions->placed++;
}

static void
surface_ending(struct hook_surface *surface)
{
	struct completions *completions;

	if (!(hook_modes() & HOOK_MODE_FENCES))
		return;
	completions = *hook_surface_slot(surface, &completion_module);
	if (completions && can_use_marks(completions))
		collect(completions, surface->key, false);
	free(completions);
}

static const struct hook_module completion_module = {
	.before_swap = before_swap,
	.surface_ending = surface_ending,
};
HOOK_MODULE(completion_module);
