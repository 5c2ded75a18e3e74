/* SPDX-License-Identifier: MIT */
#include "capture/recorder/thread-state.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/sysfs.h"

/* From the kernel's drm.h and fb.h. */
#define IOCTL_TYPE(request) ((request) >> 8 & 0xff)
#define IOCTL_NUMBER(request) ((request)&0xff)
#define DRM_TYPE 'd'
#define DRM_WAIT_VBLANK 0x3a
#define DRM_FIRST_MODE_CALL 0xa0
#define DRM_SYNCOBJ_WAIT 0xc3
#define DRM_SYNCOBJ_TIMELINE_WAIT 0xca

/* From futex.h. */
#define FUTEX_COMMAND(operation) ((operation)&0x7f)
#define FUTEX_PLAIN_WAIT 0
#define FUTEX_INHERITING_LOCK 6

#define NOT_IN_A_CALL (-1)
#define MAX_POLLED 32U
#define STAT_FIELDS 42

enum call_form {
	PLAIN,
	ON_FILE,   /* the first argument is a descriptor */
	ON_PATH,   /* the first argument is a path */
	AT_PATH,   /* the second is */
	ON_DEVICE, /* ioctl */
	POLLS,
	SELECTS,
	EPOLLS,
	READS, /* as ON_FILE */
	FUTEX,
};

struct call {
	long number;
	const char *name;
	enum vpd_thread_state state;
	enum call_form form;
};

#define CALL(name, state, form)                                                \
	{                                                                      \
		SYS_##name, #name, VPD_THREAD_##state, form                    \
	}

static const struct call calls[] = {
	CALL(read, IO, READS),
	CALL(write, IO, ON_FILE),
	CALL(readv, IO, READS),
	CALL(writev, IO, ON_FILE),
	CALL(pread64, IO, ON_FILE),
	CALL(pwrite64, IO, ON_FILE),
	CALL(preadv, IO, ON_FILE),
	CALL(pwritev, IO, ON_FILE),
	CALL(fsync, IO, ON_FILE),
	CALL(fdatasync, IO, ON_FILE),
	CALL(getdents64, IO, ON_FILE),
	CALL(recvfrom, IO, READS),
	CALL(recvmsg, IO, READS),
	CALL(sendto, IO, ON_FILE),
	CALL(sendmsg, IO, ON_FILE),
	CALL(connect, IO, ON_FILE),
	CALL(openat, IO, AT_PATH),
	CALL(sync, IO, PLAIN),
	CALL(msync, IO, PLAIN),
	CALL(wait4, IO, PLAIN),
	CALL(waitid, IO, PLAIN),
	CALL(ioctl, IO, ON_DEVICE),
	CALL(futex, LOCK, FUTEX),
	CALL(flock, LOCK, ON_FILE),
	CALL(nanosleep, TIMER, PLAIN),
	CALL(ppoll, EVENT_LOOP, POLLS),
	CALL(pselect6, EVENT_LOOP, SELECTS),
	CALL(epoll_pwait, EVENT_LOOP, EPOLLS),
	CALL(accept4, EVENT_LOOP, PLAIN),
	CALL(rt_sigsuspend, EVENT_LOOP, PLAIN),
	CALL(rt_sigtimedwait, EVENT_LOOP, PLAIN),
#ifdef SYS_poll /* the older calls, which arm64 lacks */
	CALL(open, IO, ON_PATH),
	CALL(poll, EVENT_LOOP, POLLS),
	CALL(epoll_wait, EVENT_LOOP, EPOLLS),
	CALL(pause, EVENT_LOOP, PLAIN),
#endif
#ifdef SYS__newselect
	{ SYS__newselect, "select", VPD_THREAD_EVENT_LOOP, SELECTS },
#elif defined(SYS_select)
	CALL(select, EVENT_LOOP, SELECTS),
#endif
#ifdef SYS_clock_nanosleep_time32 /* as musl calls it */
	{ SYS_clock_nanosleep_time32, "clock_nanosleep", VPD_THREAD_TIMER,
	  PLAIN },
#else
	CALL(clock_nanosleep, TIMER, PLAIN),
#endif
#ifdef SYS_recv
	CALL(recv, IO, READS),
	CALL(send, IO, ON_FILE),
#endif
#if __SIZEOF_LONG__ == 4
	/* With 64-bit time. Every 32-bit CPU numbers these alike. */
	{ 407, "clock_nanosleep", VPD_THREAD_TIMER, PLAIN },
	{ 413, "pselect6", VPD_THREAD_EVENT_LOOP, SELECTS },
	{ 414, "ppoll", VPD_THREAD_EVENT_LOOP, POLLS },
	{ 422, "futex", VPD_THREAD_LOCK, FUTEX },
#endif
	{ 441, "epoll_pwait2", VPD_THREAD_EVENT_LOOP, EPOLLS },
};

