/* SPDX-License-Identifier: MIT */
/* What a plan can ask of a frame. Amounts are nanoseconds unless named. */
#include <GLES2/gl2.h>
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/display/planter/planter.h"
#include "tests/display/standin.h"
#include "tests/display/timing.h"

enum {
	READ_END,
	WRITE_END
};

static struct {
	sem_t asked;
	sem_t answered;
	int answer_pipe[2];
	int64_t length_ns;
	int64_t runqueue_ns;
	bool computes;
	bool answers_by_pipe;
} worker;

static pid_t hog;
static int hog_pipe[2];

static void *
serve(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	while (sem_wait(&worker.asked) == 0) {
		if (worker.computes)
			burn_cpu(worker.length_ns);
		else
			sleep_until(clock_now_ns() + worker.length_ns);
		worker.runqueue_ns = thread_runqueue_ns();
		if (!worker.answers_by_pipe)
			sem_post(&worker.answered);
		else if (write(worker.answer_pipe[WRITE_END], "", 1) != 1)
			break;
	}
	return unused;
}

int64_t
worker_runqueue_ns(void)
{
	return worker.runqueue_ns;
}

static void
wait_for_worker(int64_t length_ns, bool computes, bool by_pipe)
{
	char answer;

	worker.length_ns = length_ns;
	worker.computes = computes;
	worker.answers_by_pipe = by_pipe;
	sem_post(&worker.asked);
	if (!by_pipe)
		sem_wait(&worker.answered);
	else if (read(worker.answer_pipe[READ_END], &answer, 1) != 1)
		err(EXIT_FAILURE, "worker");
}

static void
hog_on_request(void)
{
	int64_t end_ns;

	prctl(PR_SET_NAME, "hog");
	close(hog_pipe[WRITE_END]);
	while (read(hog_pipe[READ_END], &end_ns, sizeof(end_ns)) > 0)
		while (clock_now_ns() < end_ns)
			continue;
	_exit(EXIT_SUCCESS);
}

void
actions_init(void)
{
	pthread_t thread;

	if (pipe(hog_pipe) < 0)
		err(EXIT_FAILURE, "pipe");
	hog = fork();
	if (hog == 0)
		hog_on_request();
	if (hog < 0 || pipe(worker.answer_pipe) < 0)
		err(EXIT_FAILURE, "helpers");
	sem_init(&worker.asked, 0, 0);
	sem_init(&worker.answered, 0, 0);
	pthread_create(&thread, NULL, serve, NULL);
}

static void
nothing(int64_t unused)
{
}

static void
compute_on_worker(int64_t length_ns)
{
	wait_for_worker(length_ns, true, false);
}

static void
block_in_read(int64_t length_ns)
{
	wait_for_worker(length_ns, false, true);
}

static void
block_on_lock(int64_t length_ns)
{
	wait_for_worker(length_ns, false, false);
}

