/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/galcore/releases.h"

/* Commands to galcore, for the recorder and for the hook. Needs libc alone. */

#define GALCORE_PATH "/dev/galcore"
#define GALCORE_REQUEST 30000U
#define GALCORE_PROFILER_REQUEST 30001U
#define GALCORE_MESSAGE_WORDS 106

enum galcore_status {
	GALCORE_OK = 0,
	GALCORE_INVALID_ARGUMENT = -1,
	GALCORE_NOT_SUPPORTED = -13,
	GALCORE_UNANSWERED = INT32_MIN + 1, /* some refusals write no status */
	GALCORE_FAILED = INT32_MIN, /* the ioctl itself; errno says why */
};

/** The argument of the ioctl. */
struct galcore_arguments {
	uint64_t input;
	uint64_t input_size;
	uint64_t output;
	uint64_t output_size;
};

/** What a command takes and gives, from the start of the interface's union. */
struct galcore_payload {
	uint32_t words[GALCORE_MESSAGE_WORDS];
};

struct galcore_version {
	uint32_t major;
	uint32_t minor;
	uint32_t patch;
	uint32_t build;
};

struct galcore_core {
	bool present;
	uint32_t type;
	uint32_t index;
	uint32_t model; /* 0x2000 for a GC2000 */
	uint32_t revision;
	uint32_t pixel_pipes;
};

struct galcore_device {
	int fd;
	int (*ioctl)(int fd, uint32_t request, void *argument);
	uint16_t seen_size; /* of a command that it accepted, or 0 */
	/* The rest is set by galcore_probe(). */
	const struct galcore_release *release;
	const struct galcore_interface *interface;
	const uint8_t *numbers;
	struct galcore_version version; /* zero if it gave none */
	uint16_t accepted_size;         /* 0 if it accepted none */
	struct galcore_core core_3d;
	struct galcore_core core_2d;
	unsigned int cores_3d;
	uint16_t profiler_size; /* 0 while the usual request serves */
};

/** NULL for a build that is not in the table. */
const struct galcore_release *
galcore_find_release(const struct galcore_version *version);

/** Finds the release and the cores. After false, send nothing more. */
bool galcore_probe(struct galcore_device *device);

/** Sends a command, and returns an enum galcore_status or another status. */
int32_t galcore_send(const struct galcore_device *device,
		     const struct galcore_core *core,
		     enum galcore_command command,
		     struct galcore_payload *payload);

/* 6.2.4.p4 does not check the address, so there is no other. */
enum galcore_register {
	GALCORE_IDLE_UNITS = 0x004,
	GALCORE_CYCLES = 0x078,
	GALCORE_IDLE_CYCLES = 0x07c,
	GALCORE_MOVED_CYCLES = 0x438,
	GALCORE_MOVED_IDLE_CYCLES = 0x078,
};

/**
 * A core that is not clocked answers with success and 0. The call sleeps while
 * the core's power is being changed.
 */
int32_t galcore_read_register(const struct galcore_device *device,
			      const struct galcore_core *core,
			      enum galcore_register address, uint32_t *value);

/** The bits of GALCORE_IDLE_UNITS that are 0 while this core works. */
uint32_t galcore_unit_bits(const struct galcore_device *device,
			   const struct galcore_core *core);

/** The units at work, as bits, given the value of GALCORE_IDLE_UNITS. */
uint32_t galcore_working_units(const struct galcore_device *device,
			       const struct galcore_core *core,
			       uint32_t idle_units);

struct galcore_profiling {
	uint32_t enabled;
	uint32_t modes[2];
};

/** Keeps other processes' profiler commands out. False if one is in. */
bool galcore_try_lock_profiler(const struct galcore_device *device);
void galcore_unlock_profiler(const struct galcore_device *device);

/** Must come before any other command of the profiler. */
int32_t galcore_get_profiling(struct galcore_device *device,
			      struct galcore_profiling *setting);

/** Whether, with this setting, each commit adds to the counters. */
bool galcore_is_counting(const struct galcore_device *device,
			 const struct galcore_profiling *setting);

/** Touches the core with no lock: it must be held on. */
int32_t galcore_set_profiling(const struct galcore_device *device,
			      const struct galcore_profiling *setting);

/** Whether register 0x438 counts all cycles, and 0x078 the idle ones. */
bool galcore_has_moved_cycle_registers(const struct galcore_core *core);

/**
 * A GC600 has no count of idle cycles, and of its idle register only the
 * driver's own use is known to hold: whether any of the first units works.
 */
bool galcore_is_gc600(const struct galcore_core *core);
