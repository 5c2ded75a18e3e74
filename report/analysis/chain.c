/* SPDX-License-Identifier: MIT */
/* The recording's verdict, which follows the waits to the process at fault. */
#include <math.h>

#include "report/analysis/clients.h"
#include "report/analysis/compositor.h"
#include "report/analysis/conditions.h"

/* A fault that lost this share of the worst loss can be what caused it. */
#define COMPARABLE 0.4
#define NOTICEABLE 0.1
#define LISTED_OTHERS 3U
#define BYTES_PER_MB 1e6

struct chain {
	struct analysis *analysis;
	struct words words;
	enum cause cause;
	const char *process; /* at fault, or NULL */
	int64_t pid;
	/* The surface whose verdict was given, if any, and when it suffered. */
	const struct surface_analysis *surface;
	int64_t start_ns, end_ns;
	double lost_ms;
};

/* Whether the surface was held up by nothing but its own process. */
static bool
is_own_fault(const struct surface_analysis *surface)
{
	switch (surface->verdict.cause) {
	case CAUSE_NONE:
	case CAUSE_UNKNOWN:
	case CAUSE_GPU_CONTENTION:
		return false;
	case CAUSE_COMPOSITOR:
		return surface_is_compositor(surface);
	case CAUSE_PACED:
		return !surface_is_compositor(surface) &&
		       !surface->model->is_composited;
	default:
		return true;
	}
}

static const struct surface_analysis *
worst_surface(const struct analysis *analysis, bool own_fault_only)
{
	const struct surface_analysis *worst =
		own_fault_only ? NULL : analysis->surfaces;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		if ((!own_fault_only || is_own_fault(surface)) &&
		    surface->model->lost_ms >
			    (worst ? worst->model->lost_ms : 0))
			worst = surface;
	}
	return worst;
}

static void
blame(struct chain *chain, enum cause cause, const char *process, int64_t pid)
{
	chain->cause = cause;
	chain->process = process;
	chain->pid = process ? pid : VPD_NONE;
}

/* What the compositor's own work leaves a client of each period. */
static double
spare_ms(const struct surface_analysis *compositor)
{
	const double budget_ms = surface_budget_ms(compositor, 0);
	const double work_ms = split_work_ms(
		frame_usual(compositor, compositor->frames->row_count / 2));

	return work_ms < budget_ms / 2 ? budget_ms - work_ms : budget_ms;
}

static const struct surface_analysis *
compositor_of(const struct analysis *analysis, const struct vpd_stream *stream)
{
	for (size_t i = 0; i < analysis->surface_count; i++) {
		if (surface_is_compositor(&analysis->surfaces[i]) &&
		    surface_serves(&analysis->surfaces[i], stream))
			return &analysis->surfaces[i];
	}
	return NULL;
}

/* Returns its compositor, or NULL if no client was slow. */
static const struct surface_analysis *
slowest_client(const struct analysis *analysis, struct slow_client *slowest)
{
	const struct vpd_recording *recording = analysis->recording;
	const struct surface_analysis *found = NULL;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		const struct surface_analysis *compositor =
			stream->kind == VPD_STREAM_CLIENT
				? compositor_of(analysis, stream)
				: NULL;
		struct slow_client client;

		if (compositor &&
		    client_was_slow(stream, surface_budget_ms(compositor, 0),
				    spare_ms(compositor), &client) &&
		    (!found || client.lost_ms > slowest->lost_ms)) {
			found = compositor;
			*slowest = client;
		}
	}
	return found;
}

static void
blame_client(struct chain *chain, const struct surface_analysis *compositor,
	     const struct slow_client *client)
{
	const struct client_view *slow = &client->slow;
	const double budget_ms = surface_budget_ms(compositor, 0);
	const double left_ms = spare_ms(compositor);
	struct words *words = &chain->words;

	if (client->before.commits)
		words_add(
			words, "From %.1f s, ",
			system_seconds(chain->analysis->model, slow->start_ns));
	words_add(
		words,
		"%.40s commits at %.1f fps instead of %.0f: it computes for %.1f ms a frame, and answers each frame callback after %.1f ms, where %s leaves it %.1f ms.",
		slow->process, MS_PER_S / slow->interval_ms,
		MS_PER_S / budget_ms, slow->cpu_ms, slow->answer_ms,
		compositor->process, left_ms);
	if (client->before.commits)
		words_add(
			words,
			" At that point its CPU time went from %.1f to %.1f ms a frame.",
			client->before.cpu_ms, slow->cpu_ms);
	words_add(
		words,
		" %.1f ms a frame must go to reach %.0f fps. Profile that client.",
		slow->answer_ms - left_ms, MS_PER_S / budget_ms);
	blame(chain, CAUSE_CPU, slow->process, slow->pid);
	chain->start_ns = slow->start_ns;
	chain->end_ns = slow->end_ns;
	chain->lost_ms = client->lost_ms;
}

