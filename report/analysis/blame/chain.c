/* SPDX-License-Identifier: MIT */
/*
 * The recording's verdict follows the owners of the blamed segments to a
 * process whose own work was too long.
 *
 *   client --waited for--> compositor --had nothing from--> slow client
 *                                     --uploaded for------> wl_shm client
 *   surface --waited for the GPU or a CPU--> whoever held it
 */
#include <math.h>
#include <signal.h>

#include "report/analysis/blame/segments.h"
#include "report/analysis/system/clients.h"

static const struct life *
life_of(const struct surface_analysis *surface)
{
	return surface->blame->display.frames.life;
}

/* A client or a compositor that paces itself may only follow the other. */
static bool
is_own_fault(const struct surface_analysis *surface)
{
	const struct verdict *verdict = &surface->verdict;

	if (verdict->cause == CAUSE_PACED)
		return !surface->traits.is_compositor &&
		       !surface->traits.is_composited;
	return verdict->cause == CAUSE_PREEMPTED ||
	       (verdict->at_fault.pid == surface->pid &&
		verdict->cause != CAUSE_NONE &&
		verdict->cause != CAUSE_UNKNOWN);
}

static const struct surface_analysis *
worst_surface(const struct analysis *analysis, bool own_fault_only)
{
	const struct surface_analysis *worst =
		own_fault_only ? NULL : analysis->surfaces;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];

		if ((!own_fault_only || is_own_fault(surface)) &&
		    surface->verdict.lost_ms >
			    (worst ? worst->verdict.lost_ms : 0))
			worst = surface;
	}
	/* With no loss anywhere, one surface on a timer still rules out
	 * "healthy". */
	for (size_t i = 0; worst && worst->verdict.cause == CAUSE_NONE &&
			   i < analysis->surface_count;
	     i++) {
		if (analysis->surfaces[i].traits.weston_timer_ms > 0 &&
		    analysis->surfaces[i].verdict.cause != CAUSE_NONE)
			worst = &analysis->surfaces[i];
	}
	return worst;
}

/* What the compositor's own work leaves a client of each period. */
static double
spare_ms(const struct surface_analysis *compositor)
{
	const struct blame *blame = compositor->blame;
	const double budget_ms = frame_budget_ms(&blame->display, 0);
	const struct usual *usual =
		blame_usual(blame, compositor->frames->row_count / 2);
	double work_ms = 0;

	for (enum step step = 0; step < STEP_COUNT; step++) {
		if (step_is_work(step))
			work_ms += usual->ms[LEG_EARLY][step] +
				   usual->ms[LEG_WORK][step];
	}
	return work_ms < budget_ms / 2 ? budget_ms - work_ms : budget_ms;
}

/* Returns its compositor, or NULL if no client was slow. */
static const struct surface_analysis *
slowest_client(const struct analysis *analysis, struct slow_client *slowest)
{
	const struct system *system = analysis->system;
	const struct surface_analysis *found = NULL;

	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *compositor =
			&analysis->surfaces[i];

		for (size_t at = 0; compositor->traits.is_compositor &&
				    at < system->client_count;
		     at++) {
			struct slow_client client;

			if (life_serves(life_of(compositor),
					system->clients[at]) &&
			    client_was_slow(
				    system->clients[at],
				    frame_budget_ms(&compositor->blame->display,
						    0),
				    spare_ms(compositor), &client) &&
			    client.lost_ms > slowest->lost_ms) {
				found = compositor;
				*slowest = client;
			}
		}
	}
	return found;
}

static void
charge_uploads(const struct analysis *analysis, struct verdict *verdict,
	       struct chain *chain)
{
	const struct system *system = analysis->system;
	struct client_view heaviest = { .upload_ms = 0 };
	struct finding finding;

	verdict_finding(verdict, &finding);
	for (size_t i = 0; i < system->client_count; i++) {
		struct client_view view;

		if (life_serves(life_of(verdict->surface),
				system->clients[i]) &&
		    client_between(system->clients[i], verdict->time_ns,
				   verdict->end_ns, &view) &&
		    view.upload_ms > heaviest.upload_ms)
			heaviest = view;
	}
	if (heaviest.upload_ms <= COMPARABLE_SHARE * finding.path[0].ms)
		return;
	chain->uploader = heaviest;
	verdict->cause = CAUSE_UPLOAD;
	verdict->at_fault = heaviest.owner;
}

/* The system's state is no fault of the compositor that suffers from it. */
static bool
held_up_clients(const struct analysis *analysis, const struct verdict *verdict)
{
	if (!is_own_fault(verdict->surface) ||
	    verdict->cause == CAUSE_THERMAL ||
	    verdict->cause == CAUSE_BANDWIDTH ||
	    verdict->cause == CAUSE_CPU_CLOCK ||
	    verdict->cause == CAUSE_GPU_WAKEUP ||
	    verdict->cause == CAUSE_PREEMPTED)
		return false;
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *client = &analysis->surfaces[i];

		if (client->verdict.cause == CAUSE_COMPOSITOR &&
		    life_serves(life_of(verdict->surface), client->stream))
			return true;
	}
	return verdict->kind == VERDICT_SLOW_PHASE;
}

