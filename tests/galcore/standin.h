/* SPDX-License-Identifier: MIT */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "tests/display/gpu.h"
#include "tests/display/timing.h"

/*
 * A preloaded stand-in for /dev/galcore, the GPU under it, and the part of the
 * user-space driver that commits and waits. Processes that share the folder
 * GALCORE_STANDIN share one GPU. galcore_standin.py lists the other variables.
 */

#define ABSENT (-1000)
#define MAX_JOBS 65536
#define MAX_CONTEXTS 256
#define FULL_SCALE 64

/* release.c */

struct release {
	const char *name;
	uint32_t version[4];
};

const struct release *release(void);
/** Whether the release is this one or a later one. */
bool release_from(const char *name);
/** A number from fixtures/galcore/interfaces.tsv, or ABSENT. */
int abi(const char *format, ...) PRINTF_LIKE(1, 2);
/** The name of a command without its prefix, or NULL. */
const char *command_name(uint32_t number);
long setting(const char *name, long fallback);
/** Appends a line to a file in the shared folder. */
void log_line(const char *file, const char *format, ...) PRINTF_LIKE(2, 3);

/* Looked up once, since the stand-in's own time counts as the recorder's. */
#define ONCE(value)                                                            \
	({                                                                     \
		static _Atomic long known = INT32_MIN;                         \
		if (known == INT32_MIN)                                        \
			known = (value);                                       \
		atomic_load(&known);                                           \
	})
#define ABI(key) ((int)ONCE(abi(key)))
#define WORD(message, offset) ((message)[(offset) / 4])

/* silicon.c. All but the first four need the lock. */

enum core_id {
	CORE_3D,
	CORE_2D,
	CORE_NPU,
	CORE_COUNT
};
enum power {
	POWER_ON,
	POWER_SUSPEND,
	POWER_OFF
};

struct job {
	int64_t start_ns;
	int64_t end_ns;
	pid_t pid;
};

struct cycles {
	double total;
	double idle;
};

struct core {
	struct job jobs[MAX_JOBS];
	uint32_t job_count;
	uint32_t current; /* the first job that has not ended by `time_ns` */
	int64_t time_ns;
	int64_t off_ns; /* when it is powered off if no more work comes */
	int64_t waking_until_ns;
	int64_t busy_total_ns;
	struct cycles cycles;
};

struct context {
	pid_t owner; /* 0 if it is free */
	uint32_t commits;
	struct cycles cycles;
};

struct machine {
	pthread_mutex_t lock;
	int64_t boot_ns;
	struct core cores[CORE_COUNT];
	struct context contexts[MAX_CONTEXTS];
	int64_t hot_until_ns;
	uint32_t hot_scale;
	int64_t next_wakeup_ns; /* how long, if not the usual */
	uint32_t profiling;
	uint32_t profiling_mode;
	bool power_management_restored; /* whatever the parameter says */
	bool unplugged;
	uint64_t foreign_calls;
};

/** Locks the GPU, and brings it up to the present. */
struct machine *machine_lock(void);
void machine_unlock(void);
bool power_parameter(void);
bool power_is_managed(void);

bool core_is_working(const struct core *core);
enum power core_power(const struct core *core);
uint32_t core_register(const struct core *core, uint32_t address);
uint32_t cycle_register(const struct cycles *cycles, uint32_t address);
uint32_t clock_scale(const struct machine *machine);
struct gpu_job core_queue(struct machine *machine, enum core_id id,
			  int64_t busy_ns);

/* counters.c */

void fill_counters(uint32_t *counters, const char *structure,
		   const struct context *context);

/* files.c */

/** A descriptor for one of the driver's files in /sys, or -1. */
int open_driver_file(const char *path);
/** One for the device node: all are of the same file, as flock() needs. */
int open_node_file(int flags);

/* driver.c */

/** What the user-space driver would pass in a command buffer. */
struct own_call {
	const void *message;
	int64_t busy_ns;
	int64_t wake_at_ns;
	struct gpu_job job;
};

extern __thread struct own_call own_call;

/** Logs what a real board would suffer, and returns a status of failure. */
int harm(const char *what, const char *command);
int driver_open(void);
/** 0, or an errno. */
int driver_ioctl(uint32_t request, void *argument);

/* client.c */

struct gpu_job client_submit(enum core_id core, int64_t busy_ns);
void client_wait(int64_t done_ns);
void client_wait_on(enum core_id core, int64_t done_ns);
/** Sleeps on a signal that this process itself has set before. */
void client_wait_for_thread(int64_t until_ns);
void client_detach(void);
