/* SPDX-License-Identifier: MIT */
#include "report/stacks/culprits.h"

#include <stdlib.h>

#include "report/stacks/growth.h"
#include "vpd/alloc.h"

/* Any more are each too small to be worth a line. */
#define MAX_CULPRITS 1000U

struct surface_code {
	struct blamed_code *of_stall; /* with no `lead` where there is none */
	struct blamed_code *of_phase;
	struct culprit *culprits;
	size_t culprit_count;
};

struct culprits {
	struct sysroots sysroots;
	struct call_stacks stacks;
	struct samples samples;
	struct surface_code *surfaces; /* as the analysis's */
	size_t surface_count;
	const struct stack_frame **missing;
	size_t missing_count;
};

static struct surface_code *
code_of(const struct surface_analysis *surface)
{
	const struct analysis *analysis = surface->analysis;

	return analysis->culprits
		       ? &analysis->culprits
				  ->surfaces[surface - analysis->surfaces]
		       : NULL;
}

static uint32_t
lead_id(const struct blamed_code *code)
{
	return code->is_module ? code->lead->module_id
			       : code->lead->function_id;
}

static struct culprit *
find_culprit(const struct surface_code *surface, enum cause cause,
	     const struct blamed_code *code)
{
	for (size_t i = 0; i < surface->culprit_count; i++) {
		struct culprit *culprit = &surface->culprits[i];

		if (culprit->cause == cause &&
		    culprit->code.work == code->work &&
		    (lead_id(&culprit->code) == lead_id(code) ||
		     /* A library has several ways into the same work. */
		     (code->lead == code->known &&
		      culprit->code.lead == culprit->code.known)))
			return culprit;
	}
	return NULL;
}

static struct culprit *
ensure_culprit(struct surface_code *surface, enum cause cause,
	       const struct blamed_code *code)
{
	struct culprit *culprit = find_culprit(surface, cause, code);

	if (culprit || surface->culprit_count == MAX_CULPRITS)
		return culprit;
	culprit = &ARRAY_APPEND(surface->culprits, surface->culprit_count);
	*culprit = (struct culprit){ .cause = cause, .code = *code };
	return culprit;
}

/* A library's lines are of little use, so it lacks nothing while it has names.
 */
static void
note_missing(struct culprits *culprits, const struct call_stack *stack)
{
	for (size_t at = 0; at < stack->count; at++) {
		const struct stack_frame *frame = stack->frames[at];
		const bool led_to_guess = at + 1 < stack->count &&
					  stack->frames[at + 1]->is_guess;
		size_t known = 0;

		if (frame->state <= MODULE_NO_FILE ||
		    (frame->function && !frame->is_own && !led_to_guess))
			continue;
		while (known < culprits->missing_count &&
		       culprits->missing[known]->module_id != frame->module_id)
			known++;
		if (known == culprits->missing_count)
			ARRAY_APPEND(culprits->missing,
				     culprits->missing_count) = frame;
	}
}

static bool
blame(struct culprits *culprits, const struct surface_analysis *surface,
      const struct finding *finding, struct blamed_code *code)
{
	const struct profile profile =
		profile_of(&culprits->samples, surface, finding);
	/* A slow phase may be little slower than the quick frames beside it. */
	const double grew_ms =
		finding->is_steady
			? 0
			: finding->path[0].ms - finding->path[0].usual_ms;

	if (!growth_find(&profile, culprits->stacks.id_count, grew_ms, code))
		*code = (struct blamed_code){ 0 };
	free(profile.stacks);
	note_missing(culprits, &code->stack);
	return code->lead != NULL;
}

static void
blame_stalls(struct culprits *culprits, const struct surface_analysis *surface,
	     struct surface_code *result)
{
	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		struct blamed_code *code = &result->of_stall[i];
		struct culprit *culprit;
		struct finding finding;

		if (!samples_are_near(&culprits->samples, stall))
			continue;
		stall_finding(surface, stall, &finding);
		if (!blame(culprits, surface, &finding, code) ||
		    !(culprit = ensure_culprit(result, stall->cause, code)))
			continue;
		culprit->missed += stall->missed;
		culprit->stall_ms += (code->ms - culprit->stall_ms) /
				     (double)++culprit->stall_count;
		if (!culprit->worst_stall ||
		    stall_is_worse(stall, culprit->worst_stall)) {
			culprit->worst_stall = stall;
			culprit->code = *code;
		}
	}
}

static void
blame_phases(struct culprits *culprits, const struct surface_analysis *surface,
	     struct surface_code *result)
{
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		struct blamed_code *code = &result->of_phase[i];
		struct culprit *culprit;
		struct finding finding;

		if (phase->cause == CAUSE_NONE)
			continue;
		phase_finding(surface, phase, &finding);
		if (!blame(culprits, surface, &finding, code) ||
		    !(culprit = ensure_culprit(result, phase->cause, code)))
			continue;
		culprit->missed += MAX(phase->missed_vblanks, 0);
		if (!culprit->worst_phase ||
		    phase->missed_vblanks >
			    culprit->worst_phase->missed_vblanks) {
			culprit->worst_phase = phase;
			culprit->code = *code;
		}
	}
}

