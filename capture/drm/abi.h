/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The parts of the kernel's DRM and sync_file interfaces that are used here.
 * The oldest boards' toolchains have no headers for them.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>

/** ioctl(), or in the hook its way past itself. */
typedef int (*ioctl_call)(int fd, uint32_t request, void *argument);

#define DRM_TYPE 'd'

struct abi_drm_version {
	int major;
	int minor;
	int patch;
	size_t name_length;
	char *name;
	size_t date_length;
	char *date;
	size_t description_length;
	char *description;
};

struct abi_drm_capability {
	uint64_t capability;
	uint64_t value;
};

#define ABI_CAPABILITY_MONOTONIC 6

struct abi_drm_resources {
	uint64_t framebuffers;
	uint64_t crtcs;
	uint64_t connectors;
	uint64_t encoders;
	uint32_t framebuffer_count;
	uint32_t crtc_count;
	uint32_t connector_count;
	uint32_t encoder_count;
	uint32_t size_limits[4];
};

struct abi_drm_timing {
	uint16_t visible;
	uint16_t sync_start;
	uint16_t sync_end;
	uint16_t total;
};

struct abi_drm_mode {
	uint32_t clock_khz;
	struct abi_drm_timing horizontal;
	uint16_t skew;
	struct abi_drm_timing vertical;
	uint16_t scans;
	uint32_t rounded_hz;
	uint32_t flags;
	uint32_t type;
	char name[32];
};

#define ABI_MODE_INTERLACE (1U << 4)
#define ABI_MODE_DOUBLE_SCAN (1U << 5)

struct abi_drm_crtc {
	uint64_t connectors;
	uint32_t connector_count;
	uint32_t id;
	uint32_t framebuffer;
	uint32_t x;
	uint32_t y;
	uint32_t gamma_size;
	uint32_t has_mode;
	struct abi_drm_mode mode;
};

#define ABI_CLIENT_UNIVERSAL_PLANES 2

struct abi_drm_planes {
	uint64_t ids;
	uint32_t count;
};

struct abi_drm_plane {
	uint32_t id;
	uint32_t crtc;
	uint32_t framebuffer;
	uint32_t possible_crtcs;
	uint32_t gamma_size;
	uint32_t format_count;
	uint64_t formats;
};

struct abi_drm_page_flip {
	uint32_t crtc;
	uint32_t framebuffer;
	uint32_t flags;
	uint32_t target_sequence;
	uint64_t user_data;
};

struct abi_drm_set_plane {
	uint32_t plane;
	uint32_t crtc;
	uint32_t framebuffer;
	uint32_t flags;
	int32_t x, y;
	uint32_t width, height;
	uint32_t source[4];
};

struct abi_drm_atomic {
	uint32_t flags;
	uint32_t object_count;
	uint64_t objects;
	uint64_t counts; /* of each object's properties */
	uint64_t properties;
	uint64_t values;
	uint64_t reserved;
	uint64_t user_data;
};

#define ABI_FLIP_EVENT 0x1U
#define ABI_FLIP_ASYNC 0x2U
#define ABI_ATOMIC_TEST_ONLY 0x100U
#define ABI_ATOMIC_NONBLOCK 0x200U

struct abi_drm_object_properties {
	uint64_t ids;
	uint64_t values;
	uint32_t count;
	uint32_t object;
	uint32_t object_type;
};

#define ABI_OBJECT_PLANE 0xeeeeeeeeU
#define ABI_PLANE_CURSOR 2

struct abi_drm_property {
	uint64_t values;
	uint64_t enumerators;
	uint32_t id;
	uint32_t flags;
	char name[32];
	uint32_t value_count;
	uint32_t enumerator_count;
};

struct abi_drm_wait_vblank {
	uint32_t type;
	uint32_t sequence;
	unsigned long user_data; /* in the reply, seconds */
	long microseconds;
};

#define ABI_VBLANK_ABSOLUTE 0x0U
#define ABI_VBLANK_RELATIVE 0x1U
#define ABI_VBLANK_EVENT 0x4000000U
#define ABI_VBLANK_CRTC_SHIFT 1