static struct verdict
follow_surface(const struct analysis *analysis,
	       const struct surface_analysis *surface, struct chain *chain)
{
	struct verdict verdict = surface->verdict;

	/* A log does not say whether its gaps were idle time or freezes. */
	if (verdict.kind == VERDICT_TOO_FEW_FRAMES ||
	    (verdict.cause == CAUSE_NONE && surface->idle.count &&
	     !surface->traits.has_split && !surface->traits.is_watched))
		verdict.cause = CAUSE_UNKNOWN;
	if (!surface->traits.is_compositor)
		return verdict;
	if (held_up_clients(analysis, &verdict))
		verdict.cause = CAUSE_COMPOSITOR;
	if (surface->verdict.cause == CAUSE_UPLOAD)
		charge_uploads(analysis, &verdict, chain);
	return verdict;
}

static void
list_others(const struct analysis *analysis, const struct verdict *verdict,
	    struct chain *chain)
{
	for (size_t i = 0;
	     i < analysis->surface_count && chain->other_count < CHAIN_OTHERS;
	     i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		const struct verdict *own = &surface->verdict;
		const bool waits_for_gpu =
			(own->cause == CAUSE_COMPOSITOR ||
			 own->cause == CAUSE_GPU_CONTENTION) &&
			(verdict->cause == CAUSE_GPU ||
			 verdict->cause == CAUSE_GPU_CONTENTION);

		if (surface->pid == verdict->at_fault.pid ||
		    (surface == verdict->surface &&
		     verdict->kind != VERDICT_SLOW_CLIENT) ||
		    own->lost_ms <= NOTICEABLE_LOSS_SHARE * verdict->lost_ms)
			continue;
		chain->others[chain->other_count++] = (struct chain_link){
			surface,
			verdict->at_fault.pid != VPD_NONE &&
				(waits_for_gpu ||
				 own->at_fault.pid == verdict->at_fault.pid) &&
				own->time_ns < verdict->end_ns &&
				own->end_ns > verdict->time_ns
		};
	}
}

static struct verdict
follow_the_waits(const struct analysis *analysis, struct chain *chain)
{
	const struct surface_analysis *worst = worst_surface(analysis, false);
	const struct surface_analysis *root = worst_surface(analysis, true);
	const double least_ms = ROOT_LOSS_SHARE * worst->verdict.lost_ms;
	struct slow_client client = { .lost_ms = 0 };
	const struct surface_analysis *compositor =
		slowest_client(analysis, &client);

	if (root && root->verdict.lost_ms < least_ms)
		root = NULL;
	/* A client's own surface knows more than its compositor does. */
	if (!compositor || client.lost_ms < least_ms ||
	    (root &&
	     (root->pid == client.slow.owner.pid ||
	      ROOT_LOSS_SHARE * client.lost_ms <= root->verdict.lost_ms)))
		return follow_surface(analysis, root ? root : worst, chain);
	chain->client = client.slow;
	chain->client_before = client.before;
	chain->client_spare_ms = spare_ms(compositor);
	return (struct verdict){ .kind = VERDICT_SLOW_CLIENT,
				 .cause = CAUSE_CPU,
				 .at_fault = client.slow.owner,
				 .surface = compositor,
				 .time_ns = client.slow.start_ns,
				 .end_ns = client.slow.end_ns,
				 .lost_ms = client.lost_ms };
}

/* Other signals ask a program to end. */
static bool
is_crash(int64_t signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
	       signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP ||
	       signal == SIGSYS || signal == SIGKILL;
}

static void
find_crash(const struct analysis *analysis, struct chain *chain)
{
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		const struct life *life = life_of(surface);

		if (!is_crash(life->signal) ||
		    (chain->crash_signal && chain->crash_ns <= life->exit_ns))
			continue;
		chain->crashed = owner_named(surface->pid, surface->process,
					     VPD_NONE, NULL);
		chain->crash_signal = life->signal;
		chain->crash_ns = life->exit_ns;
	}
}

struct verdict
chain_follow(const struct analysis *analysis, struct chain *chain)
{
	struct verdict verdict = { .kind = VERDICT_NO_FRAMES,
				   .cause = CAUSE_UNKNOWN,
				   .at_fault = OWNER_NONE };

	*chain = (struct chain){ .crash_signal = 0 };
	if (!analysis->surface_count)
		return verdict;
	verdict = follow_the_waits(analysis, chain);
	if (verdict.lost_ms > 0)
		list_others(analysis, &verdict, chain);
	find_crash(analysis, chain);
	if (chain->crash_signal && verdict.cause == CAUSE_NONE) {
		verdict.cause = CAUSE_UNKNOWN;
		verdict.at_fault = chain->crashed;
	}
	return verdict;
}
