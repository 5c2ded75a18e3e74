/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading etnaviv's signals. Inline, since the hook links only its own files.
 */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "capture/etnaviv/abi.h"

#define PERFMON_BUFFER_BYTES 16384U

struct perfmon_signal {
	const char *name; /* DOMAIN.SIGNAL */
	uint32_t counter_id;
	bool found;
	uint8_t domain;
	uint16_t id;
};

/** Where the kernel stores signals. Word 0 is the last finished sequence. */
struct perfmon_buffer {
	uint32_t handle;
	uint64_t map_offset;
	void *memory;
};

static inline bool
perfmon_parameter(ioctl_call call, int fd, uint32_t core,
		  enum etnaviv_parameter parameter, uint64_t *value)
{
	struct etnaviv_get_parameter query = { core, parameter, 0 };

	if (call(fd, ETNAVIV_GET_PARAMETER, &query) != 0)
		return false;
	*value = query.value;
	return true;
}

/** An NPU claims a 3D pipe too. A kernel that gives no product drives none. */
static inline bool
perfmon_core_draws(ioctl_call call, int fd, uint32_t core)
{
	uint64_t features = 0;
	uint64_t product = 0;

	perfmon_parameter(call, fd, core, ETNAVIV_FEATURES, &features);
	perfmon_parameter(call, fd, core, ETNAVIV_PRODUCT, &product);
	return (features & ETNAVIV_FEATURE_3D) &&
	       ETNAVIV_PRODUCT_FAMILY(product) != ETNAVIV_FAMILY_NPU;
}

static inline bool
perfmon_name_is(const char *name, const char *domain, const char *signal)
{
	const size_t length = strnlen(domain, ETNAVIV_NAME_BYTES);

	return strncmp(name, domain, length) == 0 && name[length] == '.' &&
	       strncmp(name + length + 1, signal, ETNAVIV_NAME_BYTES) == 0;
}

static inline void
perfmon_search_domain(ioctl_call call, int fd,
		      const struct etnaviv_query_domain *domain,
		      struct perfmon_signal *signals, size_t count)
{
	struct etnaviv_query_signal query = { .core = domain->core,
					      .domain = domain->id };

	for (uint16_t asked = 0; asked < domain->signal_count &&
				 call(fd, ETNAVIV_QUERY_SIGNAL, &query) == 0;
	     asked++) {
		for (size_t i = 0; i < count; i++) {
			if (!perfmon_name_is(signals[i].name, domain->name,
					     query.name))
				continue;
			signals[i].found = true;
			signals[i].domain = domain->id;
			signals[i].id = query.id;
		}
	}
}

/** Looks signals up by name, since their numbers differ between kernels. */
static inline void
perfmon_find(ioctl_call call, int fd, uint32_t core,
	     struct perfmon_signal *signals, size_t count)
{
	struct etnaviv_query_domain domain = { .core = core };

	while (domain.next != UINT8_MAX &&
	       call(fd, ETNAVIV_QUERY_DOMAIN, &domain) == 0)
		perfmon_search_domain(call, fd, &domain, signals, count);
}

static inline bool
perfmon_buffer_init(ioctl_call call, int fd, struct perfmon_buffer *buffer)
{
	struct etnaviv_new_buffer request = { PERFMON_BUFFER_BYTES,
					      ETNAVIV_WRITE_COMBINED, 0 };
	struct etnaviv_buffer_info info = { 0 };
	void *memory = MAP_FAILED;

	if (call(fd, ETNAVIV_NEW_BUFFER, &request) != 0)
		return false;
	info.handle = request.handle;
	if (call(fd, ETNAVIV_BUFFER_INFO, &info) == 0)
		memory = mmap(NULL, PERFMON_BUFFER_BYTES, PROT_READ, MAP_SHARED,
			      fd, (off_t)info.map_offset);
	if (memory == MAP_FAILED) {
		const int error = errno;

		call(fd, ABI_DRM_GEM_CLOSE, (uint32_t[2]){ request.handle, 0 });
		errno = error;
		return false;
	}
	*buffer = (struct perfmon_buffer){ request.handle, info.map_offset,
					   memory };
	return true;
}

static inline uint32_t
perfmon_word(const struct perfmon_buffer *buffer, uint32_t word)
{
	return __atomic_load_n((const uint32_t *)buffer->memory + word,
			       __ATOMIC_ACQUIRE);
}

/** The fence signals earlier, before the values after the job are stored. */
static inline bool
perfmon_has_landed(const struct perfmon_buffer *buffer, uint32_t sequence)
{
	return perfmon_word(buffer, 0) - sequence <= INT32_MAX;
}

/** Adds what differs between the requests of one job to `common`. */
static inline struct etnaviv_request
perfmon_request(struct etnaviv_request common,
		const struct perfmon_signal *signal, uint32_t when,
		uint32_t word)
{
	common.when = when;
	common.domain = signal->domain;
	common.signal = signal->id;
	common.word = word;
	return common;
}
