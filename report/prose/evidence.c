/* SPDX-License-Identifier: MIT */
/* A finding's segments in words. */
#include <math.h>
#include <string.h>

#include "report/prose/code.h"
#include "report/prose/prose.h"
#include "report/prose/timer.h"

#define BYTES_PER_MB 1e6
#define LISTED_SEGMENTS 3U
#define SHOWN_MS 0.05 /* less prints as 0.0 */

static const char *const phrases[STEP_COUNT] = {
#define STEP(id, name, part, once, steady, is_needless, phrase) phrase,
#include "report/analysis/steps.def"
#undef STEP
};

static void
add_length(struct words *words, const struct finding *finding, double ms)
{
	if (finding->has_no_frame && ms >= 1000)
		words_add(words, "%.1f s", ms / 1000);
	else
		words_add(words, "%.1f ms%s", ms,
			  finding->is_steady ? " a frame" : "");
}

static void
add_subject(struct words *words, const struct finding *finding,
	    const struct segment *segment)
{
	const struct owner *owner = &segment->owner;

	switch (segment->role) {
	case ROLE_RENDER_THREAD:
		words_add(words, "the render thread");
		return;
	case ROLE_SOFTWARE_RENDERER:
		words_add(words,
			  "the software renderer's threads, such as '%s',",
			  owner->thread);
		return;
	case ROLE_MAIN_THREAD:
		words_add(words, "the main (GUI) thread '%s' (%" PRId64 ")",
			  *owner->thread ? owner->thread : owner->process,
			  owner->tid);
		return;
	case ROLE_WORKER:
		if (owner->tid > 0)
			words_add(words, "thread '%s' (%" PRId64 ")",
				  owner->thread, owner->tid);
		else
			words_add(words, "short-lived threads");
		return;
	case ROLE_OTHER_PROCESS:
		if (*owner->thread &&
		    strcmp(owner->thread, owner->process) != 0)
			words_add(words, "thread '%s' of ", owner->thread);
		break;
	case ROLE_NO_THREAD:
		if (segment->step != STEP_GPU_OTHERS) {
			words_add(words, "the GPU");
			return;
		}
	}
	if (owner->pid != VPD_NONE)
		words_add(words, "%s (pid %" PRId64 ")", owner->process,
			  owner->pid);
	else if (finding->gpu_user_count)
		words_add(words, "a process that was not recorded");
	else
		words_add(words, "another process");
}

static void
add_rival(struct words *words, const struct rival *rival)
{
	if (rival->kind == RIVAL_QUOTA)
		words_add(words, ", held back by the CPU quota of cgroup %s",
			  rival->name);
	else if (rival->kind == RIVAL_OWN_THREAD)
		words_add(words, ", behind its own thread '%s' (%" PRId64 ")",
			  rival->name, rival->id);
	else if (rival->kind == RIVAL_RECORDER)
		words_add(words, ", behind vivscope itself");
	else if (rival->kind == RIVAL_PROCESS)
		words_add(words, ", behind %s (pid %" PRId64 ")", rival->name,
			  rival->id);
	if (rival->waiter_nice > 0)
		words_add(words, ", at a priority of only nice %" PRId32,
			  rival->waiter_nice);
}

static void
add_unexplained(struct words *words, const struct surface_analysis *surface,
		const struct finding *finding, const struct segment *segment)
{
	if (!surface->traits.has_split && segment->step == STEP_UNMEASURED) {
		words_add(words, "the file does not say where ");
		add_length(words, finding, segment->ms);
		words_add(words, " went");
		return;
	}
	if (finding->has_no_frame)
		words_add(words, "it waited ");
	else if (segment != finding->path || !surface->traits.has_split)
		words_add(words, "the frame waited at least ");
	else
		words_add(
			words,
			"%s ready after %.1f ms of work, and waited at least ",
			finding->is_steady ? "each frame is" : "the frame was",
			finding->work_ms);
	add_length(words, finding, segment->ms);
	if (segment->step == STEP_COMPOSITOR)
		words_add(words, " for the compositor");
	else
		words_add(
			words, " for the display or the driver%s",
			finding->has_no_frame
				? ""
				: ", or lost that time to interrupts or a hypervisor");
}

static bool
is_unexplained(const struct segment *segment)
{
	return segment->step == STEP_COMPOSITOR ||
	       segment->step == STEP_UNMEASURED;
}

