/* SPDX-License-Identifier: MIT */
#include "capture/recorder/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/courtesy.h"
#include "capture/recorder/describe.h"
#include "capture/recorder/family.h"
#include "capture/recorder/flight.h"
#include "capture/recorder/inspect.h"
#include "capture/recorder/mark-socket.h"
#include "capture/recorder/messages.h"
#include "capture/recorder/move-rows.h"
#include "capture/recorder/notify.h"
#include "capture/recorder/sampler.h"
#include "capture/recorder/source-thread.h"
#include "capture/recorder/supervisor.h"
#include "capture/recorder/thread-state.h"
#include "capture/screen/onlooker.h"
#include "capture/stacks/stacks.h"
#include "vpd/alloc.h"

#define BLOCK_INTERVAL_NS NS_PER_S
#define CHECK_INTERVAL_NS (250 * NS_PER_MS)
#define SHORTEST_DRAIN_NS NS_PER_MS
#define LONGEST_DRAIN_NS (25 * NS_PER_MS)
/* Drains come faster while they find a ring fuller than this. */
#define EASY_FILL (1.0 / 32)
#define MAX_BATCH_BYTES (512U << 10)
#define MAX_ARRIVALS_AT_ONCE 256
#define AWAY_NS NS_PER_S
#define PIECE_NS (400 * NS_PER_US)
#define BETWEEN_PIECES_NS (15 * NS_PER_MS)
#define LONGEST_ENCODING_NS (500 * NS_PER_MS)

struct recorder {
	const struct recorder_options *options;
	struct vpd_recording *batch;
	struct vpd_recording *sealed; /* being stored, while `batch` refills */
	struct supervisor supervisor;
	struct listener listener;
	struct collector collector;
	struct store store;
	struct flight flight;
	struct sampler *sampler;
	struct stacks *stacks;
	struct onlooker *onlooker; /* NULL beside a command */
	struct family *family;
	struct mark_socket marks;
	struct source_thread *sources;

	int64_t start_ns;
	int64_t end_ns; /* INT64_MAX for no limit */
	int64_t due_ns;
	int64_t piece_cpu_ns; /* when this piece of encoding began */
	int64_t drain_interval_ns;
	int64_t checked_ns;
	int64_t flushed_ns;
	uint64_t frames_at_flush;
	uint64_t losses_announced;
	bool target_ended;
};

/* A program that joins has not been told of --process or --pid. */
static bool
is_wanted(const struct recorder *recorder, const struct arrival *arrival)
{
	const struct ring_greeting *greeting = &arrival->greeting;
	const char *name = recorder->options->process;
	const pid_t target = recorder->options->pid;

	return (!target || child_descends_from(arrival->pid, target)) &&
	       (!name || strncmp(name, greeting->process,
				 sizeof(greeting->process) - 1) == 0);
}

static void
admit_arrivals(struct recorder *recorder, int64_t now_ns)
{
	struct arrival arrival;

	for (int i = 0; i < MAX_ARRIVALS_AT_ONCE &&
			listener_next(&recorder->listener, &arrival);
	     i++) {
		if (!is_wanted(recorder, &arrival)) {
			if (arrival.ring_fd >= 0)
				close(arrival.ring_fd);
			continue;
		}
		if (arrival.ring_fd >= 0)
			recorder->drain_interval_ns = SHORTEST_DRAIN_NS;
		collector_admit(&recorder->collector, &arrival, now_ns);
	}
}

static void
drain(struct recorder *recorder, int64_t now_ns)
{
	const int64_t interval_ns = recorder->drain_interval_ns;

	if (collector_drain(&recorder->collector, now_ns) > EASY_FILL)
		recorder->drain_interval_ns =
			MAX(interval_ns / 4, SHORTEST_DRAIN_NS);
	else
		recorder->drain_interval_ns =
			MIN(interval_ns + interval_ns / 4, LONGEST_DRAIN_NS);
	onlooker_run(recorder->onlooker, &recorder->collector, now_ns);
	source_thread_set_last_frame(recorder->sources,
				     recorder->collector.last_frame_ns);
}

