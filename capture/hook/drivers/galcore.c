/* SPDX-License-Identifier: MIT */
/*
 * Watches the application's calls to galcore. Older drivers let a process open
 * the device only once, so our own queries borrow its descriptor, and are sent
 * only from inside one of its calls, while that is certain to be open.
 */
#include "capture/hook/drivers/galcore.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/galcore/sleeps.h"

/* The payload of USER_SIGNAL. */
enum {
	SIGNAL_ACTION,
	SIGNAL_ID,
	SIGNAL_MANUAL,
	SIGNAL_TIMEOUT,
	SIGNAL_STATE
};
enum {
	ACTION_SET = 2,
	ACTION_WAIT = 3
};

/* A wait that returns sooner than this found its signal set. */
#define SLEPT_NS (100 * NS_PER_US)
#define REMEMBERED_SIGNALS 32U
#define SMALLEST_MESSAGE 168U
#define PAYLOAD_BYTES_READ 20U

enum probe_state {
	UNPROBED,
	PROBING,
	KNOWN,
	UNKNOWN
};
enum {
	SCRATCH_KIND,
	SCRATCH_START,
	SCRATCH_VALUE,
	SCRATCH_SLEEPS
};
enum call_kind {
	CALL_FIRST,
	CALL_COMMIT,
	CALL_SIGNAL,
	CALL_STALL,
	CALL_FENCE
};

static struct galcore_device device;
static __thread uint32_t detaches_before_commit;
static int probe_state;

/* The signals that the process's own threads set last, in a ring. */
static uint32_t set_signals[REMEMBERED_SIGNALS];
static uint32_t set_count;

/* The kernel does the reading, so a foreign argument cannot crash us. */
static bool
looks_like_galcore(const void *argument)
{
	struct galcore_arguments copy;
	int ends[2];
	bool readable;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return false;
	readable = syscall(SYS_write, ends[1], argument, sizeof(copy)) ==
		   (long)sizeof(copy);
	close(ends[0]);
	close(ends[1]);
	if (!readable)
		return false;
	memcpy(&copy, argument, sizeof(copy));
	return copy.input && copy.output &&
	       copy.input_size == copy.output_size &&
	       copy.input_size >= SMALLEST_MESSAGE &&
	       copy.input_size <= sizeof(struct galcore_payload);
}

static void
probe(const struct hook_ioctl *call)
{
	const struct galcore_arguments *arguments = call->argument;
	int expected = UNPROBED;

	if (call->result != 0 || !looks_like_galcore(call->argument) ||
	    !__atomic_compare_exchange_n(&probe_state, &expected, PROBING,
					 false, __ATOMIC_ACQUIRE,
					 __ATOMIC_RELAXED))
		return;
	device = (struct galcore_device){
		.fd = call->fd,
		.ioctl = hook_real_ioctl,
		.seen_size = (uint16_t)arguments->input_size
	};
	if (!galcore_probe(&device) || !device.core_3d.present) {
		__atomic_store_n(&probe_state, UNKNOWN, __ATOMIC_RELEASE);
		return;
	}
	/* From now on, a frame with no wait has one of 0, not an unknown one.
	 */
	hook_account_wait(HOOK_WAIT_GPU, 0);
	__atomic_store_n(&probe_state, KNOWN, __ATOMIC_RELEASE);
}

static const uint32_t *
words_at(uint64_t address, size_t offset)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's interface */
	return (const uint32_t *)((uintptr_t)address + offset);
}

static void
remember_signal(uint32_t id)
{
	const uint32_t slot =
		__atomic_fetch_add(&set_count, 1, __ATOMIC_RELAXED);

	__atomic_store_n(&set_signals[slot % REMEMBERED_SIGNALS], id + 1,
			 __ATOMIC_RELEASE);
}

/* The driver's threads also wake one another with signals. */
static bool
is_set_by_a_thread(uint32_t id)
{
	for (size_t i = 0; i < REMEMBERED_SIGNALS; i++) {
		if (__atomic_load_n(&set_signals[i], __ATOMIC_ACQUIRE) ==
		    id + 1)
			return true;
	}
	return false;
}

static bool
take(struct hook_ioctl *call, enum call_kind kind, uint32_t value)
{
	call->scratch[SCRATCH_KIND] = kind;
	call->scratch[SCRATCH_VALUE] = value;
	call->scratch[SCRATCH_START] = clock_now_ns();
	return true;
}

/* Each command names a core, and a 2D core's or an NPU's waits are not ours. */
static bool
is_for_3d_core(const uint32_t *message)
{
	const struct galcore_interface *interface = device.interface;

	return (message[1] == interface->type_3d ||
		message[1] == interface->type_3d_and_2d) &&
	       (!interface->core_index_at ||
		message[interface->core_index_at / sizeof(uint32_t)] ==
			device.core_3d.index);
}

static long
sleeps_so_far(void)
{
	return hook_abilities() & HOOK_CAN_READ_USAGE ? thread_sleeps() : 0;
}

static bool
before_commit(struct hook_ioctl *call, const uint32_t *payload)
{
	galcore_jobs_commit(&device);
	detaches_before_commit = galcore_counters_detaches();
	call->scratch[SCRATCH_SLEEPS] = sleeps_so_far();
	return take(call, CALL_COMMIT,
		    payload[device.interface->commit_context_at /
			    sizeof(uint32_t)]);
}

