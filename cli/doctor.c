/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/galcore/profiling.h"
#include "capture/recorder/child.h"
#include "capture/recorder/describe.h"
#include "capture/source-runner.h"
#include "capture/stacks/perf.h"
#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/selftest.h"
#include "report/live.h"
#include "report/wrap.h"

/* Some obstacles only show in a source's first few readings. */
#define TRIAL_NS (300 * NS_PER_MS)
#define YAMA_ROOT_ONLY 2
#define YAMA_NOBODY 3

enum {
	OPTION_SELFTEST = 256,
	OPTION_ON,
};

static const struct command doctor_command;

static void
print_streams(const struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		puts(stream->kind == VPD_STREAM_GPU       ? "\nGPU"
		     : stream->kind == VPD_STREAM_DISPLAY ? "\nDisplay"
							  : "System");
		for (size_t at = 0; at < stream->property_count; at++)
			wrap_print(stdout, 2, "%s: %s",
				   stream->properties[at].key,
				   stream->properties[at].value);
	}
}

/* One that opened may still have found that it cannot serve its purpose. */
static bool
works(const struct source *source, const struct source_runner *runner,
      const struct vpd_recording *batch)
{
	const struct vpd_table *missing = vpd_stream_table(
		vpd_recording_system(batch), VPD_TABLE_NOT_MEASURED);

	for (size_t row = 0; row < vpd_table_rows(missing); row++) {
		if (strcasecmp(vpd_recording_cell_text(batch, missing, VPD_NAME,
						       row),
			       source->purpose) == 0)
			return false;
	}
	return source_runner_has(runner, source);
}

static void
print_sources(const struct source_runner *runner,
	      const struct vpd_recording *batch, bool working)
{
	bool any = false;

	registry_for_each(source, capture_sources) {
		if (works(*source, runner, batch) != working)
			continue;
		wrap_print(stdout, 2, "%-16s %s", (*source)->name,
			   (*source)->purpose);
		any = true;
	}
	if (!any)
		puts("  none");
}

static void
examine_hook(struct vpd_recording *batch)
{
	struct vpd_error error;
	char *hook = child_find_hook(&error);

	if (hook)
		vpd_stream_set(vpd_recording_system(batch), "hook", "%s", hook);
	else
		vpd_recording_not_measured(
			batch, "Frames", error.message,
			"copy libvivscope-hook.so into the same folder as vivscope");
	free(hook);
}

/* `record` learns these only when it first samples a late frame. */
static void
examine_threads(struct vpd_recording *batch, const char *sysroot)
{
	static const char waits[] = "What a sleeping thread waits for";
	int64_t number;

	if (!sysfs_read_number(&number, "%s/proc/self/schedstat", sysroot))
		vpd_recording_not_measured(
			batch, "Time that a thread waits for a CPU",
			"the kernel keeps no scheduler statistics",
			"build the kernel with CONFIG_SCHEDSTATS");
	if (!sysfs_read_number(&number, "%s/proc/self/syscall", sysroot))
		vpd_recording_not_measured(
			batch, waits, "there is no /proc/PID/syscall",
			"mount -t proc none /proc, on Linux 3.5 or later");
	else if (sysfs_read_number(&number,
				   "%s/proc/sys/kernel/yama/ptrace_scope",
				   sysroot) &&
		 number >= (geteuid() == 0 ? YAMA_NOBODY : YAMA_ROOT_ONLY))
		vpd_recording_not_measured(
			batch, waits,
			"Yama hides one process's system calls from another",
			"boot with kernel.yama.ptrace_scope=1 in /etc/sysctl.conf");
}

static void
examine_stacks(struct vpd_recording *batch)
{
	const unsigned int features = perf_probe(batch);

	vpd_stream_set(vpd_recording_system(batch), "stacks", "%s",
		       features & PERF_SLEEPS    ? "while computing and asleep"
		       : features & PERF_STACKS  ? "while computing"
		       : features & PERF_SAMPLES ? "the innermost function only"
						 : "none");
}

static bool
found_gpu(const struct vpd_recording *batch)
{
	for (size_t i = 0; i < batch->stream_count; i++) {
		if (batch->streams[i]->kind == VPD_STREAM_GPU)
			return true;
	}
	return false;
}