static int64_t
last_swap_of(const struct collector *collector, pid_t pid)
{
	int64_t swap_ns = 1;

	for (size_t i = 0; i < collector->process_count; i++) {
		const struct recorded_process *process =
			collector->processes[i];

		for (size_t s = 0;
		     process->pid == pid && s < process->stream_count; s++)
			swap_ns =
				MAX(swap_ns, process->streams[s].last_swap_ns);
	}
	return swap_ns;
}

/* The sampler knows whose stacks are wanted, and when. */
static void
take_stacks(struct recorder *recorder, bool may_store, int64_t now_ns)
{
	struct frame_thread threads[STACKS_MAX_THREADS];
	const size_t count = sampler_frame_threads(recorder->sampler, threads,
						   ARRAY_LENGTH(threads));
	struct late_stretch late;

	for (size_t i = 0; i < count; i++)
		stacks_follow(recorder->stacks, threads[i].pid, threads[i].tid,
			      now_ns);
	while (sampler_take_late(recorder->sampler, &late))
		stacks_keep(
			recorder->stacks,
			&(struct late_piece){
				late.start_ns, late.end_ns,
				last_swap_of(&recorder->collector, late.pid) });
	stacks_run(recorder->stacks, recorder->collector.frames_kept,
		   recorder->collector.last_frame_ns, may_store, now_ns);
}

static bool
has_ended(pid_t pid)
{
	struct thread_stat stat;

	return !thread_stat_read(&stat, pid, pid);
}

/*
 * Looks at the recorded processes, and sets when to do so again. A frame on the
 * same core has time for a piece of encoding or for some stacks, not for both.
 */
static void
watch(struct recorder *recorder, bool is_encoding, int64_t now_ns)
{
	int64_t due_ns;

	drain(recorder, now_ns);
	due_ns = sampler_run(recorder->sampler, &recorder->collector, now_ns);
	take_stacks(recorder, !is_encoding, now_ns);
	if (now_ns - recorder->checked_ns >= CHECK_INTERVAL_NS) {
		collector_check(&recorder->collector, now_ns);
		family_look(recorder->family, &recorder->listener,
			    &recorder->collector,
			    !recorder->onlooker &&
				    recorder->collector.frames_seen == 0,
			    now_ns);
		recorder->checked_ns = now_ns;
		recorder->target_ended = recorder->options->pid &&
					 has_ended(recorder->options->pid);
	}
	due_ns = MIN(due_ns, now_ns + (recorder->collector.ring_count > 0 ||
						       recorder->options->pid
					       ? recorder->drain_interval_ns
					       : CHECK_INTERVAL_NS));
	recorder->due_ns = MIN(due_ns, recorder->end_ns);
}

/* Sleeps until something is due or there is news, and returns the time. */
static int64_t
wait_for_work(struct recorder *recorder)
{
	struct pollfd polled[] = {
		{ recorder->listener.poll_fd, POLLIN, 0 },
		{ recorder->supervisor.signal_fd, POLLIN, 0 },
		{ recorder->marks.fd, POLLIN, 0 },
	};
	const int64_t due_ns = recorder->due_ns;
	const int64_t sleep_ns = due_ns - clock_now_ns();
	const struct timespec timeout = timespec_from_ns(MAX(sleep_ns, 0));
	int64_t now_ns;

	ppoll(polled, ARRAY_LENGTH(polled), &timeout, NULL);
	now_ns = clock_now_ns();
	if (now_ns - due_ns > AWAY_NS) {
		struct vpd_table *table =
			batch_add_event(recorder->batch, VPD_EVENT_GAP, now_ns);

		vpd_table_set(table, VPD_ELAPSED, now_ns - due_ns);
		vpd_table_set(
			table, VPD_DETAIL,
			vpd_recording_intern(
				recorder->batch,
				"the recorder was stopped or had no CPU"));
	}
	if (polled[0].revents)
		admit_arrivals(recorder, now_ns);
	if (polled[1].revents)
		supervisor_take_signals(&recorder->supervisor);
	if (polled[2].revents)
		mark_socket_take(&recorder->marks, recorder->batch);
	return now_ns;
}

