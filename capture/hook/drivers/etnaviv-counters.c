/* SPDX-License-Identifier: MIT */
#include "capture/hook/drivers/etnaviv-counters.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "capture/hook/module.h"

#define MAX_SIGNALS 56U
#define SLOT_WORDS (2 * MAX_SIGNALS)
#define PLACE_COUNT 256U

_Static_assert((1 + COUNTERS_SLOTS * SLOT_WORDS) * sizeof(uint32_t) <=
		       PERFMON_BUFFER_BYTES,
	       "the kernel does not check that a request stays in its buffer");

struct etnaviv_counters {
	int fd;
	uint32_t core;
	struct perfmon_buffer buffer;
	/* For a submit that places its own buffers. */
	uint32_t place;
	uint64_t address;
	struct perfmon_signal signals[MAX_SIGNALS];
	int64_t sums[MAX_SIGNALS];
	uint32_t signal_count;
	uint32_t sequence;
	/* The lists of the submit under way. */
	struct etnaviv_request requests[ETNAVIV_MAX_REQUESTS];
	struct etnaviv_submit_buffer *buffers;
	size_t buffer_capacity;
};

/*
 * A process's threads share the GPU's addresses, and the kernel refuses one
 * that a running job uses. Places are handed out in turn, since an ended
 * thread's last job may still run.
 */
static atomic_bool taken_places[PLACE_COUNT];
static atomic_uint next_place;

static bool
take_place(uint32_t *place)
{
	for (uint32_t i = 0; i < PLACE_COUNT; i++) {
		*place = next_place++ % PLACE_COUNT;
		if (!atomic_exchange(&taken_places[*place], true))
			return true;
	}
	return false;
}

static void
want_signal(struct etnaviv_counters *counters, uint32_t id, const char *name)
{
	if (counters->signal_count < MAX_SIGNALS)
		counters->signals[counters->signal_count++] =
			(struct perfmon_signal){ .name = name,
						 .counter_id = id };
}

/* The compiler keeps nothing of the table but the etnaviv names. */
/* NOLINTNEXTLINE(readability-function-*): a statement for each row */
static void
want_every_signal(struct etnaviv_counters *counters)
{
#define COUNTER(symbol, tag, name, unit, meaning, ...)                         \
	{                                                                      \
		const char *signal =                                           \
			((struct vpd_counter){ .id = 0, __VA_ARGS__ })         \
				.etnaviv_name;                                 \
                                                                               \
		if (signal)                                                    \
			want_signal(counters, tag, signal);                    \
	}
#include "vpd/counters/gpu.def"
#undef COUNTER
}

static void
find_signals(struct etnaviv_counters *counters)
{
	uint32_t kept = 0;

	want_every_signal(counters);
	perfmon_find(hook_real_ioctl, counters->fd, counters->core,
		     counters->signals, counters->signal_count);
	for (uint32_t i = 0; i < counters->signal_count; i++) {
		if (counters->signals[i].found)
			counters->signals[kept++] = counters->signals[i];
	}
	counters->signal_count = kept;
}

struct etnaviv_counters *
etnaviv_counters_create(int fd, uint32_t core)
{
	struct etnaviv_counters *counters = calloc(1, sizeof(*counters));

	if (!counters)
		return NULL;
	if (!take_place(&counters->place)) {
		hook_emit_not_measured(
			"GPU counters per frame",
			"too many threads of one process draw",
			"draw from at most 256 threads at a time");
		free(counters);
		return NULL;
	}
	counters->fd = fd;
	counters->core = core;
	find_signals(counters);
	if (counters->signal_count == 0 ||
	    !perfmon_buffer_init(hook_real_ioctl, fd, &counters->buffer)) {
		hook_emit_not_measured(
			"GPU counters per frame",
			"etnaviv listed no signals, or gave no memory for them",
			"they need Linux 4.15 or later");
		taken_places[counters->place] = false;
		free(counters);
		return NULL;
	}
	/* Mesa hands out addresses from the top, so the lowest are free. */
	perfmon_parameter(hook_real_ioctl, fd, core, ETNAVIV_FIRST_ADDRESS,
			  &counters->address);
	counters->address += (uint64_t)counters->place * PERFMON_BUFFER_BYTES;
	return counters;
}

