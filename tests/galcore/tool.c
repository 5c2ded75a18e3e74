/* SPDX-License-Identifier: MIT */
/*
 * galcore-tool VERB [NUMBER...] ...
 *
 * Works the stand-in without a display, and tells the truth about it. The verbs
 * run in turn. Times are in microseconds.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "tests/galcore/standin.h"

#define MAX_NUMBERS 3
#define MESSAGE_WORDS 256

static bool zeroes_after_jobs;

static void
zero_registers(const int64_t *unused)
{
	machine_lock()->cores[CORE_3D].cycles = (struct cycles){ 0 };
	machine_unlock();
}

static void
run_jobs(enum core_id core, const int64_t *numbers)
{
	const int64_t start_ns = clock_now_ns();

	for (int64_t job = 1; job <= numbers[0]; job++) {
		client_wait_on(
			core,
			client_submit(core, numbers[2] * NS_PER_US).done_ns);
		if (zeroes_after_jobs)
			zero_registers(NULL);
		sleep_until(start_ns + job * numbers[1] * NS_PER_US);
	}
}

static void
run_3d(const int64_t *numbers)
{
	run_jobs(CORE_3D, numbers);
}

static void
run_2d(const int64_t *numbers)
{
	run_jobs(CORE_2D, numbers);
}

static void
run_npu(const int64_t *numbers)
{
	run_jobs(CORE_NPU, numbers);
}

static void
submit(const int64_t *numbers)
{
	client_submit(CORE_3D, numbers[0] * NS_PER_US);
}

static void
keep_zeroing(const int64_t *unused)
{
	zeroes_after_jobs = true;
}

static void
rest(const int64_t *numbers)
{
	sleep_until(clock_now_ns() + numbers[0] * NS_PER_US);
}

static void
wait_for_thread(const int64_t *numbers)
{
	client_wait_for_thread(clock_now_ns() + numbers[0] * NS_PER_US);
}

static void
heat(const int64_t *numbers)
{
	struct machine *machine = machine_lock();

	machine->hot_scale = (uint32_t)numbers[0];
	machine->hot_until_ns = numbers[0] < FULL_SCALE ? INT64_MAX : 0;
	machine_unlock();
}

static void
unplug(const int64_t *unused)
{
	machine_lock()->unplugged = true;
	machine_unlock();
}

static void
detach(const int64_t *unused)
{
	client_detach();
}

static void *
detach_soon(void *unused)
{
	sleep_until(clock_now_ns() + 20 * NS_PER_MS);
	client_detach();
	return NULL;
}

/* Another thread frees the context while a profiled commit waits. */
static void
detach_in_commit(const int64_t *unused)
{
	pthread_t thread;

	pthread_create(&thread, NULL, detach_soon, NULL);
	client_submit(CORE_3D, 200 * NS_PER_MS);
	pthread_join(thread, NULL);
}

static void
manage_power(const int64_t *unused)
{
	machine_lock()->power_management_restored = true;
	machine_unlock();
}

static void
slow_wakeup(const int64_t *numbers)
{
	machine_lock()->next_wakeup_ns = numbers[0] * NS_PER_US;
	machine_unlock();
}

static void
set_profiling(const int64_t *numbers)
{
	struct machine *machine = machine_lock();

	machine->profiling = (uint32_t)numbers[0];
	machine->profiling_mode = (uint32_t)numbers[1];
	machine_unlock();
}

/* As a careless tool would: a command, with its first word, to the 3D core. */
static void
send_raw(const int64_t *numbers)
{
	const uint64_t size = (uint64_t)abi("sizeof.iface");
	uint32_t message[MESSAGE_WORDS] = { (uint32_t)numbers[0],
					    (uint32_t)abi("hwtype.3D") };
	uint64_t arguments[] = { (uintptr_t)message, size, (uintptr_t)message,
				 size };

	WORD(message, abi("off.iface.u")) = (uint32_t)numbers[1];
	if (ioctl(open("/dev/galcore", O_RDWR), 30000, arguments) != 0)
		err(EXIT_FAILURE, "galcore");
}

/* What the vendor's formula makes of the counts of this process's commits. */
static void
print_vendor_busy(const int64_t *unused)
{
	uint32_t counters[MESSAGE_WORDS];
	const struct machine *machine = machine_lock();

	for (size_t number = 0; number < MAX_CONTEXTS; number++) {
		uint32_t idle;
		uint32_t total;

		if (machine->contexts[number].owner != getpid())
			continue;
		fill_counters(counters, "counters", &machine->contexts[number]);
		idle = WORD(counters, abi("off.counters.gpuIdleCyclesCounter"));
		total = WORD(counters,
			     abi("off.counters.gpuTotalCyclesCounter"));
		printf("%f\n", 100 - 100.0 * idle / total);
	}
	machine_unlock();
}

static void
print_truth(const int64_t *unused)
{
	const struct machine *machine = machine_lock();

	printf("{\"profiling\": [%u, %u], \"calls\": %" PRIu64 ", \"jobs\": [",
	       machine->profiling, machine->profiling_mode,
	       machine->foreign_calls);
	for (size_t id = 0; id < CORE_COUNT; id++) {
		const struct core *core = &machine->cores[id];

		printf("%s[", id ? ", " : "");
		for (uint32_t i = 0; i < core->job_count; i++)
			printf("%s[%" PRId64 ", %" PRId64 ", %d]",
			       i ? ", " : "", core->jobs[i].start_ns,
			       core->jobs[i].end_ns, core->jobs[i].pid);
		printf("]");
	}
	printf("]}\n");
	machine_unlock();
}

static const struct verb {
	const char *name;
	int number_count;
	void (*run)(const int64_t *numbers);
} verbs[] = {
	{ "3d", 3, run_3d }, /* jobs, period, busy time */
	{ "2d", 3, run_2d },
	{ "npu", 3, run_npu },
	{ "submit", 1, submit }, /* without a wait */
	{ "rest", 1, rest },
	{ "wait-for-thread", 1, wait_for_thread },
	{ "zero", 0, zero_registers },
	{ "keep-zeroing", 0, keep_zeroing },
	{ "heat", 1, heat }, /* the clock in 64ths */
	{ "unplug", 0, unplug },
	{ "detach", 0, detach },
	{ "detach-in-commit", 0, detach_in_commit },
	{ "manage-power", 0, manage_power },
	{ "slow-wakeup", 1, slow_wakeup }, /* the next one */
	{ "profiling", 2, set_profiling }, /* enabled, mode */
	{ "send", 2, send_raw },
	{ "vendor-busy", 0, print_vendor_busy },
	{ "truth", 0, print_truth },
};

static const struct verb *
verb_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++) {
		if (strcmp(verbs[i].name, name) == 0)
			return &verbs[i];
	}
	errx(EXIT_FAILURE, "no verb is called %s", name);
}

int
main(int argc, char **argv)
{
	for (int at = 1; at < argc;) {
		const struct verb *verb = verb_named(argv[at++]);
		int64_t numbers[MAX_NUMBERS] = { 0 };

		if (at + verb->number_count > argc)
			errx(EXIT_FAILURE, "%s takes %d numbers", verb->name,
			     verb->number_count);
		for (int i = 0; i < verb->number_count; i++)
			numbers[i] = strtoll(argv[at++], NULL, 0);
		verb->run(numbers);
	}
	return EXIT_SUCCESS;
}
