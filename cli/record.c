/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "capture/recorder/child.h"
#include "cli/record-options.h"
#include "cli/record-verdict.h"
#include "cli/remote.h"

/* As a shell has them. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

static const struct command record_command;

static void
warn_of_vendor_profiler(void)
{
	const char *mode = getenv("VIV_PROFILE");

	if (mode && strtol(mode, NULL, 10) != 0)
		cli_error(
			"warning: VIV_PROFILE=%s runs the vendor's profiler too, which slows frames and resets the GPU's counters; unset it",
			mode);
}

/* systemd takes these signals as a clean stop, and 128 + n as a failure. */
static void
pass_on_fatal_signal(int wait_status)
{
	const int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	sigset_t signals;

	if (number != SIGHUP && number != SIGINT && number != SIGTERM &&
	    number != SIGPIPE)
		return;
	signal(number, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	raise(number);
}

static void
tell_of_file(const struct recorder_options *options,
	     const struct recorder_result *result)
{
	char *path = output_find(result->file_fd, options->store.path);

	if (!path) {
		cli_error(
			"%s was deleted while it was being written, so the recording is lost",
			options->store.path);
	} else if (result->frames > 0 || !options->command) {
		cli_error("wrote %s; for more, run: vivscope report %s", path,
			  path);
		record_print_verdict(result->file_fd, path);
	}
	free(path);
}

static int
run_record(int argc, char **argv)
{
	struct recorder_options options;
	struct recorder_result result;
	struct vpd_error error;
	const char *host =
		record_options_parse(&options, &record_command, argc, argv);
	bool succeeded;

	if (host) {
		succeeded =
			remote_record(host, argv, &options, &result, &error);
	} else {
		warn_of_vendor_profiler();
		succeeded = recorder_run(&options, &result, &error);
	}
	if (!succeeded)
		cli_error("%s", error.message);
	if (result.file_fd >= 0)
		tell_of_file(&options, &result);
	if (result.start_errno != 0)
		return result.start_errno == ENOENT ? EXIT_NOT_FOUND
						    : EXIT_NOT_RUNNABLE;
	if (!succeeded)
		return EXIT_ERROR;
	pass_on_fatal_signal(result.wait_status);
	return child_exit_status(result.wait_status);
}

static const struct command record_command = {
	.name = "record",
	.order = 10,
	.summary = "Run a program and record its frames",
	.help = "Usage: vivscope record [OPTIONS] -- COMMAND...\n"
		"       vivscope record --pid PID [OPTIONS]\n"
		"       vivscope record --system [OPTIONS]\n"
		"\n"
		"Runs COMMAND unmodified, and records its frames and those of its children.\n"
		"Signals and standard streams pass through. It ends with the verdict on\n"
		"stderr, and exits with the status of COMMAND. An earlier recording is moved\n"
		"aside under a numbered name.\n"
		"\n"
		"Options:\n"
		"  -o, --output FILE   default: capture.vpdx (VP_OUTPUT). With -, standard\n"
		"                      output; that of COMMAND then goes to stderr\n"
		"  --on HOST           record on a board, through ssh, into a file on this PC\n"
		"  --env VAR=VALUE     set a variable for COMMAND alone; a bare VAR unsets it\n"
		"  --duration S        stop after S seconds, and end COMMAND\n"
		"  --max-size SIZE     take no more disk than this, such as 20M\n"
		"  --frames N          only N frames of each surface (VP_FRAME_NUM)\n"
		"  --first-frame N     from this frame, counting from 0 (VP_FRAME_START)\n"
		"  --last-frame N      up to and including this frame (VP_FRAME_END)\n"
		"  --process NAME      only programs of this name (VP_PROCESS_NAME)\n"
		"  --pid PID           record a program that runs already, and never end it\n"
		"  --system            record whoever has the screen, and listen as 'system'\n"
		"  --listen NAME       let programs with VIVSCOPE_RECORDER=NAME join\n"
		"  --ring-size SIZE    the buffer of each drawing thread; default 512K\n"
		"  --no-stacks         sample no call stacks\n"
		"\n"
		"Flight recorder:\n"
		"  --last S            keep the last S seconds in memory; save them on a stall,\n"
		"                      a hung swap, SIGUSR1, and when the program ends\n"
		"  --stall MS          the frame time that saves; default 100, 0 for never\n"
		"\n"
		"GPU and memory:\n"
		"  --passive           never stop the GPU to read its counters\n"
		"  --interval MS       time between readings of the GPU and the sensors\n"
		"  --bus-master NAME   count only its memory traffic, such as gpu3d\n"
		"  --ddr-peak MB       the memory's peak bandwidth, in MB/s\n"
		"\n"
		"Modes that change frame timing:\n"
		"  --counters          the GPU's counters for every frame\n"
		"  --calls             count and time of every GL function\n"
		"  --fences            when the GPU finished each frame\n"
		"  --per-draw          GPU cost of each shader program (VP_PERDRAW_MODE)\n"
		"  --sync              wait for the GPU after each frame (VP_SYNC_MODE)\n"
		"  --finish-frames     glFinish ends a frame (VP_USE_GLFINISH)\n"
		"  --no-per-draw, --no-sync, --no-finish-frames  overrule those variables\n"
		"\n"
		"On a board:\n"
		"  HOST is whatever ssh takes, such as root@board or ssh://root@board:2222.\n"
		"  The board needs only a shell. It gets a build that it can run, from 'make\n"
		"  bundle', 'make board' or the folder VIVSCOPE_BOARD_BUILD. COMMAND starts in\n"
		"  the home folder, as under 'ssh HOST COMMAND', and all that it starts ends\n"
		"  with the run, or when the link has been silent for 20 s\n"
		"  (VIVSCOPE_LINK_TIMEOUT). The binaries that the stacks need are kept in\n"
		"  ~/.cache/vivscope/binaries, where 'vivscope report' finds them.\n"
		"\n"
		"Examples:\n"
		"  vivscope record --on root@board -o run.vpdx --duration 30 -- ./dashboard\n"
		"  vivscope record -o run.vpdx --duration 30 -- glmark2-es2-wayland\n"
		"  vivscope record --last 20 --stall 50 --max-size 10M -- ./dashboard\n"
		"  vivscope record --pid $(pidof dashboard) --duration 10\n"
		"  vivscope record --system --duration 60\n",
	.run = run_record,
};
CLI_COMMAND(record_command);
