/* SPDX-License-Identifier: MIT */
/*
 * A verdict is three sentences at most: what is wrong, the evidence, and what
 * to change. Whatever else should be known goes to its remarks.
 */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/prose/code.h"
#include "report/prose/prose.h"
#include "report/prose/timer.h"
#include "vpd/printable.h"

#define STARTUP_NS NS_PER_S
#define BYTES_PER_MB 1e6
#define MS_PER_S 1e3

/* Begins a sentence, after a space unless it is the first. */
static struct words *
next(struct words *words)
{
	words_add(words, "%s", words->length ? " " : "");
	return words;
}

/* Goes on with the last sentence, in place of its full stop. */
static struct words *
go_on(struct words *words)
{
	if (words->length)
		words->text[--words->length] = '\0';
	return words;
}

/* A vendor's file names no process. */
static const char *
subject(const struct surface_analysis *surface, bool begins_sentence)
{
	if (vpd_stream_get(surface->stream, VPD_KEY_PROCESS, NULL))
		return surface->process;
	return begins_sentence ? "The application" : "the application";
}

static void
add_as_sentence(struct words *words, const char *clause)
{
	/* Names of calls and of processes keep their case. */
	const bool is_word = strncmp(clause, "the ", 4) == 0 ||
			     strncmp(clause, "each ", 5) == 0 ||
			     strncmp(clause, "thread ", 7) == 0 ||
			     strncmp(clause, "another ", 8) == 0 ||
			     strncmp(clause, "short-lived ", 12) == 0 ||
			     strncmp(clause, "a ", 2) == 0 ||
			     strncmp(clause, "it ", 3) == 0;

	if (*clause)
		words_add(next(words), "%c%s.",
			  is_word ? toupper(*clause) : *clause, clause + 1);
}

static void
say_phase(const struct verdict *verdict, const struct finding *finding,
	  struct verdict_words *out)
{
	const struct surface_analysis *surface = verdict->surface;
	const struct phase *phase = verdict->phase;
	const struct words change =
		prose_change_behind(surface, phase, finding);
	const double start_s =
		analysis_seconds(surface->analysis, phase->start_ns);
	struct words *words = &out->finding;

	if (phase->first_row > 0)
		words_add(words, "From %.1f s, ", start_s);
	words_add(words, "%s runs at %.1f fps",
		  subject(surface, !phase->first_row), phase->fps);
	if (phase->pacing != PACING_UNLOCKED)
		words_add(words, " instead of %.0f", phase->target_fps);
	if (phase->pacing == PACING_DIVIDED &&
	    fabs(surface->refresh_hz / phase->fps - phase->divisor) < 0.1)
		words_add(words, ", a frame every %u vblanks", phase->divisor);
	words_add(words, ".");
	add_as_sentence(&out->evidence,
			finding->blamed_count ? prose_phase(surface, phase).text
					      : causes[verdict->cause].meaning);
	if (!isnan(phase->excess_ms))
		words_add(go_on(&out->evidence),
			  "; %.1f ms a frame must go to reach %.0f fps.",
			  phase->excess_ms, phase->target_fps);
	if (change.length)
		words_add(&out->remarks, "At %.1f s, %s.", start_s,
			  change.text);
}

static void
add_stall_place(struct words *words, const struct surface_analysis *surface,
		const struct stall *stall)
{
	if (stall->kind >= STALL_NO_FRAME)
		words_add(words, "a freeze of %.1f s after ",
			  s_from_ns(stall->length_ns));
	words_add(
		words, "frame %" PRId64 ", at %.1f s",
		surface_frame_number(surface, stall->row),
		analysis_seconds(surface->analysis,
				 stall->time_ns - (stall->kind >= STALL_NO_FRAME
							   ? stall->length_ns
							   : 0)));
}