struct abi_drm_vblank_event {
	uint32_t type;
	uint32_t length;
	uint64_t user_data;
	uint32_t seconds;
	uint32_t microseconds;
	uint32_t sequence;
	uint32_t crtc_id; /* 0 before Linux 4.12 */
};

#define ABI_DRM_VERSION _IOWR(DRM_TYPE, 0x00, struct abi_drm_version)
#define ABI_DRM_GEM_CLOSE _IOW(DRM_TYPE, 0x09, uint32_t[2])
#define ABI_DRM_GET_CAPABILITY _IOWR(DRM_TYPE, 0x0c, struct abi_drm_capability)
#define ABI_DRM_SET_CLIENT_CAPABILITY                                          \
	_IOW(DRM_TYPE, 0x0d, struct abi_drm_capability)
#define ABI_DRM_AUTHENTICATE _IOW(DRM_TYPE, 0x11, uint32_t)
#define ABI_DRM_DROP_MASTER _IO(DRM_TYPE, 0x1f)
#define ABI_DRM_WAIT_VBLANK _IOWR(DRM_TYPE, 0x3a, struct abi_drm_wait_vblank)
#define ABI_DRM_GET_RESOURCES _IOWR(DRM_TYPE, 0xa0, struct abi_drm_resources)
#define ABI_DRM_GET_CRTC _IOWR(DRM_TYPE, 0xa1, struct abi_drm_crtc)
#define ABI_DRM_GET_PROPERTY _IOWR(DRM_TYPE, 0xaa, struct abi_drm_property)
#define ABI_DRM_REMOVE_FRAMEBUFFER _IOWR(DRM_TYPE, 0xaf, uint32_t)
#define ABI_DRM_PAGE_FLIP _IOWR(DRM_TYPE, 0xb0, struct abi_drm_page_flip)
#define ABI_DRM_GET_PLANES _IOWR(DRM_TYPE, 0xb5, struct abi_drm_planes)
#define ABI_DRM_GET_PLANE _IOWR(DRM_TYPE, 0xb6, struct abi_drm_plane)
#define ABI_DRM_SET_PLANE _IOWR(DRM_TYPE, 0xb7, struct abi_drm_set_plane)
#define ABI_DRM_GET_PROPERTIES                                                 \
	_IOWR(DRM_TYPE, 0xb9, struct abi_drm_object_properties)
#define ABI_DRM_ATOMIC _IOWR(DRM_TYPE, 0xbc, struct abi_drm_atomic)

struct abi_fence_info {
	char timeline[32];
	char driver[32];
	int32_t status;
	uint32_t flags;
	uint64_t signalled_ns;
};

struct abi_sync_file_info {
	char name[32];
	int32_t status;
	uint32_t flags;
	uint32_t fence_count;
	uint32_t pad;
	uint64_t fences;
};

#define ABI_SYNC_FILE_INFO _IOWR('>', 4, struct abi_sync_file_info)

struct drm_driver {
	char name[32];
	int major;
	int minor;
};

static inline bool
drm_read_driver(ioctl_call call, int fd, struct drm_driver *driver)
{
	struct abi_drm_version version = {
		.name = driver->name,
		.name_length = sizeof(driver->name) - 1,
	};

	*driver = (struct drm_driver){ 0 };
	if (call(fd, ABI_DRM_VERSION, &version) != 0)
		return false;
	driver->major = version.major;
	driver->minor = version.minor;
	return true;
}

enum fence_state {
	FENCE_PENDING,
	FENCE_DONE,
	FENCE_FAILED,
	FENCE_NOT_A_FENCE,
};

/** Never waits. For a sync_file of one fence, which a submit gives. */
static inline enum fence_state
fence_read(ioctl_call call, int fd, int64_t *done_ns)
{
	struct abi_fence_info fence = { 0 };
	struct abi_sync_file_info file = { .fence_count = 1,
					   .fences = (uintptr_t)&fence };

	if (call(fd, ABI_SYNC_FILE_INFO, &file) != 0)
		return FENCE_NOT_A_FENCE;
	if (fence.status == 0)
		return FENCE_PENDING;
	*done_ns = (int64_t)fence.signalled_ns;
	return fence.status > 0 && *done_ns > 0 ? FENCE_DONE : FENCE_FAILED;
}