static bool
may_take_time(const struct recorder *recorder, int64_t now_ns)
{
	return recorder->collector.process_count > 0 &&
	       recorder->drain_interval_ns == LONGEST_DRAIN_NS &&
	       now_ns < MIN(recorder->flushed_ns + LONGEST_ENCODING_NS,
			    recorder->end_ns);
}

/*
 * A block takes a Cortex-A9 some milliseconds. In one piece, that would make
 * a busy application on the same core miss a vblank every second.
 */
static void
give_way(void *data)
{
	struct recorder *recorder = data;
	int64_t now_ns, resume_ns;

	if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - recorder->piece_cpu_ns <
	    PIECE_NS)
		return;
	now_ns = clock_now_ns();
	resume_ns = now_ns + BETWEEN_PIECES_NS;
	while (now_ns < resume_ns && may_take_time(recorder, now_ns)) {
		now_ns = wait_for_work(recorder);
		watch(recorder, true, now_ns);
	}
	recorder->piece_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void
complete_batch(struct recorder *recorder)
{
	source_thread_collect(recorder->sources, recorder->batch);
	describe_modes(vpd_recording_system(recorder->batch),
		       recorder->collector.modes);
	move_rows(recorder->sealed, recorder->batch);
	recorder->collector.batch_bytes = 0;
	stacks_start_block(recorder->stacks);
	if (recorder->options->store.last_ns > 0)
		mark_socket_repeat(&recorder->marks, recorder->batch);
}

static void
flush(struct recorder *recorder, int64_t now_ns)
{
	const uint64_t frames = recorder->collector.frames_kept;
	const int64_t length_ns = now_ns - recorder->flushed_ns;
	struct vpdx_encoder *encoder = recorder->store.encoder;
	struct writer_status status;

	recorder->flushed_ns = now_ns;
	recorder->piece_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	complete_batch(recorder);
	vpdx_encoder_call_between_steps(encoder, give_way, recorder);
	store_add(&recorder->store, recorder->sealed, now_ns);
	vpdx_encoder_call_between_steps(encoder, NULL, NULL);
	writer_get_status(recorder->store.writer, &status);
	message_loss(&recorder->store, &status, &recorder->losses_announced);
	if (length_ns > 0)
		message_status(now_ns - recorder->start_ns, frames,
			       (double)(frames - recorder->frames_at_flush) /
				       s_from_ns(length_ns),
			       recorder->store.bytes);
	recorder->frames_at_flush = frames;
}

/* Under a size limit, no one block may take much of it. */
static bool
batch_is_due(const struct recorder *recorder, int64_t now_ns)
{
	const uint64_t limit = recorder->options->store.max_bytes;
	const size_t bytes = recorder->collector.batch_bytes;

	return now_ns - recorder->flushed_ns >= BLOCK_INTERVAL_NS ||
	       bytes > MAX_BATCH_BYTES || (limit > 0 && bytes > limit);
}

static void
run_flight_recorder(struct recorder *recorder, int64_t now_ns)
{
	char *reason;

	if (recorder->supervisor.save_requested)
		flight_request(&recorder->flight, now_ns);
	recorder->supervisor.save_requested = false;
	reason = flight_poll(&recorder->flight, &recorder->collector, now_ns);
	if (!reason)
		return;
	stacks_hurry(recorder->stacks, now_ns);
	complete_batch(recorder);
	store_save(&recorder->store, recorder->sealed, reason, now_ns);
	message("saving %s because %s", recorder->options->store.path, reason);
	free(reason);
}

/* Records, and returns whether the command is to be ended with it. */
static bool
record_until_the_end(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	int64_t now_ns = clock_now_ns();

	while (!recorder->supervisor.ended && !recorder->target_ended) {
		watch(recorder, batch_is_due(recorder, now_ns), now_ns);
		if (batch_is_due(recorder, now_ns))
			flush(recorder, now_ns);
		if (options->store.last_ns > 0)
			run_flight_recorder(recorder, now_ns);
		if (recorder->store.full) {
			message("%s has reached --max-size, so the recording ends here",
				options->store.path);
			return false;
		}
		if (options->last_frame != INT64_MAX &&
		    collector_has_all_frames(&recorder->collector)) {
			message("frame %" PRId64
				" was the last one asked for, so the recording ends here",
				options->last_frame);
			return false;
		}
		now_ns = wait_for_work(recorder);
		if (recorder->supervisor.stop_requested ||
		    now_ns >= recorder->end_ns)
			return true;
	}
	return false;
}

