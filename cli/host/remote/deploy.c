/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/deploy.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/host/remote/builds.h"
#include "vpd/alloc.h"

#define ANSWER "vivscope-"
#define MAX_LOADERS 16U
#define MAX_SILENCE_S 3600

__asm__(".pushsection .rodata\n"
	"board_script:\n"
	".incbin \"cli/host/remote/board.sh\"\n"
	".byte 0\n"
	".popsection");
extern const char board_script[];

enum outcome {
	STARTED,
	REFUSED, /* another build may do */
	FAILED,
};

/* What follows the word, or NULL if the line is another answer, or none. */
static char *
answer(char *line, const char *word)
{
	const size_t length = strlen(ANSWER) + strlen(word);

	if (strncmp(line, ANSWER, strlen(ANSWER)) != 0 ||
	    strncmp(line + strlen(ANSWER), word, strlen(word)) != 0)
		return NULL;
	return line + length + (line[length] == ' ');
}

/* Takes over `command`. */
static void
tell_shell(struct ssh *ssh, char *command)
{
	link_write(&ssh->link, command, strlen(command));
	free(command);
}

static int
minor_after(const char *text, const char *lead)
{
	const char *found = text ? strstr(text, lead) : NULL;

	return found ? (int)strtol(found + strlen(lead), NULL, 10) : 0;
}

/* "shell /lib/ld-linux-armhf.so.3 ld-2.28.so", or with "... version 2.36." */
static void
add_loader(struct board *board, char *words)
{
	const char *role = strsep(&words, " ");
	const char *path = strsep(&words, " ");

	if (!path || board->loader_count == MAX_LOADERS)
		return;
	ARRAY_APPEND(board->loaders, board->loader_count) = (struct loader){
		.path = xstrdup(path),
		.glibc_minor = MAX(minor_after(words, "ld-2."),
				   minor_after(words, " version 2.")),
		.runs_shell = strcmp(role, "shell") == 0,
	};
}

/* Whatever else the login prints is passed over. A password may take long. */
static bool
probe(struct ssh *ssh, struct board *board, int64_t silence_ns,
      struct vpd_error *error)
{
	char *line, *rest;

	if (getenv(SSH_ENV_SOCKET))
		ssh->link.silence_ns = silence_ns;
	tell_shell(ssh, xasprintf("%s\nprobe\n", board_script));
	while ((line = ssh_await_line(ssh)) && !answer(line, "probed")) {
		if ((rest = answer(line, "machine")) && !board->machine) {
			board->machine = xstrdup(rest);
			ssh->link.silence_ns = silence_ns;
		} else if ((rest = answer(line, "loader"))) {
			add_loader(board, rest);
		}
	}
	if (!board->machine && !ssh->link.fell_silent)
		return vpd_fail(error, "ssh got no shell on %s", ssh->host);
	return line || ssh_fail(ssh, error);
}

static void
send_file(struct ssh *ssh, const struct build *build, const char *name)
{
	const enum board_file which =
		strcmp(name, board_file_names[BOARD_HOOK]) == 0 ? BOARD_HOOK
								: BOARD_PROGRAM;

	if (which == BOARD_HOOK)
		cli_error("sending the build in %s to %s", build->folder,
			  ssh->host);
	link_write(&ssh->link, build->files[which].bytes,
		   build->files[which].size);
}

static enum outcome
start(struct ssh *ssh, const struct build *build, struct vpd_error *error)
{
	char *name = build_name(build);
	struct vpd_error unfit = { "" };
	char *line, *rest;

	tell_shell(ssh, xasprintf("start %s %zu %zu '" LINK_GREETING "'\n",
				  name, build->files[BOARD_PROGRAM].size,
				  build->files[BOARD_HOOK].size));
	free(name);
	while ((line = ssh_await_line(ssh))) {
		if (strcmp(line, LINK_GREETING) == 0)
			return STARTED;
		if ((rest = answer(line, "send"))) {
			send_file(ssh, build, rest);
		} else if ((rest = answer(line, "unfit"))) {
			const struct vpd_error before = unfit;

			vpd_fail(&unfit, "%s%s; ", before.message, rest);
		} else if ((rest = answer(line, "refused"))) {
			cli_error(
				"the build in %s does not run on %s, or is of another release: %s",
				build->folder, ssh->host, rest);
			return REFUSED;
		} else if ((rest = answer(line, "broken"))) {
			vpd_fail(error, "cannot write to %s on %s", rest,
				 ssh->host);
			return FAILED;
		} else if (answer(line, "homeless")) {
			vpd_fail(
				error,
				"%s has no place for vivscope: %smount a tmpfs on /tmp with 2 MB free, and without noexec",
				ssh->host, unfit.message);
			return FAILED;
		}
	}
	ssh_fail(ssh, error);
	return FAILED;
}

static bool
start_any(struct ssh *ssh, const struct board *board, struct vpd_error *error)
{
	enum outcome outcome = REFUSED;
	size_t count;
	struct build *builds = builds_find(board, &count);

	for (size_t i = 0; i < count && outcome == REFUSED; i++) {
		if (build_fits(&builds[i]))
			outcome = start(ssh, &builds[i], error);
		else if (builds[i].match)
			cli_error("the build in %s needs glibc 2.%d",
				  builds[i].folder, builds[i].glibc_minor);
	}
	if (outcome == REFUSED) {
		char *advice = builds_explain_lack(board);

		vpd_fail(error, "this PC has no build that %s can run. %s",
			 ssh->host, advice);
		free(advice);
	}
	builds_free(builds, count);
	return outcome == STARTED;
}

static bool
read_silence(int64_t *silence_s, struct vpd_error *error)
{
	const char *text = getenv("VIVSCOPE_LINK_TIMEOUT");
	char *end;

	*silence_s = LINK_DEFAULT_SILENCE_S;
	if (!text || !text[0])
		return true;
	*silence_s = strtol(text, &end, 10);
	return (!*end && *silence_s >= 1 && *silence_s <= MAX_SILENCE_S) ||
	       vpd_fail(
		       error,
		       "VIVSCOPE_LINK_TIMEOUT takes whole seconds from 1 to %d, not '%s'",
		       MAX_SILENCE_S, text);
}

bool
deploy(struct ssh *ssh, struct vpd_error *error)
{
	struct board board = { 0 };
	int64_t silence_s;
	const bool started = read_silence(&silence_s, error) &&
			     probe(ssh, &board, silence_s * NS_PER_S, error) &&
			     start_any(ssh, &board, error);

	for (size_t i = 0; i < board.loader_count; i++)
		free(board.loaders[i].path);
	free(board.loaders);
	free(board.machine);
	if (started) {
		link_send_number(&ssh->link, LINK_SILENCE, silence_s);
		ssh->link.pings = true;
	}
	return started;
}