struct pattern {
	const char *text;
	enum vpd_thread_state state;
};

/* Files on which a wait is not I/O. */
static const struct pattern special_files[] = {
	{ "/dev/dri/", VPD_THREAD_DISPLAY },
	{ "/dev/fb", VPD_THREAD_DISPLAY },
	{ "/dev/galcore", VPD_THREAD_GPU },
	{ "anon_inode:sync_f", VPD_THREAD_GPU },
	{ "anon_inode:[pidfd]", VPD_THREAD_IO },
	{ "anon_inode:", VPD_THREAD_EVENT_LOOP },
	{ "/dev/input/", VPD_THREAD_EVENT_LOOP },
};

/* The first that the function's name holds decides. */
static const struct pattern kernel_functions[] = {
	{ "futex", VPD_THREAD_LOCK },
	{ "nanosleep", VPD_THREAD_TIMER },
	{ "timerfd", VPD_THREAD_EVENT_LOOP },
	{ "poll", VPD_THREAD_EVENT_LOOP },
	{ "do_select", VPD_THREAD_EVENT_LOOP },
	{ "eventfd", VPD_THREAD_EVENT_LOOP },
	{ "evdev", VPD_THREAD_EVENT_LOOP },
	{ "vblank", VPD_THREAD_DISPLAY },
	{ "drm_read", VPD_THREAD_DISPLAY },
	{ "mxcfb", VPD_THREAD_DISPLAY },
	{ "etnaviv", VPD_THREAD_GPU },
	{ "gckOS", VPD_THREAD_GPU },
	{ "dma_fence", VPD_THREAD_GPU },
	{ "pipe_", VPD_THREAD_IO },
	{ "on_page", VPD_THREAD_IO },
	{ "folio_wait", VPD_THREAD_IO },
	{ "io_schedule", VPD_THREAD_IO },
	{ "jbd2", VPD_THREAD_IO },
	{ "mmc_", VPD_THREAD_IO },
	{ "unix_stream", VPD_THREAD_IO },
	{ "sk_wait", VPD_THREAD_IO },
};

struct task {
	pid_t pid;
	pid_t tid;
	long number;
	unsigned long long arguments[6];
	unsigned long long stack;
};

enum vpd_thread_state
thread_state_from_wchan(const char *function)
{
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_functions); i++) {
		if (strstr(function, kernel_functions[i].text))
			return kernel_functions[i].state;
	}
	return VPD_THREAD_UNKNOWN;
}

static enum vpd_thread_state
state_on_file(const char *file, enum vpd_thread_state usual)
{
	for (size_t i = 0; i < ARRAY_LENGTH(special_files); i++) {
		const char *prefix = special_files[i].text;

		if (strncmp(file, prefix, strlen(prefix)) == 0)
			return special_files[i].state;
	}
	return usual;
}

static void
name_descriptor(const struct task *task, int fd, char *file, size_t size)
{
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/fd/%d", (int)task->pid,
		 (int)task->tid, fd);
	length = readlink(path, file, size - 1);
	file[MAX(length, 0)] = '\0';
}

static bool
read_memory(const struct task *task, unsigned long long address, void *bytes,
	    size_t size)
{
	const int fd = sysfs_open("/proc/%d/mem", (int)task->tid);
	bool was_read;

	if (fd < 0)
		return false;
	was_read = pread(fd, bytes, size, (off_t)address) > 0;
	close(fd);
	return was_read;
}

static enum vpd_thread_state
state_in_ioctl(unsigned long long request, const char *file)
{
	const unsigned long long number = IOCTL_NUMBER(request);

	if (IOCTL_TYPE(request) != DRM_TYPE || !strstr(file, "/dri/"))
		return state_on_file(file, VPD_THREAD_IO);
	if (number == DRM_SYNCOBJ_WAIT || number == DRM_SYNCOBJ_TIMELINE_WAIT)
		return VPD_THREAD_GPU;
	return number == DRM_WAIT_VBLANK || number >= DRM_FIRST_MODE_CALL
		       ? VPD_THREAD_DISPLAY
		       : VPD_THREAD_GPU;
}

