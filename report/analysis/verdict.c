/* SPDX-License-Identifier: MIT */
/* A surface's verdict: what is wrong, the evidence, and what to try first. */
#include <math.h>

#include "report/analysis/compositor.h"

#define SAME_RATE 0.95
#define OTHER_CAUSES 3U
#define STARTUP_NS NS_PER_S
#define FEWEST_FRAMES 10U

/* The time that each cause cost, in stalls and in slow phases. */
struct losses {
	double ms[CAUSE_COUNT];
	double in_stalls_ms[CAUSE_COUNT];
	size_t stalls[CAUSE_COUNT];
	int64_t missed_in_stalls[CAUSE_COUNT];
	const struct stall *worst_stall[CAUSE_COUNT];
	const struct phase *worst_phase[CAUSE_COUNT];
	double total_ms;
};

static double
stall_loss_ms(const struct surface_analysis *surface, const struct stall *stall)
{
	if (stall->missed)
		return stall->missed * surface_period_ms(surface);
	return fmax(frame_elapsed_ms(surface, stall->late_row) -
			    length_ms(&surface->model->idle, stall->late_row) -
			    frame_usual(surface, stall->late_row)->elapsed_ms,
		    1);
}

static double
phase_loss_ms(const struct surface_analysis *surface, const struct phase *phase)
{
	const double budget_ms = surface_budget_ms(surface, phase->first_row);
	double frame_ms;

	if (phase->pacing != PACING_UNLOCKED)
		return (double)phase->missed_vblanks *
		       surface_period_ms(surface);
	frame_ms =
		fmin(phase_typical_ms(surface, phase), MS_PER_S / phase->fps);
	if (phase->cause == CAUSE_NONE || !(SAME_RATE * frame_ms > budget_ms))
		return 0;
	return (frame_ms - budget_ms) *
	       (double)(phase->end_row - phase->first_row);
}

static void
add_up_losses(const struct surface_analysis *surface, struct losses *losses)
{
	double worst_ms[CAUSE_COUNT] = { 0 };

	for (size_t i = 0; i < surface->stall_count; i++) {
		const struct stall *stall = &surface->stalls[i];
		const double loss_ms = stall_loss_ms(surface, stall);

		losses->in_stalls_ms[stall->cause] += loss_ms;
		losses->stalls[stall->cause]++;
		losses->missed_in_stalls[stall->cause] += stall->missed;
		if (loss_ms > worst_ms[stall->cause]) {
			worst_ms[stall->cause] = loss_ms;
			losses->worst_stall[stall->cause] = stall;
		}
	}
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		losses->ms[cause] = losses->in_stalls_ms[cause];
		worst_ms[cause] = 0;
	}
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];
		const double loss_ms = phase_loss_ms(surface, phase);

		losses->ms[phase->cause] += loss_ms;
		if (loss_ms > worst_ms[phase->cause]) {
			worst_ms[phase->cause] = loss_ms;
			losses->worst_phase[phase->cause] = phase;
		}
	}
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
		losses->total_ms += losses->ms[cause];
}

/*
 * With no display to judge by, a steady pace that the application's work does
 * not set may well be intended, and must not hide a freeze.
 */
static double
weight_ms(const struct surface_analysis *surface, const struct losses *losses,
	  enum cause cause)
{
	if (!surface->model->on_grid && surface->stall_count &&
	    (cause == CAUSE_COMPOSITOR || cause == CAUSE_PACED ||
	     cause == CAUSE_UNKNOWN))
		return losses->in_stalls_ms[cause];
	return losses->ms[cause];
}

static enum cause
costliest(const struct surface_analysis *surface, const struct losses *losses,
	  const bool *passed_over)
{
	enum cause most = CAUSE_NONE;
	double most_ms = 0;

	for (enum cause cause = CAUSE_CPU; cause < CAUSE_COUNT; cause++) {
		if (!passed_over[cause] &&
		    weight_ms(surface, losses, cause) > most_ms) {
			most_ms = weight_ms(surface, losses, cause);
			most = cause;
		}
	}
	return most;
}

/* A vendor's file names no process. */
static const char *
subject(const struct surface_analysis *surface, const struct words *words)
{
	if (vpd_stream_get(surface->stream, VPD_KEY_PROCESS, NULL))
		return surface->process;
	return words->length ? "the application" : "The application";
}

static void
say_phase(const struct surface_analysis *surface, const struct phase *phase,
	  struct words *words)
{
	const double target_fps =
		MS_PER_S / surface_budget_ms(surface, phase->first_row);