/* The number may by now be another file's, where the handle is not ours. */
bool
etnaviv_counters_suit(const struct etnaviv_counters *counters, int fd,
		      uint32_t core)
{
	struct etnaviv_buffer_info info = { .handle = counters->buffer.handle };

	return fd == counters->fd && core == counters->core &&
	       hook_real_ioctl(fd, ETNAVIV_BUFFER_INFO, &info) == 0 &&
	       info.map_offset == counters->buffer.map_offset;
}

void
etnaviv_counters_abandon(struct etnaviv_counters *counters)
{
	if (!counters)
		return;
	munmap(counters->buffer.memory, PERFMON_BUFFER_BYTES);
	taken_places[counters->place] = false;
	free(counters->buffers);
	free(counters);
}

void
etnaviv_counters_destroy(struct etnaviv_counters *counters)
{
	struct drm_driver driver = { 0 };

	if (counters &&
	    drm_read_driver(hook_real_ioctl, counters->fd, &driver) &&
	    strcmp(driver.name, ETNAVIV_DRIVER) == 0 &&
	    etnaviv_counters_suit(counters, counters->fd, counters->core))
		hook_real_ioctl(counters->fd, ABI_DRM_GEM_CLOSE,
				(uint32_t[2]){ counters->buffer.handle, 0 });
	etnaviv_counters_abandon(counters);
}

/** The word for the value before the job; the next is for the one after. */
static uint32_t
word_of(uint32_t sequence, uint32_t signal)
{
	return 1 + sequence % COUNTERS_SLOTS * SLOT_WORDS + 2 * signal;
}

static void
copy_list(void *to, uint64_t from, size_t bytes)
{
	if (bytes > 0)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's ABI
		 */
		memcpy(to, (const void *)(uintptr_t)from, bytes);
}

static bool
append_buffer(struct etnaviv_counters *counters, struct etnaviv_submit *submit)
{
	const size_t count = submit->buffer_count;

	if (count >= counters->buffer_capacity) {
		free(counters->buffers);
		counters->buffers =
			calloc(count + 1, 2 * sizeof(*counters->buffers));
		counters->buffer_capacity = counters->buffers ? 2 * count : 0;
	}
	if (!counters->buffers)
		return false;
	copy_list(counters->buffers, submit->buffers,
		  count * sizeof(*counters->buffers));
	counters->buffers[count] = (struct etnaviv_submit_buffer){
		.flags = ETNAVIV_BUFFER_READ,
		.handle = counters->buffer.handle,
		.address = submit->flags & ETNAVIV_SUBMIT_SOFTPIN
				   ? counters->address
				   : 0,
	};
	submit->buffers = (uintptr_t)counters->buffers;
	submit->buffer_count++;
	return true;
}

uint32_t
etnaviv_counters_attach(struct etnaviv_counters *counters,
			struct etnaviv_submit *submit)
{
	struct etnaviv_request common = { .buffer_index =
						  submit->buffer_count };
	uint32_t count = submit->request_count;

	if (count > ETNAVIV_MAX_REQUESTS - 2 * counters->signal_count ||
	    !append_buffer(counters, submit))
		return 0;
	if (++counters->sequence == 0)
		counters->sequence++;
	common.sequence = counters->sequence;
	copy_list(counters->requests, submit->requests, count * sizeof(common));
	for (uint32_t i = 0; i < counters->signal_count; i++) {
		const uint32_t word = word_of(common.sequence, i);

		counters->requests[count++] = perfmon_request(
			common, &counters->signals[i], ETNAVIV_BEFORE, word);
		counters->requests[count++] = perfmon_request(
			common, &counters->signals[i], ETNAVIV_AFTER, word + 1);
	}
	submit->requests = (uintptr_t)counters->requests;
	submit->request_count = count;
	return common.sequence;
}

bool
etnaviv_counters_collect(struct etnaviv_counters *counters, uint32_t sequence)
{
	if (!perfmon_has_landed(&counters->buffer, sequence))
		return false;
	for (uint32_t i = 0; i < counters->signal_count; i++) {
		const uint32_t word = word_of(sequence, i);

		counters->sums[i] += perfmon_word(&counters->buffer, word + 1) -
				     perfmon_word(&counters->buffer, word);
	}
	return true;
}

void
etnaviv_counters_take(struct etnaviv_counters *counters, struct hook_row *row)
{
	for (uint32_t i = 0; i < counters->signal_count; i++) {
		hook_row_add(row, counters->signals[i].counter_id,
			     counters->sums[i]);
		counters->sums[i] = 0;
	}
}