static int
compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	const double a_ms = a->stall_ms * (double)a->stall_count;
	const double b_ms = b->stall_ms * (double)b->stall_count;

	if (a->missed != b->missed)
		return a->missed > b->missed ? -1 : 1;
	return (a_ms < b_ms) - (a_ms > b_ms);
}

struct culprits *
culprits_create(const struct analysis *analysis,
		const struct sysroots *sysroots)
{
	struct culprits *culprits;

	if (vpd_table_rows(
		    vpd_stream_table(vpd_recording_system(analysis->recording),
				     VPD_TABLE_STACKS)) == 0)
		return NULL;
	culprits = xcalloc(1, sizeof(*culprits));
	culprits->sysroots = *sysroots;
	call_stacks_init(&culprits->stacks, analysis->recording,
			 &culprits->sysroots);
	samples_init(&culprits->samples, &culprits->stacks);
	culprits->surface_count = analysis->surface_count;
	culprits->surfaces =
		xcalloc(analysis->surface_count, sizeof(struct surface_code));
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		struct surface_code *result = &culprits->surfaces[i];

		result->of_stall = xcalloc(surface->stall_count,
					   sizeof(struct blamed_code));
		result->of_phase = xcalloc(surface->phase_count,
					   sizeof(struct blamed_code));
		blame_stalls(culprits, surface, result);
		blame_phases(culprits, surface, result);
		if (result->culprits)
			qsort(result->culprits, result->culprit_count,
			      sizeof(struct culprit), compare_culprits);
	}
	return culprits;
}

void
culprits_destroy(struct culprits *culprits)
{
	if (!culprits)
		return;
	for (size_t i = 0; i < culprits->surface_count; i++) {
		free(culprits->surfaces[i].of_stall);
		free(culprits->surfaces[i].of_phase);
		free(culprits->surfaces[i].culprits);
	}
	free(culprits->surfaces);
	free(culprits->missing);
	samples_finish(&culprits->samples);
	call_stacks_finish(&culprits->stacks);
	free(culprits);
}

struct culprit_list
surface_culprits(const struct surface_analysis *surface)
{
	const struct surface_code *code = code_of(surface);

	return code ? (struct culprit_list){ code->culprits,
					     code->culprit_count }
		    : (struct culprit_list){ 0 };
}

const struct blamed_code *
stall_code(const struct surface_analysis *surface, const struct stall *stall)
{
	const struct surface_code *code = code_of(surface);

	if (!code || !stall || stall->kind == STALL_NEAR_MISS ||
	    !code->of_stall[stall - surface->stalls].lead)
		return NULL;
	return &code->of_stall[stall - surface->stalls];
}

const struct blamed_code *
phase_code(const struct surface_analysis *surface, const struct phase *phase)
{
	const struct surface_code *code = code_of(surface);

	if (!code || !phase || !code->of_phase[phase - surface->phases].lead)
		return NULL;
	return &code->of_phase[phase - surface->phases];
}

const struct culprit *
culprit_of(const struct surface_analysis *surface, enum cause cause,
	   const struct blamed_code *code)
{
	return code ? find_culprit(code_of(surface), cause, code) : NULL;
}

struct missing_files
culprits_missing(const struct culprits *culprits)
{
	if (!culprits)
		return (struct missing_files){ 0 };
	return (struct missing_files){ culprits->missing,
				       culprits->missing_count,
				       culprits->stacks.garbled_count };
}

void
surface_each_stack(const struct surface_analysis *surface,
		   void (*take)(void *data, const struct call_stack *stack,
				double late_ms, double usual_ms),
		   void *data)
{
	for (size_t i = 0; i < surface->stall_count + surface->phase_count;
	     i++) {
		const struct phase *phase =
			i < surface->phase_count ? &surface->phases[i] : NULL;
		const struct stall *stall =
			phase ? NULL
			      : &surface->stalls[i - surface->phase_count];
		const double frames =
			phase ? (double)(phase->end_row - phase->first_row) : 1;
		struct finding finding;
		struct profile profile;

		if (phase_code(surface, phase))
			phase_finding(surface, phase, &finding);
		else if (stall_code(surface, stall))
			stall_finding(surface, stall, &finding);
		else
			continue;
		profile = profile_of(&surface->analysis->culprits->samples,
				     surface, &finding);
		for (size_t at = 0; at < profile.count; at++)
			take(data, profile.stacks[at].stack,
			     profile.stacks[at].late_ms * frames,
			     profile.stacks[at].usual_ms * frames);
		free(profile.stacks);
	}
}

const struct call_stack *
culprits_stack(struct culprits *culprits, int64_t number)
{
	return culprits ? call_stacks_get(&culprits->stacks, number) : NULL;
}
