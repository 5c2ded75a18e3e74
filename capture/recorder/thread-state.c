/* SPDX-License-Identifier: MIT */
#include "capture/recorder/thread-state.h"

#include <errno.h>
#include <poll.h>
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

#define NOT_IN_A_CALL (-1)

enum call_form {
	PLAIN,
	ON_FILE,   /* the first argument is a descriptor */
	ON_PATH,   /* the first argument is a path */
	AT_PATH,   /* the second is */
	ON_DEVICE, /* ioctl */
	POLLS,
	SELECTS,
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
	CALL(read, IO, ON_FILE),
	CALL(write, IO, ON_FILE),
	CALL(readv, IO, ON_FILE),
	CALL(writev, IO, ON_FILE),
	CALL(pread64, IO, ON_FILE),
	CALL(pwrite64, IO, ON_FILE),
	CALL(preadv, IO, ON_FILE),
	CALL(pwritev, IO, ON_FILE),
	CALL(fsync, IO, ON_FILE),
	CALL(fdatasync, IO, ON_FILE),
	CALL(getdents64, IO, ON_FILE),
	CALL(recvfrom, IO, ON_FILE),
	CALL(recvmsg, IO, ON_FILE),
	CALL(sendto, IO, ON_FILE),
	CALL(sendmsg, IO, ON_FILE),
	CALL(connect, IO, ON_FILE),
	CALL(openat, IO, AT_PATH),
	CALL(sync, IO, PLAIN),
	CALL(msync, IO, PLAIN),
	CALL(wait4, IO, PLAIN),
	CALL(waitid, IO, PLAIN),
	CALL(ioctl, IO, ON_DEVICE),
	CALL(futex, LOCK, PLAIN),
	CALL(flock, LOCK, ON_FILE),
	CALL(nanosleep, TIMER, PLAIN),
	CALL(ppoll, EVENT_LOOP, POLLS),
	CALL(pselect6, EVENT_LOOP, SELECTS),
	CALL(epoll_pwait, EVENT_LOOP, PLAIN),
	CALL(accept4, EVENT_LOOP, PLAIN),
	CALL(rt_sigsuspend, EVENT_LOOP, PLAIN),
	CALL(rt_sigtimedwait, EVENT_LOOP, PLAIN),
#ifdef SYS_poll /* the older calls, which arm64 lacks */
	CALL(open, IO, ON_PATH),
	CALL(poll, EVENT_LOOP, POLLS),
	CALL(epoll_wait, EVENT_LOOP, PLAIN),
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
	CALL(recv, IO, ON_FILE),
	CALL(send, IO, ON_FILE),
#endif
#if __SIZEOF_LONG__ == 4
	/* With 64-bit time. Every 32-bit CPU numbers these alike. */
	{ 407, "clock_nanosleep", VPD_THREAD_TIMER, PLAIN },
	{ 413, "pselect6", VPD_THREAD_EVENT_LOOP, SELECTS },
	{ 414, "ppoll", VPD_THREAD_EVENT_LOOP, POLLS },
	{ 422, "futex", VPD_THREAD_LOCK, PLAIN },
#endif
	{ 441, "epoll_pwait2", VPD_THREAD_EVENT_LOOP, PLAIN },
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
	{ "anon_inode:[timerfd]", VPD_THREAD_TIMER },
	{ "anon_inode:", VPD_THREAD_EVENT_LOOP },
	{ "/dev/input/", VPD_THREAD_EVENT_LOOP },
};

