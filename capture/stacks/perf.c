/* SPDX-License-Identifier: MIT */
#include "capture/stacks/perf.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "vpd/alloc.h"

#define STACK_BYTES (PERF_STACK_WORDS * sizeof(uintptr_t))
/* A full ring costs the thread nothing, which bounds the cost of sampling. */
#define RING_BYTES (32 * STACK_BYTES)
#define SMALLEST_RING_BYTES (4 * STACK_BYTES)

/* The attributes of Linux 4.3, which an older SDK's header lacks. */
struct attributes {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	uint64_t sample_period;
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t flags;
	uint64_t unused[4];
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
};

#define FLAG_DISABLED (1U << 0)
#define FLAG_EXCLUDE_KERNEL (1U << 5)
#define FLAG_MMAP (1U << 8)
#define FLAG_SAMPLE_ID_ALL (1U << 18)
#define FLAG_USE_CLOCKID (1U << 25)
#define FLAG_CONTEXT_SWITCH (1U << 26)
#define RECORD_SWITCH 14U
#define MISC_SWITCH_OUT (1U << 13)
#define MISC_SWITCH_OUT_PREEMPT (1U << 14)

struct sampled_register {
	unsigned int number; /* in the kernel's asm/perf_regs.h */
	size_t field;
};

#define REGISTER(number, name)                                                 \
	{                                                                      \
		number, offsetof(struct raw_stack, name)                       \
	}

/* In ascending order, as a sample lists them. */
#if defined(__arm__)
const uint16_t perf_machine = EM_ARM;
static const struct sampled_register registers[] = {
	REGISTER(7, thumb_fp), REGISTER(11, fp), REGISTER(13, sp),
	REGISTER(14, lr),      REGISTER(15, pc),
};
#elif defined(__aarch64__)
const uint16_t perf_machine = EM_AARCH64;
static const struct sampled_register registers[] = {
	REGISTER(29, fp), REGISTER(30, lr), REGISTER(31, sp), REGISTER(32, pc)
};
#elif defined(__x86_64__)
const uint16_t perf_machine = EM_X86_64;
static const struct sampled_register registers[] = { REGISTER(6, fp),
						     REGISTER(7, sp),
						     REGISTER(8, pc) };
#else
const uint16_t perf_machine = EM_NONE;
static const struct sampled_register registers[] = { REGISTER(0, pc) };
#endif

/* Without PERF_STACKS a sample ends after `period`. */
struct sample {
	struct perf_event_header header;
	uint64_t ip;
	uint64_t time;
	uint64_t period;
	uint64_t abi;
	uint64_t registers[ARRAY_LENGTH(registers)];
	/* Then come that many bytes, and the count of those that were filled.
	 */
	uint64_t stack_bytes;
};

static struct attributes
attributes_for(unsigned int features)
{
	struct attributes attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = PERF_PERIOD_NS,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
		.flags = FLAG_SAMPLE_ID_ALL |
			 (features & PERF_SLEEPS ? 0 : FLAG_EXCLUDE_KERNEL),
	};

	if (features & PERF_STACKS) {
		attributes.sample_type |=
			PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attributes.sample_stack_user = STACK_BYTES;
		for (size_t i = 0; i < ARRAY_LENGTH(registers); i++)
			attributes.sample_regs_user |= UINT64_C(1)
						       << registers[i].number;
	}
	if (features & PERF_MONOTONIC) {
		attributes.flags |= FLAG_USE_CLOCKID;
		attributes.clockid = CLOCK_MONOTONIC;
	}
	return attributes;
}

static int
open_event(struct attributes attributes, uint64_t flags, pid_t tid)
{
	int fd;

	attributes.flags |= flags;
	fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, 0);
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static bool
is_allowed(unsigned int features)
{
	const int fd = open_event(
		attributes_for(features),
		FLAG_DISABLED |
			(features & PERF_SWITCHES ? FLAG_CONTEXT_SWITCH : 0),
		0);

	return fd >= 0 && close(fd) == 0;
}