static void
say_freeze(const struct verdict *verdict, struct verdict_words *out)
{
	const struct surface_analysis *surface = verdict->surface;
	const struct stall *stall = verdict->stall;

	words_add(
		next(&out->finding),
		"%s froze after frame %" PRId64
		", at %.1f s, and had drawn nothing for %.1f s when last seen.",
		subject(surface, true),
		surface_frame_number(surface, stall->row),
		analysis_seconds(surface->analysis,
				 stall->time_ns - stall->length_ns),
		s_from_ns(stall->length_ns));
	if (surface->traits.ended_in_swap)
		words_add(&out->evidence, "Its next swap never returned: %s.",
			  prose_stall(surface, stall).text);
	else
		add_as_sentence(&out->evidence,
				prose_stall(surface, stall).text);
}

static void
say_stalls(const struct verdict *verdict, struct verdict_words *out)
{
	const struct surface_analysis *surface = verdict->surface;
	const struct stall *stall = verdict->stall;
	const char *meaning = causes[verdict->cause].meaning;
	const int64_t count = (int64_t)surface->stall_count;
	struct words *words = next(&out->finding);
	int64_t stalls = 0;
	int64_t missed = 0;

	for (size_t i = 0; i < surface->stall_count; i++) {
		stalls += surface->stalls[i].cause == verdict->cause;
		missed += surface->stalls[i].cause == verdict->cause
				  ? surface->stalls[i].missed
				  : 0;
	}
	if (surface->missed_vblanks > 0)
		words_add(
			words,
			"%s missed %" PRId64 " vblank%s in %" PRId64 " stall%s",
			subject(surface, true), surface->missed_vblanks,
			plural(surface->missed_vblanks), count, plural(count));
	else if (count == 1)
		words_add(words, "%s stalled once", subject(surface, true));
	else
		words_add(words, "%s stalled %" PRId64 " times",
			  subject(surface, true), count);
	if (stalls == count)
		words_add(words, ": %s.", meaning);
	else if (verdict->cause == CAUSE_UNKNOWN)
		words_add(words, ", and for %" PRId64 " of the stalls %s.",
			  stalls, meaning);
	else
		words_add(words, ", %" PRId64 " of %s because %s.",
			  missed ? missed : stalls,
			  missed ? "the vblanks" : "them", meaning);

	words_add(&out->evidence, count == 1 ? "That was "
				  : stall == surface->worst_stall
					  ? "The worst was "
					  : "One was ");
	add_stall_place(&out->evidence, surface, stall);
	words_add(&out->evidence, ": %s.", prose_stall(surface, stall).text);
	if (stall == surface->worst_stall)
		return;
	words_add(&out->remarks, "The worst stall was ");
	add_stall_place(&out->remarks, surface, surface->worst_stall);
	words_add(&out->remarks, " (%s).",
		  causes[surface->worst_stall->cause].name);
}

static void
say_if_only_at_start(const struct surface_analysis *surface,
		     struct words *words)
{
	const int64_t last_ns =
		surface->stalls[surface->stall_count - 1].time_ns;
	const int64_t first_ns = vpd_column_get_or(
		vpd_table_column(surface->frames, VPD_TIME), 0, 0);

	if (last_ns - first_ns < STARTUP_NS &&
	    vpd_table_get(surface->frames, VPD_TIME,
			  surface->frames->row_count - 1) >
		    first_ns + 2 * STARTUP_NS)
		words_add(
			next(words),
			"No frame stalled after its first second; --from %.0f leaves out the start.",
			ceil(analysis_seconds(surface->analysis, last_ns)));
}

static void
say_video_mode(const struct surface_analysis *surface, struct words *words)
{
	const double fps = round(surface->traits.video_fps);
	const double vblanks = surface->refresh_hz / fps;

	if (surface->traits.on_grid && fabs(vblanks - round(vblanks)) > 0.02)
		words_add(
			words,
			"A mode of %.0f or %.0f Hz would show every picture equally long.",
			2 * fps, 3 * fps);
}

