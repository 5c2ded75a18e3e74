/* SPDX-License-Identifier: MIT */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/source-runner.h"
#include "cli/command.h"
#include "cli/remote.h"
#include "report/live.h"

/* A serial line does not know its size. */
#define DEFAULT_ROWS 24
#define DEFAULT_COLUMNS 80
#define CLEAR_SCREEN "\033[2J"

enum {
	OPTION_PLAIN = 256,
	OPTION_ON,
	OPTION_PASSIVE,
	OPTION_BUS_MASTER,
	OPTION_DDR_PEAK,
};

struct top {
	const char *host; /* or NULL for this machine */
	int64_t delay_ns;
	int64_t count; /* 0 for no end */
	bool plain;
	struct source_context context;
	struct source_runner *runner;
	struct live_view view;
	int keyboard_fd; /* or -1 */
	struct termios keyboard_before;
};

static const struct command top_command;
static volatile sig_atomic_t stopping;

static void
parse_options(struct top *top, int argc, char **argv)
{
	static const struct option known[] = {
		{ "delay", required_argument, NULL, 'd' },
		{ "count", required_argument, NULL, 'n' },
		{ "plain", no_argument, NULL, OPTION_PLAIN },
		{ "on", required_argument, NULL, OPTION_ON },
		{ "passive", no_argument, NULL, OPTION_PASSIVE },
		{ "bus-master", required_argument, NULL, OPTION_BUS_MASTER },
		{ "ddr-peak", required_argument, NULL, OPTION_DDR_PEAK },
		{ 0 },
	};
	struct source_options *sources = &top->context.options;
	int option;

	while ((option = cli_next_option(&top_command, argc, argv,
					 "d:n:", known)) != -1) {
		if (option == 'd')
			top->delay_ns =
				(int64_t)(cli_number("--delay", 0.25, 3600) *
					  1e9);
		else if (option == 'n')
			top->count = (int64_t)cli_number("--count", 1, 1e9);
		else if (option == OPTION_PLAIN)
			top->plain = true;
		else if (option == OPTION_ON)
			top->host = remote_host_option();
		else if (option == OPTION_PASSIVE)
			sources->passive = true;
		else if (option == OPTION_BUS_MASTER)
			sources->bus_master = optarg;
		else
			sources->ddr_peak_bytes_per_s =
				(int64_t)(cli_number("--ddr-peak", 1, 1e6) *
					  1e6);
	}
}

static void
note_stop(int signal_number)
{
	(void)signal_number;
	stopping = 1;
}

/* The sources must be closed, to restore what they changed. */
static void
catch_signals(void)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT,
				       SIGPIPE };
	const struct sigaction action = { .sa_handler = note_stop };

	for (size_t i = 0; i < ARRAY_LENGTH(endings); i++)
		sigaction(endings[i], &action, NULL);
}

static void
take_keyboard(struct top *top)
{
	struct termios keys;

	if (tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &top->keyboard_before) != 0)
		return;
	keys = top->keyboard_before;
	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &keys) == 0)
		top->keyboard_fd = STDIN_FILENO;
}

static void
return_keyboard(const struct top *top)
{
	if (top->keyboard_fd >= 0)
		tcsetattr(top->keyboard_fd, TCSANOW, &top->keyboard_before);
}

static bool
quit_was_typed(int keyboard_fd)
{
	struct pollfd keyboard = { keyboard_fd, POLLIN, 0 };
	char key;

	return poll(&keyboard, 1, 0) > 0 &&
	       (read(keyboard_fd, &key, 1) != 1 || key == 'q');
}

/** False if it was told to stop first. */
static bool
gather_until(struct top *top, int64_t end_ns)
{
	while (!stopping) {
		if (!source_runner_wait(top->runner, end_ns,
					top->keyboard_fd)) {
			if (quit_was_typed(top->keyboard_fd))
				return false;
		} else if (source_runner_sample(top->runner) >= end_ns) {
			/* The end may have come after some had their turn. */
			source_runner_sample(top->runner);
			return true;
		}
	}
	return false;
}

static void
mark(struct vpd_recording *batch, enum vpd_event event, int64_t time_ns)
{
	vpd_table_set(vpd_recording_add_row(batch, VPD_TABLE_EVENTS, time_ns),
		      VPD_KIND, event);
}