static bool
is_one_call(const struct finding *finding, const struct segment *segment)
{
	return segment == finding->path && finding->call_ms > 0.9 * segment->ms;
}

/* Whether the clause before it, on the path, began with the same thread. */
static bool
has_subject_already(const struct finding *finding,
		    const struct segment *segment)
{
	const struct segment *before;

	if (segment == finding->path || segment == &finding->in_compositor)
		return false;
	before = segment - 1;
	return segment->role == before->role &&
	       segment->role != ROLE_NO_THREAD &&
	       segment->owner.tid == before->owner.tid &&
	       segment->owner.pid == before->owner.pid &&
	       !is_unexplained(before) && !is_one_call(finding, before) &&
	       !(finding->in_compositor.ms > 0);
}

static void
add_segment(struct words *words, const struct surface_analysis *surface,
	    const struct finding *finding, const struct segment *segment)
{
	const bool is_gl_call =
		segment == finding->path && finding->call_ms > 0;

	if (is_unexplained(segment)) {
		add_unexplained(words, surface, finding, segment);
		return;
	}
	if (is_one_call(finding, segment)) {
		words_add(words, "%s took ", segment->call);
		add_length(words, finding,
			   finding->is_steady ? segment->ms : finding->call_ms);
		return;
	}
	if (!has_subject_already(finding, segment)) {
		add_subject(words, finding, segment);
		words_add(words, " ");
	}
	words_add(words, "%s %s", phrases[segment->step],
		  segment->role == ROLE_NO_THREAD && finding->gpu_is_estimate
			  ? "about "
			  : "");
	add_length(words, finding, segment->ms);
	if (segment->step == STEP_GPU && segment->error_ms >= SHOWN_MS)
		words_add(words, " (+/- %.1f)", segment->error_ms);
	if (!finding->is_steady && finding->end_row - finding->first_row > 1 &&
	    segment->usual_ms >= SHOWN_MS)
		words_add(words, " over %zu frames",
			  finding->end_row - finding->first_row);
	if (segment->usual_ms >= SHOWN_MS)
		words_add(words, " (usually %.1f ms)", segment->usual_ms);
	if (is_gl_call)
		words_add(words, ", %.1f ms of it in one %s", finding->call_ms,
			  segment->call);
	else if (*segment->call && segment->step != STEP_CPU)
		words_add(words, " (%s)", segment->call);
	if (segment->step == STEP_PREEMPTED)
		add_rival(words, &segment->rival);
}

/* One loop may draw to two displays, and each swap then waits for its own. */
static void
add_other_displays(struct words *words, const struct surface_analysis *surface)
{
	const struct analysis *analysis = surface->analysis;

	for (size_t i = 0; i < MIN(analysis->surface_count, PATH_SEGMENTS);
	     i++) {
		const struct surface_analysis *other = &analysis->surfaces[i];

		if (other == surface || other->pid != surface->pid ||
		    isnan(other->refresh_hz))
			continue;
		words_add(words, ", which wait for a %.0f Hz display",
			  other->refresh_hz);
		if (!isnan(surface->refresh_hz))
			words_add(words, " while this one's runs at %.0f Hz",
				  surface->refresh_hz);
		return;
	}
}

static void
add_details(struct words *words, const struct surface_analysis *surface,
	    const struct finding *finding)
{
	static const char *const places[] = {
		[CPU_NOT_PLACED] = "",
		[CPU_BEFORE_GL] = ", mostly before its first GL call",
		[CPU_DRAWING] = ", mostly while drawing",
		[CPU_IN_SWAP] = ", mostly in the driver's swap",
	};

	words_add(words, "%s", places[finding->cpu_place]);
	if (finding->upload_bytes >= BYTES_PER_MB / 10)
		words_add(words, " for %.1f MB (%.0f bytes)",
			  finding->upload_bytes / BYTES_PER_MB,
			  finding->upload_bytes);
	else if (finding->upload_bytes > 0)
		words_add(words, " for %.0f bytes", finding->upload_bytes);
	if (finding->program > 0)
		words_add(words, " (program %" PRId64 ")", finding->program);
	if (finding->path[0].step == STEP_OTHER_SWAPS)
		add_other_displays(words, surface);
	if (finding->in_compositor.ms > 0) {
		words_add(words, ", while ");
		add_segment(words, surface, finding, &finding->in_compositor);
	}
}