static void
explain_refusal(struct vpd_recording *batch)
{
	static const char what[] = "The code behind a late frame";

	if (errno == EACCES || errno == EPERM)
		vpd_recording_not_measured(
			batch, what, "this user may not use perf events",
			"run vivscope as root, or set kernel.perf_event_paranoid=1; a container also needs CAP_PERFMON");
	else
		vpd_recording_not_measured(
			batch, what, "the kernel has no perf events",
			"build the kernel with CONFIG_PERF_EVENTS");
}

unsigned int
perf_probe(struct vpd_recording *batch)
{
	unsigned int features = PERF_SAMPLES;

	if (!is_allowed(features)) {
		explain_refusal(batch);
		return 0;
	}
	if (is_allowed(features | PERF_MONOTONIC))
		features |= PERF_MONOTONIC;
	if (perf_machine == EM_NONE || !is_allowed(features | PERF_STACKS)) {
		vpd_recording_not_measured(
			batch, "The callers of a slow function",
			"the kernel's samples hold only the program counter",
			"use a kernel with CONFIG_HAVE_PERF_USER_STACK_DUMP, on ARM or x86-64");
		return features;
	}
	features |= PERF_STACKS;
	if (!is_allowed(features | PERF_SLEEPS)) {
		vpd_recording_not_measured(
			batch, "The code behind a wait or a system call",
			"this user may sample only outside the kernel",
			"run vivscope as root, or set kernel.perf_event_paranoid=1");
		return features;
	}
	features |= PERF_SLEEPS;
	return features |
	       (is_allowed(features | PERF_SWITCHES) ? PERF_SWITCHES : 0);
}

/* A user who is not root may lock only so much memory. */
static bool
map_ring(struct perf_thread *thread)
{
	for (size_t size = RING_BYTES; size >= SMALLEST_RING_BYTES; size /= 2) {
		void *map = mmap(NULL, thread->page_bytes + size,
				 PROT_READ | PROT_WRITE, MAP_SHARED,
				 thread->clock_fd, 0);

		if (map != MAP_FAILED) {
			thread->map = map;
			thread->ring_bytes = size;
			return true;
		}
	}
	return false;
}

static bool
add_sleeps(struct perf_thread *thread, pid_t tid)
{
	struct attributes attributes = attributes_for(thread->features);

	attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	attributes.sample_period = 1;
	thread->sleep_fd = open_event(
		attributes,
		thread->features & PERF_SWITCHES ? FLAG_CONTEXT_SWITCH : 0,
		tid);
	return thread->sleep_fd >= 0 &&
	       ioctl(thread->sleep_fd, PERF_EVENT_IOC_SET_OUTPUT,
		     thread->clock_fd) == 0;
}

bool
perf_thread_open(struct perf_thread *thread, pid_t tid, unsigned int features)
{
	int reason;

	*thread = (struct perf_thread){
		.features = features,
		.page_bytes = (size_t)sysconf(_SC_PAGESIZE),
		.sleep_fd = -1,
	};
	thread->clock_fd = open_event(attributes_for(features), FLAG_MMAP, tid);
	if (thread->clock_fd < 0)
		return false;
	if (map_ring(thread) &&
	    (!(features & PERF_SLEEPS) || add_sleeps(thread, tid)))
		return true;
	reason = errno;
	perf_thread_close(thread);
	errno = reason;
	return false;
}

void
perf_thread_close(struct perf_thread *thread)
{
	if (thread->sleep_fd >= 0)
		close(thread->sleep_fd);
	if (thread->map)
		munmap(thread->map, thread->page_bytes + thread->ring_bytes);
	close(thread->clock_fd);
}

static struct perf_event_mmap_page *
ring_header(const struct perf_thread *thread)
{
	return (void *)thread->map;
}

