/* SPDX-License-Identifier: MIT */
#include "report/stacks/unwind.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/stacks/host/step.h"
#include "vpd/alloc.h"

/* A guess is dropped unless this many callers follow from it. */
#define CONFIRMING_STEPS 3
/* The hook's functions go by the names that the application called. */
#define HOOKED "hooked_"

/** All that is asked about one address of a binary, worked out once. */
struct site {
	const struct binary *binary;
	uint64_t address;
	struct step step;
	struct source_place *places; /* NULL until a stack has it */
	size_t place_count;
};

struct unwinder {
	const struct copies *copies;
	struct finder finder;
	void *binaries;            /* a tree, by build id */
	struct binary **of_module; /* as copies->modules; NULL until needed */
	void *sites;
};

struct walk {
	struct unwinder *unwinder;
	const struct copied_stack *stack;
};

struct position {
	struct registers registers;
	bool is_caller; /* so its PC is a return address */
	bool is_guess;
};

enum outcome {
	STEPPED,
	NO_STEP,
	CONTRADICTED, /* the step gives no return address */
	ENDED,        /* the stack, or its copy */
};

struct unwinder *
unwinder_create(const struct copies *copies, const struct sysroots *sysroots)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->copies = copies;
	unwinder->finder.sysroots = sysroots;
	unwinder->of_module =
		xcalloc(copies->module_count, sizeof(struct binary *));
	return unwinder;
}

static void
free_site(void *node)
{
	struct site *site = node;

	for (size_t i = 0; i < site->place_count; i++)
		free(site->places[i].function);
	free(site->places);
	free(site);
}

static void
free_binary(void *node)
{
	binary_destroy(node);
}

void
unwinder_destroy(struct unwinder *unwinder)
{
	tdestroy(unwinder->sites, free_site);
	tdestroy(unwinder->binaries, free_binary);
	finder_finish(&unwinder->finder);
	free(unwinder->of_module);
	free(unwinder);
}

static int
compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left, *b = right;

	return strcmp(a->id, b->id);
}

static int
compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->binary == b->binary ? 0
				      : compare_binaries(a->binary, b->binary);
}

static const struct module *
module_at(const struct walk *walk, uint64_t address)
{
	return copies_module(walk->unwinder->copies, walk->stack->space,
			     address);
}

/* NULL for a module that has no file. */
static const struct binary *
binary_of(struct unwinder *unwinder, const struct module *module)
{
	struct binary **binary, **known;

	if (!module || !module->id)
		return NULL;
	binary = &unwinder->of_module[module - unwinder->copies->modules];
	if (!*binary) {
		known = tfind(&(struct binary){ .id = module->id },
			      &unwinder->binaries, compare_binaries);
		*binary = known ? *known
				: binary_create(&unwinder->finder, module);
		if (!tsearch(*binary, &unwinder->binaries, compare_binaries))
			out_of_memory();
	}
	return *binary;
}

/* A return address may be past its function, so this is inside the call. */
static uint64_t
address_of(const struct walk *walk, const struct position *position)
{
	const uint64_t mode_bit = walk->stack->machine == EM_ARM;

	return (position->registers.pc & ~mode_bit) - position->is_caller;
}

static struct site *
site_of(const struct walk *walk, const struct position *position)
{
	const uint64_t address = address_of(walk, position);
	const struct module *module = module_at(walk, address);
	struct site key = { .binary = binary_of(walk->unwinder, module) };
	struct site **known, *site;

	if (!key.binary)
		return NULL;
	key.address = address - module->bias;
	known = tfind(&key, &walk->unwinder->sites, compare_sites);
	if (known)
		return *known;
	site = xcalloc(1, sizeof(*site));
	*site = key;
	site->step = step_at(key.binary, walk->stack->machine, key.address);
	if (!tsearch(site, &walk->unwinder->sites, compare_sites))
		out_of_memory();
	return site;
}

/* `unread` is the answer where the module's code is not at hand. */
static bool
is_return_address(const struct walk *walk, uint64_t word, bool unread)
{
	const struct module *module = module_at(walk, word);
	const struct binary *binary = binary_of(walk->unwinder, module);

	if (!binary || !binary->has_code)
		return module && unread;
	return step_follows_call(binary, walk->stack->machine,
				 word - module->bias);
}

static void
restore(const struct walk *walk, uint64_t sp, int64_t offset, uint64_t *value)
{
	if (offset != 0)
		stack_copy_read(&walk->stack->copy, sp + (uint64_t)offset,
				value);
}

static enum outcome
take_step(const struct walk *walk, struct position *position)
{
	const struct site *site = site_of(walk, position);
	const struct registers *own = &position->registers;
	struct registers caller = *own;
	const struct step *step;

	if (!site || site->step.source == STEP_NOT_KNOWN)
		return NO_STEP;
	step = &site->step;
	caller.sp = step->base == STEP_FROM_SP   ? own->sp
		    : step->base == STEP_FROM_FP ? own->fp
						 : own->thumb_fp;
	if (caller.sp == 0)
		return NO_STEP;
	caller.sp += (uint64_t)step->frame_bytes;
	caller.pc = own->lr;
	caller.lr = 0;
	if (step->source == STEP_OUTERMOST ||
	    (step->return_at == 0 && position->is_caller && own->lr == 0))
		return ENDED;
	if (caller.sp < own->sp + (step->return_at != 0))
		return CONTRADICTED;
	if (step->return_at != 0 &&
	    !stack_copy_read(&walk->stack->copy,
			     caller.sp + (uint64_t)step->return_at, &caller.pc))
		return ENDED;
	if (!is_return_address(walk, caller.pc, true))
		return CONTRADICTED;
	restore(walk, caller.sp, step->fp_at, &caller.fp);
	restore(walk, caller.sp, step->thumb_fp_at, &caller.thumb_fp);
	*position =
		(struct position){ caller, true, step->source != STEP_TABLE };
	return STEPPED;
}

