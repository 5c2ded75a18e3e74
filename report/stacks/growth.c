/* SPDX-License-Identifier: MIT */
/*
 * Blames what grew. A function's growth is its time in the late stretch, with
 * all that it called, less that in as many ordinary frames.
 *
 *                         late  usual
 *     main                 43      12   grew, and is only the way there
 *       draw               11      12
 *       Cover::load        32       0   grew, and is the application's: the
 * lead png_read_row     30       0   grew, and is well known inflate        12
 * 0   less than half of the greatest growth
 */
#include "report/stacks/growth.h"

#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

/* One sample more than usual is chance. */
#define LEAST_GROWTH_MS 4.0
/* Of what the frame's own clocks measured. */
#define LEAST_SHARE 0.35

struct total {
	double late_ms;
	double usual_ms;
	size_t counted_in; /* 1 + the last stack: recursion counts once */
};

struct growth {
	const struct profile *profile;
	struct total *totals;
	bool by_module;
	uint32_t greatest;
};

static uint32_t
id_of(const struct growth *growth, const struct stack_frame *frame)
{
	return growth->by_module ? frame->module_id : frame->function_id;
}

static double
grown_ms(const struct growth *growth, uint32_t id)
{
	return growth->totals[id].late_ms - growth->totals[id].usual_ms;
}

static bool
has_grown(const struct growth *growth, const struct stack_frame *frame)
{
	return grown_ms(growth, id_of(growth, frame)) >
	       grown_ms(growth, growth->greatest) / 2;
}

static void
add_up(struct growth *growth, uint32_t id_count)
{
	memset(growth->totals, 0, id_count * sizeof(*growth->totals));
	for (size_t i = 0; i < growth->profile->count; i++) {
		const struct weighted_stack *sample =
			&growth->profile->stacks[i];

		for (size_t at = 0; at < sample->stack->count; at++) {
			struct total *total = &growth->totals[id_of(
				growth, sample->stack->frames[at])];

			if (total->counted_in == i + 1)
				continue;
			total->counted_in = i + 1;
			total->late_ms += sample->late_ms;
			total->usual_ms += sample->usual_ms;
		}
	}
	growth->greatest = 0;
	for (uint32_t id = 0; id < id_count; id++) {
		if (grown_ms(growth, id) > grown_ms(growth, growth->greatest))
			growth->greatest = id;
	}
}

/* The innermost frame of this function, or NULL. */
static const struct stack_frame *
frame_in(const struct growth *growth, const struct call_stack *stack,
	 uint32_t id)
{
	for (size_t at = 0; at < stack->count; at++) {
		if (id_of(growth, stack->frames[at]) == id)
			return stack->frames[at];
	}
	return NULL;
}

/* The late stack with most of what grew, through this function and maybe line.
 */
static const struct call_stack *
most_telling(const struct growth *growth, uint32_t id, const int32_t *line)
{
	const struct call_stack *best = NULL;
	double best_score = -1;

	for (size_t i = 0; i < growth->profile->count; i++) {
		const struct weighted_stack *sample =
			&growth->profile->stacks[i];
		const struct stack_frame *frame =
			frame_in(growth, sample->stack, id);
		/* Between equals, the longer sleep. */
		double score = sample->late_ms / (sample->late_ms + 1);

		if (sample->late_ms <= 0 || !frame ||
		    (line && frame->line != *line))
			continue;
		for (size_t at = 0; at < sample->stack->count; at++)
			score += has_grown(growth, sample->stack->frames[at]);
		if (score > best_score) {
			best = sample->stack;
			best_score = score;
		}
	}
	return best;
}

static int32_t
line_that_grew(const struct growth *growth, uint32_t id)
{
	struct line_total {
		int32_t line;
		double ms;
	} lines[64], best = { 0, 0 };
	size_t count = 0;

	for (size_t i = 0; i < growth->profile->count; i++) {
		const struct weighted_stack *sample =
			&growth->profile->stacks[i];
		const struct stack_frame *frame =
			frame_in(growth, sample->stack, id);
		size_t at = 0;

		while (frame && at < count && lines[at].line != frame->line)
			at++;
		if (!frame || at == ARRAY_LENGTH(lines))
			continue;
		if (at == count)
			lines[count++] = (struct line_total){ frame->line, 0 };
		lines[at].ms += sample->late_ms - sample->usual_ms;
	}
	for (size_t at = 0; at < count; at++) {
		if (lines[at].ms > best.ms)
			best = lines[at];
	}
	return best.line;
}

/* `names` are apart by spaces, and a '*' ends one early. */
static bool
is_one_of(const char *function, const char *names)
{
	while (function && *names) {
		const size_t length = strcspn(names, " *");

		if (strncmp(function, names, length) == 0 &&
		    (names[length] == '*' || function[length] == '\0'))
			return true;
		names += length + strspn(names + length, " *");
	}
	return false;
}

/* Outside these, the application only started its event loop. */
static bool
is_event_loop(const struct stack_frame *frame)
{
	return is_one_of(
		frame->function,
		"QCoreApplication::exec QGuiApplication::exec QEventLoop::exec "
		"g_main_context_dispatch g_main_loop_run");
}

