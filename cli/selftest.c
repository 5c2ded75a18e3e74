/* SPDX-License-Identifier: MIT */
#include "cli/selftest.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/known-load.h"
#include "capture/source-runner.h"
#include "cli/command.h"
#include "report/wrap.h"

#define SPELL_NS (2 * NS_PER_S)
#define LONGEST_TEST_NS (120 * NS_PER_S)
/* Readings that are taken seldom need time to catch up. */
#define SETTLE_NS (300 * NS_PER_MS)
#define TOLERANCE_PERCENT 3.0
#define LEAST_COVERED_SHARE 0.5
/* The load is nearly all shading. */
#define LEAST_SHADER_SHARE 0.5

enum {
	READ_END,
	WRITE_END
};

static const int spell_percents[] = { 0, 20, 50, 80 };
#define SPELLS ARRAY_LENGTH(spell_percents)

struct outcome {
	bool ran;
	struct vpd_error error;
	struct known_load load;
	struct known_spell spells[SPELLS];
};

enum judgement {
	NO_READING,
	RIGHT,
	WRONG
};

static void
run_loads(int reply_fd)
{
	struct outcome outcome = { 0 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	outcome.ran = known_load_init(&outcome.load, &outcome.error);
	if (outcome.ran)
		known_load_run(&outcome.load, 0, SETTLE_NS);
	for (size_t i = 0; outcome.ran && i < SPELLS; i++)
		outcome.spells[i] = known_load_run(&outcome.load,
						   spell_percents[i], SPELL_NS);
	_exit(write(reply_fd, &outcome, sizeof(outcome)) < 0);
}

static bool
has_gpu(const struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		if (recording->streams[i]->kind == VPD_STREAM_GPU)
			return true;
	}
	return false;
}

static void
watch_loads(struct vpd_recording *recording, int reply_fd,
	    struct outcome *outcome)
{
	struct source_context context = { .batch = recording,
					  .options.unit_loads = true,
					  .system_wide = true };
	struct source_runner *runner = source_runner_create(&context);

	if (!has_gpu(recording))
		vpd_fail(
			&outcome->error,
			"found no Vivante GPU that can be read; see 'vivscope doctor'");
	else if (source_runner_run(runner, clock_now_ns() + LONGEST_TEST_NS,
				   reply_fd))
		vpd_fail(&outcome->error, "the GPU did not finish its loads");
	else if (read(reply_fd, outcome, sizeof(*outcome)) !=
		 (ssize_t)sizeof(*outcome))
		vpd_fail(
			&outcome->error,
			"the process that ran the loads died, as when the GL driver crashes");
	else
		source_runner_run(runner, clock_now_ns() + SETTLE_NS, -1);
	source_runner_destroy(runner);
}

