/* SPDX-License-Identifier: MIT */
#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/ttydefaults.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/link.h"
#include "capture/recorder/child.h"
#include "capture/recorder/processes.h"
#include "cli/command.h"
#include "vpd/alloc.h"
#include "vpd/elf-file.h"

#define STANDARD_STREAMS 3
#define GRACE_NS (3 * NS_PER_S)
#define ENDING_STEP_MS 100
#define FILE_CHUNK_BYTES 32768U

/* The first three are also the numbers of the command's descriptors. */
enum watched {
	WATCH_INPUT,
	WATCH_STDOUT,
	WATCH_STDERR,
	WATCH_TERMINAL,
	WATCH_RECORDING,
	WATCH_SIGNALS,
	WATCH_COUNT,
};

struct relay {
	struct link link;
	struct link recording;
	int fds[WATCH_COUNT]; /* -1 for one that has ended */
	bool input_is_terminal;
	char input[LINK_CHUNK_BYTES];
	size_t input_bytes;
	struct winsize window;
	sigset_t original_mask;

	pid_t child; /* 0 once it has ended, with `wait_status` */
	int wait_status;
	bool has_descendants;
};

static int recording_fd;

int
relay_recording_fd(void)
{
	return recording_fd;
}

/* The PC's terminal does the echo and the line ends. -1 without devpts. */
static int
open_terminal(struct relay *relay)
{
	const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	const char *name = unlockpt(master) == 0 ? ptsname(master) : NULL;
	const int slave = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
	struct termios modes;

	if (slave < 0 || tcgetattr(slave, &modes) != 0) {
		close(master);
		return -1;
	}
	modes.c_lflag &= ~(tcflag_t)ECHO;
	modes.c_lflag |= NOFLSH;
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(slave, TCSANOW, &modes);
	ioctl(master, TIOCSWINSZ, &relay->window);
	relay->fds[WATCH_TERMINAL] = master;
	return slave;
}

/* Keeps the relay's end, and returns the command's. */
static int
open_pipe(struct relay *relay, enum watched which)
{
	const bool relay_writes = which == WATCH_INPUT;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		exit(cli_error("cannot make a pipe: %s", strerror(errno)));
	relay->fds[which] = ends[relay_writes];
	return ends[!relay_writes];
}

static void
become_command(struct relay *relay, const int streams[STANDARD_STREAMS],
	       int terminal)
{
	setsid();
	ioctl(terminal, TIOCSCTTY, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	for (int fd = 0; fd < STANDARD_STREAMS; fd++)
		dup2(streams[fd], fd);
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		if (streams[fd] != terminal)
			close(streams[fd]);
	}
	for (size_t i = 0; i < WATCH_COUNT; i++)
		close(relay->fds[i]);
	sigprocmask(SIG_SETMASK, &relay->original_mask, NULL);
}

/* As fork(), it returns in both processes: true in the command's. */
static bool
fork_command(struct relay *relay, int64_t terminals)
{
	const int terminal = open_terminal(relay);
	int streams[STANDARD_STREAMS];

	if (terminal < 0)
		terminals = 0;
	for (int fd = 0; fd < STANDARD_STREAMS; fd++)
		streams[fd] = terminals & (1 << fd)
				      ? terminal
				      : open_pipe(relay, (enum watched)fd);
	relay->input_is_terminal = streams[STDIN_FILENO] == terminal;
	if (relay->input_is_terminal)
		relay->fds[WATCH_INPUT] = dup(relay->fds[WATCH_TERMINAL]);
	recording_fd = open_pipe(relay, WATCH_RECORDING);

	relay->child = fork();
	if (relay->child < 0)
		exit(cli_error("cannot start a process: %s", strerror(errno)));
	if (relay->child == 0) {
		become_command(relay, streams, terminal);
		return true;
	}
	/* The terminal stays open here, so that reading it never fails. */
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		if (streams[fd] != terminal)
			close(streams[fd]);
	}
	close(recording_fd);
	for (size_t i = 0; i < WATCH_COUNT; i++)
		fcntl(relay->fds[i], F_SETFL, O_NONBLOCK);
	link_init(&relay->recording, relay->fds[WATCH_RECORDING], -1);
	relay->has_descendants = true;
	return false;
}

static void
stop_watching(struct relay *relay, enum watched which)
{
	close(relay->fds[which]);
	relay->fds[which] = -1;
}

static void
take_input(struct relay *relay, const struct link_message *message)
{
	if (message->size > 0) {
		relay->input_bytes = MIN(message->size, sizeof(relay->input));
		memcpy(relay->input, message->bytes, relay->input_bytes);
	} else if (relay->input_is_terminal) {
		relay->input[0] = CEOF;
		relay->input_bytes = 1;
	} else {
		stop_watching(relay, WATCH_INPUT);
	}
}

