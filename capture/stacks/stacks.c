/* SPDX-License-Identifier: MIT */
#include "capture/stacks/stacks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/stacks/space.h"
#include "capture/stacks/stretches.h"
#include "vpd/alloc.h"

#define UNNAMED_NS (3 * NS_PER_S)
#define DRAIN_NS (20 * NS_PER_MS)
#define WAIT_NS (500 * NS_PER_MS)
#define PIECE_NS (200 * NS_PER_US)
#define MAX_WAITING_BYTES (3U << 20)
/* A sleep that goes on is taken in pieces, so that a deadlock has its stack. */
#define SLEEP_PIECE_NS (200 * NS_PER_MS)
#define BLOCKS_PER_EDITION 64U
/* The scheduler's clock drifts from CLOCK_MONOTONIC by less than this share. */
#define DRIFT_DIVISOR 2000

/*
 * A long stall keeps ever fewer of its samples, each of which stands for those
 * left out before it, so that its size grows with the logarithm of its length.
 *
 *   ||||||||||| | | |   |   |   |       |       |       |
 */
#define DENSE_NS (60 * NS_PER_MS)
#define STEP_DIVISOR 6
#define LONGEST_STEP_NS (2 * NS_PER_S)

struct thinning {
	int64_t stretch; /* its number */
	int64_t left_out_ns;
};

struct waiting {
	struct waiting *next;
	enum vpd_stack_sample kind;
	int64_t end_ns;
	int64_t elapsed_ns;
	struct raw_stack *stack;
};

/* Its stack stays in the ring for as long as it can: most sleeps are brief. */
struct sleep {
	bool is_on;
	int64_t since_ns;
	struct perf_record record;
	struct raw_stack *stack;
};

struct thread {
	pid_t pid;
	pid_t tid;
	int64_t named_ns;
	struct space *space; /* shared by the threads of a process */
	bool is_open;
	struct perf_thread perf;
	struct sleep sleep;
	int64_t brief_sleeps_ns;
	struct waiting *oldest;
	struct waiting *newest;
	struct thinning computing;
	struct thinning asleep;
	int64_t watched_until_ns;
};

struct stacks {
	struct stack_book book;
	unsigned int features;
	bool forgetful;
	bool failure_noted;
	unsigned int blocks;
	struct thread threads[STACKS_MAX_THREADS];
	size_t thread_count;
	size_t waiting_bytes;
	struct stretches stretches;
	int64_t drained_ns;
	int64_t clock_offset_ns;
};

struct stacks *
stacks_create(struct vpd_recording *batch, bool forgetful)
{
	const unsigned int features = perf_probe(batch);
	struct stacks *stacks;

	if (features == 0)
		return NULL;
	stacks = xcalloc(1, sizeof(*stacks));
	stacks->book.batch = batch;
	stacks->features = features;
	stacks->forgetful = forgetful;
	stacks->clock_offset_ns =
		features & PERF_MONOTONIC ? 0 : VPD_MAX_TIME_NS;
	return stacks;
}

static size_t
bytes_of(const struct raw_stack *stack)
{
	return sizeof(*stack) + stack->word_count * sizeof(*stack->words);
}

static void
drop_oldest(struct stacks *stacks, struct thread *thread)
{
	struct waiting *sample = thread->oldest;

	thread->oldest = sample->next;
	stacks->waiting_bytes -= bytes_of(sample->stack);
	free(sample->stack);
	free(sample);
}

static struct space *
space_of(const struct stacks *stacks, pid_t pid)
{
	for (size_t i = 0; i < stacks->thread_count; i++) {
		if (stacks->threads[i].pid == pid)
			return stacks->threads[i].space;
	}
	return NULL;
}

static void
remove_thread(struct stacks *stacks, size_t index)
{
	struct thread thread = stacks->threads[index];

	stacks->threads[index] = stacks->threads[--stacks->thread_count];
	while (thread.oldest)
		drop_oldest(stacks, &thread);
	free(thread.sleep.stack);
	if (thread.is_open)
		perf_thread_close(&thread.perf);
	if (!space_of(stacks, thread.pid))
		space_destroy(thread.space);
}

