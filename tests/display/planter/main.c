/* SPDX-License-Identifier: MIT */
/*
 * planter LOOP PLAN LOG
 *
 * Animates a scene, does to each frame what the plan says, and logs what the
 * frame then really cost. A line of the plan is a frame:
 *
 *   CPU_NS GPU_NS ACTION AMOUNT EARLY SECOND_ACTION AMOUNT
 *
 * With EARLY 1, the actions come before the frame's first GL call.
 */
#include <GLES2/gl2.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "tests/display/planter/planter.h"
#include "tests/display/standin.h"
#include "tests/display/timing.h"
#include "tests/display/truth-log.h"

#define MAX_FRAMES 1000000

struct step {
	int64_t cpu_ns;
	int64_t gpu_ns;
	action_function *action;
	int64_t amount;
	int early;
	action_function *second;
	int64_t second_amount;
};

struct usage {
	int64_t wall_ns;
	int64_t cpu_ns;
	int64_t runqueue_ns;
};

static size_t
read_plan(const char *path, struct step *steps)
{
	FILE *plan = fopen(path, "re");
	struct step step;
	char action[32];
	char second[32];
	size_t count = 0;

	if (!plan)
		err(EXIT_FAILURE, "%s", path);
	while (count < MAX_FRAMES &&
	       fscanf(plan,
		      "%" SCNd64 "%" SCNd64 "%31s%" SCNd64 "%d%31s%" SCNd64,
		      &step.cpu_ns, &step.gpu_ns, action, &step.amount,
		      &step.early, second, &step.second_amount) == 7) {
		step.action = action_named(action);
		step.second = action_named(second);
		steps[count++] = step;
	}
	if (!feof(plan))
		errx(EXIT_FAILURE, "%s: cannot use line %zu", path, count + 1);
	fclose(plan);
	return count;
}

int64_t
thread_runqueue_ns(void)
{
	static _Thread_local int schedstat = -1;
	int64_t waited_ns = 0;
	char text[96] = "";

	if (schedstat < 0)
		schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	if (pread(schedstat, text, sizeof(text) - 1, 0) > 0)
		sscanf(text, "%*s %" SCNd64, &waited_ns);
	return waited_ns;
}

/* The helpers run only while the render thread waits for them. */
static struct usage
usage_now(void)
{
	return (struct usage){ clock_now_ns(), thread_cpu_ns(),
			       thread_runqueue_ns() + helpers_runqueue_ns() };
}

static struct usage
usage_between(struct usage start, struct usage end)
{
	return (struct usage){ end.wall_ns - start.wall_ns,
			       end.cpu_ns - start.cpu_ns,
			       end.runqueue_ns - start.runqueue_ns };
}

static void
log_usage(FILE *log, struct usage usage)
{
	fprintf(log, ",%" PRId64 ",%" PRId64 ",%" PRId64, usage.wall_ns,
		usage.cpu_ns, usage.runqueue_ns);
}

static int64_t
thread_sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

struct cost {
	struct usage action;
	struct usage second;
	struct usage work; /* the rest of the drawing, which never sleeps */
	int64_t work_sleeps;
	struct usage drawn; /* the totals at its end */
};

static struct cost
draw(const struct step *step, int64_t frame)
{
	event_loop_run(0);
	if (!step->early)
		scene_clear();

	const struct usage start = usage_now();
	step->action(step->amount);
	const struct usage between = usage_now();
	step->second(step->second_amount);
	window_restore_surface();
	const struct usage acted = usage_now();
	const int64_t sleeps = thread_sleeps();

	if (step->early)
		scene_clear();
	burn_cpu(step->cpu_ns);
	scene_draw(frame);
	standin_add_gpu_work(step->gpu_ns);

	const struct usage drawn = usage_now();
	return (struct cost){ usage_between(start, between),
			      usage_between(between, acted),
			      usage_between(acted, drawn),
			      thread_sleeps() - sleeps, drawn };
}

static void
animate(const struct loop *loop, const struct step *steps, size_t count,
	FILE *log)
{
	EGLDisplay display = eglGetCurrentDisplay();
	struct usage start = usage_now();

	for (size_t frame = 0; frame < count; frame++) {
		const struct cost cost = draw(&steps[frame], (int64_t)frame);

		if (loop->before_swap)
			loop->before_swap();
		if (!eglSwapBuffers(display, eglGetCurrentSurface(EGL_DRAW)))
			errx(EXIT_FAILURE, "swap: %#x", eglGetError());

		const struct usage end = usage_now();
		fprintf(log, "%zu,%" PRId64, frame, end.wall_ns);
		log_usage(log, usage_between(start, end));
		log_usage(log, cost.action);
		log_usage(log, cost.second);
		log_usage(log, cost.work);
		log_usage(log, usage_between(cost.drawn, end));
		fprintf(log, ",%" PRId64 "\n", cost.work_sleeps);
		start = end;
		if (loop->after_swap)
			loop->after_swap();
	}
	if (glGetError() != GL_NO_ERROR)
		errx(EXIT_FAILURE, "a GL error was raised");
	if (loop->close)
		loop->close();
	else
		window_drop_surface();
}

int
main(int argc, char **argv)
{
	static struct step steps[MAX_FRAMES];

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: planter LOOP PLAN LOG");

	const struct loop *loop = loop_named(argv[1]);
	const size_t count = read_plan(argv[2], steps);
	helpers_start();

	EGLNativeDisplayType display = EGL_DEFAULT_DISPLAY;
	EGLNativeWindowType window = 0;
	if (loop->open)
		loop->open(&display, &window);
	window_open(display, window);
	scene_init();
	animate(loop, steps, count,
		open_truth_log(
			argv[3],
			"frame,end_ns,wall_ns,cpu_ns,runqueue_ns,action_wall_ns,action_cpu_ns,action_runqueue_ns,second_wall_ns,second_cpu_ns,second_runqueue_ns,work_wall_ns,work_cpu_ns,work_runqueue_ns,swap_wall_ns,swap_cpu_ns,swap_runqueue_ns,work_sleeps"));
	return EXIT_SUCCESS;
}