/* The first that the function's name holds decides. */
static const struct pattern kernel_functions[] = {
	{ "futex", VPD_THREAD_LOCK },
	{ "nanosleep", VPD_THREAD_TIMER },
	{ "timerfd", VPD_THREAD_TIMER },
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
	unsigned long long arguments[2];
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

/* A poll of nothing is a sleep, and a poll of one device waits for that. */
static enum vpd_thread_state
state_in_poll(const struct task *task, char *file, size_t size)
{
	struct pollfd polled = { .fd = -1 };

	if (task->arguments[1] == 0)
		return VPD_THREAD_TIMER;
	if (task->arguments[1] == 1 &&
	    read_memory(task, task->arguments[0], &polled, sizeof(polled)))
		name_descriptor(task, polled.fd, file, size);
	return state_on_file(file, VPD_THREAD_EVENT_LOOP);
}

static void
describe_call(struct thread_state *state, const struct task *task,
	      const struct call *call)
{
	char file[100] = "";

	state->state = call->state;
	switch (call->form) {
	case ON_FILE:
		name_descriptor(task, (int)task->arguments[0], file,
				sizeof(file));
		state->state = state_on_file(file, call->state);
		break;
	case ON_DEVICE:
		name_descriptor(task, (int)task->arguments[0], file,
				sizeof(file));
		state->state = state_in_ioctl(task->arguments[1], file);
		break;
	case ON_PATH:
	case AT_PATH:
		read_memory(task, task->arguments[call->form == AT_PATH], file,
			    sizeof(file) - 1);
		break;
	case POLLS:
		state->state = state_in_poll(task, file, sizeof(file));
		break;
	case SELECTS:
		if (task->arguments[0] == 0)
			state->state = VPD_THREAD_TIMER;
		break;
	case PLAIN:
		break;
	}
	snprintf(state->detail, sizeof(state->detail), "%s%s%s", call->name,
		 file[0] ? " " : "", file);
}

/* Whether the syscall file told enough. */
static bool
read_call(struct thread_state *state, struct task *task, bool uninterruptible)
{
	char text[256];
	char *end;
	long number;

	if (!sysfs_read(text, sizeof(text), "/proc/%d/task/%d/syscall",
			(int)task->pid, (int)task->tid)) {
		state->call_is_hidden = errno == EACCES || errno == EPERM;
		return false;
	}
	number = strtol(text, &end, 10);
	if (end == text) {
		/* It says "running": the thread has woken since. */
		state->state = VPD_THREAD_RUNNING;
		return true;
	}
	if (number == NOT_IN_A_CALL && uninterruptible) {
		state->state = VPD_THREAD_PAGE_FAULT;
		return true;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(task->arguments); i++)
		task->arguments[i] = strtoull(end, &end, 16);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		if (calls[i].number == number) {
			describe_call(state, task, &calls[i]);
			return true;
		}
	}
	return false;
}

static void
read_sleep(struct thread_state *state, pid_t pid, pid_t tid,
	   bool uninterruptible)
{
	struct task task = { .pid = pid, .tid = tid };

	if (read_call(state, &task, uninterruptible))
		return;
	if (!sysfs_read(state->detail, sizeof(state->detail),
			"/proc/%d/task/%d/wchan", (int)pid, (int)tid) ||
	    strcmp(state->detail, "0") == 0)
		state->detail[0] = '\0';
	state->state = thread_state_from_wchan(state->detail);
}

bool
thread_state_read(struct thread_state *state, pid_t pid, pid_t tid, int stat_fd,
		  bool has_not_run)
{
	/* Short, so that the last bracket in it is the one after the name. */
	char stat[64];
	const char *name, *name_end;
	char letter;

	if (!sysfs_reread(stat_fd, stat, sizeof(stat)))
		return false;
	name = strchr(stat, '(');
	name_end = strrchr(stat, ')');
	if (!name || !name_end || name_end < name || name_end[1] != ' ')
		return false;
	letter = name_end[2];
	if (has_not_run && (letter == 'S' || letter == 'D'))
		return true;
	*state = (struct thread_state){ .state = VPD_THREAD_UNKNOWN };
	snprintf(state->name, sizeof(state->name), "%.*s",
		 (int)(name_end - name - 1), name + 1);

	if (letter == 'R')
		state->state = VPD_THREAD_RUNNING;
	else if (letter == 'T' || letter == 't')
		state->state = VPD_THREAD_STOPPED;
	else if (letter == 'Z' || letter == 'X')
		return false;
	else
		read_sleep(state, pid, tid, letter == 'D');
	return true;
}