void
stacks_destroy(struct stacks *stacks)
{
	while (stacks && stacks->thread_count > 0)
		remove_thread(stacks, 0);
	free(stacks);
}

static void
note_failure(struct stacks *stacks, int reason)
{
	char *why;

	if (stacks->failure_noted || reason == ESRCH)
		return;
	stacks->failure_noted = true;
	why = xasprintf("the kernel would not sample it: %s", strerror(reason));
	vpd_recording_not_measured(stacks->book.batch,
				   "The stacks of one of the threads", why,
				   "run vivscope as root");
	free(why);
}

void
stacks_follow(struct stacks *stacks, pid_t pid, pid_t tid, int64_t now_ns)
{
	struct thread *thread;
	struct space *space;

	if (!stacks || pid <= 0 || tid <= 0)
		return;
	for (size_t i = 0; i < stacks->thread_count; i++) {
		if (stacks->threads[i].tid == tid) {
			stacks->threads[i].named_ns = now_ns;
			return;
		}
	}
	if (stacks->thread_count == STACKS_MAX_THREADS)
		return;
	space = space_of(stacks, pid);
	thread = &stacks->threads[stacks->thread_count++];
	*thread = (struct thread){
		.pid = pid,
		.tid = tid,
		.named_ns = now_ns,
		.space = space ? space : space_create(&stacks->book, pid),
		.watched_until_ns = now_ns,
	};
	thread->is_open =
		perf_thread_open(&thread->perf, tid, stacks->features);
	if (!thread->is_open)
		note_failure(stacks, errno);
	space_outdate(thread->space);
	space_refresh(thread->space, now_ns);
}

/* Takes over `stack`, which may be NULL. */
static void
add_waiting(struct stacks *stacks, struct thread *thread,
	    enum vpd_stack_sample kind, struct raw_stack *stack, int64_t end_ns,
	    int64_t elapsed_ns)
{
	struct waiting *sample;

	if (!stack)
		return;
	sample = xcalloc(1, sizeof(*sample));
	*sample = (struct waiting){ NULL, kind, end_ns, elapsed_ns, stack };
	*(thread->oldest ? &thread->newest->next : &thread->oldest) = sample;
	thread->newest = sample;
	stacks->waiting_bytes += bytes_of(stack);
}

static void
forget_sleep(struct thread *thread)
{
	free(thread->sleep.stack);
	thread->sleep = (struct sleep){ 0 };
}

/* Brief sleeps are sampled as computing is: once in each period of them. */
static void
end_sleep(struct stacks *stacks, struct thread *thread, int64_t end_ns)
{
	struct sleep *sleep = &thread->sleep;
	int64_t elapsed_ns = end_ns - sleep->since_ns;

	if (!sleep->is_on)
		return;
	if (elapsed_ns < PERF_PERIOD_NS) {
		thread->brief_sleeps_ns += MAX(elapsed_ns, 0);
		if (thread->brief_sleeps_ns < PERF_PERIOD_NS) {
			forget_sleep(thread);
			return;
		}
		thread->brief_sleeps_ns -= PERF_PERIOD_NS;
		elapsed_ns = PERF_PERIOD_NS;
	}
	add_waiting(stacks, thread, VPD_STACK_ASLEEP,
		    sleep->stack
			    ? sleep->stack
			    : perf_thread_stack(&thread->perf, &sleep->record),
		    end_ns, elapsed_ns);
	*sleep = (struct sleep){ 0 };
}

static void
cut_sleep(struct stacks *stacks, struct thread *thread, int64_t now_ns)
{
	struct sleep *sleep = &thread->sleep;
	struct raw_stack *copy;

	if (!sleep->stack || now_ns <= sleep->since_ns)
		return;
	copy = xcalloc(1, bytes_of(sleep->stack));
	memcpy(copy, sleep->stack, bytes_of(sleep->stack));
	add_waiting(stacks, thread, VPD_STACK_ASLEEP, copy, now_ns,
		    now_ns - sleep->since_ns);
	sleep->since_ns = now_ns;
}