static void
pass_on_input(struct relay *relay)
{
	const ssize_t count = write(relay->fds[WATCH_INPUT], relay->input,
				    relay->input_bytes);

	if (count < 0 && errno != EAGAIN)
		stop_watching(relay, WATCH_INPUT);
	if (count <= 0)
		return;
	relay->input_bytes -= (size_t)count;
	memmove(relay->input, relay->input + count, relay->input_bytes);
	if (relay->input_bytes == 0)
		link_send(&relay->link, LINK_TAKEN, "", 0);
}

/* A debug file's headers may not lead to its build id, so the PC checks too. */
static void
send_file(struct link *link, struct link_message *request)
{
	const char *path = link_take_text(request);
	const char *id = link_take_text(request);
	const int64_t known_bytes = link_take_number(request);
	struct elf_file file = { .fd = -1 };
	struct stat status = { 0 };
	char chunk[FILE_CHUNK_BYTES];
	struct vpd_error ignored;
	ssize_t count;
	bool is_wanted;

	is_wanted = id && elf_file_open(&file, path, &ignored) &&
		    (strcmp(file.id, id) == 0 || strstr(path, "debug/")) &&
		    fstat(file.fd, &status) == 0 &&
		    status.st_size > known_bytes;
	link_send_number(link, LINK_FILE_SIZE, is_wanted ? status.st_size : 0);
	while (is_wanted && !link->is_lost &&
	       (count = read(file.fd, chunk, sizeof(chunk))) > 0) {
		link_send(link, LINK_FILE, chunk, (size_t)count);
		link_wait(link, NULL, 0, 0);
	}
	link_send(link, LINK_FILE, "", 0);
	elf_file_close(&file);
}

static void
pass_on_signal(const struct relay *relay, enum link_kind kind, int number)
{
	if (relay->child <= 0)
		return;
	if (kind == LINK_SIGNAL)
		kill(relay->child, number);
	else if (ioctl(relay->fds[WATCH_TERMINAL], TIOCSIG, number) != 0)
		kill(-relay->child, number);
}

static void
take_message(struct relay *relay, struct link_message *message)
{
	const char *text;

	switch (message->kind) {
	case LINK_PING:
		link_send(&relay->link, LINK_PING, "", 0);
		break;
	case LINK_SILENCE:
		relay->link.silence_ns = link_take_number(message) * NS_PER_S;
		break;
	case LINK_VARIABLE:
		if ((text = link_take_text(message)))
			putenv(xstrdup(text));
		break;
	case LINK_INPUT:
		take_input(relay, message);
		break;
	case LINK_SIGNAL:
	case LINK_KEY:
		pass_on_signal(relay, message->kind,
			       (int)link_take_number(message));
		break;
	case LINK_WINDOW:
		relay->window.ws_row = (uint16_t)link_take_number(message);
		relay->window.ws_col = (uint16_t)link_take_number(message);
		ioctl(relay->fds[WATCH_TERMINAL], TIOCSWINSZ, &relay->window);
		break;
	case LINK_ASK_FILE:
		send_file(&relay->link, message);
		break;
	default:
		break;
	}
}

static void
take_signals(struct relay *relay)
{
	struct signalfd_siginfo info;
	int wait_status;
	pid_t pid;

	while (read(relay->fds[WATCH_SIGNALS], &info, sizeof(info)) > 0)
		relay->link.is_lost |= info.ssi_signo != SIGCHLD;
	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
		if (pid != relay->child)
			continue;
		relay->child = 0;
		relay->wait_status = wait_status;
	}
	relay->has_descendants = pid == 0;
}

/* False if there was none. */
static bool
pass_on_output(struct relay *relay, enum watched which)
{
	static const enum link_kind kinds[] = {
		[WATCH_STDOUT] = LINK_STDOUT,
		[WATCH_STDERR] = LINK_STDERR,
		[WATCH_TERMINAL] = LINK_TERMINAL,
	};
	char chunk[LINK_CHUNK_BYTES];
	const ssize_t count = read(relay->fds[which], chunk, sizeof(chunk));

	if (count > 0)
		link_send(&relay->link, kinds[which], chunk, (size_t)count);
	else if (count == 0 || errno != EAGAIN)
		stop_watching(relay, which);
	return count > 0;
}

static bool
pass_on_recording(struct relay *relay)
{
	const bool was_read = link_read(&relay->recording);
	struct link_message message;

	while (link_next(&relay->recording, &message))
		link_send(&relay->link, message.kind, message.bytes,
			  message.size);
	if (relay->recording.is_lost)
		stop_watching(relay, WATCH_RECORDING);
	return was_read;
}