/* A stack is full of return addresses from calls that are over. */
static bool
holds_up(const struct walk *walk, struct position position)
{
	enum outcome outcome = STEPPED;

	for (int i = 0; i < CONFIRMING_STEPS && outcome == STEPPED; i++)
		outcome = take_step(walk, &position);
	return outcome != CONTRADICTED;
}

/* Tries the link register, and then each word up the stack. */
static bool
guess_caller(const struct walk *walk, struct position *position)
{
	const struct stack_copy *copy = &walk->stack->copy;
	struct position guess = { position->registers, true, true };
	struct registers *registers = &guess.registers;

	registers->pc = registers->lr;
	registers->lr = 0;
	while (!is_return_address(walk, registers->pc, false) ||
	       !holds_up(walk, guess)) {
		/* A frame pointer is saved just below the return address. */
		if (registers->pc > registers->sp &&
		    !module_at(walk, registers->pc))
			registers->fp = registers->thumb_fp = registers->pc;
		if (!stack_copy_read(copy, registers->sp, &registers->pc))
			return false;
		registers->sp += copy->word_bytes;
	}
	*position = guess;
	return true;
}

/* On x86-64 the kernel's vDSO and QML's generated code keep a frame pointer. */
static bool
follow_frame_pointer(const struct walk *walk, struct position *position)
{
	const struct module *module = module_at(walk, position->registers.pc);
	const struct stack_copy *copy = &walk->stack->copy;
	const uint64_t fp = position->registers.fp;
	struct position caller = { { .sp = fp + 2 * sizeof(fp) }, true, true };

	if (walk->stack->machine != EM_X86_64 || !module || module->id ||
	    fp < position->registers.sp ||
	    !stack_copy_read(copy, fp, &caller.registers.fp) ||
	    !stack_copy_read(copy, fp + sizeof(fp), &caller.registers.pc) ||
	    !is_return_address(walk, caller.registers.pc, true))
		return false;
	*position = caller;
	return true;
}

static bool
find_caller(const struct walk *walk, struct position *position)
{
	struct position caller = *position;
	const enum outcome outcome = take_step(walk, &caller);

	/* The innermost function may have no prologue, and so get another's. */
	if (outcome == STEPPED && (position->is_caller || !caller.is_guess ||
				   holds_up(walk, caller))) {
		*position = caller;
		return true;
	}
	return (outcome != ENDED || !position->is_caller) &&
	       (follow_frame_pointer(walk, position) ||
		guess_caller(walk, position));
}

/* A library's inline functions and templates end up in the application. */
static bool
is_borrowed(const struct source_place *place)
{
	static const char *const prefixes[] = { "std::", "__", "QtPrivate::" };

	for (size_t i = 0; place->function && i < ARRAY_LENGTH(prefixes); i++) {
		if (strncmp(place->function, prefixes[i],
			    strlen(prefixes[i])) == 0)
			return true;
	}
	return place->path && (strstr(place->path, "/usr/include/") ||
			       strstr(place->path, "/include/Qt") ||
			       strstr(place->path, "/include/c++/"));
}

static size_t
describe(const struct walk *walk, const struct position *position,
	 struct stack_frame frames[MAX_INLINED])
{
	const uint64_t address = address_of(walk, position);
	const struct module *module = module_at(walk, address);
	struct site *site = site_of(walk, position);
	const struct stack_frame shared = {
		.module = module ? module->name : NULL,
		.address = address - (module ? module->bias : 0),
		.state = site ? site->binary->state : MODULE_NO_FILE,
		.is_guess = position->is_guess,
	};

	frames[0] = shared;
	if (!module || !site)
		return 1;
	if (!site->places) {
		struct source_place places[MAX_INLINED];

		site->place_count =
			binary_places(site->binary, site->address, places);
		site->places = xcalloc(site->place_count, sizeof(*places));
		memcpy(site->places, places,
		       site->place_count * sizeof(*places));
	}
	for (size_t i = 0; i < site->place_count; i++) {
		const struct source_place *place = &site->places[i];

		frames[i] = shared;
		frames[i].function = place->function;
		if (place->function &&
		    strncmp(place->function, HOOKED, strlen(HOOKED)) == 0)
			frames[i].function += strlen(HOOKED);
		frames[i].file = place->path ? basename(place->path) : NULL;
		frames[i].line = place->path ? MAX(place->line, 0) : 0;
		frames[i].is_own = module->is_own && !is_borrowed(place);
	}
	return site->place_count;
}

static bool
is_entry(const struct stack_frame *frame)
{
	static const char *const names[] = { "main", "start_thread",
					     "__libc_start_main" };

	for (size_t i = 0; frame->function && i < ARRAY_LENGTH(names); i++) {
		if (strcmp(frame->function, names[i]) == 0)
			return true;
	}
	return false;
}

size_t
unwinder_run(struct unwinder *unwinder, const struct copied_stack *stack,
	     struct stack_frame frames[MAX_STACK_FRAMES])
{
	const struct walk walk = { unwinder, stack };
	struct position position = { .registers = stack->registers };
	size_t count = 0;

	do
		count += describe(&walk, &position, frames + count);
	while (count + MAX_INLINED <= MAX_STACK_FRAMES &&
	       !is_entry(&frames[count - 1]) && find_caller(&walk, &position));
	return count;
}