/* Yielding to a hog on the same CPU needs no privilege, as priorities do. */
static void
lose_cpu(int64_t length_ns)
{
	const int64_t end_ns = clock_now_ns() + length_ns;
	cpu_set_t allowed;
	cpu_set_t one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(hog, sizeof(one), &one);
	if (write(hog_pipe[WRITE_END], &end_ns, sizeof(end_ns)) < 0)
		err(EXIT_FAILURE, "hog");
	while (clock_now_ns() < end_ns)
		sched_yield();
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void
repeat_for(int64_t cpu_ns, void (*work)(void))
{
	const int64_t end_ns = thread_cpu_ns() + cpu_ns;

	do
		work();
	while (thread_cpu_ns() < end_ns);
}

static void
compile(int64_t cpu_ns)
{
	repeat_for(cpu_ns, scene_use_new_program);
}

static void
upload(int64_t cpu_ns)
{
	repeat_for(cpu_ns, scene_upload);
}

static void
read_back(int64_t cpu_ns)
{
	repeat_for(cpu_ns, scene_read_back);
}

static void
finish(int64_t gpu_ns)
{
	standin_add_gpu_work(gpu_ns);
	glFinish();
}

static void
slow_link(int64_t cpu_ns)
{
	standin_charge(STANDIN_LINK, cpu_ns);
	scene_build_new_program();
}

static void
slow_link_status(int64_t cpu_ns)
{
	standin_charge(STANDIN_LINK_STATUS, cpu_ns);
	scene_build_new_program();
}

static void
slow_first_draw(int64_t cpu_ns)
{
	standin_charge(STANDIN_DRAW, cpu_ns);
	scene_use_new_program();
}

static void
slow_upload(int64_t cpu_ns)
{
	standin_charge(STANDIN_TEXTURE_UPLOAD, cpu_ns);
	scene_upload();
}

static void
sleep_on_timer(int64_t length_ns)
{
	const struct timespec length = timespec_from_ns(length_ns);

	nanosleep(&length, NULL);
}

static void
wait_for_vsyncs(int64_t count)
{
	while (count-- > 0)
		wait_for_vsync();
}

/* An event loop to which no event comes. */
static void
idle(int64_t length_ns)
{
	struct pollfd events = { worker.answer_pipe[READ_END], POLLIN, 0 };

	poll(&events, 1, (int)(length_ns / NS_PER_MS));
}

static void
set_interval(int64_t vblanks)
{
	eglSwapInterval(eglGetCurrentDisplay(), (EGLint)vblanks);
}

/* As a governor would show it. The plan makes the work longer to match. */
static void
show_cpu_clock(int64_t khz)
{
	const char *path = getenv("PLANTER_CPU_CLOCK_FILE");
	FILE *file = path ? fopen(path, "r+e") : NULL;

	if (!file)
		errx(EXIT_FAILURE, "PLANTER_CPU_CLOCK_FILE cannot be written");
	fprintf(file, "%" PRId64 "\n", khz);
	fclose(file);
}

static void
plant_on_gpu(const char *cause, int64_t delay_ns)
{
	if (!standin_plant_gpu(cause, delay_ns))
		errx(EXIT_FAILURE, "this GPU stand-in cannot plant %s", cause);
}

static void
share_gpu(int64_t delay_ns)
{
	plant_on_gpu("gpu-contention", delay_ns);
}

static void
overheat(int64_t delay_ns)
{
	plant_on_gpu("thermal", delay_ns);
}

static void
power_gpu_off(int64_t delay_ns)
{
	plant_on_gpu("gpu-wakeup", delay_ns);
}

static void
compute_and_render(int64_t each_ns)
{
	burn_cpu(each_ns);
	standin_add_gpu_work(each_ns);
}

action_function *
action_named(const char *name)
{
	static const struct {
		const char *name;
		action_function *run;
	} actions[] = {
		{ "none", nothing },
		{ "compute", burn_cpu },
		{ "cpu-clock", show_cpu_clock },
		{ "compute-at-low-clock", burn_cpu },
		{ "worker-computes", compute_on_worker },
		{ "read", block_in_read },
		{ "lock", block_on_lock },
		{ "hog", lose_cpu },
		{ "compile", compile },
		{ "upload", upload },
		{ "read-back", read_back },
		{ "finish", finish },
		{ "slow-link", slow_link },
		{ "slow-link-status", slow_link_status },
		{ "slow-first-draw", slow_first_draw },
		{ "slow-upload", slow_upload },
		{ "sleep", sleep_on_timer },
		{ "vsyncs", wait_for_vsyncs },
		{ "idle", idle },
		{ "interval", set_interval },
		{ "gpu", standin_add_gpu_work },
		{ "serialised", compute_and_render },
		{ "gpu-contention", share_gpu },
		{ "thermal", overheat },
		{ "gpu-wakeup", power_gpu_off },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(actions); i++)
		if (strcmp(name, actions[i].name) == 0)
			return actions[i].run;
	errx(EXIT_FAILURE, "no action is called %s", name);
}