	if (phase->first_row > 0)
		words_add(words, "From %.1f s, ",
			  system_seconds(
				  surface->model->system,
				  frame_start_ns(surface, phase->first_row)));
	words_add(words, "%s runs at %.1f fps", subject(surface, words),
		  phase->fps);
	if (phase->pacing != PACING_UNLOCKED)
		words_add(words, " instead of %.0f", target_fps);
	if (phase->pacing == PACING_DIVIDED &&
	    fabs(phase->fps * phase->divisor / surface->refresh_hz - 1) <
		    1 - SAME_RATE)
		words_add(words, ", a frame every %u vblanks", phase->divisor);
	words_add(words, ": %s.",
		  phase->evidence ? phase->evidence
				  : causes[phase->cause].meaning);
	if (phase->change)
		words_add(words, " At that point %s.", phase->change);
	if (!isnan(phase->excess_ms))
		words_add(words, " %.1f ms a frame must go to reach %.0f fps.",
			  phase->excess_ms, target_fps);
}

static void
say_stalls(const struct surface_analysis *surface, const struct losses *losses,
	   enum cause cause, struct words *words)
{
	const struct stall *worst = losses->worst_stall[cause];
	const int64_t count = (int64_t)surface->stall_count;
	char evidence[EVIDENCE_BYTES];

	if (surface->missed_vblanks > 0)
		words_add(
			words,
			"%s missed %" PRId64 " vblank%s in %" PRId64 " stall%s",
			subject(surface, words), surface->missed_vblanks,
			plural(surface->missed_vblanks), count, plural(count));
	else
		words_add(words, "%s stalled %" PRId64 " time%s",
			  subject(surface, words), count, plural(count));
	if (losses->stalls[cause] == surface->stall_count)
		words_add(words, ": %s.", causes[cause].meaning);
	else if (cause == CAUSE_UNKNOWN)
		words_add(words, ". For %zu of the stalls %s.",
			  losses->stalls[cause], causes[cause].meaning);
	else if (surface->missed_vblanks > 0 && losses->missed_in_stalls[cause])
		words_add(words, ", %" PRId64 " of the vblanks because %s.",
			  losses->missed_in_stalls[cause],
			  causes[cause].meaning);
	else
		words_add(words, ", %zu of them because %s.",
			  losses->stalls[cause], causes[cause].meaning);

	stall_evidence(surface, worst, evidence);
	words_add(words, " %s frame %" PRId64 ", at %.1f s: %s.",
		  losses->stalls[cause] == 1 ? "That was" : "The worst was",
		  surface_frame_number(surface, worst->row),
		  system_seconds(surface->model->system,
				 frame_end_ns(surface, worst->row)),
		  evidence);
}

static void
say_if_only_at_start(const struct surface_analysis *surface,
		     struct words *words)
{
	const int64_t last_ns = frame_end_ns(
		surface, surface->stalls[surface->stall_count - 1].late_row);
	const int64_t first_ns = frame_end_ns(surface, 0);

	if (last_ns - first_ns < STARTUP_NS &&
	    frame_end_ns(surface, surface->frames->row_count - 1) - first_ns >
		    2 * STARTUP_NS)
		words_add(
			words,
			" No frame stalled after its first second; --from %.0f leaves out the start.",
			ceil(system_seconds(surface->model->system, last_ns)));
}

static void
say_other_causes(const struct surface_analysis *surface,
		 const struct losses *losses, enum cause named,
		 struct words *words)
{
	bool passed_over[CAUSE_COUNT] = { false };
	size_t count = 0;

	passed_over[named] = true;
	for (enum cause cause;
	     count < OTHER_CAUSES &&
	     (cause = costliest(surface, losses, passed_over)) != CAUSE_NONE;) {
		words_add(words, "%s%s", count++ ? ", " : " Other causes: ",
			  causes[cause].name);
		if (surface->missed_vblanks > 0 &&
		    surface->missed_by_cause[cause])
			words_add(words, " (%" PRId64 " missed)",
				  surface->missed_by_cause[cause]);
		passed_over[cause] = true;
	}
	if (count)
		words_add(words, "%s.",
			  costliest(surface, losses, passed_over) != CAUSE_NONE
				  ? " and more"
				  : "");
}

static const struct phase *
longest_phase(const struct surface_analysis *surface, enum pacing pacing)
{
	const struct phase *longest = NULL;

	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];

		if (phase->pacing == pacing &&
		    (!longest || phase->end_row - phase->first_row >
					 longest->end_row - longest->first_row))
			longest = phase;
	}
	return longest;
}

bool
surface_is_too_short(const struct surface_analysis *surface)
{
	if (surface->pacing == PACING_ON_DEMAND)
		return false;
	return isnan(surface->active.fps) ||
	       (surface->frames->row_count < FEWEST_FRAMES &&
		!surface->model->system->sampled);
}

