/* SPDX-License-Identifier: MIT */
#include "report/host/page/flame.h"

#include <stdlib.h>

#include "vpd/alloc.h"

/* Any more under one caller are too narrow to draw. */
#define MAX_CHILDREN 512U

static struct flame *
child_for(struct flame *parent, const struct stack_frame *frame)
{
	for (size_t i = 0; i < parent->child_count; i++) {
		const struct stack_frame *other = parent->children[i].frame;

		if (frame->function
			    ? other->function_id == frame->function_id
			    : !other->function &&
				      other->module_id == frame->module_id)
			return &parent->children[i];
	}
	if (parent->child_count == MAX_CHILDREN)
		return NULL;
	ARRAY_APPEND(parent->children, parent->child_count) =
		(struct flame){ .frame = frame };
	return &parent->children[parent->child_count - 1];
}

/* A run of one library's functions with no names is drawn as one. */
static void
add_stack(void *root, const struct call_stack *stack, double late_ms,
	  double usual_ms)
{
	size_t at = stack->count;

	for (struct flame *flame = root; flame;) {
		flame->late_ms += late_ms;
		flame->usual_ms += usual_ms;
		while (at > 0 && flame->frame && !flame->frame->function &&
		       !stack->frames[at - 1]->function &&
		       stack->frames[at - 1]->module_id ==
			       flame->frame->module_id)
			at--;
		flame = at > 0 ? child_for(flame, stack->frames[--at]) : NULL;
	}
}

static int
longest_first(const void *left, const void *right)
{
	const struct flame *a = left, *b = right;

	return (a->late_ms < b->late_ms) - (a->late_ms > b->late_ms);
}

/* No deeper than MAX_STACK_FRAMES. NOLINTBEGIN(misc-no-recursion) */
static void
sort(struct flame *flame)
{
	if (!flame->children)
		return;
	qsort(flame->children, flame->child_count, sizeof(*flame),
	      longest_first);
	for (size_t i = 0; i < flame->child_count; i++)
		sort(&flame->children[i]);
}

void
flame_finish(struct flame *flame)
{
	for (size_t i = 0; i < flame->child_count; i++)
		flame_finish(&flame->children[i]);
	free(flame->children);
}
/* NOLINTEND(misc-no-recursion) */

void
flame_init(struct flame *root, const struct surface_analysis *surface)
{
	*root = (struct flame){ 0 };
	surface_each_stack(surface, add_stack, root);
	sort(root);
}