/* What a GL call runs is the driver's, wherever that is installed. */
static size_t
first_outside_gl(const struct call_stack *stack)
{
	for (size_t at = 0; at < stack->count; at++) {
		const struct stack_frame *frame = stack->frames[at];

		if (frame->function && strstr(frame->module, "vivscope-hook") &&
		    strstr(frame->function, "gl"))
			return at;
	}
	return 0;
}

/*
 * A helper that ordinary frames use too says less than its caller which they do
 * not. Returns the stack's length if the application has no part in it.
 */
static size_t
own_lead(const struct growth *growth, const struct call_stack *stack)
{
	size_t lead = stack->count;

	for (size_t at = first_outside_gl(stack); at < stack->count; at++) {
		const struct stack_frame *frame = stack->frames[at];

		if (is_event_loop(frame))
			break;
		if (!frame->is_own || !has_grown(growth, frame))
			continue;
		if (growth->totals[id_of(growth, frame)].usual_ms <= 0 &&
		    !is_one_of(frame->function, "main"))
			return at;
		lead = MIN(lead, at);
	}
	return lead;
}

static const struct {
	enum known_work inside;
	const char *functions;
} known_table[KNOWN_COUNT] = {
#define KNOWN(id, name, other, names, ...)                                     \
	[KNOWN_##id] = { KNOWN_##other, names },
#include "report/stacks/known.def"
#undef KNOWN
};

/* The first frame from `from` on that shows this work, or `end`. */
static size_t
next_of(const struct growth *growth, const struct call_stack *stack,
	enum known_work work, size_t from, size_t end)
{
	while (from < end && !(has_grown(growth, stack->frames[from]) &&
			       is_one_of(stack->frames[from]->function,
					 known_table[work].functions)))
		from++;
	return from;
}

/* Only what `lead` called counts: its caller's work is not its own. */
static size_t
find_known(const struct growth *growth, const struct call_stack *stack,
	   size_t lead, enum known_work *work)
{
	const size_t end = MIN(lead + 1, stack->count);

	for (*work = KNOWN_NONE + 1; *work < KNOWN_COUNT; ++*work) {
		const enum known_work inside = known_table[*work].inside;
		size_t at =
			next_of(growth, stack, *work,
				inside == KNOWN_NONE ? 0
						     : next_of(growth, stack,
							       inside, 0, end),
				end);

		if (at == end)
			continue;
		/* The application knows it by the function that it called. */
		for (size_t outer = at; lead < stack->count && outer < lead;
		     outer = next_of(growth, stack, *work, outer + 1, lead))
			at = outer;
		return at;
	}
	*work = KNOWN_NONE;
	return stack->count;
}

static size_t
innermost_grown(const struct growth *growth, const struct call_stack *stack,
		bool named)
{
	size_t at = 0;

	while (at < stack->count && (!has_grown(growth, stack->frames[at]) ||
				     (named && !stack->frames[at]->function)))
		at++;
	return at;
}

static void
describe(const struct growth *growth, const struct call_stack *stack,
	 struct blamed_code *code)
{
	const size_t first = innermost_grown(growth, stack, false);
	size_t lead = own_lead(growth, stack);
	const size_t known = find_known(growth, stack, lead, &code->work);

	if (lead == stack->count)
		lead = known;
	if (lead == stack->count)
		lead = innermost_grown(growth, stack, true);
	if (lead == stack->count)
		lead = first;
	code->stack = (struct call_stack){ stack->frames + first,
					   stack->count - first };
	code->lead = stack->frames[lead];
	code->known = known < stack->count ? stack->frames[known] : NULL;
	code->is_module = growth->by_module ||
			  code->lead->function_id == code->lead->module_id;
	code->ms = grown_ms(growth, id_of(growth, code->lead));
}

bool
growth_find(const struct profile *profile, uint32_t id_count, double grew_ms,
	    struct blamed_code *code)
{
	const double least_ms = MAX(LEAST_GROWTH_MS, LEAST_SHARE * grew_ms);
	struct growth growth = { .profile = profile };
	const struct call_stack *stack;
	int32_t line;

	if (profile->count == 0)
		return false;
	growth.totals = xcalloc(id_count, sizeof(*growth.totals));
	add_up(&growth, id_count);
	/* With no callers, the time may be spread over a library's functions.
	 */
	if (grown_ms(&growth, growth.greatest) < least_ms) {
		growth.by_module = true;
		add_up(&growth, id_count);
	}
	stack = grown_ms(&growth, growth.greatest) < least_ms
			? NULL
			: most_telling(&growth, growth.greatest, NULL);
	if (stack) {
		describe(&growth, stack, code);
		line = line_that_grew(&growth, id_of(&growth, code->lead));
		stack = most_telling(&growth, id_of(&growth, code->lead),
				     &line);
		if (stack)
			describe(&growth, stack, code);
	}
	free(growth.totals);
	return code->lead && code->lead->module;
}