static void
charge_uploads(struct chain *chain)
{
	const struct vpd_recording *recording = chain->analysis->recording;
	const struct surface_analysis *compositor = chain->surface;
	const struct split split =
		frames_mean(compositor, compositor->model->worst_first_row,
			    compositor->model->worst_end_row);
	struct client_view heaviest = { .upload_ms = 0 };

	for (size_t i = 0; i < recording->stream_count; i++) {
		struct client_view view;

		if (surface_serves(compositor, recording->streams[i]) &&
		    client_between(recording->streams[i], chain->start_ns,
				   chain->end_ns, &view) &&
		    view.upload_ms > heaviest.upload_ms)
			heaviest = view;
	}
	if (!heaviest.process ||
	    2 * heaviest.upload_ms <= split.ms[SHARE_UPLOAD])
		return;
	words_add(
		&chain->words,
		" The uploads are the wl_shm buffers of %.40s (pid %" PRId64
		"): %.1f MB and %.1f ms for each commit. Have it damage less, or draw with EGL.",
		heaviest.process, heaviest.pid,
		heaviest.upload_bytes / BYTES_PER_MB, heaviest.upload_ms);
	blame(chain, CAUSE_UPLOAD, heaviest.process, heaviest.pid);
}

static void
charge_gpu_rival(struct chain *chain)
{
	struct gpu_work work;

	if (!gpu_work_between(&chain->analysis->gpu, chain->start_ns,
			      chain->end_ns, chain->surface->pid, &work) ||
	    !work.other)
		return;
	blame(chain, CAUSE_GPU_CONTENTION, work.other->name, work.other->pid);
}

static void
charge_cpu_rival(struct chain *chain)
{
	int64_t pid = VPD_NONE;
	const char *rival =
		system_cpu_rival(chain->analysis->model, chain->surface->pid,
				 chain->start_ns, chain->end_ns, &pid);

	blame(chain, CAUSE_PREEMPTED, rival, pid);
}

static void
charge_compositor(struct chain *chain)
{
	const struct vpd_stream *stream = chain->surface->stream;
	const double pid =
		vpd_stream_number(stream, VPD_KEY_COMPOSITOR_PID, -1);

	if (pid >= 0 && pid <= INT32_MAX)
		blame(chain, CAUSE_COMPOSITOR,
		      vpd_stream_get(stream, VPD_KEY_COMPOSITOR, NULL),
		      (int64_t)pid);
}

/* The system's state is no fault of the compositor that suffers from it. */
static bool
is_own_work(enum cause cause)
{
	return cause != CAUSE_THERMAL && cause != CAUSE_BANDWIDTH &&
	       cause != CAUSE_CPU_CLOCK && cause != CAUSE_GPU_WAKEUP;
}

static bool
held_up_clients(const struct chain *chain)
{
	for (size_t i = 0; i < chain->analysis->surface_count; i++) {
		const struct surface_analysis *client =
			&chain->analysis->surfaces[i];

		if (client->verdict.cause == CAUSE_COMPOSITOR &&
		    surface_serves(chain->surface, client->stream))
			return true;
	}
	return chain->surface->model->worst_phase != NULL;
}

static void
follow_surface(struct chain *chain, const struct surface_analysis *surface)
{
	const struct verdict *verdict = &surface->verdict;
	const bool composes = surface_is_compositor(surface);

	chain->surface = surface;
	chain->start_ns =
		frame_start_ns(surface, surface->model->worst_first_row);
	chain->end_ns =
		frame_end_ns(surface, surface->model->worst_end_row - 1);
	chain->lost_ms = surface->model->lost_ms;
	blame(chain, verdict->cause, verdict->process, verdict->pid);
	if (verdict->cause == CAUSE_GPU_CONTENTION)
		charge_gpu_rival(chain);
	else if (verdict->cause == CAUSE_PREEMPTED)
		charge_cpu_rival(chain);
	else if (composes && is_own_fault(surface) &&
		 is_own_work(verdict->cause) && held_up_clients(chain))
		blame(chain, CAUSE_COMPOSITOR, surface->process, surface->pid);
	else if (verdict->cause == CAUSE_COMPOSITOR)
		charge_compositor(chain);

	words_add(&chain->words, "%s", verdict->text);
	if (composes && verdict->cause == CAUSE_UPLOAD)
		charge_uploads(chain);
}

