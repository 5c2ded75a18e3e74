/* SPDX-License-Identifier: MIT */
#include "capture/recorder/family.h"

#include <stdlib.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/inspect.h"
#include "capture/recorder/sandbox.h"
#include "capture/screen/owner.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

/* A new process may enter its sandbox a moment after it started. */
#define LOOKS_AFTER_A_START 2
#define KNOWN_NETWORKS 64U
#define INTERVAL_NS NS_PER_S
#define EAGER_INTERVAL_NS (200 * NS_PER_MS) /* until the first frame */

/* In rising order of how sure it is to be the reason. */
enum reason {
	REASON_NONE,
	REASON_SANDBOX_LACKS_HOOK,
	REASON_STATIC,
	REASON_SANDBOX_IS_SHUT,
	REASON_OWNER_LACKS_HOOK,
	REASON_UNSEEN_CALLS,
};

struct family {
	pid_t root;
	struct processes processes;
	long newest_pid;
	int looks_left;
	ino_t networks[KNOWN_NETWORKS]; /* that were tried, in a ring */
	size_t network_count;
	enum reason reason;
	char *explanation;
};

struct family *
family_create(pid_t root)
{
	struct family *family = xcalloc(1, sizeof(*family));

	family->root = root;
	return family;
}

void
family_destroy(struct family *family)
{
	processes_finish(&family->processes);
	free(family->explanation);
	free(family);
}

static void
add_reason(struct family *family, enum reason reason, pid_t pid)
{
	static const char *const texts[] = {
		[REASON_SANDBOX_LACKS_HOOK] =
			("runs in a sandbox that does not hold the hook. Copy " HOOK_NAME
			 " to /usr/lib, and record with VIVSCOPE_HOOK=/usr/lib/" HOOK_NAME),
		[REASON_STATIC] =
			"is linked statically, so it cannot load the hook",
		[REASON_SANDBOX_IS_SHUT] =
			"runs in a sandbox that the recorder may not listen in. Record as root, or with --listen /etc/vivscope.socket",
		[REASON_OWNER_LACKS_HOOK] =
			"has the display open and no hook: it is setuid, or LD_PRELOAD was cleared",
		[REASON_UNSEEN_CALLS] =
			"has the display open, and made no call that the hook sees: it flips by raw system calls, or draws into the buffer that is shown",
	};
	const bool is_sandbox = reason == REASON_SANDBOX_LACKS_HOOK ||
				reason == REASON_SANDBOX_IS_SHUT;
	char name[17] = "?";

	if (reason <= family->reason)
		return;
	sysfs_read(name, sizeof(name), "/proc/%d/comm", (int)pid);
	free(family->explanation);
	family->reason = reason;
	family->explanation = xasprintf(
		"%s %s%s", name, texts[reason],
		is_sandbox
			? ""
			: ". While it runs, 'vivscope record --pid PID' takes its frames from the screen");
}

static void
listen_beside(struct family *family, struct listener *listener, pid_t pid)
{
	const ino_t network = sandbox_namespace(pid, "net");
	int fd;

	for (size_t i = 0; i < MIN(family->network_count, KNOWN_NETWORKS);
	     i++) {
		if (family->networks[i] == network)
			return;
	}
	family->networks[family->network_count++ % KNOWN_NETWORKS] = network;
	fd = sandbox_make_socket(pid);
	if (fd < 0 || !listener_add_socket(listener, fd))
		add_reason(family, REASON_SANDBOX_IS_SHUT, pid);
}

/* musl is its own loader, and may be mapped under either name. */
static void
find_reason(struct family *family, pid_t pid)
{
	if (process_maps(pid, "/" HOOK_NAME)) {
		if (screen_is_open_in(pid))
			add_reason(family, REASON_UNSEEN_CALLS, pid);
	} else if (!process_maps(pid, "/ld-")) {
		if (process_maps(pid, "/") && !process_maps(pid, "/libc."))
			add_reason(family, REASON_STATIC, pid);
	} else if (screen_is_open_in(pid)) {
		add_reason(family, REASON_OWNER_LACKS_HOOK, pid);
	} else if (sandbox_is_apart(pid, "mnt")) {
		add_reason(family, REASON_SANDBOX_LACKS_HOOK, pid);
	}
}

/* The last field of loadavg is the newest process or thread. */
static bool
has_news(struct family *family)
{
	char text[128];
	const char *field = sysfs_read(text, sizeof(text), "/proc/loadavg")
				    ? strrchr(text, ' ')
				    : NULL;
	const long newest_pid = field ? strtol(field, NULL, 10) : 0;

	if (newest_pid != family->newest_pid)
		family->looks_left = LOOKS_AFTER_A_START;
	family->newest_pid = newest_pid;
	return family->looks_left > 0 && family->looks_left-- > 0;
}

static bool
is_member(struct family *family, pid_t pid)
{
	for (size_t i = 0;
	     pid > 0 && pid != family->root && i < family->processes.count; i++)
		pid = processes_parent(&family->processes, pid);
	return pid == family->root;
}

void
family_look(struct family *family, struct listener *listener, bool lacks_frames,
	    int64_t now_ns)
{
	if (family->root == 0 ||
	    now_ns - family->processes.scanned_ns <
		    (lacks_frames ? EAGER_INTERVAL_NS : INTERVAL_NS) ||
	    (!has_news(family) && !lacks_frames))
		return;
	processes_scan(&family->processes, now_ns);
	for (size_t i = 0; i < family->processes.count; i++) {
		const struct process *process = &family->processes.list[i];
		const pid_t pid = process->pid;

		if ((process->grown_ns == 0 && process->grown_before_ns == 0 &&
		     family->processes.window_before_ns != 0) ||
		    !is_member(family, pid))
			continue;
		if (listener->name[0] != '/' && sandbox_is_apart(pid, "net"))
			listen_beside(family, listener, pid);
		if (lacks_frames)
			find_reason(family, pid);
	}
}

const char *
family_explain(const struct family *family)
{
	return family->explanation;
}