static enum cause
say_all_is_well(const struct surface_analysis *surface, struct words *words)
{
	const struct phase *phase = longest_phase(surface, surface->pacing);
	const int64_t near_misses = (int64_t)surface->near_miss_count;

	if (surface->pacing == PACING_ON_DEMAND) {
		words_add(
			words,
			"%s draws on demand. It was idle for %.1f s, which is no miss, and no frame was late.",
			subject(surface, words), s_from_ns(surface->idle_ns));
	} else if (surface_is_too_short(surface)) {
		words_add(words, "%s drew too few frames to judge.",
			  subject(surface, words));
	} else if (surface->pacing == PACING_UNLOCKED) {
		words_add(words, "%s ran at %.1f fps with no long frame",
			  subject(surface, words), surface->active.fps);
		if (phase && phase->evidence && phase->cause != CAUSE_UNKNOWN)
			words_add(words, "; what limits the rate is that %s",
				  phase->evidence);
		words_add(words, ".");
	} else {
		words_add(
			words,
			"%s ran at %.1f fps on a %.2f Hz display, and missed no vblank",
			subject(surface, words), surface->active.fps,
			surface->refresh_hz);
		if (phase && phase->cause == CAUSE_PACED)
			words_add(words, ": %s", phase->evidence);
		words_add(words, ".");
	}
	if (near_misses)
		words_add(words,
			  " The buffer queue absorbed %" PRId64
			  " long frame%s.",
			  near_misses, plural(near_misses));
	return phase && phase->pacing == PACING_DIVIDED ? phase->cause
							: CAUSE_NONE;
}

static void
say_why_no_count(const struct surface_analysis *surface, struct words *words)
{
	if (surface->pacing != PACING_UNLOCKED || surface_is_too_short(surface))
		return;
	words_add(words, " ");
	if (surface->model->system->sampled)
		words_add(
			words,
			"The file holds samples, so missed vblanks cannot be counted.");
	else if (!surface_vsync_is_off(surface, words))
		words_add(
			words,
			"Its frames keep to no vblank grid, so missed vblanks cannot be counted.");
}

/* A phase that holds most of these stalls, since its every frame is too long.
 */
static const struct phase *
overloaded_phase(const struct surface_analysis *surface, enum cause cause,
		 double lost_ms)
{
	for (size_t i = 0; i < surface->phase_count; i++) {
		const struct phase *phase = &surface->phases[i];

		if (phase->pacing == PACING_OVERLOADED &&
		    phase->cause == cause &&
		    2 * phase->excess_ms *
				    (double)(phase->end_row -
					     phase->first_row) >
			    lost_ms)
			return phase;
	}
	return NULL;
}

static enum cause
judge(struct surface_analysis *surface, struct words *words)
{
	static const bool none[CAUSE_COUNT] = { false };
	struct surface_model *model = surface->model;
	struct losses losses = { .total_ms = 0 };
	enum cause cause;

	add_up_losses(surface, &losses);
	model->lost_ms = losses.total_ms;
	model->worst_end_row = surface->frames->row_count;
	cause = costliest(surface, &losses, none);
	if (model->beats &&
	    (cause == CAUSE_NONE || (double)surface->discarded_frames >
					    (double)surface->missed_vblanks)) {
		words_add(words, "%s Pace the frames by the display instead.",
			  model->recurrence);
		return CAUSE_PACED;
	}
	if (cause == CAUSE_NONE) {
		cause = say_all_is_well(surface, words);
		say_why_no_count(surface, words);
		return cause;
	}

	if (2 * losses.in_stalls_ms[cause] < weight_ms(surface, &losses, cause))
		model->worst_phase = losses.worst_phase[cause];
	else
		model->worst_phase = overloaded_phase(
			surface, cause, losses.in_stalls_ms[cause]);
	if (model->worst_phase) {
		model->worst_first_row = model->worst_phase->first_row;
		model->worst_end_row = model->worst_phase->end_row;
		say_phase(surface, model->worst_phase, words);
	} else {
		model->worst_first_row = losses.worst_stall[cause]->row;
		model->worst_end_row = losses.worst_stall[cause]->late_row + 1;
		say_stalls(surface, &losses, cause, words);
		say_if_only_at_start(surface, words);
	}
	if (model->recurrence)
		words_add(words, " %s", model->recurrence);
	surface_advise(surface, cause, words);
	say_other_causes(surface, &losses, cause, words);
	say_why_no_count(surface, words);
	return cause;
}

void
surface_give_verdict(struct surface_analysis *surface)
{
	struct words words = { .length = 0 };
	struct verdict *verdict = &surface->verdict;

	verdict->cause = surface_ended_stuck(surface, &words);
	if (verdict->cause == CAUSE_NONE) {
		verdict->cause = judge(surface, &words);
	} else {
		words_add(&words, " Until then: ");
		judge(surface, &words);
		surface->model->lost_ms = ms_from_ns(VPD_MAX_TIME_NS);
		surface->model->worst_phase = NULL;
	}
	verdict->text = words_copy(&words);
	verdict->pid = VPD_NONE;
	if (verdict->cause != CAUSE_NONE && verdict->cause != CAUSE_UNKNOWN &&
	    verdict->cause != CAUSE_PREEMPTED &&
	    (verdict->cause != CAUSE_COMPOSITOR ||
	     surface_is_compositor(surface)) &&
	    verdict->cause != CAUSE_GPU_CONTENTION) {
		verdict->process = printable_copy(surface->process);
		verdict->pid = surface->pid;
	}
}