static bool
before_signal(struct hook_ioctl *call, const uint32_t *message,
	      const uint32_t *payload)
{
	if (payload[SIGNAL_ACTION] == ACTION_SET && payload[SIGNAL_STATE])
		remember_signal(payload[SIGNAL_ID]);
	return payload[SIGNAL_ACTION] == ACTION_WAIT &&
	       payload[SIGNAL_TIMEOUT] != 0 &&
	       (is_for_3d_core(message) ||
		is_set_by_a_thread(payload[SIGNAL_ID])) &&
	       take(call, CALL_SIGNAL, payload[SIGNAL_ID]);
}

static bool
is_command(const uint32_t *message, enum galcore_command command)
{
	return device.numbers[command] != GALCORE_ABSENT &&
	       message[0] == device.numbers[command];
}

static bool
before_ioctl(struct hook_ioctl *call)
{
	const struct galcore_arguments *arguments = call->argument;
	const uint32_t *message;
	const uint32_t *payload;
	int state;

	if (call->request != GALCORE_REQUEST)
		return false;
	state = __atomic_load_n(&probe_state, __ATOMIC_ACQUIRE);
	if (state == UNPROBED)
		return take(call, CALL_FIRST, 0);
	if (state != KNOWN)
		return false;
	/* The application may have closed the device and opened it again. */
	if (call->fd != __atomic_load_n(&device.fd, __ATOMIC_RELAXED)) {
		if (!looks_like_galcore(arguments))
			return false;
		__atomic_store_n(&device.fd, call->fd, __ATOMIC_RELAXED);
	}
	/* 6.4.11 also takes a command that is cut short. */
	if (!arguments || !arguments->input ||
	    MIN(arguments->input_size, arguments->output_size) <
		    device.interface->payload_at + PAYLOAD_BYTES_READ)
		return false;

	message = words_at(arguments->input, 0);
	payload = words_at(arguments->input, device.interface->payload_at);
	if (is_command(message, GALCORE_USER_SIGNAL))
		return before_signal(call, message, payload);
	if (is_command(message, GALCORE_DETACH))
		galcore_counters_detach();
	if (!is_for_3d_core(message))
		return false;
	if (is_command(message, GALCORE_COMMIT))
		return before_commit(call, payload);
	if (is_command(message, GALCORE_STALL))
		return take(call, CALL_STALL, 0);
	return is_command(message, GALCORE_WAIT_FENCE) &&
	       take(call, CALL_FENCE, 0);
}

static bool
succeeded(const struct hook_ioctl *call)
{
	const struct galcore_arguments *arguments = call->argument;

	return call->result == 0 &&
	       *words_at(arguments->output, device.interface->status_at) ==
		       GALCORE_OK;
}

static enum galcore_wait_end
wait_end(enum call_kind kind, int64_t length_ns)
{
	if (length_ns < SLEPT_NS || kind == CALL_FENCE)
		return GALCORE_ALREADY_DONE;
	/* Outside a swap, a thread that draws waits for all that it sent. */
	if (kind != CALL_SIGNAL || (hook_current_surface() && !hook_in_swap()))
		return GALCORE_ALL_DONE;
	return GALCORE_OLDEST_DONE;
}

/*
 * A commit sleeps while the core wakes, while its queue is full, and with
 * profiling until its work is done.
 */
static void
after_commit(const struct hook_ioctl *call, int64_t length_ns, int64_t now_ns)
{
	if (length_ns >= SLEPT_NS &&
	    sleeps_so_far() != call->scratch[SCRATCH_SLEEPS])
		hook_account_wait(HOOK_WAIT_GPU, length_ns);
	if ((hook_modes() & HOOK_MODE_COUNTERS) && succeeded(call) &&
	    galcore_counters_collect(&device,
				     (uint32_t)call->scratch[SCRATCH_VALUE],
				     detaches_before_commit))
		galcore_jobs_waited(&device, wait_end(CALL_COMMIT, length_ns),
				    now_ns);
}

static void
after_ioctl(struct hook_ioctl *call)
{
	const enum call_kind kind = (enum call_kind)call->scratch[SCRATCH_KIND];
	const uint32_t value = (uint32_t)call->scratch[SCRATCH_VALUE];
	int64_t now_ns;
	int64_t length_ns;

	if (kind == CALL_FIRST) {
		probe(call);
		return;
	}
	now_ns = clock_now_ns();
	length_ns = now_ns - call->scratch[SCRATCH_START];
	if (kind == CALL_COMMIT) {
		after_commit(call, length_ns, now_ns);
		return;
	}
	if (kind == CALL_SIGNAL && is_set_by_a_thread(value)) {
		if (length_ns >= SLEPT_NS)
			hook_account_wait(HOOK_WAIT_DISPLAY, length_ns);
		return;
	}
	hook_account_wait(HOOK_WAIT_GPU, length_ns);
	if (succeeded(call))
		galcore_jobs_waited(&device, wait_end(kind, length_ns), now_ns);
}

static void
after_swap(struct hook_surface *surface, int64_t now_ns)
{
	if (__atomic_load_n(&probe_state, __ATOMIC_ACQUIRE) != KNOWN)
		return;
	galcore_jobs_end_frame();
	galcore_counters_end_frame(surface, now_ns);
}

static void
after_fork(void)
{
	if (probe_state == PROBING)
		probe_state = UNPROBED;
	memset(set_signals, 0, sizeof(set_signals));
	galcore_jobs_after_fork();
}

static const struct hook_module galcore_module = {
	.after_swap = after_swap,
	.recorder_changed = galcore_jobs_after_fork,
	.after_fork = after_fork,
	.before_ioctl = before_ioctl,
	.after_ioctl = after_ioctl,
};
HOOK_MODULE(galcore_module);