/* Without PERF_SWITCHES, a sleep lasts until the thread's next sample. */
static void
take_record(struct stacks *stacks, struct thread *thread,
	    const struct perf_record *record, int64_t time_ns)
{
	if (record->kind == PERF_NO_SLEEP)
		forget_sleep(thread);
	end_sleep(stacks, thread, time_ns);
	if (record->kind == PERF_MAPS_CODE)
		space_outdate(thread->space);
	else if (record->kind == PERF_LEAVES_CPU)
		thread->sleep = (struct sleep){ true, time_ns, *record, NULL };
	else if (record->kind == PERF_COMPUTING)
		add_waiting(stacks, thread, VPD_STACK_COMPUTING,
			    perf_thread_stack(&thread->perf, record), time_ns,
			    PERF_PERIOD_NS);
}

static void
drain(struct stacks *stacks, struct thread *thread, int64_t now_ns)
{
	struct sleep *sleep = &thread->sleep;
	struct perf_record record;

	while (perf_thread_next(&thread->perf, &record)) {
		/* No record is from the future, and some are from just now. */
		if (!(stacks->features & PERF_MONOTONIC))
			stacks->clock_offset_ns = MIN(stacks->clock_offset_ns,
						      now_ns - record.time_ns);
		take_record(stacks, thread, &record,
			    record.time_ns + stacks->clock_offset_ns);
	}
	if (sleep->is_on && !sleep->stack) {
		sleep->stack = perf_thread_stack(&thread->perf, &sleep->record);
		sleep->is_on = sleep->stack != NULL;
	}
	perf_thread_release(&thread->perf);
	if (now_ns - sleep->since_ns >= SLEEP_PIECE_NS)
		cut_sleep(stacks, thread, now_ns);
}

static struct vpd_table *
add_row(const struct stacks *stacks, const struct thread *thread,
	enum vpd_stack_sample kind, int64_t end_ns, int64_t elapsed_ns)
{
	struct vpd_table *table = vpd_recording_add_row(
		stacks->book.batch, VPD_TABLE_STACK_SAMPLES, end_ns);

	vpd_table_set(table, VPD_ELAPSED, elapsed_ns);
	vpd_table_set(table, VPD_KIND, kind);
	vpd_table_set(table, VPD_PID, thread->pid);
	vpd_table_set(table, VPD_TID, thread->tid);
	return table;
}

/* Returns the time that the sample is to stand for, or 0 to leave it out. */
static int64_t
thin_out(struct thinning *thinning, const struct stretch *stretch,
	 const struct waiting *sample)
{
	const int64_t late_ns = sample->end_ns - stretch->start_ns - DENSE_NS;
	const int64_t step_ns = MIN(late_ns / STEP_DIVISOR, LONGEST_STEP_NS);
	int64_t elapsed_ns;

	if (stretch->is_ordinary || sample->elapsed_ns >= step_ns / 2)
		return sample->elapsed_ns;
	if (thinning->stretch != stretch->number)
		*thinning = (struct thinning){ .stretch = stretch->number };
	elapsed_ns = thinning->left_out_ns + sample->elapsed_ns;
	thinning->left_out_ns = elapsed_ns < step_ns ? elapsed_ns : 0;
	return elapsed_ns - thinning->left_out_ns;
}

static void
judge_oldest(struct stacks *stacks, struct thread *thread,
	     const struct stretch *stretch)
{
	const struct waiting *sample = thread->oldest;
	const int64_t elapsed_ns =
		thin_out(sample->kind == VPD_STACK_ASLEEP ? &thread->asleep
							  : &thread->computing,
			 stretch, sample);

	if (elapsed_ns > 0) {
		const int64_t number =
			space_add_stack(thread->space, sample->stack);

		vpd_table_set(add_row(stacks, thread, sample->kind,
				      sample->end_ns, elapsed_ns),
			      VPD_STACK, number);
	}
	drop_oldest(stacks, thread);
}

