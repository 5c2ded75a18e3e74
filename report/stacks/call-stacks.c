/* SPDX-License-Identifier: MIT */
#include "report/stacks/call-stacks.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

/* The unwinder's frame, known by the addresses of its texts, and what is shown.
 */
struct kept_frame {
	uint64_t key[5];
	struct stack_frame frame;
};

struct name {
	char *text;
	uint32_t id;
};

void
call_stacks_init(struct call_stacks *stacks,
		 const struct vpd_recording *recording,
		 const struct sysroots *sysroots)
{
	*stacks = (struct call_stacks){ 0 };
	copies_init(&stacks->copies, recording);
	stacks->unwinder = unwinder_create(&stacks->copies, sysroots);
	stacks->unwound =
		xcalloc(stacks->copies.count, sizeof(*stacks->unwound));
	stacks->scratch = xcalloc(1, sizeof(*stacks->scratch));
}

static void
free_name(void *node)
{
	struct name *name = node;

	free(name->text);
	free(name);
}

void
call_stacks_finish(struct call_stacks *stacks)
{
	for (size_t i = 0; i < stacks->copies.count; i++)
		free(stacks->unwound[i].frames);
	free(stacks->unwound);
	free(stacks->scratch);
	tdestroy(stacks->frames, free);
	tdestroy(stacks->names, free_name);
	unwinder_destroy(stacks->unwinder);
	copies_finish(&stacks->copies);
}

static int
compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return strcmp(a->text, b->text);
}

/* Takes over `text`. */
static const struct name *
keep_name(struct call_stacks *stacks, char *text)
{
	struct name *name = xcalloc(1, sizeof(*name));
	struct name **kept;

	*name = (struct name){ vpd_printable(text, false), stacks->id_count };
	kept = tsearch(name, &stacks->names, compare_names);
	if (!kept)
		out_of_memory();
	if (*kept == name)
		stacks->id_count++;
	else
		free_name(name);
	return *kept;
}

static const char *
keep_text(struct call_stacks *stacks, const char *text)
{
	return text ? keep_name(stacks, xstrdup(text))->text : NULL;
}

/*
 * Code with no symbol is known by the address of its call. The innermost has
 * none, and every sample of it may be at another address.
 */
static void
give_ids(struct call_stacks *stacks, struct stack_frame *frame,
	 bool is_innermost)
{
	const char *module = frame->module ? frame->module : "";

	frame->module_id = keep_name(stacks, xasprintf("%s/", module))->id;
	if (frame->function)
		frame->function_id =
			keep_name(stacks,
				  xasprintf("%s/%s", module, frame->function))
				->id;
	else if (is_innermost || frame->state == MODULE_NO_FILE)
		frame->function_id = frame->module_id;
	else
		frame->function_id =
			keep_name(stacks, xasprintf("%s/+%" PRIx64, module,
						    frame->address))
				->id;
}

static int
compare_frames(const void *left, const void *right)
{
	const struct kept_frame *a = left, *b = right;

	return memcmp(a->key, b->key, sizeof(a->key));
}

static const struct stack_frame *
keep_frame(struct call_stacks *stacks, const struct stack_frame *frame,
	   bool is_innermost)
{
	const struct kept_frame key = {
		.key = { frame->address, (uintptr_t)frame->function,
			 (uintptr_t)frame->module, (uint64_t)frame->line,
			 2U * frame->is_guess + is_innermost },
		.frame = *frame,
	};
	struct kept_frame **known =
		tfind(&key, &stacks->frames, compare_frames);
	struct kept_frame *kept;

	if (known)
		return &(*known)->frame;
	kept = xcalloc(1, sizeof(*kept));
	*kept = key;
	kept->frame.function = keep_text(stacks, frame->function);
	kept->frame.module = keep_text(stacks, frame->module);
	kept->frame.file = keep_text(stacks, frame->file);
	give_ids(stacks, &kept->frame, is_innermost);
	if (!tsearch(kept, &stacks->frames, compare_frames))
		out_of_memory();
	return &kept->frame;
}

const struct call_stack *
call_stacks_get(struct call_stacks *stacks, int64_t number)
{
	const size_t index = copies_find(&stacks->copies, number);
	struct stack_frame frames[MAX_STACK_FRAMES];
	struct call_stack *stack;

	if (index == SIZE_MAX)
		return NULL;
	stack = &stacks->unwound[index];
	if (stack->frames)
		return stack;
	copies_read(&stacks->copies, index, stacks->scratch);
	stacks->garbled_count += stacks->scratch->is_garbled;
	if (stacks->scratch->is_garbled)
		stacks->scratch->copy.count = 0;
	stack->count = unwinder_run(stacks->unwinder, stacks->scratch, frames);
	stack->frames = xcalloc(stack->count, sizeof(struct stack_frame *));
	for (size_t i = 0; i < stack->count; i++)
		stack->frames[i] = keep_frame(stacks, &frames[i], i == 0);
	return stack;
}