static void
copy_out(const struct perf_thread *thread, uint64_t position, void *to,
	 size_t size)
{
	const uint8_t *ring = thread->map + thread->page_bytes;
	const size_t at = (size_t)position & (thread->ring_bytes - 1);
	const size_t before_end = MIN(size, thread->ring_bytes - at);

	memcpy(to, ring + at, before_end);
	memcpy((uint8_t *)to + before_end, ring, size - before_end);
}

static uint64_t
number_at(const struct perf_thread *thread, uint64_t position)
{
	uint64_t number;

	copy_out(thread, position, &number, sizeof(number));
	return number;
}

/* False for a record that is of no use. */
static bool
classify(const struct perf_thread *thread,
	 const struct perf_event_header *header, struct perf_record *record)
{
	/* Every record but a sample ends with its time. */
	uint64_t time_at = header->size - sizeof(uint64_t);

	if (header->type == PERF_RECORD_SAMPLE) {
		const uint64_t period = number_at(
			thread,
			record->position + offsetof(struct sample, period));

		record->kind = period == 1 ? PERF_LEAVES_CPU : PERF_COMPUTING;
		time_at = offsetof(struct sample, time);
	} else if (header->type == PERF_RECORD_MMAP) {
		record->kind = PERF_MAPS_CODE;
	} else if (header->type == PERF_RECORD_LOST ||
		   (header->type == RECORD_SWITCH &&
		    (header->misc & MISC_SWITCH_OUT_PREEMPT))) {
		record->kind = PERF_NO_SLEEP;
	} else if (header->type == RECORD_SWITCH &&
		   !(header->misc & MISC_SWITCH_OUT)) {
		record->kind = PERF_RESUMES;
	} else {
		return false;
	}
	record->time_ns =
		(int64_t)number_at(thread, record->position + time_at);
	return true;
}

bool
perf_thread_next(struct perf_thread *thread, struct perf_record *record)
{
	struct perf_event_header header;

	if (thread->tail == thread->head) {
		thread->head =
			*(volatile __u64 *)&ring_header(thread)->data_head;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	}
	/* A 32-bit kernel counts in 32 bits, and wraps. */
	while ((uint32_t)thread->tail != (uint32_t)thread->head) {
		record->position = thread->tail;
		copy_out(thread, thread->tail, &header, sizeof(header));
		if (header.size < sizeof(header))
			break;
		thread->tail += header.size;
		if (classify(thread, &header, record))
			return true;
	}
	thread->tail = thread->head;
	return false;
}

void
perf_thread_release(struct perf_thread *thread)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	*(volatile __u64 *)&ring_header(thread)->data_tail = thread->tail;
}

struct raw_stack *
perf_thread_stack(const struct perf_thread *thread,
		  const struct perf_record *record)
{
	const uint64_t words_at = record->position + sizeof(struct sample);
	struct raw_stack *stack;
	struct sample sample;
	size_t bytes = 0;

	copy_out(thread, record->position, &sample, sizeof(sample));
	if (!(thread->features & PERF_STACKS)) {
		stack = xcalloc(1, sizeof(*stack));
		stack->pc = (uintptr_t)sample.ip;
		return stack;
	}
	if (sample.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return NULL;
	if (sample.stack_bytes > 0)
		bytes = (size_t)MIN(
			number_at(thread, words_at + sample.stack_bytes),
			STACK_BYTES);
	stack = xreallocarray(NULL, 1, sizeof(*stack) + bytes);
	*stack = (struct raw_stack){ .word_count = bytes / sizeof(uintptr_t) };
	copy_out(thread, words_at, stack->words, bytes);
	for (size_t i = 0; i < ARRAY_LENGTH(registers); i++) {
		const uintptr_t value = (uintptr_t)sample.registers[i];

		memcpy((uint8_t *)stack + registers[i].field, &value,
		       sizeof(value));
	}
	return stack;
}
