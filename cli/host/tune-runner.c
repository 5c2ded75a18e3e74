/* SPDX-License-Identifier: MIT */
#include "cli/host/tune-runner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "cli/host/remote/login.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define LOG_END_BYTES 1000

static volatile sig_atomic_t ending_signal;
static volatile sig_atomic_t recorder_pid;

/* The terminal sends its keys to the whole job, so the recorder has those. */
static void
take_signal(int number, siginfo_t *info, void *context)
{
	const int error = errno;

	(void)context;
	ending_signal = number;
	if (recorder_pid > 0 &&
	    (number != SIGINT || info->si_code != SI_KERNEL))
		kill(recorder_pid, number);
	errno = error;
}

static void
catch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	const struct sigaction action = { .sa_sigaction = take_signal,
					  .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		struct sigaction before;

		sigaction(numbers[i], NULL, &before);
		if (before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
	signal(SIGCHLD, SIG_DFL);
}

int
runner_signal(void)
{
	return ending_signal;
}

static bool
is_empty_folder(const char *path)
{
	DIR *entries = opendir(path);
	size_t count = 0;

	if (!entries)
		return false;
	while (readdir(entries))
		count++;
	closedir(entries);
	errno = ENOTEMPTY;
	return count <= 2;
}

bool
runner_start(struct runner *runner, const char *folder)
{
	unsigned int number = 0;
	bool made;

	if (runner->host && !(runner->login = login_create(runner->host)))
		return false;
	runner->umask = umask(0);
	umask(runner->umask);
	do {
		free(runner->folder);
		runner->folder = folder ? xstrdup(folder)
					: xasprintf("tune-%u", ++number);
		made = mkdir(runner->folder, S_IRWXU) == 0;
	} while (!made && errno == EEXIST && !folder);
	if (!made && !(errno == EEXIST && is_empty_folder(runner->folder))) {
		cli_error("cannot keep the recordings in %s: %s",
			  runner->folder, strerror(errno));
		login_destroy(runner->login);
		return false;
	}
	catch_signals();
	return true;
}

void
runner_finish(struct runner *runner)
{
	for (size_t i = 0; i < runner->run_count; i++) {
		free(runner->runs[i].path);
		cli_input_finish(&runner->runs[i].input);
	}
	free(runner->runs);
	rmdir(runner->folder); /* if nothing was recorded */
	free(runner->folder);
	login_destroy(runner->login);
}

struct arguments {
	char **list;
	size_t count;
};

static void
add(struct arguments *arguments, const char *text)
{
	ARRAY_APPEND(arguments->list, arguments->count) =
		text ? xstrdup(text) : NULL;
}

static char **
record_arguments(const struct runner *runner, const struct tuning *tuning,
		 const struct choice *choice, const char *path)
{
	struct arguments arguments = { 0 };

	add(&arguments, "vivscope");
	add(&arguments, "record");
	add(&arguments, "--output");
	add(&arguments, path);
	add(&arguments, "--duration");
	ARRAY_APPEND(arguments.list, arguments.count) =
		xasprintf("%g", runner->duration_s);
	if (runner->host) {
		add(&arguments, "--on");
		add(&arguments, runner->host);
	}
	for (size_t i = 0; i < tuning->variable_count; i++) {
		const char *value = choice->values[i];

		if (value)
			ARRAY_APPEND(arguments.list, arguments.count) =
				xasprintf("--env=%s%s%s",
					  tuning->variables[i].name,
					  *value ? "=" : "", value);
	}
	add(&arguments, "--");
	for (char *const *word = runner->command; *word; word++)
		add(&arguments, *word);
	add(&arguments, NULL);
	return arguments.list;
}

/** Its status as a shell has it, or -1. */
static int
run_recorder(const struct runner *runner, char *const *arguments, int log_fd)
{
	const pid_t pid = fork();
	int wait_status;

	if (pid == 0) {
		umask(runner->umask);
		dup2(log_fd, STDOUT_FILENO);
		dup2(log_fd, STDERR_FILENO);
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		execv("/proc/self/exe", arguments);
		_exit(cli_error("cannot run the recorder: %s",
				strerror(errno)));
	}
	if (pid < 0)
		return -1;
	recorder_pid = pid;
	if (ending_signal)
		kill(pid, ending_signal);
	if (waitpid(pid, &wait_status, 0) != pid)
		return -1;
	recorder_pid = 0;
	return child_exit_status(wait_status);
}

static int
open_log(const struct runner *runner, const char *name, int flags)
{
	char *path = xasprintf("%s/%s.log", runner->folder, name);
	const int fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0)
		cli_error("%s: %s", path, strerror(errno));
	free(path);
	return fd;
}

void
runner_show_log(const struct runner *runner, const char *name)
{
	const int fd = open_log(runner, name, O_RDONLY);
	char end[LOG_END_BYTES + 1] = "";
	bool is_cut;

	if (fd < 0)
		return;
	is_cut = lseek(fd, -LOG_END_BYTES, SEEK_END) > 0;
	if (read(fd, end, LOG_END_BYTES) > 0)
		fputs(vpd_printable(is_cut && strchr(end, '\n')
					    ? strchr(end, '\n') + 1
					    : end,
				    true),
		      stderr);
	close(fd);
}

/* A run that ended before --from is still one to report. */
static bool
load(const struct runner *runner, struct input *input, const char *path)
{
	struct input_options whole = runner->options;

	whole.from_s = whole.to_s = 0;
	if (access(path, F_OK) != 0 || !cli_input_init(input, path, &whole))
		return false;
	if (!input->recording->complete) {
		cli_input_finish(input);
		return false;
	}
	if (runner->options.from_s + runner->options.to_s <= 0 ||
	    s_from_ns(input->analysis->end_ns - input->analysis->start_ns) <=
		    runner->options.from_s)
		return true;
	cli_input_finish(input);
	return cli_input_init(input, path, &runner->options);
}

bool
runner_record(struct runner *runner, const struct tuning *tuning,
	      struct choice *choice, const char *name)
{
	const int log_fd = open_log(runner, name, O_WRONLY | O_CREAT | O_EXCL);
	struct input input;
	char **arguments;
	char *path;
	int status;

	if (log_fd < 0)
		return false;
	path = xasprintf("%s/%s.vpdx", runner->folder, name);
	arguments = record_arguments(runner, tuning, choice, path);
	status = run_recorder(runner, arguments, log_fd);
	close(log_fd);
	for (char **argument = arguments; *argument; argument++)
		free(*argument);
	free(arguments);

	if (!ending_signal && status >= 0 && load(runner, &input, path)) {
		ARRAY_APPEND(runner->runs, runner->run_count) =
			(struct kept_run){ path, input };
		choice_add_run(tuning, choice,
			       (struct run){ .name = path,
					     .analysis = input.analysis },
			       status);
		return true;
	}
	if (ending_signal) {
		cli_error("stopped; %s does not count", path);
	} else {
		runner_show_log(runner, name);
		cli_error("%s could not be recorded whole", path);
	}
	free(path);
	return false;
}
