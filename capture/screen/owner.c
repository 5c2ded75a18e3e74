/* SPDX-License-Identifier: MIT */
/*
 * Many may have a display's device open: logind opens it for a compositor, and
 * Mesa's Wayland clients get their buffers from it. The owner of a card is its
 * master where debugfs tells, and else the oldest. That of a framebuffer is the
 * one asked for, and else the busiest.
 */
#include "capture/screen/owner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/recorder/inspect.h"
#include "capture/source-runner.h"
#include "capture/sysfs.h"
#include "capture/system/platform.h"

#define CARD "/dev/dri/card"
#define FRAMEBUFFER "/dev/fb"
#define NAME_COLUMNS 20

struct search {
	struct screen_owner *owners;
	size_t count;
	pid_t favourite;
	const struct process *process;
};

static bool
never_draws(pid_t pid)
{
	static const char *const names[] = { "systemd", "systemd-logind",
					     "elogind", "elogind-daemon",
					     "seatd",   "weston-launch",
					     "vivscope" };
	char name[PROCESS_NAME_BYTES + 1] = "";

	sysfs_read(name, sizeof(name), "/proc/%d/comm", (int)pid);
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

/* Each line has a name of fixed width, a pid, a minor, and "y" for a master. */
static bool
is_master(const char *number, pid_t pid)
{
	char text[4096];
	char *rest;

	if (!sysfs_read(text, sizeof(text),
			"%s/sys/kernel/debug/dri/%s/clients", source_sysroot(),
			number))
		return false;
	for (char *line = strtok_r(text, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *end;

		if (strlen(line) <= NAME_COLUMNS ||
		    strtol(line + NAME_COLUMNS, &end, 10) != pid)
			continue;
		end += strspn(end, " 0123456789");
		if (*end == 'y')
			return true;
	}
	return false;
}

/* The GPU is a card too, with no connector. */
static bool
has_connector(const char *number)
{
	char pattern[64];
	glob_t paths;
	bool found;

	snprintf(pattern, sizeof(pattern), "/sys/class/drm/card%.8s-*", number);
	platform_glob(source_sysroot(), pattern, &paths);
	found = paths.gl_pathc > 0;
	globfree(&paths);
	return found;
}

static void
add_claim(struct search *search, const char *node, int64_t claim)
{
	struct screen_owner owner = { .pid = search->process->pid,
				      .claim = claim };
	size_t at = 0;

	while (at < search->count && strcmp(search->owners[at].node, node) != 0)
		at++;
	if (at == MAX_OWNERS || never_draws(owner.pid) ||
	    (at < search->count && search->owners[at].claim >= claim))
		return;
	snprintf(owner.node, sizeof(owner.node), "%s", node);
	search->owners[at] = owner;
	search->count = MAX(search->count, at + 1);
}

/* What follows `prefix` in the path, if that is a number. */
static const char *
number_of(const char *node, const char *prefix)
{
	const size_t length = strlen(prefix);

	return node && node[length] &&
			       !node[length +
				     strspn(node + length, "0123456789")]
		       ? node + length
		       : NULL;
}

/* A program under chroot has a longer path to it. */
static bool
consider_file(const char *path, void *data)
{
	struct search *search = data;
	const struct process *process = search->process;
	const char *card = strstr(path, CARD);
	const char *framebuffer = strstr(path, FRAMEBUFFER);
	const char *number = number_of(card, CARD);

	if (strncmp(path, source_sysroot(), strlen(source_sysroot())) != 0)
		return false;
	if (number && has_connector(number))
		add_claim(search, card,
			  is_master(number, process->pid)
				  ? INT64_MAX
				  : -process_start_ns(process->pid));
	else if (number_of(framebuffer, FRAMEBUFFER))
		add_claim(search, framebuffer,
			  process->pid == search->favourite ? INT64_MAX
							    : process->cpu_ns);
	return false;
}

static void
search_in(struct search *search, const struct processes *processes,
	  bool (*each_file)(pid_t pid, file_visitor visit, void *data))
{
	const bool is_first = processes->window_before_ns == 0;

	for (size_t i = 0; i < processes->count; i++) {
		search->process = &processes->list[i];
		if (search->process->pid != getpid() &&
		    (is_first || search->process->grown_ns > 0))
			each_file(search->process->pid, consider_file, search);
	}
}

size_t
screen_owners_find(const struct processes *processes, pid_t favourite,
		   struct screen_owner owners[MAX_OWNERS])
{
	struct search search = { .owners = owners, .favourite = favourite };

	search_in(&search, processes, process_each_open_file);
	/* Weston maps its framebuffer, and may then close it. */
	if (search.count == 0)
		search_in(&search, processes, process_each_mapped_file);
	return search.count;
}

bool
screen_is_open_in(pid_t pid)
{
	struct screen_owner owners[MAX_OWNERS];
	struct search search = { .owners = owners,
				 .process = &(struct process){ .pid = pid } };

	process_each_open_file(pid, consider_file, &search);
	return search.count > 0;
}