static void
say_all_is_well(const struct verdict *verdict, struct verdict_words *out)
{
	const struct surface_analysis *surface = verdict->surface;
	const struct phase *phase = verdict->phase;
	const int64_t near_misses = (int64_t)surface->near_miss_count;
	const char *name = subject(surface, true);
	struct words *words = &out->finding;

	if (surface->pacing == PACING_ON_DEMAND) {
		words_add(
			words,
			surface->traits.has_split || surface->traits.is_watched
				? "%s draws on demand, and no frame was late."
				: "%s draws sparsely, and the file does not say whether it was idle or held up in between.",
			name);
	} else if (surface->pacing == PACING_VIDEO) {
		words_add(words, "%s showed every picture on time: ", name);
		words_add_cadence(words, surface);
		words_add(words, ".");
		say_video_mode(surface, &out->advice);
	} else if (surface->pacing == PACING_UNLOCKED) {
		words_add(words, "%s ran at %.1f fps with no long frame", name,
			  surface->active.fps);
		if (phase && phase->cause != CAUSE_NONE &&
		    phase->cause != CAUSE_UNKNOWN)
			words_add(words, "; what limits the rate is that %s",
				  prose_phase(surface, phase).text);
		words_add(words, ".");
	} else {
		words_add(
			words,
			"%s ran at %.1f fps on a %.2f Hz display, and missed no vblank",
			name, surface->active.fps, surface->refresh_hz);
		if (phase && phase->cause == CAUSE_PACED)
			words_add(words, ": %s",
				  prose_phase(surface, phase).text);
		words_add(words, ".");
	}
	if (near_misses)
		words_add(&out->evidence,
			  "The buffer queue absorbed %" PRId64 " long frame%s.",
			  near_misses, plural(near_misses));
}

static void
say_why_no_count(const struct surface_analysis *surface, struct words *words)
{
	static const char *const reasons[] = {
		[VSYNC_NOT_KNOWN_OFF] =
			"The frames keep to no vblank grid, so missed vblanks cannot be counted.",
		[VSYNC_OFF_ONE_BUFFER] =
			"Vsync is off: with FB_MULTI_BUFFER=1 the swap never waits for the display, whatever the swap interval. Set FB_MULTI_BUFFER=2 or 3 to stop tearing.",
		[VSYNC_OFF_NO_FLIPS] =
			"Vsync is off: FB_MULTI_BUFFER is not set, no buffer is flipped, and frames come faster than the display. Set FB_MULTI_BUFFER=2 or 3 to stop tearing.",
		[VSYNC_OFF_INTERVAL_0] =
			"Vsync is off: the application asked for swap interval 0, and does not pace itself.",
	};

	if (surface->traits.weston_timer_ms > 0)
		words_add(next(words), "%s", prose_timer_remarks(surface).text);
	else if (surface->pacing == PACING_UNLOCKED)
		words_add(
			next(words), "%s",
			surface->traits.is_sampled
				? "The file holds samples, so missed vblanks cannot be counted."
				: reasons[surface->traits.vsync]);
}

static void
add_spells(struct words *words, const char *what, const struct spells *spells)
{
	if (!spells->count)
		return;
	words_add(words, "%s%zu %s%s",
		  words->length ? " and " : "Left out: ", spells->count, what,
		  plural((int64_t)spells->count));
	if (spells->count > 1)
		words_add(words, " (%.1f s in all, the longest %.2f s)",
			  s_from_ns(spells->total_ns),
			  s_from_ns(spells->longest_ns));
	else
		words_add(words, " of %.2f s", s_from_ns(spells->total_ns));
}

struct words
prose_left_out(const struct surface_analysis *surface)
{
	struct words words = { .length = 0 };

	add_spells(&words, "idle spell", &surface->idle);
	add_spells(&words, "pause", &surface->pauses);
	words_add(&words, "%s",
		  !words.length ? ""
		  : surface->pauses.count
			  ? ", with the surface hidden or the screen blank."
			  : ".");
	return words;
}

static void
say_software(const struct surface_analysis *surface, struct words *words)
{
	char renderer[NAME_BYTES];

	snprintf(renderer, sizeof(renderer), "%s",
		 vpd_stream_get(surface->stream, VPD_KEY_RENDERER, ""));
	renderer[strcspn(renderer, " (")] = '\0';
	words_add(go_on(words), "; the renderer is software (%s), not the GPU.",
		  vpd_printable(renderer, false));
}

