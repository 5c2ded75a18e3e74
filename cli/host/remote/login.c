/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/login.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/host/remote/ssh.h"
#include "vpd/alloc.h"

/* Not TMPDIR: a socket's path has about 100 bytes, and ssh expands % in it. */
#define FOLDER "/tmp/vivscope-ssh-XXXXXX"
#define READY "vivscope-ready"

struct login {
	struct ssh ssh;
	char folder[sizeof(FOLDER)];
	char *socket;
};

static bool
await_shell(struct ssh *ssh)
{
	static const char question[] = "echo; echo " READY "\n";
	const char *line;

	link_write(&ssh->link, question, strlen(question));
	while ((line = ssh_await_line(ssh)) && strcmp(line, READY) != 0)
		continue;
	return line != NULL;
}

struct login *
login_create(const char *host)
{
	struct login *login = xcalloc(1, sizeof(*login));
	struct vpd_error error;

	memcpy(login->folder, FOLDER, sizeof(FOLDER));
	if (!mkdtemp(login->folder)) {
		cli_error("cannot make a folder in /tmp: %s", strerror(errno));
		free(login);
		return NULL;
	}
	login->socket = xasprintf("%s/socket", login->folder);
	setenv(SSH_ENV_SOCKET, login->socket, true);
	if (!ssh_init(&login->ssh, host, true, &error)) {
		cli_error("%s", error.message);
	} else if (!await_shell(&login->ssh)) {
		cli_error("ssh got no shell on %s", host);
	} else {
		ssh_return_signals(&login->ssh);
		return login;
	}
	login_destroy(login);
	return NULL;
}

void
login_destroy(struct login *login)
{
	if (!login)
		return;
	ssh_finish(&login->ssh);
	unsetenv(SSH_ENV_SOCKET);
	unlink(login->socket);
	rmdir(login->folder);
	free(login->socket);
	free(login);
}