/* The loads need a process of their own: each may open galcore only once. */
static bool
record_loads(struct vpd_recording *recording, struct outcome *outcome)
{
	int ends[2];
	pid_t child;

	fflush(stdout);
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return vpd_fail(&outcome->error, "pipe: %s", strerror(errno));
	child = fork();
	if (child == 0)
		run_loads(ends[WRITE_END]);
	close(ends[WRITE_END]);
	if (child < 0) {
		vpd_fail(&outcome->error, "fork: %s", strerror(errno));
	} else {
		watch_loads(recording, ends[READ_END], outcome);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	close(ends[READ_END]);
	vpd_recording_sort(recording);
	return outcome->ran;
}

static double
percent_of(const struct known_spell *spell, int64_t busy_ns)
{
	return 100 * (double)busy_ns /
	       (double)(spell->end_ns - spell->start_ns);
}

static void
print_truth(const struct outcome *outcome)
{
	printf("\n%-18s", "True busy, %");
	for (size_t i = 0; i < SPELLS; i++) {
		const struct known_spell *spell = &outcome->spells[i];

		printf(" %4.0f-%-3.0f", percent_of(spell, spell->least_busy_ns),
		       percent_of(spell, spell->most_busy_ns));
	}
	putchar('\n');
}

static enum judgement
judge_spell(const struct gpu_reading *reading, const struct known_spell *spell,
	    double least_share)
{
	const double margin = TOLERANCE_PERCENT + reading->error_percent;
	const double least = percent_of(spell, spell->least_busy_ns);
	const double most = percent_of(spell, spell->most_busy_ns);

	if (reading->covered_share < LEAST_COVERED_SHARE)
		return NO_READING;
	return reading->percent >= least_share * least - margin &&
			       reading->percent <= most + margin
		       ? RIGHT
		       : WRONG;
}

static enum judgement
judge_method(const struct gpu_analysis *gpu, enum gpu_method method,
	     const struct outcome *outcome)
{
	static const char *const words[] = { "no reading", "right", "WRONG" };
	enum judgement worst = NO_READING;

	printf("%-18s", gpu_method_name(gpu, method));
	for (size_t i = 0; i < SPELLS; i++) {
		const struct known_spell *spell = &outcome->spells[i];
		const struct gpu_reading reading = gpu_read_by(
			gpu, method, spell->start_ns, spell->end_ns);
		const enum judgement judgement = judge_spell(
			&reading, spell,
			method == GPU_BY_SHADER_POLLS ? LEAST_SHADER_SHARE : 1);

		if (judgement == NO_READING)
			printf(" %7s ", "-");
		else
			printf(" %7.1f%c", reading.percent,
			       judgement == WRONG ? '!' : ' ');
		worst = MAX(worst, judgement);
	}
	printf("  %s\n", words[worst]);
	return worst;
}

static int
conclude(enum judgement worst, bool lacks_cycles)
{
	putchar('\n');
	if (lacks_cycles)
		wrap_print(
			stdout, 0,
			"galcore's cycle registers can be read only while the core is held on. To test them, load it with powerManagement=0.");
	if (worst == RIGHT) {
		puts("Every method that gave a reading read the loads right.");
		return EXIT_OK;
	}
	wrap_print(
		stdout, 0,
		"%s Stop any other program that uses the GPU, and try again. If the result stays, report it with the output of 'vivscope doctor'.",
		worst == WRONG ? "A method read the loads wrong."
			       : "No method gave a reading.");
	return EXIT_CHECK_FAILED;
}

static int
judge(const struct vpd_recording *recording, const struct outcome *outcome)
{
	enum judgement worst = NO_READING;
	bool lacks_cycles = false;
	struct gpu_analysis gpu;

	gpu_analysis_init(&gpu, recording);
	wrap_print(stdout, 0, "Read %s through %s, and drew with %s.",
		   gpu.model ? gpu.model : "a GPU",
		   gpu.driver ? gpu.driver : "its driver",
		   outcome->load.renderer);
	print_truth(outcome);
	for (enum gpu_method method = 0; method < GPU_METHOD_COUNT; method++) {
		enum judgement judgement;

		if (!gpu_method_name(&gpu, method))
			continue;
		judgement = judge_method(&gpu, method, outcome);
		lacks_cycles |= method == GPU_BY_INTERVALS &&
				judgement == NO_READING && gpu.driver &&
				strcmp(gpu.driver, "galcore") == 0 &&
				gpu.model && strcmp(gpu.model, "GC600") != 0;
		worst = MAX(worst, judgement);
	}
	gpu_analysis_finish(&gpu);
	return conclude(worst, lacks_cycles);
}

int
cli_selftest(void)
{
	struct vpd_recording *recording = vpd_recording_create();
	struct outcome outcome = { 0 };
	int status;

	puts("Running an idle spell and three GPU loads off-screen, for about 10 s.");
	if (record_loads(recording, &outcome))
		status = judge(recording, &outcome);
	else
		status = cli_error("selftest: %s", outcome.error.message);
	vpd_recording_destroy(recording);
	return status;
}