/* Each GPU source keeps quiet about another's hardware, and --counters. */
static void
examine_gpu_driver(struct vpd_recording *batch, const char *sysroot)
{
	char core[NAME_MAX + 1];

	if (!found_gpu(batch) && access("/dev/galcore", F_OK) != 0 &&
	    !platform_etnaviv_core(sysroot, core))
		vpd_recording_not_measured(
			batch, "GPU load",
			"there is no /dev/galcore, and etnaviv drives no 3D core",
			"on a Vivante GPU: modprobe galcore, or build the kernel with CONFIG_DRM_ETNAVIV; in a container, pass the device in");
	galcore_examine_parameters(batch, sysroot);
}

static void
print_load(struct vpd_recording *trial)
{
	struct gpu_analysis gpu;

	vpd_recording_sort(trial);
	gpu_analysis_init(&gpu, trial);
	if (gpu.busy_is_upper_bound)
		printf("\nGPU load just now\n  busy: at most %.0f%% (%s)\n",
		       gpu.busy_percent, gpu.method);
	else if (gpu.method)
		printf("\nGPU load just now\n  busy: %.0f%% +/- %.0f (%s)\n",
		       gpu.busy_percent, gpu.busy_error_percent, gpu.method);
	gpu_analysis_finish(&gpu);
}

static void
examine(void)
{
	struct source_context context = {
		.batch = vpd_recording_create(),
		.system_wide = true,
	};
	struct vpd_stream *system = vpd_recording_system(context.batch);
	struct source_runner *runner;

	describe_system(system, NULL);
	vpd_stream_set(system, "user", "%s",
		       geteuid() == 0 ? "root" : "not root");
	examine_hook(context.batch);
	examine_threads(context.batch, source_sysroot());
	examine_stacks(context.batch);
	runner = source_runner_create(&context);
	source_runner_run(runner, clock_now_ns() + TRIAL_NS, -1);
	examine_gpu_driver(context.batch, source_sysroot());

	print_streams(context.batch);
	puts("\nSources that work here");
	print_sources(runner, context.batch, true);
	puts("\nSources that do not, or that are for other hardware");
	print_sources(runner, context.batch, false);
	source_runner_destroy(runner);
	print_load(context.batch);
	puts("\nWhat is missing");
	if (!vpd_stream_table(system, VPD_TABLE_NOT_MEASURED))
		puts("  nothing");
	live_print_missing(stdout, context.batch);
	vpd_recording_destroy(context.batch);
}

static int
run_doctor(int argc, char **argv)
{
	static const struct option known[] = {
		{ "selftest", no_argument, NULL, OPTION_SELFTEST },
		{ "on", required_argument, NULL, OPTION_ON },
		{ 0 },
	};
	const char *host = NULL;
	bool selftest = false;
	int option;
	sigset_t all;
	sigset_t before;

	while ((option = cli_next_option(&doctor_command, argc, argv, "",
					 known)) != -1) {
		if (option == OPTION_ON)
			host = remote_host_option();
		else
			selftest = true;
	}
	if (optind != argc)
		return cli_error("doctor takes no argument '%s'", argv[optind]);
	if (host)
		return remote_run(host, argv, NULL, NULL);
	if (selftest)
		return cli_selftest();
	/* A signal waits until the sources have restored what they changed. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	examine();
	sigprocmask(SIG_SETMASK, &before, NULL);
	return EXIT_OK;
}

static const struct command doctor_command = {
	.name = "doctor",
	.order = 70,
	.summary = "list what this system can measure, and how to fix the rest",
	.help = "Usage: vivscope doctor [OPTION]...\n"
		"\n"
		"Tries every source for a moment, and lists what works here and what does not,\n"
		"with the permission, kernel option or module parameter that would fix it. Run\n"
		"it as the user who will record, and put its output in any bug report.\n"
		"\n"
		"Options:\n"
		"  --on HOST   examine a board, through ssh; see 'vivscope record --help'\n"
		"  --selftest  run an idle spell and known GPU loads off-screen, and say for each\n"
		"              method whether it read them right; exits with 1 if one did not\n"
		"\n"
		"Examples:\n"
		"  vivscope doctor\n"
		"  vivscope doctor --on root@board --selftest\n"
		"  vivscope doctor > doctor.txt\n",
	.run = run_doctor,
};
CLI_COMMAND(doctor_command);