static void
say_loss(const struct surface_analysis *surface, struct verdict_words *out)
{
	struct verdict verdict = surface->verdict;
	const struct culprit *culprit = verdict_culprit(&verdict);
	struct finding finding;

	/* The evidence and the advice are about the same code. */
	if (culprit && verdict.kind == VERDICT_STALLS)
		verdict.stall = culprit->worst_stall;
	verdict_finding(&verdict, &finding);
	if (verdict.kind == VERDICT_SLOW_PHASE)
		say_phase(&verdict, &finding, out);
	else if (verdict.stall->kind == STALL_UNFINISHED &&
		 verdict.stall == surface->worst_stall)
		say_freeze(&verdict, out);
	else
		say_stalls(&verdict, out);
	if (prose_blames_software(surface, &finding))
		say_software(surface, &out->finding);
	words_add(&out->advice, "%s",
		  culprit ? culprit_advice(surface, culprit)
			  : prose_advice_for(surface, &finding));
	if (!isnan(surface->traits.timer_hz))
		words_add_beat(next(&out->remarks), &surface->traits);
	else if (!isnan(surface->traits.recurrence_s))
		words_add_recurrence(next(&out->remarks), &surface->traits);
	if (verdict.kind == VERDICT_STALLS)
		say_if_only_at_start(surface, &out->remarks);
}

static void
say_surface(const struct surface_analysis *surface, struct verdict_words *out)
{
	const struct verdict *verdict = &surface->verdict;
	const struct words left_out = prose_left_out(surface);

	if (verdict->kind == VERDICT_TOO_FEW_FRAMES &&
	    surface->traits.is_watched && surface->frames->row_count == 1) {
		words_add(
			&out->finding,
			"%s showed no new picture, and no thread of it was seen at work or stuck on a lock.",
			subject(surface, true));
		words_add(
			&out->advice,
			"To tell a rest from a wait that never ends, record it while it draws.");
		return;
	}
	if (verdict->kind == VERDICT_TOO_FEW_FRAMES) {
		words_add(&out->finding, "%s drew too few frames to judge.",
			  subject(surface, true));
		return;
	}
	if (verdict->kind == VERDICT_DROPS_FRAMES) {
		words_add_beat(&out->finding, &surface->traits);
		words_add(&out->advice,
			  "Pace the frames by the display instead.");
	} else if (verdict->kind == VERDICT_NO_VBLANKS) {
		words_add(&out->finding, "%s had no long frame.",
			  subject(surface, true));
	} else if (verdict->kind == VERDICT_HEALTHY) {
		say_all_is_well(verdict, out);
	} else {
		say_loss(surface, out);
	}
	if (surface->traits.display_spin_ms > 0)
		words_add(
			next(&out->remarks),
			"%s waits for the display by spinning, %.1f ms a frame, which is no work and keeps a CPU busy.",
			subject(surface, true),
			surface->traits.display_spin_ms);
	if (left_out.length)
		words_add(next(&out->remarks), "%s", left_out.text);
	say_why_no_count(surface, &out->remarks);
}

static void
join(struct verdict_words *out)
{
	const struct words *parts[] = { &out->finding, &out->evidence,
					&out->advice, &out->remarks };

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		if (parts[i]->length)
			words_add(next(&out->whole), "%s", parts[i]->text);
	}
}

struct verdict_words
prose_surface_verdict(const struct surface_analysis *surface)
{
	struct verdict_words out = { .finding.length = 0 };

	say_surface(surface, &out);
	join(&out);
	return out;
}

static void
say_slow_client(const struct analysis *analysis, struct verdict_words *out)
{
	const struct chain *chain = &analysis->chain;
	const struct client_view *slow = &chain->client;
	const struct surface_analysis *compositor = analysis->verdict.surface;
	const double target_fps = compositor->phases[0].target_fps;

	if (chain->client_before.commits)
		words_add(&out->finding, "From %.1f s, ",
			  analysis_seconds(analysis, slow->start_ns));
	words_add(
		&out->finding,
		"%s commits at %.1f fps instead of %.0f: it computes for %.1f ms a frame.",
		slow->owner.process, MS_PER_S / slow->interval_ms, target_fps,
		slow->cpu_ms);
	words_add(
		&out->evidence,
		"It answers each frame callback after %.1f ms, where %s leaves it %.1f ms; %.1f ms a frame must go to reach %.0f fps.",
		slow->answer_ms, compositor->process, chain->client_spare_ms,
		slow->answer_ms - chain->client_spare_ms, target_fps);
	if (chain->client_before.commits)
		words_add(
			&out->remarks,
			"At %.1f s, the CPU time of %s went from %.1f to %.1f ms a frame.",
			analysis_seconds(analysis, slow->start_ns),
			slow->owner.process, chain->client_before.cpu_ms,
			slow->cpu_ms);
	words_add(&out->advice, "Profile that client.");
}