static void
show(struct top *top, double time_s, int64_t length_ns)
{
	struct winsize size = { 0 };

	vpd_recording_sort(top->context.batch);
	live_view_update(&top->view, top->context.batch, length_ns);
	if (top->plain) {
		live_print_missing(stderr, top->context.batch);
		live_print_line(stdout, &top->view, time_s);
	} else {
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
		live_print_screen(stdout, &top->view,
				  size.ws_row ? size.ws_row : DEFAULT_ROWS,
				  size.ws_col ? size.ws_col : DEFAULT_COLUMNS);
	}
	vpd_recording_clear_rows(top->context.batch);
}

static void
watch(struct top *top)
{
	const int64_t start_ns = clock_now_ns();
	int64_t now_ns = start_ns;

	for (int64_t shown = 0; top->count == 0 || shown < top->count;
	     shown++) {
		/* Sources read on multiples of their periods, so end on one. */
		const int64_t end_ns =
			((now_ns + top->delay_ns / 2) / top->delay_ns + 1) *
			top->delay_ns;
		const int64_t begun_ns = now_ns;

		mark(top->context.batch, VPD_EVENT_START, now_ns);
		if (!gather_until(top, end_ns))
			return;
		now_ns = clock_now_ns();
		mark(top->context.batch, VPD_EVENT_STOP, now_ns);
		show(top, s_from_ns(now_ns - start_ns), now_ns - begun_ns);
		if (fflush(stdout) != 0)
			return;
	}
}

/* Only once the board answers, since ssh may first ask questions. */
static void
take_keyboard_for_board(void *top)
{
	take_keyboard(top);
}

static int
watch_board(struct top *top, char **argv)
{
	const int status =
		remote_run(top->host, argv,
			   top->plain ? NULL : take_keyboard_for_board, top);

	return_keyboard(top);
	return status;
}

static int
run_top(int argc, char **argv)
{
	struct top top = { .delay_ns = NS_PER_S,
			   .context.system_wide = true,
			   .context.options.unit_loads = true,
			   .keyboard_fd = -1 };
	const char *terminal = getenv("TERM");

	parse_options(&top, argc, argv);
	if (optind != argc)
		return cli_error("top takes no argument '%s'", argv[optind]);
	if (!isatty(STDOUT_FILENO) ||
	    (terminal && strcmp(terminal, "dumb") == 0))
		top.plain = true;
	if (top.host)
		return watch_board(&top, argv);

	catch_signals();
	top.context.batch = vpd_recording_create();
	top.runner = source_runner_create(&top.context);
	live_view_init(&top.view);
	if (top.plain) {
		live_print_heading(stdout);
	} else {
		take_keyboard(&top);
		fputs(CLEAR_SCREEN, stdout);
	}
	fflush(stdout);
	watch(&top);

	return_keyboard(&top);
	live_view_finish(&top.view);
	source_runner_destroy(top.runner);
	vpd_recording_destroy(top.context.batch);
	/* A reader that has had enough, such as head, is no error. */
	if (stopping)
		clearerr(stdout);
	return EXIT_OK;
}

static const struct command top_command = {
	.name = "top",
	.order = 60,
	.summary = "watch the GPU, memory traffic and heat live",
	.help = "Usage: vivscope top [OPTION]...\n"
		"\n"
		"Shows how busy the GPU and each of its units are, each process's share, memory\n"
		"traffic, clocks and temperature. It needs no application and works on a serial\n"
		"console; q or Ctrl-C ends it. Into a pipe it prints a heading, then one line\n"
		"for each interval, with '-' for what is not measured.\n"
		"\n"
		"Options:\n"
		"  -d, --delay S      seconds between updates (default 1)\n"
		"  -n, --count N      end after this many updates\n"
		"  --on HOST          watch a board, through ssh; see 'vivscope record --help'\n"
		"  --plain            print lines even on a terminal\n"
		"  --passive          never stop the GPU to read its counters\n"
		"  --bus-master NAME  count only this master's memory traffic, such as gpu3d\n"
		"  --ddr-peak MB      the memory's peak bandwidth, in MB/s\n"
		"\n"
		"Examples:\n"
		"  vivscope top\n"
		"  vivscope top --on root@board\n"
		"  vivscope top -n 600 --bus-master gpu3d > load.txt\n",
	.run = run_top,
};
CLI_COMMAND(top_command);
