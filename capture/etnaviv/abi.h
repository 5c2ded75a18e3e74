/* SPDX-License-Identifier: MIT */
#pragma once

/* etnaviv's ioctls. Their layout is the same on every CPU. */

#include "capture/drm/abi.h"

#define ETNAVIV_DRIVER "etnaviv"
/* The driver's minor version, from Linux 4.12. */
#define ETNAVIV_MINOR_FENCE_FILES 1

#define ETNAVIV_MAX_CORES 4U
#define ETNAVIV_MAX_REQUESTS 128U
#define ETNAVIV_NAME_BYTES 64

enum etnaviv_parameter {
	ETNAVIV_MODEL = 0x01,
	ETNAVIV_REVISION = 0x02,
	ETNAVIV_FEATURES = 0x03,
	ETNAVIV_MINOR_FEATURES_2 = 0x06,
	ETNAVIV_FIRST_ADDRESS = 0x1b,
	ETNAVIV_PRODUCT = 0x1c,
};

#define ETNAVIV_FEATURE_3D 0x4U
#define ETNAVIV_MINOR_FEATURE_2_SCALES_CLOCK 0x4000U
#define ETNAVIV_PRODUCT_FAMILY(product) ((product) >> 24 & 0xfU)
#define ETNAVIV_FAMILY_NPU 5U
#define ETNAVIV_PIPE_3D 0U

struct etnaviv_get_parameter {
	uint32_t core;
	uint32_t parameter;
	uint64_t value;
};

struct etnaviv_new_buffer {
	uint64_t size;
	uint32_t flags;
	uint32_t handle;
};

#define ETNAVIV_WRITE_COMBINED 0x20000U

struct etnaviv_buffer_info {
	uint32_t handle;
	uint32_t pad;
	uint64_t map_offset;
};

struct etnaviv_submit_buffer {
	uint32_t flags;
	uint32_t handle;
	uint64_t address;
};

#define ETNAVIV_BUFFER_READ 0x1U
#define ETNAVIV_BUFFER_WRITE 0x2U

/** A request to store one signal before or after a job. */
struct etnaviv_request {
	uint32_t when;
	uint8_t domain;
	uint8_t pad;
	uint16_t signal;
	uint32_t sequence; /* stored in word 0 after the job's last request */
	uint32_t word;
	uint32_t buffer_index;
};

#define ETNAVIV_BEFORE 0x1U
#define ETNAVIV_AFTER 0x2U

/** Older programs pass only the start of it. */
struct etnaviv_submit {
	uint32_t fence;
	uint32_t core;
	uint32_t pipe;
	uint32_t buffer_count;
	uint32_t relocation_count;
	uint32_t stream_bytes;
	uint64_t buffers;
	uint64_t relocations;
	uint64_t stream;
	uint32_t flags;
	int32_t fence_fd;
	uint64_t requests;
	uint32_t request_count;
	uint32_t pad;
};

#define ETNAVIV_SUBMIT_FENCE_OUT 0x4U
#define ETNAVIV_SUBMIT_SOFTPIN 0x8U

struct etnaviv_wait {
	uint32_t core;
	uint32_t fence_or_handle;
	uint32_t flags;
	uint32_t pad;
	int64_t deadline[2];
};

#define ETNAVIV_WAIT_NONBLOCK 0x1U

struct etnaviv_prepare {
	uint32_t handle;
	uint32_t operation;
	int64_t deadline[2];
};

#define ETNAVIV_PREPARE_NONBLOCK 0x4U

struct etnaviv_query_domain {
	uint32_t core;
	uint8_t next;
	uint8_t id;
	uint16_t signal_count;
	char name[ETNAVIV_NAME_BYTES];
};

struct etnaviv_query_signal {
	uint32_t core;
	uint8_t domain;
	uint8_t pad;
	uint16_t next;
	uint16_t id;
	char name[ETNAVIV_NAME_BYTES];
};

#define ETNAVIV_GET_PARAMETER                                                  \
	_IOWR(DRM_TYPE, 0x40, struct etnaviv_get_parameter)
#define ETNAVIV_NEW_BUFFER _IOWR(DRM_TYPE, 0x42, struct etnaviv_new_buffer)
#define ETNAVIV_BUFFER_INFO _IOWR(DRM_TYPE, 0x43, struct etnaviv_buffer_info)
#define ETNAVIV_PREPARE _IOW(DRM_TYPE, 0x44, struct etnaviv_prepare)
#define ETNAVIV_SUBMIT _IOWR(DRM_TYPE, 0x46, struct etnaviv_submit)
#define ETNAVIV_WAIT_FENCE _IOW(DRM_TYPE, 0x47, struct etnaviv_wait)
#define ETNAVIV_WAIT_BUFFER _IOW(DRM_TYPE, 0x49, struct etnaviv_wait)
#define ETNAVIV_QUERY_DOMAIN _IOWR(DRM_TYPE, 0x4a, struct etnaviv_query_domain)
#define ETNAVIV_QUERY_SIGNAL _IOWR(DRM_TYPE, 0x4b, struct etnaviv_query_signal)