/* Returns whether the command had written anything. */
static bool
serve(struct relay *relay, int timeout_ms)
{
	struct pollfd watched[WATCH_COUNT];
	struct link_message message;
	bool has_written = false;

	while (link_next(&relay->link, &message))
		take_message(relay, &message);
	for (size_t i = 0; i < WATCH_COUNT; i++)
		watched[i] = (struct pollfd){ relay->fds[i], POLLIN, 0 };
	watched[WATCH_INPUT].events = POLLOUT;
	if (relay->input_bytes == 0)
		watched[WATCH_INPUT].fd = -1;
	link_wait(&relay->link, watched, WATCH_COUNT,
		  relay->link.is_lost ? MIN(ENDING_STEP_MS, abs(timeout_ms))
				      : timeout_ms);

	if (watched[WATCH_INPUT].revents)
		pass_on_input(relay);
	for (enum watched i = WATCH_STDOUT; i <= WATCH_TERMINAL; i++)
		has_written |= watched[i].revents && pass_on_output(relay, i);
	if (watched[WATCH_RECORDING].revents)
		has_written |= pass_on_recording(relay);
	if (watched[WATCH_SIGNALS].revents)
		take_signals(relay);
	return has_written;
}

static bool
is_vivscope(pid_t pid)
{
	char path[sizeof("/proc/2147483647/exe")];
	struct stat own, other;

	snprintf(path, sizeof(path), "/proc/%d/exe", (int)pid);
	return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
	       own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* vivscope's own processes must live to restore what they changed. */
static void
signal_descendants(int number)
{
	struct processes processes = { 0 };

	processes_scan(&processes, clock_now_ns());
	for (size_t i = 0; i < processes.count; i++) {
		const pid_t pid = processes.list[i].pid;

		if (pid != getpid() && child_descends_from(pid, getpid()) &&
		    (number != SIGKILL || !is_vivscope(pid)))
			kill(pid, number);
	}
	processes_finish(&processes);
}

/* Orphans come to the relay, so it finds a daemon that the command left too. */
static void
end_descendants(struct relay *relay)
{
	const int64_t start_ns = clock_now_ns();

	if (relay->has_descendants)
		signal_descendants(SIGTERM);
	for (int64_t waited_ns = 0;
	     relay->has_descendants && waited_ns < 3 * GRACE_NS;
	     waited_ns = clock_now_ns() - start_ns) {
		if (waited_ns > GRACE_NS)
			signal_descendants(SIGKILL);
		if (waited_ns > 2 * GRACE_NS && relay->child > 0)
			kill(relay->child, SIGKILL);
		serve(relay, ENDING_STEP_MS);
	}
}

/* An ssh server that was started in the background hands on ignored signals. */
static void
take_over_signals(struct relay *relay)
{
	static const int taken[] = { SIGCHLD, SIGHUP,  SIGINT,
				     SIGQUIT, SIGTERM, SIGPIPE };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_LENGTH(taken); i++) {
		signal(taken[i], SIG_DFL);
		sigaddset(&signals, taken[i]);
	}
	sigprocmask(SIG_BLOCK, &signals, &relay->original_mask);
	/* Writing to a command that has closed its input raises it too. */
	sigdelset(&signals, SIGPIPE);
	relay->fds[WATCH_SIGNALS] =
		signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool
await_command(struct relay *relay, struct link_message *message)
{
	while (!relay->link.is_lost) {
		if (!link_next(&relay->link, message))
			link_wait(&relay->link, NULL, 0, -1);
		else if (message->kind == LINK_RUN)
			return true;
		else
			take_message(relay, message);
	}
	return false;
}

static int
run_command(struct link_message *message, int (*run)(int argc, char **argv))
{
	static char program[] = "vivscope";
	char **argv = xcalloc(message->size + 2, sizeof(*argv));
	int argc = 1;
	int status;

	argv[0] = program;
	while ((argv[argc] = link_take_text(message)))
		argc++;
	status = run(argc, argv);
	free(argv);
	return status;
}

int
relay_main(int (*run)(int argc, char **argv))
{
	static const char greeting[] = LINK_GREETING "\n";
	struct relay relay = { .fds = { -1, -1, -1, -1, -1, -1 } };
	struct link_message message;
	int64_t deadline_ns;

	take_over_signals(&relay);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	link_init(&relay.link, STDIN_FILENO, STDOUT_FILENO);
	relay.link.silence_ns = LINK_DEFAULT_SILENCE_S * NS_PER_S;
	link_write(&relay.link, greeting, strlen(greeting));
	if (!await_command(&relay, &message))
		return EXIT_ERROR;
	if (fork_command(&relay, link_take_number(&message)))
		return run_command(&message, run);

	while (relay.child > 0 && !relay.link.is_lost)
		serve(&relay, -1);
	end_descendants(&relay);
	/* A process that could not be ended might write for ever. */
	deadline_ns = clock_now_ns() + GRACE_NS;
	while (serve(&relay, 0) &&
	       (!relay.has_descendants || clock_now_ns() < deadline_ns))
		continue;
	link_send_number(&relay.link, LINK_ENDED, relay.wait_status);
	while (!relay.link.is_lost)
		serve(&relay, -1);
	return EXIT_OK;
}
