/* SPDX-License-Identifier: MIT */
#pragma once

/* What the tests need of the kernel's etnaviv_drm.h, which Debian omits. */

#include <stdint.h>
#include <sys/ioctl.h>

struct get_param {
	uint32_t pipe, param;
	uint64_t value;
};

struct gem_new {
	uint64_t size;
	uint32_t flags, handle;
};

struct gem_info {
	uint32_t handle, pad;
	uint64_t offset;
};

struct cpu_prep {
	uint32_t handle, op;
	int64_t timeout[2];
};

struct submit_bo {
	uint32_t flags, handle;
	uint64_t presumed;
};

struct submit_pmr {
	uint32_t flags;
	uint8_t domain, pad;
	uint16_t signal;
	uint32_t sequence, read_offset, read_idx;
};

struct gem_submit {
	uint32_t fence, pipe, exec_state, nr_bos, nr_relocs, stream_size;
	uint64_t bos, relocs, stream;
	uint32_t flags;
	int32_t fence_fd;
	uint64_t pmrs;
	uint32_t nr_pmrs, pad;
};

struct wait_fence {
	uint32_t pipe, fence, flags, pad;
	int64_t timeout[2];
};

struct pm_domain {
	uint32_t pipe;
	uint8_t iter, id;
	uint16_t nr_signals;
	char name[64];
};

struct pm_signal {
	uint32_t pipe;
	uint8_t domain, pad;
	uint16_t iter, id;
	char name[64];
};

#define GET_PARAM _IOWR('d', 0x40, struct get_param)
#define GEM_NEW _IOWR('d', 0x42, struct gem_new)
#define GEM_INFO _IOWR('d', 0x43, struct gem_info)
#define CPU_PREP _IOW('d', 0x44, struct cpu_prep)
#define GEM_SUBMIT _IOWR('d', 0x46, struct gem_submit)
#define WAIT_FENCE _IOW('d', 0x47, struct wait_fence)
#define PM_QUERY_DOM _IOWR('d', 0x4a, struct pm_domain)
#define PM_QUERY_SIG _IOWR('d', 0x4b, struct pm_signal)

#define PARAM_MODEL 0x01
#define PARAM_FEATURES_0 0x03
#define PARAM_FEATURES_3 0x06
#define PARAM_SOFTPIN_START 0x1b
#define PARAM_PRODUCT_ID 0x1c
#define SUBMIT_FENCE_FD_OUT 0x4U
#define SUBMIT_SOFTPIN 0x8U
#define WAIT_NONBLOCK 0x1U
#define PREP_NOSYNC 0x4U
#define PMR_POST 0x2U
