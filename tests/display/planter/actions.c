/* SPDX-License-Identifier: MIT */
/* What a plan can ask of a frame. Amounts are nanoseconds unless named. */
#include <GLES2/gl2.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/display/planter/planter.h"
#include "tests/display/standin.h"
#include "tests/display/timing.h"

#define SMALL_UPLOAD_NS (100 * NS_PER_US)

static void
nothing(int64_t unused)
{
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
upload_a_little(void)
{
	standin_charge(STANDIN_BUFFER_UPLOAD, SMALL_UPLOAD_NS);
	scene_upload_vertices();
}

static void
small_uploads(int64_t cpu_ns)
{
	repeat_for(cpu_ns, upload_a_little);
}

/* As a player waits for a time stamp. One that has passed is dropped. */
static void
wait_for_tick(int64_t period_ns)
{
	const struct timespec tick =
		timespec_from_ns((clock_now_ns() / period_ns + 1) * period_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &tick, NULL);
}

static void
drop_surface(int64_t unused)
{
	window_drop_surface();
}

static void
visit_other_display(int64_t unused)
{
	window_visit_other_display();
}

static void
save_logs(int64_t unused)
{
	fflush(NULL);
}

static void
arm_watchdog(int64_t patience_ns)
{
	struct sigevent kill = { .sigev_notify = SIGEV_SIGNAL,
				 .sigev_signo = SIGKILL };
	const struct itimerspec when = { .it_value = timespec_from_ns(
						 patience_ns) };
	timer_t timer;

	save_logs(0);
	if (timer_create(CLOCK_MONOTONIC, &kill, &timer) < 0)
		err(EXIT_FAILURE, "watchdog");
	timer_settime(timer, 0, &when, NULL);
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
		{ "ui-computes", compute_on_ui_thread },
		{ "ui-blocks", block_ui_thread },
		{ "relay", compute_behind_relay },
		{ "process-computes", compute_in_process },
		{ "read", block_in_read },
		{ "write", block_in_write },
		{ "poll", block_in_poll },
		{ "socket", block_on_socket },
		{ "child", block_on_child },
		{ "spin", spin_for_answer },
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
		{ "small-uploads", small_uploads },
		{ "overdraw", scene_overdraw },
		{ "tick", wait_for_tick },
		{ "drop-surface", drop_surface },
		{ "other-display", visit_other_display },
		{ "save-logs", save_logs },
		{ "watchdog", arm_watchdog },
		{ "sleep", sleep_on_timer },
		{ "vsyncs", wait_for_vsyncs },
		{ "idle", event_loop_run },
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
