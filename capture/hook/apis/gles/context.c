/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/context.h"

#include <stdlib.h>

#include "capture/hook/apis/gles/programs.h"
#include "capture/hook/core/thread.h"

static struct gl_context *contexts;

static struct gl_context *
find_context(const void *egl_display, const void *handle)
{
	struct gl_context *context = contexts;

	while (context && (context->handle != handle ||
			   context->egl_display != egl_display))
		context = context->next;
	return context;
}

static struct gl_context *
add_locked(void *egl_display, void *handle, const void *share)
{
	const struct gl_context *sharer = find_context(egl_display, share);
	struct gl_context *context = calloc(1, sizeof(*context));

	if (!context)
		return NULL;
	context->group =
		sharer ? sharer->group : calloc(1, sizeof(*context->group));
	if (!context->group) {
		free(context);
		return NULL;
	}
	context->group->context_count++;
	context->egl_display = egl_display;
	context->handle = handle;
	context->holders = 1;
	context->next = contexts;
	contexts = context;
	return context;
}

static void
release_locked(struct gl_context *context)
{
	if (!context || --context->holders > 0)
		return;
	if (--context->group->context_count == 0) {
		programs_discard(context->group);
		free(context->group);
	}
	free(context);
}

void
context_add(void *egl_display, void *handle, const void *share)
{
	hook_lock();
	add_locked(egl_display, handle, share);
	hook_unlock();
}

void
contexts_end(const void *egl_display, const void *handle)
{
	hook_lock();
	for (struct gl_context **link = &contexts; *link;) {
		struct gl_context *context = *link;

		if (context->egl_display != egl_display ||
		    (handle && context->handle != handle)) {
			link = &context->next;
			continue;
		}
		*link = context->next;
		release_locked(context);
	}
	hook_unlock();
}

void
context_bind(void *egl_display, void *handle)
{
	struct gl_context *context = NULL;

	hook_lock();
	if (handle) {
		context = find_context(egl_display, handle);
		if (!context)
			context = add_locked(egl_display, handle, NULL);
	}
	if (context)
		context->holders++;
	release_locked(hook_thread.context);
	hook_thread.context = context;
	hook_unlock();
	if (context)
		thread_end_on_exit();
}