static void
add_readings(struct words *words, const struct finding *finding)
{
	static const char *const formats[CAUSE_COUNT] = {
#define CAUSE(id, name, refines, test, meaning, format, ...) format,
#include "report/analysis/blame/causes.def"
#undef CAUSE
	};

	if (!finding->is_refined || !formats[finding->cause])
		return;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	words_add(words, formats[finding->cause], finding->readings[0],
		  finding->readings[1]);
#pragma GCC diagnostic pop
	if (finding->cause == CAUSE_THERMAL && !isnan(finding->readings[1]))
		words_add(words, " at %.0f C", finding->readings[1]);
}

static void
add_doubts(struct words *words, const struct surface_analysis *surface,
	   const struct finding *finding)
{
	const enum step step = finding->path[0].step;

	if (finding->cause == CAUSE_PACED && finding->is_steady) {
		words_add(words, "; it works only %.1f ms a frame",
			  finding->work_ms);
		if (!isnan(finding->gpu_ms))
			words_add(words, " and the GPU %.1f ms",
				  finding->gpu_ms);
	}
	if (finding->cause == CAUSE_UNKNOWN && surface->traits.has_split &&
	    !finding->has_no_frame && !finding->gpu_is_cleared &&
	    isnan(finding->gpu_ms))
		words_add(words,
			  "; --fences would show whether the GPU was late");
	if (step == STEP_GPU && finding->gpu_owner_unknown)
		words_add(words, "; whose work that was is not known");
	else if (step == STEP_GPU && finding->gpu_is_shared)
		words_add(words,
			  "; work of other processes would count in that");
	for (size_t i = 0; i < finding->gpu_user_count; i++)
		words_add(words, "%s%s",
			  i ? ", " : "; the device is also open in ",
			  finding->gpu_users[i]);
}

void
words_add_cadence(struct words *words, const struct surface_analysis *surface)
{
	const double fps = surface->traits.video_fps;
	const double vblanks = surface->refresh_hz / fps;

	words_add(words, "it shows video at %.0f fps", fps);
	if (!surface->traits.on_grid)
		return;
	if (fabs(vblanks - round(vblanks)) < 0.02)
		words_add(words,
			  ", an even cadence of a picture every %.0f vblanks",
			  vblanks);
	else
		words_add(words,
			  ", an uneven cadence of %.0f:%.0f vblanks on %.0f Hz",
			  ceil(vblanks), floor(vblanks), surface->refresh_hz);
}

struct words
prose_finding(const struct surface_analysis *surface,
	      const struct finding *finding)
{
	struct words words = { .length = 0 };

	if (finding->rule == RULE_ASKED_FOR) {
		const struct phase *phase =
			surface_frame(surface, finding->first_row).phase;

		if (phase->pacing == PACING_VIDEO)
			words_add_cadence(&words, surface);
		else
			words_add(
				&words,
				"the application asked for swap interval %.0f",
				surface->refresh_hz / phase->target_fps);
	}
	if (finding->rule == RULE_WESTON_TIMER) {
		words_add_timer_limit(&words, &surface->traits,
				      finding->path[0].ms);
		return words;
	}
	if (finding->cause == CAUSE_NONE || !finding->blamed_count)
		return words;
	add_segment(&words, surface, finding, finding->path);
	add_details(&words, surface, finding);
	add_readings(&words, finding);
	for (size_t i = 1; i < MIN(finding->blamed_count, LISTED_SEGMENTS) &&
			   finding->cause != CAUSE_SERIALISED;
	     i++) {
		words_add(&words, ", and ");
		add_segment(&words, surface, finding, &finding->path[i]);
	}
	add_doubts(&words, surface, finding);
	return words;
}