/* Returns how the recording ended, for the flight recorder's last file. */
static char *
report_command_end(struct recorder *recorder, int64_t now_ns)
{
	const struct supervisor *supervisor = &recorder->supervisor;
	struct vpd_table *table;
	char *end, *reason;

	if (!supervisor->ended)
		return xstrdup("the recording ended");
	end = child_describe_end(supervisor->wait_status);
	table = batch_add_event(recorder->batch, VPD_EVENT_EXIT, now_ns);
	vpd_table_set(table, VPD_PID, supervisor->child);
	vpd_table_set(table, VPD_COUNT,
		      child_exit_status(supervisor->wait_status));
	vpd_table_set(table, VPD_DETAIL,
		      vpd_recording_intern(recorder->batch, end));
	reason = xasprintf("the application %s", end);
	free(end);
	return reason;
}

static void
report_totals(struct recorder *recorder, int64_t now_ns)
{
	const struct collector *collector = &recorder->collector;
	char *why;

	if (collector->records_dropped > 0)
		message("%" PRIu64
			" records were lost in a full ring; --ring-size gives more room",
			collector->records_dropped);
	if (collector->frames_kept > 0)
		return;
	why = recorder->onlooker && collector->frames_seen == 0
		      ? onlooker_explain(recorder->onlooker)
		      : explain_no_frames(recorder->options, collector,
					  &recorder->listener, recorder->family,
					  recorder->supervisor.wait_status);
	message("no frames were recorded: %s", why);
	vpd_recording_note(recorder->batch, now_ns,
			   "No frames were recorded: %s.", why);
	free(why);
}

static void
end_recording(struct recorder *recorder, struct recorder_result *result)
{
	const int64_t now_ns = clock_now_ns();
	struct writer_status status;
	char *reason;

	admit_arrivals(recorder, now_ns);
	drain(recorder, now_ns);
	sampler_look_last(recorder->sampler, &recorder->collector);
	take_stacks(recorder, true, now_ns);
	/* The program goes on, and the rest is in no hurry. */
	if (recorder->onlooker)
		setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
	stacks_hurry(recorder->stacks, now_ns);
	stacks_destroy(recorder->stacks);
	mark_socket_take(&recorder->marks, recorder->batch);
	collector_finish(&recorder->collector, now_ns);
	reason = report_command_end(recorder, now_ns);
	report_totals(recorder, now_ns);
	family_destroy(recorder->family);
	listener_finish(&recorder->listener);
	sampler_destroy(recorder->sampler);
	source_thread_destroy(recorder->sources, recorder->batch);
	onlooker_destroy(recorder->onlooker);
	describe_modes(vpd_recording_system(recorder->batch),
		       recorder->collector.modes);
	move_rows(recorder->sealed, recorder->batch);
	result->file_fd = store_finish(
		&recorder->store, recorder->sealed,
		recorder->flight.reason ? recorder->flight.reason : reason,
		now_ns, &status);
	message_loss(&recorder->store, &status, &recorder->losses_announced);
	message_clear_status();
	free(recorder->flight.reason);
	free(reason);
	result->frames = recorder->collector.frames_kept;
}

static void
record(struct recorder *recorder, struct recorder_result *result)
{
	const struct recorder_options *options = recorder->options;
	struct vpd_stream *system = vpd_recording_system(recorder->batch);
	bool end_command;