/* The report must know an ordinary frame in which a function did not run. */
static void
note_watched(struct stacks *stacks, struct thread *thread, int64_t until_ns)
{
	for (size_t i = 0; i < stacks->stretches.count; i++) {
		const struct stretch *stretch = &stacks->stretches.list[i];

		if (!stretch->is_ordinary || stretch->end_ns > until_ns ||
		    stretch->start_ns < thread->watched_until_ns)
			continue;
		add_row(stacks, thread, VPD_STACK_WATCHED, stretch->end_ns,
			stretch->end_ns - stretch->start_ns);
		thread->watched_until_ns = stretch->end_ns;
	}
}

/* It stops at the first wanted sample for which no CPU time is left. */
static void
judge_until(struct stacks *stacks, int64_t until_ns, int64_t allowance_ns)
{
	int64_t started_ns = 0;

	for (size_t i = 0; i < stacks->thread_count; i++) {
		struct thread *thread = &stacks->threads[i];
		const struct waiting *sample;

		while ((sample = thread->oldest) &&
		       sample->end_ns <= until_ns) {
			const struct stretch *stretch = stretches_find(
				&stacks->stretches,
				sample->end_ns - sample->elapsed_ns,
				sample->end_ns);
			int64_t cpu_ns;

			if (!stretch) {
				drop_oldest(stacks, thread);
				continue;
			}
			cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
			started_ns = started_ns ? started_ns : cpu_ns;
			if (cpu_ns - started_ns >= allowance_ns)
				return;
			if (space_prepare(thread->space, sample->stack,
					  stacks->drained_ns))
				judge_oldest(stacks, thread, stretch);
		}
		if (thread->is_open)
			note_watched(stacks, thread, until_ns);
	}
}

static void
drain_all(struct stacks *stacks, int64_t now_ns)
{
	if (!(stacks->features & PERF_MONOTONIC))
		stacks->clock_offset_ns +=
			(now_ns - stacks->drained_ns) / DRIFT_DIVISOR;
	stacks->drained_ns = now_ns;
	for (size_t i = stacks->thread_count; i-- > 0;) {
		if (now_ns - stacks->threads[i].named_ns > UNNAMED_NS)
			remove_thread(stacks, i);
		else if (stacks->threads[i].is_open)
			drain(stacks, &stacks->threads[i], now_ns);
	}
}

void
stacks_keep(struct stacks *stacks, const struct late_piece *piece)
{
	if (!stacks)
		return;
	stretches_add_late(&stacks->stretches, piece);
	for (size_t i = 0; i < stacks->thread_count; i++)
		space_refresh(stacks->threads[i].space, piece->end_ns);
}

void
stacks_run(struct stacks *stacks, uint64_t frames, int64_t last_frame_ns,
	   bool may_store, int64_t now_ns)
{
	const int64_t until_ns = now_ns - WAIT_NS;

	if (!stacks)
		return;
	stretches_follow_frames(&stacks->stretches, frames, last_frame_ns);
	if (now_ns - stacks->drained_ns < DRAIN_NS / 2)
		return;
	drain_all(stacks, now_ns);
	judge_until(stacks, until_ns, may_store ? PIECE_NS : 0);
	for (int64_t early_ns = -WAIT_NS;
	     stacks->waiting_bytes > MAX_WAITING_BYTES; early_ns += DRAIN_NS)
		judge_until(stacks, until_ns + early_ns, INT64_MAX);
}

void
stacks_hurry(struct stacks *stacks, int64_t now_ns)
{
	if (!stacks || stacks->stretches.count == 0)
		return;
	drain_all(stacks, now_ns);
	for (size_t i = 0; i < stacks->thread_count; i++)
		cut_sleep(stacks, &stacks->threads[i], now_ns);
	judge_until(stacks,
		    stretches_last_end_ns(&stacks->stretches) + SLEEP_PIECE_NS,
		    INT64_MAX);
}

void
stacks_start_block(struct stacks *stacks)
{
	if (stacks &&
	    (stacks->forgetful || ++stacks->blocks % BLOCKS_PER_EDITION == 0))
		stacks->book.edition++;
}