/* Whether the stall waited for the GPU, and would have fitted without them. */
static bool
samples_could_tip(const struct surface_analysis *surface,
		  const struct stall *stall, const struct finding *finding)
{
	const struct vpd_table *events = vpd_stream_table(
		vpd_recording_system(surface->analysis->recording),
		VPD_TABLE_EVENTS);
	const struct vpd_column *ends = vpd_table_column(events, VPD_TIME);
	const struct vpd_column *lengths =
		vpd_table_column(events, VPD_ELAPSED);
	double stopped_ms = 0;

	if (!stall->intruded || (finding->path[0].role != ROLE_NO_THREAD &&
				 stall->cause != CAUSE_GPU_SYNC))
		return false;
	for (size_t row =
		     vpd_column_search(ends, stall->time_ns - stall->length_ns);
	     row < vpd_table_rows(events); row++) {
		const int64_t length_ns = MAX(vpd_column_get(lengths, row), 0);

		if (vpd_table_get(events, VPD_KIND, row) != VPD_EVENT_INTRUSION)
			continue;
		if (vpd_column_get(ends, row) - length_ns > stall->time_ns)
			break;
		stopped_ms += ms_from_ns(length_ns);
	}
	return !(stopped_ms < finding->excess_ms);
}

struct words
prose_stall(const struct surface_analysis *surface, const struct stall *stall)
{
	struct finding finding;
	struct words words;

	stall_finding(surface, stall, &finding);
	words = prose_finding(surface, &finding);
	say_code(&words, stall_code(surface, stall), &finding);
	if (samples_could_tip(surface, stall, &finding))
		words_add(
			&words,
			"; a GPU sample of vivscope's own overlaps it (--passive takes none)");
	return words;
}

struct words
prose_phase(const struct surface_analysis *surface, const struct phase *phase)
{
	struct finding finding;
	struct words words;

	phase_finding(surface, phase, &finding);
	words = prose_finding(surface, &finding);
	say_code(&words, phase_code(surface, phase), &finding);
	return words;
}

static void
add_change(struct words *words, const struct change *change)
{
	static const struct term quantities[QUANTITY_COUNT] = {
		[QUANTITY_OTHER_THREADS] = { "other threads' CPU time",
					     " ms a frame" },
		[QUANTITY_DRAW_CALLS] = { "draw calls", " a frame" },
		[QUANTITY_SWAP_INTERVAL] = { "the swap interval", "" },
		[QUANTITY_GPU_64THS] = { "the GPU clock", "/64" },
		[QUANTITY_CPU_MHZ] = { "the CPU clock", " MHz" },
		[QUANTITY_TRAFFIC_PERCENT] = { "memory traffic",
					       "% of its peak" },
	};
	static const char *const steps[STEP_COUNT] = {
		[STEP_CPU] = "CPU",
		[STEP_GPU] = "GPU",
		[STEP_GPU_OTHERS] = "other processes' GPU",
	};
	const struct term *quantity = &quantities[change->quantity];

	words_add(words, "%s", words->length ? "; " : "");
	if (change->quantity == QUANTITY_STEP)
		words_add(words, "%s time went from %.1f to %.1f ms a frame",
			  steps[change->step] ? steps[change->step]
					      : step_name(change->step),
			  change->before, change->after);
	else
		words_add(words, "%s went from %.*f to %.*f%s", quantity->name,
			  change->quantity == QUANTITY_OTHER_THREADS,
			  change->before,
			  change->quantity == QUANTITY_OTHER_THREADS,
			  change->after, quantity->meaning);
}

static bool
bears_on(const struct change *change, const struct finding *finding)
{
	if (!finding || change->quantity != QUANTITY_STEP)
		return true;
	for (size_t i = 0; i < finding->blamed_count; i++) {
		if (finding->path[i].step == change->step)
			return true;
	}
	return false;
}

struct words
prose_change_behind(const struct surface_analysis *surface,
		    const struct phase *phase, const struct finding *finding)
{
	struct words words = { .length = 0 };
	struct changes changes;

	if (phase == surface->phases)
		return words;
	if (phase->pacing == PACING_ON_DEMAND ||
	    phase[-1].pacing == PACING_ON_DEMAND) {
		words_add(&words, "the application began to draw %s",
			  phase->pacing == PACING_ON_DEMAND ? "only on demand"
							    : "continuously");
		return words;
	}
	changes = phase_changes(surface, phase);
	if (changes.newcomer.pid != VPD_NONE)
		words_add(&words, "%s (pid %" PRId64 ") began to draw",
			  changes.newcomer.process, changes.newcomer.pid);
	for (size_t i = 0; i < changes.count; i++) {
		if (bears_on(&changes.list[i], finding))
			add_change(&words, &changes.list[i]);
	}
	return words;
}

struct words
prose_change(const struct surface_analysis *surface, const struct phase *phase)
{
	return prose_change_behind(surface, phase, NULL);
}
