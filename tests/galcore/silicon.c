/* SPDX-License-Identifier: MIT */
/*
 * The cores. Nothing runs: each job is a stretch of time, and the registers are
 * worked out from the clock when somebody looks, so a busy machine cannot make
 * the truth drift.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "tests/galcore/standin.h"

#define CYCLES_PER_NS 0.528
#define POWER_OFF_AFTER_NS (300 * NS_PER_MS)
#define USUAL_WAKEUP_NS NS_PER_MS
/* So that every run crosses the 32-bit wrap. */
#define FIRST_CYCLES (UINT32_MAX - 100e6)
#define FRONT_END_BIT 1U
#define TX_BIT (1U << 7)
#define MEMORY_CONTROLLER_BIT (1U << 14)
#define WORKING_BITS 0xfcU /* all but the drawing engine */

static struct machine *machine;

bool
power_parameter(void)
{
	/* On 4.6.9, gpuProfiler=1 forces powerManagement=0. */
	return ONCE(setting("GALCORE_POWER_MANAGEMENT", 1) &&
		    (release_from("5") || !setting("GALCORE_PROFILER", 0)));
}

bool
power_is_managed(void)
{
	return power_parameter() ||
	       (machine && machine->power_management_restored);
}

static void
power_up_machine(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&machine->lock, &attributes);
	machine->boot_ns = clock_now_ns();
	for (size_t id = 0; id < CORE_COUNT; id++) {
		machine->cores[id].time_ns = clock_now_ns();
		machine->cores[id].cycles.total = FIRST_CYCLES;
		machine->cores[id].cycles.idle = FIRST_CYCLES;
	}
}

static void
map_machine(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/machine", getenv("GALCORE_STANDIN"));
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) != 0 ||
	    ftruncate(fd, sizeof(*machine)) != 0)
		err(EXIT_FAILURE, "%s", path);
	machine = mmap(NULL, sizeof(*machine), PROT_READ | PROT_WRITE,
		       MAP_SHARED, fd, 0);
	if (machine == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	if (!machine->cores[CORE_3D].time_ns)
		power_up_machine();
	flock(fd, LOCK_UN);
	close(fd);
}

static const struct job *
current_job(const struct core *core)
{
	return core->current < core->job_count ? &core->jobs[core->current]
					       : NULL;
}

bool
core_is_working(const struct core *core)
{
	const struct job *job = current_job(core);

	return job && job->start_ns <= core->time_ns;
}

enum power
core_power(const struct core *core)
{
	if (!power_is_managed() || core_is_working(core))
		return POWER_ON;
	return core->time_ns < core->off_ns ? POWER_SUSPEND : POWER_OFF;
}

uint32_t
clock_scale(const struct machine *state)
{
	return state->cores[CORE_3D].time_ns < state->hot_until_ns
		       ? state->hot_scale
		       : FULL_SCALE;
}

/* Runs up to the next change of state, or to `now_ns`. */
static void
step(struct core *core, int64_t now_ns)
{
	const struct job *job = current_job(core);
	const bool working = core_is_working(core);
	int64_t until_ns = now_ns;
	double cycles;

	if (job)
		until_ns = MIN(until_ns, working ? job->end_ns : job->start_ns);
	if (core->time_ns < machine->hot_until_ns)
		until_ns = MIN(until_ns, machine->hot_until_ns);
	cycles = (double)(until_ns - core->time_ns) * CYCLES_PER_NS *
		 clock_scale(machine) / FULL_SCALE;
	if (core_power(core) == POWER_ON) {
		core->cycles.total += cycles;
		core->cycles.idle += working ? 0 : cycles;
	} else if (core_power(core) == POWER_OFF) {
		core->cycles = (struct cycles){ 0 };
	}
	if (working)
		core->busy_total_ns += until_ns - core->time_ns;
	core->time_ns = until_ns;
	if (job && job->end_ns <= until_ns) {
		core->current++;
		core->off_ns = until_ns + POWER_OFF_AFTER_NS;
	}
}

struct machine *
machine_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int64_t now_ns;

	pthread_once(&once, map_machine);
	if (pthread_mutex_lock(&machine->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&machine->lock);
	now_ns = clock_now_ns();
	for (size_t id = 0; id < CORE_COUNT; id++) {
		while (machine->cores[id].time_ns < now_ns)
			step(&machine->cores[id], now_ns);
	}
	return machine;
}

void
machine_unlock(void)
{
	pthread_mutex_unlock(&machine->lock);
}

/* The texture unit works in the first half of each job. */
static uint32_t
idle_units(const struct core *core)
{
	const struct job *job = current_job(core);
	uint32_t working = FRONT_END_BIT;

	if (core_is_working(core)) {
		working |=
			(uint32_t)ONCE(setting("GALCORE_UNITS", WORKING_BITS));
		if (core->time_ns > (job->start_ns + job->end_ns) / 2)
			working &= ~TX_BIT;
	}
	/* On some, the memory controller never rests. The driver ignores it. */
	if (ONCE(release_from("6.2.4")))
		working |= MEMORY_CONTROLLER_BIT;
	return INT32_MAX & ~working;
}

uint32_t
cycle_register(const struct cycles *counted, uint32_t address)
{
	const long model = ONCE(setting("GALCORE_MODEL", 0x2000));
	const bool moved = model == 0x880 || model == 0x2000 || model == 0x2100;
	const uint32_t cycles = (uint32_t)(uint64_t)counted->total;
	const uint32_t idle_cycles =
		ONCE(setting("GALCORE_COUNTS_IDLE", model != 0x600))
			? (uint32_t)(uint64_t)counted->idle
			: 0;

	switch (address) {
	case 0x078:
		return moved ? idle_cycles : cycles;
	case 0x07c:
		return moved ? 0 : idle_cycles;
	case 0x438:
		return cycles;
	default:
		return 0;
	}
}

uint32_t
core_register(const struct core *core, uint32_t address)
{
	return address == 0x004 ? idle_units(core)
				: cycle_register(&core->cycles, address);
}

static int64_t
time_behind_others(const struct core *core)
{
	int64_t total_ns = 0;

	for (uint32_t i = core->current; i < core->job_count; i++) {
		if (core->jobs[i].pid != getpid())
			total_ns += core->jobs[i].end_ns -
				    MAX(core->jobs[i].start_ns, core->time_ns);
	}
	return total_ns;
}

struct gpu_job
core_queue(struct machine *state, enum core_id id, int64_t busy_ns)
{
	struct core *core = &state->cores[id];
	struct gpu_job result = { .behind_others_ns =
					  time_behind_others(core) };
	int64_t start_ns = core->time_ns;

	if (core->job_count == MAX_JOBS)
		errx(EXIT_FAILURE, "the stand-in holds %d jobs", MAX_JOBS);
	if (current_job(core)) {
		start_ns = core->jobs[core->job_count - 1].end_ns;
	} else if (core_power(core) == POWER_OFF) {
		result.wakeup_ns = MAX(state->next_wakeup_ns, USUAL_WAKEUP_NS);
		start_ns += result.wakeup_ns;
		state->next_wakeup_ns = 0;
		core->waking_until_ns = start_ns;
	}
	if (id == CORE_3D && start_ns < state->hot_until_ns)
		result.throttled_ns =
			busy_ns * FULL_SCALE / state->hot_scale - busy_ns;
	result.done_ns = start_ns + busy_ns + result.throttled_ns;
	if (result.throttled_ns)
		state->hot_until_ns = MAX(state->hot_until_ns, result.done_ns);
	core->jobs[core->job_count++] =
		(struct job){ start_ns, result.done_ns, getpid() };
	return result;
}