	recorder->collector = (struct collector){
		.batch = recorder->batch,
		.first_frame = options->first_frame,
		.last_frame = options->last_frame,
		.start_ns = recorder->start_ns,
		.child = recorder->supervisor.child,
		.modes = options->modes,
		.keeps_every_stream = options->store.last_ns == 0,
	};
	recorder->flight = (struct flight){ .last_ns = options->store.last_ns,
					    .stall_ns = options->stall_ns };
	recorder->sampler = sampler_create();
	recorder->family = family_create(
		options->pid ? options->pid : recorder->supervisor.child);
	if (!options->command)
		recorder->onlooker = onlooker_create(options->pid);
	if (!options->no_stacks)
		recorder->stacks = stacks_create(recorder->batch,
						 options->store.last_ns > 0);
	recorder->drain_interval_ns = SHORTEST_DRAIN_NS;
	recorder->flushed_ns = recorder->start_ns;
	describe_system(system, options->command);
	batch_add_event(recorder->batch, VPD_EVENT_START, recorder->start_ns);
	flush(recorder, recorder->start_ns);
	if (!options->command) {
		sampler_meet_processes(recorder->sampler, recorder->start_ns);
		watch(recorder, false, clock_now_ns());
		notify_ready();
	}
	/* Once there are frames, a pause would falsify a reading's time. */
	courtesy_end();
	if (options->duration_ns > 0)
		recorder->end_ns = clock_now_ns() + options->duration_ns;

	end_command = record_until_the_end(recorder);
	for (size_t i = 0; end_command && i < recorder->collector.process_count;
	     i++)
		supervisor_adopt(&recorder->supervisor,
				 recorder->collector.processes[i]->pid);
	end_recording(recorder, result);
	result->wait_status = supervisor_wait(
		&recorder->supervisor, end_command ? 0 : recorder->end_ns);
}

static bool
start(struct recorder *recorder, const char *hook,
      struct recorder_result *result, struct vpd_error *error)
{
	const struct recorder_options *options = recorder->options;

	message_opening(options, hook);
	recorder->sources =
		source_thread_create(&options->sources, !options->command);
	recorder->start_ns = clock_now_ns();
	if (options->command &&
	    !supervisor_start(&recorder->supervisor, options, hook,
			      &recorder->listener)) {
		result->start_errno = errno;
		vpd_fail(error, "cannot run %s: %s", options->command[0],
			 strerror(errno));
	} else if (!source_thread_start(recorder->sources) ||
		   !store_start(&recorder->store)) {
		vpd_fail(error, "cannot start a thread");
		supervisor_wait(&recorder->supervisor, 0);
	} else {
		message_moved_aside(&recorder->store);
		return true;
	}
	source_thread_destroy(recorder->sources, recorder->batch);
	store_undo(&recorder->store);
	return false;
}

/* A running program that has the hook looks for a name of its own choosing. */
static bool
listen_for_programs(struct listener *listener,
		    const struct recorder_options *options,
		    struct vpd_error *error)
{
	char *name;
	bool listens;

	if (options->listen || !options->pid)
		return listener_init(listener, options->listen, error);
	name = process_variable(options->pid, RING_ENV_RECORDER);
	listens =
		listener_init(listener, name ? name : RING_DEFAULT_NAME, error);
	free(name);
	return listens || listener_init(listener, NULL, error);
}

bool
recorder_run(const struct recorder_options *options,
	     struct recorder_result *result, struct vpd_error *error)
{
	struct recorder recorder = { .options = options, .end_ns = INT64_MAX };
	char *hook = child_find_hook(error);
	bool started = false;

	*result = (struct recorder_result){ .file_fd = -1 };
	if (!options->command)
		courtesy_begin();
	if ((!hook && options->command) ||
	    !listen_for_programs(&recorder.listener, options, error)) {
		free(hook);
		return false;
	}
	recorder.batch = vpd_recording_create();
	recorder.sealed = vpd_recording_create();
	mark_socket_init(&recorder.marks, &recorder.listener, recorder.batch);
	if (store_init(&recorder.store, &options->store, error)) {
		supervisor_init(&recorder.supervisor,
				options->store.last_ns > 0);
		started = start(&recorder, hook, result, error);
		if (started)
			record(&recorder, result);
		supervisor_finish(&recorder.supervisor);
	}
	mark_socket_finish(&recorder.marks);
	listener_finish(&recorder.listener);
	vpd_recording_destroy(recorder.batch);
	vpd_recording_destroy(recorder.sealed);
	free(hook);
	return started;
}