static void
say_no_frames(const struct analysis *analysis, struct verdict_words *out)
{
	const struct gpu_analysis *gpu = &analysis->gpu;

	words_add(
		&out->finding,
		"The recording holds no frames, so it cannot say whether any was late.");
	if (!isnan(gpu->busy_percent))
		words_add(&out->evidence,
			  "The GPU was busy for %s%.1f%% of the time.",
			  gpu->busy_is_upper_bound ? "at most " : "",
			  gpu->busy_percent);
	if (gpu->process_count && !isnan(gpu->processes[0].busy_percent))
		words_add(next(&out->evidence),
			  "%s (pid %" PRId64 ") used it most: %s%.1f%%.",
			  gpu->processes[0].name, gpu->processes[0].pid,
			  gpu->processes[0].estimated ? "about " : "",
			  gpu->processes[0].busy_percent);
}

static void
say_chain(const struct analysis *analysis, struct verdict_words *out)
{
	const char *culprit = analysis->verdict.at_fault.process;
	const struct chain *chain = &analysis->chain;
	const struct client_view *uploader = &chain->uploader;

	if (uploader->commits) {
		words_add(
			go_on(&out->evidence),
			"; the uploads are the wl_shm buffers of %s (pid %" PRId64
			"): %.1f MB and %.1f ms for each commit.",
			uploader->owner.process, uploader->owner.pid,
			uploader->upload_bytes / BYTES_PER_MB,
			uploader->upload_ms);
		out->advice.length = 0;
		words_add(&out->advice,
			  "Have that client damage less, or draw with EGL.");
	}
	for (size_t i = 0; i < chain->other_count; i++) {
		const struct surface_analysis *other = chain->others[i].surface;

		if (!chain->others[i].waited)
			words_add(next(&out->remarks), "%s is late too (%s).",
				  other->process,
				  causes[other->verdict.cause].name);
		else if (other->verdict.kind == VERDICT_SLOW_PHASE)
			words_add(next(&out->remarks),
				  "%s holds %s to %.1f fps.", culprit,
				  other->process, other->verdict.phase->fps);
		else
			words_add(next(&out->remarks), "%s holds up %s.",
				  culprit, other->process);
	}
}

/* It comes first, and the other sentences each move down one place. */
static void
say_crash(const struct analysis *analysis, struct verdict_words *out)
{
	const struct chain *chain = &analysis->chain;

	if (out->evidence.length)
		words_add(next(&out->remarks), "%s", out->evidence.text);
	out->evidence.length = 0;
	words_add(&out->evidence, "Until then: %s", out->finding.text);
	out->finding.length = 0;
	words_add(&out->finding,
		  "%s (pid %" PRId64 ") died of signal %" PRId64
		  " (%s) at %.1f s.",
		  chain->crashed.process, chain->crashed.pid,
		  chain->crash_signal, strsignal((int)chain->crash_signal),
		  analysis_seconds(analysis, chain->crash_ns));
}

struct verdict_words
prose_verdict(const struct analysis *analysis)
{
	struct verdict_words out = { .finding.length = 0 };

	if (analysis->verdict.kind == VERDICT_NO_FRAMES)
		say_no_frames(analysis, &out);
	else if (analysis->verdict.kind == VERDICT_SLOW_CLIENT)
		say_slow_client(analysis, &out);
	else
		say_surface(analysis->verdict.surface, &out);
	say_chain(analysis, &out);
	if (analysis->chain.crash_signal)
		say_crash(analysis, &out);
	if (vpd_recording_lost_frames(analysis->recording))
		words_add(
			next(&out.remarks),
			"Some frames were not recorded, and nothing is known of them.");
	join(&out);
	return out;
}