static bool
waited_for_culprit(const struct chain *chain,
		   const struct surface_analysis *surface)
{
	const struct surface_model *model = surface->model;

	return chain->process &&
	       (surface->verdict.cause == CAUSE_COMPOSITOR ||
		surface->verdict.cause == CAUSE_GPU_CONTENTION) &&
	       (chain->cause == CAUSE_GPU ||
		chain->cause == CAUSE_GPU_CONTENTION ||
		(chain->surface &&
		 surface_serves(chain->surface, surface->stream))) &&
	       frame_start_ns(surface, model->worst_first_row) <
		       chain->end_ns &&
	       frame_end_ns(surface, model->worst_end_row - 1) >
		       chain->start_ns;
}

static void
mention_others(struct chain *chain)
{
	const struct analysis *analysis = chain->analysis;
	size_t count = 0;

	for (size_t i = 0; i < analysis->surface_count && count < LISTED_OTHERS;
	     i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		const struct phase *phase = surface->model->worst_phase;

		if (surface == chain->surface || surface->pid == chain->pid ||
		    surface->model->lost_ms <= NOTICEABLE * chain->lost_ms)
			continue;
		count++;
		if (waited_for_culprit(chain, surface) && phase)
			words_add(&chain->words, " That holds %s to %.1f fps.",
				  surface->process, phase->fps);
		else if (waited_for_culprit(chain, surface))
			words_add(&chain->words, " That holds up %s.",
				  surface->process);
		else
			words_add(&chain->words, " %s is late too (%s).",
				  surface->process,
				  causes[surface->verdict.cause].name);
	}
}

static void
follow_the_waits(struct chain *chain)
{
	const struct surface_analysis *worst =
		worst_surface(chain->analysis, false);
	const struct surface_analysis *root =
		worst_surface(chain->analysis, true);
	const double least_ms = COMPARABLE * worst->model->lost_ms;
	struct slow_client client = { .lost_ms = 0 };
	const struct surface_analysis *compositor =
		slowest_client(chain->analysis, &client);

	if (root && root->model->lost_ms < least_ms)
		root = NULL;
	/* A client's own surface knows more about it than its compositor does.
	 */
	if (compositor && client.lost_ms >= least_ms &&
	    (!root || (root->pid != client.slow.pid &&
		       COMPARABLE * client.lost_ms > root->model->lost_ms)))
		blame_client(chain, compositor, &client);
	else
		follow_surface(chain, root ? root : worst);
	if (chain->cause != CAUSE_NONE)
		mention_others(chain);
	else if (surface_is_too_short(chain->surface))
		blame(chain, CAUSE_UNKNOWN, NULL, VPD_NONE);
}

static void
say_no_frames(struct chain *chain)
{
	const struct analysis *analysis = chain->analysis;
	const struct gpu_analysis *gpu = &analysis->gpu;

	words_add(
		&chain->words,
		"The recording holds no frames, so it cannot say whether any was late.");
	if (!isnan(gpu->busy_percent))
		words_add(&chain->words,
			  " The GPU was busy for %.1f%% of the time.",
			  gpu->busy_percent);
	if (gpu->process_count && !isnan(gpu->processes[0].busy_percent))
		words_add(&chain->words,
			  " %s (pid %" PRId64 ") used it most: %s%.1f%%.",
			  gpu->processes[0].name, gpu->processes[0].pid,
			  gpu->processes[0].estimated ? "about " : "",
			  gpu->processes[0].busy_percent);
	blame(chain, CAUSE_UNKNOWN, NULL, VPD_NONE);
}

void
analysis_give_verdict(struct analysis *analysis)
{
	struct chain chain = { .analysis = analysis };

	if (analysis->surface_count)
		follow_the_waits(&chain);
	else
		say_no_frames(&chain);
	analysis->verdict = (struct verdict){
		chain.cause, words_copy(&chain.words),
		chain.process ? printable_copy(chain.process) : NULL, chain.pid
	};
}
