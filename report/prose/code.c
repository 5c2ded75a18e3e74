/* SPDX-License-Identifier: MIT */
#include "report/prose/code.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_NAME_BYTES 100U
#define MAX_MODULES_NAMED 4U

static const struct {
	const char *name;
	const char *deed;
	const char *fix;
} known_words[KNOWN_COUNT] = {
#define KNOWN(id, name, inside, functions, deed, fix)                          \
	[KNOWN_##id] = { name, deed, fix },
#include "report/stacks/known.def"
#undef KNOWN
};

const char *
known_work_name(enum known_work work)
{
	return known_words[work].name;
}

const char *
known_work_deed(enum known_work work)
{
	return known_words[work].deed;
}

const char *
known_work_fix(enum known_work work)
{
	return known_words[work].fix;
}

/* Cuts a long one between characters, since the JSON takes only UTF-8. */
static void
add_name(struct words *words, const char *name)
{
	size_t length = strnlen(name, LONGEST_NAME_BYTES);

	while (length > 0 && (name[length] & 0xc0) == 0x80)
		length--;
	words_add(words, "%.*s", (int)length, name);
}

void
say_function(struct words *words, const struct stack_frame *frame)
{
	if (frame->function)
		add_name(words, frame->function);
	else if (!frame->module)
		words_add(words, "[unknown code]");
	else if (frame->state == MODULE_NO_FILE)
		add_name(words, frame->module);
	else {
		add_name(words, frame->module);
		words_add(words, "+%#" PRIx64, frame->address);
	}
}

void
say_place(struct words *words, const struct stack_frame *frame)
{
	const size_t before = words->length;

	if (frame->file && frame->line > 0) {
		add_name(words, frame->file);
		words_add(words, ":%" PRId32, frame->line);
	} else if (frame->function) {
		add_name(words, frame->module);
	}
	if (frame->is_guess)
		words_add(words, "%sa guess",
			  words->length > before ? ", " : "");
}

void
say_culprit(struct words *words, const struct blamed_code *code)
{
	struct words place = { 0 };

	if (code->is_module) {
		add_name(words, code->lead->module);
		return;
	}
	say_function(words, code->lead);
	say_place(&place, code->lead);
	if (place.length > 0)
		words_add(words, " (%s)", place.text);
}

/* The innermost function that has a name, the well-known one, and the one
 * called. */
void
say_calls(struct words *words, const struct blamed_code *code)
{
	const struct stack_frame *const *frames = code->stack.frames;
	const char *said = NULL;
	size_t count = 0;

	for (size_t at = 0; !code->is_module && frames[at] != code->lead;
	     at++) {
		const bool is_called =
			!code->known && frames[at + 1] == code->lead;

		if (!frames[at]->function || frames[at]->function == said ||
		    (frames[at]->function[0] == '_' &&
		     frames[at] != code->known && !is_called) ||
		    (count > 0 && frames[at] != code->known && !is_called))
			continue;
		said = frames[at]->function;
		say_function(words, frames[at]);
		words_add(words, " < ");
		count++;
	}
	say_culprit(words, code);
}

/* Whether the lead function makes that call itself. */
static bool
lead_calls(const struct blamed_code *code, const char *call)
{
	const struct stack_frame *const *frames = code->stack.frames;

	for (size_t at = 0; !code->is_module && frames[at] != code->lead;
	     at++) {
		if (frames[at + 1] == code->lead)
			return frames[at]->function &&
			       strcmp(frames[at]->function, call) == 0;
	}
	return false;
}

void
say_code(struct words *words, const struct blamed_code *code,
	 const struct finding *finding)
{
	if (!code)
		return;
	if (code->work != KNOWN_NONE) {
		words_add(words, "; it %s: ", known_work_deed(code->work));
	} else if (finding->call_ms > 0 &&
		   lead_calls(code, finding->path[0].call)) {
		/* What a GL call does inside is the driver's affair. */
		words_add(words, "; the call is in ");
		say_culprit(words, code);
		return;
	} else {
		words_add(words, "; it was in ");
	}
	say_calls(words, code);
}

const char *
culprit_advice(const struct surface_analysis *surface,
	       const struct culprit *culprit)
{
	struct finding finding;

	if (culprit->code.work != KNOWN_NONE)
		return known_work_fix(culprit->code.work);
	if (culprit->cause == CAUSE_CPU && culprit->code.lead->is_own)
		return "Make that code quicker, move it to a worker, or spread it over several frames.";
	if (culprit->worst_phase)
		phase_finding(surface, culprit->worst_phase, &finding);
	else
		stall_finding(surface, culprit->worst_stall, &finding);
	return prose_advice_for(surface, &finding);
}

const struct culprit *
verdict_culprit(const struct verdict *verdict)
{
	const struct surface_analysis *surface = verdict->surface;
	const struct culprit_list culprits = surface_culprits(surface);

	if (verdict->kind == VERDICT_SLOW_PHASE)
		return culprit_of(surface, verdict->cause,
				  phase_code(surface, verdict->phase));
	for (size_t i = 0; i < culprits.count; i++) {
		const struct culprit *culprit = &culprits.list[i];

		if (culprit->cause != verdict->cause || !culprit->worst_stall)
			continue;
		/* The worst stall may have no stack, and have cost more. */
		return stall_code(surface, verdict->stall) ||
				       culprit->missed > verdict->stall->missed
			       ? culprit
			       : NULL;
	}
	return NULL;
}

/* Debian's policy names a library's package after its soname. */
static void
say_package(struct words *words, const char *module)
{
	const char *version = strstr(module, ".so.");

	if (strncmp(module, "libc.so", 7) == 0 ||
	    strncmp(module, "libz.so", 7) == 0) {
		words_add(words,
			  module[3] == 'c' ? "libc6-dbg" : "zlib1g-dbgsym");
		return;
	}
	for (const char *at = module; at < version; at++)
		words_add(words, "%c",
			  *at == '_' ? '-' : tolower((unsigned char)*at));
	words_add(words, "%s%.*s-dbgsym",
		  isdigit((unsigned char)version[-1]) ? "-" : "",
		  (int)strcspn(version + 4, "."), version + 4);
}

static bool
is_packaged(const struct stack_frame *frame)
{
	return strncmp(frame->module, "lib", 3) == 0 &&
	       strstr(frame->module, ".so.");
}

static void
note_state(struct notes *notes, const struct missing_files *missing,
	   enum module_state state)
{
	static const char *const sentences[MODULE_STATES][2] = {
		[MODULE_NO_DEBUG_FILE] = { "There is no debug file for",
					   "so names, lines or callers are missing. Give --sysroot the folder that has it" },
		[MODULE_NOT_FOUND] = { "This machine has no copy of",
				       "so nothing in it is named. Give --sysroot the SDK's or the build's folder" },
		[MODULE_DIFFERS] = { "Only another build was found of",
				     "and it was not used. Give --sysroot the folder of the build that was recorded" },
		[MODULE_GARBLED] = { "The file found is cut short or garbled for",
				     "and it was not used. Copy it again" },
	};
	struct words modules = { 0 }, packages = { 0 };
	size_t found = 0;

	/* The application's own come first. */
	for (size_t i = 0; i < 2 * missing->count; i++) {
		const struct stack_frame *frame =
			missing->frames[i < missing->count
						? i
						: i - missing->count];

		if (frame->state != state ||
		    frame->is_own != (i < missing->count) ||
		    ++found > MAX_MODULES_NAMED)
			continue;
		words_add(&modules, "%s%.60s", found > 1 ? ", " : "",
			  frame->module);
		if (state != MODULE_NO_DEBUG_FILE || !is_packaged(frame))
			continue;
		words_add(
			&packages,
			packages.length
				? ", "
				: "; on Yocto that is the recipe's -dbg package, and on Debian as a rule ");
		say_package(&packages, frame->module);
	}
	if (found > MAX_MODULES_NAMED)
		words_add(&modules, " and %zu more", found - MAX_MODULES_NAMED);
	if (found > 0)
		notes_add(notes, "%s %s, %s%s.", sentences[state][0],
			  modules.text, sentences[state][1], packages.text);
}

void
note_missing_files(struct notes *notes, const struct analysis *analysis)
{
	const struct missing_files missing =
		culprits_missing(analysis->culprits);

	for (int state = MODULE_GARBLED; state >= MODULE_NO_DEBUG_FILE; state--)
		note_state(notes, &missing, (enum module_state)state);
	if (missing.garbled_stacks > 0)
		notes_add(
			notes,
			"%zu of the recording's stack copies cannot be read, and give only their innermost function.",
			missing.garbled_stacks);
}
