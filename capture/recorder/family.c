/* SPDX-License-Identifier: MIT */
#include "capture/recorder/family.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/inspect.h"
#include "capture/recorder/sandbox.h"
#include "capture/ring.h"
#include "capture/screen/owner.h"
#include "capture/sysfs.h"
#include "vpd/alloc.h"

/* A new process may enter its sandbox a moment after it started. */
#define LOOKS_AFTER_A_START 2
#define KNOWN_NETWORKS 64U
#define INTERVAL_NS NS_PER_S
#define EAGER_INTERVAL_NS (200 * NS_PER_MS) /* until the first frame */

#define FROM_THE_SCREEN                                                        \
	"'vivscope record --pid PID' takes its frames from the screen"

/* In rising order of how sure it is to be the reason. */
enum reason {
	REASON_NONE,
	REASON_STATIC,
	REASON_X11_WITHOUT_GL,
	REASON_JOINED_LATE,
	REASON_STATIC_CLIENT,
	REASON_SANDBOX_LACKS_HOOK,
	REASON_SANDBOX_IS_SHUT,
	REASON_PRELOAD_CLEARED,
	REASON_PRELOAD_REFUSED,
	REASON_STATIC_OWNER,
	REASON_UNSEEN_CALLS,
};

struct family {
	pid_t root;
	struct processes processes;
	long newest_pid;
	int looks_left;
	ino_t networks[KNOWN_NETWORKS]; /* that were tried, in a ring */
	size_t network_count;
	ino_t shut_network; /* the last in which there was no listening */
	bool hidden_one_noted;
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

/* To be freed. */
static char *
explain(enum reason reason, pid_t pid)
{
	static const char *const texts[] = {
		[REASON_STATIC] =
			"is linked statically, so it cannot load the hook, and had no display open",
		[REASON_STATIC_CLIENT] =
			"is linked statically, so it cannot load the hook. If it is a Wayland client, record its compositor: 'vivscope record -- weston'",
		[REASON_X11_WITHOUT_GL] =
			"is an X11 client with no GL, and the hook sees only GLX and EGL swaps there. Use its OpenGL renderer, if it has one",
		[REASON_JOINED_LATE] =
			"runs in a sandbox with a network of its own, and showed no picture after the second that it may take to join. With --listen /etc/vivscope.socket it is recorded from its start",
		[REASON_SANDBOX_LACKS_HOOK] =
			("runs in a sandbox that does not hold the hook. Copy " HOOK_NAME
			 " to /usr/lib, and record with VIVSCOPE_HOOK=/usr/lib/" HOOK_NAME),
		[REASON_SANDBOX_IS_SHUT] =
			"runs in a sandbox that the recorder may not listen in. Record as root, or with --listen /etc/vivscope.socket",
		[REASON_PRELOAD_CLEARED] =
			("was started without the hook in LD_PRELOAD. Have what starts it pass on LD_PRELOAD and " RING_ENV_RECORDER
			 "; or, while it runs, " FROM_THE_SCREEN),
		[REASON_PRELOAD_REFUSED] =
			("did not load the hook: it is setuid, or built for another CPU. While it runs, " FROM_THE_SCREEN),
		[REASON_STATIC_OWNER] =
			("is linked statically, so it cannot load the hook. While it runs, " FROM_THE_SCREEN),
		[REASON_UNSEEN_CALLS] =
			("has the display open, and the hook saw no pan or flip. If it makes them by raw system calls, " FROM_THE_SCREEN
			 ". If it draws into the buffer that is shown, give it a second one"),
	};
	char name[17] = "?";

	sysfs_read(name, sizeof(name), "/proc/%d/comm", (int)pid);
	return xasprintf("%s %s", name, texts[reason]);
}

static void
add_reason(struct family *family, enum reason reason, pid_t pid)
{
	if (reason <= family->reason)
		return;
	free(family->explanation);
	family->reason = reason;
	family->explanation = explain(reason, pid);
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
	if (fd < 0 || !listener_add_socket(listener, fd)) {
		family->shut_network = network;
		add_reason(family, REASON_SANDBOX_IS_SHUT, pid);
	}
}

static bool
can_draw(pid_t pid)
{
	return process_maps(pid, "/libEGL") || process_maps(pid, "/libGL") ||
	       process_maps(pid, "/libwayland-client.");
}

static bool
holds_variable(pid_t pid, const char *name, const char *part)
{
	char *value = process_variable(pid, name);
	const bool is_there = value && strstr(value, part);

	free(value);
	return is_there;
}

/* musl is its own loader, and may be mapped under either name. */
static bool
is_static(pid_t pid)
{
	return process_maps(pid, "/") && !process_maps(pid, "/ld-") &&
	       !process_maps(pid, "/libc.");
}

static enum reason
reason_with_hook(pid_t pid, bool joins_late)
{
	if (screen_is_open_in(pid))
		return REASON_UNSEEN_CALLS;
	if (can_draw(pid))
		return joins_late ? REASON_JOINED_LATE : REASON_NONE;
	return process_maps(pid, "/libxcb.") &&
			       holds_variable(pid, "DISPLAY", "")
		       ? REASON_X11_WITHOUT_GL
		       : REASON_NONE;
}

/* A helper that never draws is no reason. */
static enum reason
reason_without_hook(pid_t pid)
{
	const bool owns_screen = screen_is_open_in(pid);

	if (is_static(pid) && owns_screen)
		return REASON_STATIC_OWNER;
	if (is_static(pid))
		return process_maps(pid, "/memfd:") ||
				       process_maps(pid, "/dev/shm/")
			       ? REASON_STATIC_CLIENT
			       : REASON_STATIC;
	if (!owns_screen && !can_draw(pid))
		return REASON_NONE;
	/* A hook with a space in its path is named by a descriptor. */
	if (!holds_variable(pid, "LD_PRELOAD", HOOK_NAME) &&
	    !holds_variable(pid, "LD_PRELOAD", "/proc/"))
		return REASON_PRELOAD_CLEARED;
	return sandbox_is_apart(pid, "mnt") ? REASON_SANDBOX_LACKS_HOOK
					    : REASON_PRELOAD_REFUSED;
}

static bool
is_recorded(const struct collector *collector, pid_t pid)
{
	for (size_t i = 0; i < collector->process_count; i++) {
		if (collector->processes[i]->pid == pid)
			return true;
	}
	return false;
}

/*
 * A browser's window is at rest while its sandboxed page is frozen, so the
 * frames that are seen must not pass for all of them.
 */
static void
note_if_hidden(struct family *family, const struct collector *collector,
	       pid_t pid, int64_t now_ns)
{
	enum reason reason = REASON_NONE;
	char *why;

	if (family->hidden_one_noted || is_recorded(collector, pid) ||
	    !sandbox_is_apart(pid, "mnt") || !can_draw(pid))
		return;
	if (!process_maps(pid, "/" HOOK_NAME))
		reason = reason_without_hook(pid);
	else if (family->shut_network != 0 &&
		 family->shut_network == sandbox_namespace(pid, "net"))
		reason = REASON_SANDBOX_IS_SHUT;
	if (reason == REASON_NONE)
		return;
	why = explain(reason, pid);
	batch_note_loss(collector->batch, now_ns,
			"A process that can draw is not recorded: %s.", why);
	free(why);
	family->hidden_one_noted = true;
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
family_look(struct family *family, struct listener *listener,
	    const struct collector *collector, bool lacks_frames,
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
		bool is_apart;

		if ((process->grown_ns == 0 && process->grown_before_ns == 0 &&
		     family->processes.window_before_ns != 0) ||
		    !is_member(family, pid))
			continue;
		is_apart = listener->name[0] != '/' &&
			   sandbox_is_apart(pid, "net");
		if (is_apart)
			listen_beside(family, listener, pid);
		if (lacks_frames)
			add_reason(family,
				   process_maps(pid, "/" HOOK_NAME)
					   ? reason_with_hook(pid, is_apart)
					   : reason_without_hook(pid),
				   pid);
		/* By its second look, a recorded compositor has seen it draw.
		 */
		else if (process->grown_before_ns > 0 &&
			 collector->frames_seen > 0 && pid != family->root)
			note_if_hidden(family, collector, pid, now_ns);
	}
}

const char *
family_explain(const struct family *family, bool any_has_hook)
{
	/* A static shell or sleep may just have run beside that one. */
	if (family->reason == REASON_STATIC && any_has_hook)
		return NULL;
	return family->explanation;
}

bool
family_blames_calls(const struct family *family)
{
	return family->reason == REASON_UNSEEN_CALLS ||
	       family->reason == REASON_JOINED_LATE ||
	       family->reason == REASON_X11_WITHOUT_GL;
}