static void
add_descriptor(struct thread_state *state, const struct task *task, int fd,
	       char *file, size_t size)
{
	struct wait_site *site = &state->site;

	if (fd < 0)
		return;
	name_descriptor(task, fd, file, size);
	site->object |= UINT64_C(1) << fd % 64;
	site->descriptors++;
	if (strncmp(file, "socket:", 7) == 0)
		site->sources |= WAIT_ON_SOCKET;
	else if (state_on_file(file, VPD_THREAD_IO) != VPD_THREAD_IO ||
		 (fd == STDIN_FILENO && strncmp(file, "/dev/", 5) == 0))
		site->sources |= WAIT_ON_EVENTS;
	else
		site->sources |= WAIT_ON_FILE;
}

static void
add_polled(struct thread_state *state, const struct task *task, char *file,
	   size_t size)
{
	const size_t count = (size_t)MIN(task->arguments[1], MAX_POLLED);
	struct pollfd polled[MAX_POLLED] = { { 0 } };

	if (count > 0 && !read_memory(task, task->arguments[0], polled,
				      count * sizeof(*polled))) {
		state->site.sources = WAIT_ON_EVENTS;
		return;
	}
	for (size_t i = 0; i < count; i++)
		add_descriptor(state, task, polled[i].fd, file, size);
}

static void
add_selected(struct thread_state *state, const struct task *task, char *file,
	     size_t size)
{
	const int count = (int)MIN(task->arguments[0], FD_SETSIZE);
	const unsigned long long address =
		task->arguments[task->arguments[1] ? 1 : 2];
	fd_set set;

	FD_ZERO(&set);
	if (count > 0 && address &&
	    !read_memory(task, address, &set, sizeof(set)))
		state->site.sources = WAIT_ON_EVENTS;
	for (int fd = 0; fd < count && state->site.descriptors < MAX_POLLED;
	     fd++) {
		if (FD_ISSET(fd, &set))
			add_descriptor(state, task, fd, file, size);
	}
}

/* A poll of nothing is a sleep, and a poll of one device waits for that. */
static void
settle_poll(struct thread_state *state, char *file)
{
	if (state->site.descriptors > 1)
		file[0] = '\0';
	else if (state->site.descriptors == 1)
		state->state = state_on_file(file, VPD_THREAD_EVENT_LOOP);
	else if (state->site.sources == 0)
		state->state = VPD_THREAD_TIMER;
}

/* The value that it waits on tells: each C library marks a contended one. */
static bool
is_mutex(const struct task *task)
{
	const unsigned long long command = FUTEX_COMMAND(task->arguments[1]);
	const uint32_t value = (uint32_t)task->arguments[2];

	if (command != FUTEX_PLAIN_WAIT)
		return command == FUTEX_INHERITING_LOCK;
#ifdef __GLIBC__
	return value == 2;
#else
	return value >> 31 && value != UINT32_MAX;
#endif
}

static bool
is_stream(const char *file)
{
	return file[0] != '/' || strncmp(file, "/dev/", 5) == 0;
}

static void
settle_form(struct thread_state *state)
{
	if (state->state == VPD_THREAD_EVENT_LOOP)
		state->site.form = WAIT_POLL;
	else if (state->state == VPD_THREAD_TIMER)
		state->site.form = WAIT_SLEEP;
}

static void
describe_call(struct thread_state *state, const struct task *task,
	      const struct call *call)
{
	const int fd = (int)task->arguments[0];
	char file[100] = "";

	state->state = call->state;
	switch (call->form) {
	case READS:
	case ON_FILE:
		add_descriptor(state, task, fd, file, sizeof(file));
		state->state = state_on_file(file, call->state);
		if (call->form == READS && is_stream(file))
			state->site.form = WAIT_READ;
		break;
	case ON_DEVICE:
		add_descriptor(state, task, fd, file, sizeof(file));
		state->state = state_in_ioctl(task->arguments[1], file);
		state->site.form = WAIT_READ;
		break;
	case ON_PATH:
	case AT_PATH:
		read_memory(task, task->arguments[call->form == AT_PATH], file,
			    sizeof(file) - 1);
		break;
	case POLLS:
		add_polled(state, task, file, sizeof(file));
		settle_poll(state, file);
		break;
	case SELECTS:
		add_selected(state, task, file, sizeof(file));
		settle_poll(state, file);
		break;
	case EPOLLS:
		state->site.object = UINT64_C(1) << (unsigned int)fd % 64;
		state->site.sources = WAIT_ON_EPOLL;
		break;
	case FUTEX:
		state->site.object = task->arguments[0];
		state->site.form = is_mutex(task) ? WAIT_PLAIN : WAIT_CONDITION;
		break;
	case PLAIN:
		state->site.sources = WAIT_ON_EVENTS;
		break;
	}
	snprintf(state->detail, sizeof(state->detail), "%s%s%s", call->name,
		 file[0] ? " " : "", file);
}

/* False if the text says "running". */
static bool
parse_call(const char *text, struct task *task)
{
	char *end;

	task->number = strtol(text, &end, 10);
	if (end == text)
		return false;
	for (size_t i = 0;
	     task->number != NOT_IN_A_CALL && i < ARRAY_LENGTH(task->arguments);
	     i++)
		task->arguments[i] = strtoull(end, &end, 16);
	task->stack = strtoull(end, &end, 16);
	return true;
}

/* A condition variable takes turns between two words. */
static uint64_t
hash_call(const struct task *task)
{
	return (task->stack * 31 + task->arguments[0] / 16) * 1021 +
	       (uint64_t)task->number + 2;
}

/* Whether the syscall file told enough. */
static bool
read_call(struct thread_state *state, struct task *task, bool uninterruptible)
{
	char text[256];

	if (!sysfs_read(text, sizeof(text), "/proc/%d/task/%d/syscall",
			(int)task->pid, (int)task->tid)) {
		state->call_is_hidden = errno == EACCES || errno == EPERM;
		return false;
	}
	if (!parse_call(text, task)) {
		/* It has woken since. */
		state->state = VPD_THREAD_RUNNING;
		return true;
	}
	state->site.stack = task->stack;
	state->call_hash = hash_call(task);
	if (task->number == NOT_IN_A_CALL && uninterruptible) {
		state->state = VPD_THREAD_PAGE_FAULT;
		return true;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		if (calls[i].number == task->number) {
			describe_call(state, task, &calls[i]);
			return true;
		}
	}
	return false;
}

static void
read_wchan(struct thread_state *state, const struct task *task,
	   bool uninterruptible)
{
	if (!sysfs_read(state->detail, sizeof(state->detail),
			"/proc/%d/task/%d/wchan", (int)task->pid,
			(int)task->tid) ||
	    strcmp(state->detail, "0") == 0)
		state->detail[0] = '\0';
	state->state = thread_state_from_wchan(state->detail);
	state->site.sources = strstr(state->detail, "ep_poll") ||
					      strstr(state->detail, "epoll")
				      ? WAIT_ON_EPOLL
				      : WAIT_ON_EVENTS;
	if (state->state == VPD_THREAD_LOCK)
		state->site.form = WAIT_CONDITION;
	else if (state->state == VPD_THREAD_UNKNOWN && uninterruptible)
		state->state = VPD_THREAD_IO;
}

void
thread_state_read(struct thread_state *state, pid_t pid, pid_t tid, char letter)
{
	struct task task = { .pid = pid, .tid = tid };

	*state = (struct thread_state){ .state = VPD_THREAD_UNKNOWN };
	if (letter == 'R')
		state->state = VPD_THREAD_RUNNING;
	else if (letter == 'T' || letter == 't')
		state->state = VPD_THREAD_STOPPED;
	else if (!read_call(state, &task, letter == 'D'))
		read_wchan(state, &task, letter == 'D');
	settle_form(state);
}

bool
thread_state_glance(struct thread_state *state, int syscall_fd,
		    const struct thread_state *known)
{
	struct task task = { 0 };
	char text[256];

	if (syscall_fd < 0 || !sysfs_reread(syscall_fd, text, sizeof(text)))
		return false;
	if (!parse_call(text, &task))
		*state = (struct thread_state){ .state = VPD_THREAD_RUNNING };
	else if (hash_call(&task) == known->call_hash)
		*state = *known;
	else
		return false;
	return true;
}

bool
thread_stat_read(struct thread_stat *stat, pid_t pid, pid_t tid)
{
	const int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	/* Numbered as in proc(5). */
	int64_t fields[STAT_FIELDS] = { 0 };
	char text[1024];
	const char *name;
	char *end;

	if (!sysfs_read(text, sizeof(text), "/proc/%d/task/%d/stat", (int)pid,
			(int)tid))
		return false;
	name = strchr(text, '(');
	end = strrchr(text, ')');
	if (!name || !end || end < name || end[1] != ' ' || !end[2])
		return false;
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(end - name - 1),
		 name + 1);
	stat->letter = end[2];
	end += 3;
	for (size_t i = 4; i < STAT_FIELDS; i++)
		fields[i] = strtoll(end, &end, 10);
	stat->parent = (pid_t)fields[4];
	stat->cpu_ns = (fields[14] + fields[15]) * tick_ns;
	stat->nice = fields[41] == SCHED_IDLE ? 20 : (int32_t)fields[19];
	return stat->letter != 'Z' && stat->letter != 'X';
}
