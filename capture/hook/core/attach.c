/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"

#define MEMFD_CLOSE_ON_EXEC 1U
/* A value of RLIMIT_LOCKS, which Linux has not enforced since 2.4.25. */
#define BARRED_MARK 0x76730000U

static struct sockaddr_un recorder_address;
static socklen_t recorder_address_size;
static struct ring_greeting greeting;
static _Atomic pid_t recorder_pid;

static bool
send_greeting(int fd, int ring_fd, uint32_t capacity)
{
	struct ring_greeting own = greeting;
	struct iovec part = { &own, sizeof(own) };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { { 0 } };

	own.capacity = capacity;
	own.tid = (uint32_t)syscall(SYS_gettid);
	if (ring_fd >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		memcpy(control.bytes + CMSG_LEN(0), &ring_fd, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL) == (ssize_t)sizeof(own);
}

/*
 * Returns the socket, or -1. It is closed at once, since a host may close or
 * reuse any descriptor. Whoever takes the name first must not get another
 * user's shaders.
 */
static int
call_recorder(pid_t *pid)
{
	const int fd = socket(AF_UNIX,
			      SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return -1;
	if (connect(fd, (const struct sockaddr *)&recorder_address,
		    recorder_address_size) == 0) {
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
		*pid = peer.pid;
		if (greeting.token != 0 || peer.uid == 0 ||
		    peer.uid == geteuid())
			return fd;
		errno = ECONNREFUSED;
	}
	close(fd);
	return -1;
}

static bool
greet(int ring_fd, uint32_t capacity)
{
	pid_t pid = 0;
	const int fd = call_recorder(&pid);
	bool sent;

	if (fd < 0)
		return false;
	if (recorder_pid == 0)
		recorder_pid = pid;
	sent = send_greeting(fd, ring_fd, capacity);
	close(fd);
	return sent;
}

/* EAGAIN: a recorder is there, and has not kept up. */
bool
attach_greet(void)
{
	return greet(-1, greeting.capacity) || errno == EAGAIN;
}

bool
attach_recorder_is_gone(void)
{
	pid_t pid = 0;
	const int fd = call_recorder(&pid);

	if (fd < 0)
		return errno == ECONNREFUSED || errno == ENOENT;
	close(fd);
	return recorder_pid != 0 && pid != recorder_pid;
}

/* The token vouches for the recorder that gave it, and for no later one. */
void
attach_forget_recorder(void)
{
	greeting.token = 0;
	recorder_pid = 0;
}

static uint64_t
number_from_environment(const char *name)
{
	const char *text = getenv(name);
	uint64_t number = 0;

	for (; text && *text >= '0' && *text <= '9'; text++)
		number = number * 10 + (uint64_t)(*text - '0');
	return number;
}

static uint32_t
wanted_capacity(void)
{
	const uint64_t bytes = number_from_environment(RING_ENV_KIB) << 10;
	uint32_t capacity = RING_MIN_BYTES;

	if (bytes == 0)
		return RING_DEFAULT_BYTES;
	while (capacity < bytes && capacity < RING_MAX_BYTES)
		capacity *= 2;
	return capacity;
}

static bool
is_marked(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_LOCKS, &limit) == 0 &&
	       limit.rlim_cur == BARRED_MARK;
}

void
attach_bar_descendants(bool is_barred)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_LOCKS, &limit) != 0)
		return;
	limit.rlim_cur = is_barred ? BARRED_MARK : limit.rlim_max;
	setrlimit(RLIMIT_LOCKS, &limit);
}

bool
attach_process(unsigned int *modes)
{
	const char *name = getenv(RING_ENV_RECORDER);
	const char *only = getenv(RING_ENV_PROCESS);

	if (getauxval(AT_SECURE) || (name && !name[0]) || is_marked())
		return false;
	if (only && only[0] && strcmp(only, program_invocation_short_name) != 0)
		return false;

	recorder_address_size = ring_address(&recorder_address,
					     name ? name : RING_DEFAULT_NAME);
	greeting = (struct ring_greeting){
		.protocol = RING_PROTOCOL,
		.modes = (uint32_t)number_from_environment(RING_ENV_MODES),
		.token = number_from_environment(RING_ENV_TOKEN),
		.instance = (uint64_t)clock_now_ns(),
		.capacity = wanted_capacity(),
	};
	snprintf(greeting.process, sizeof(greeting.process), "%s",
		 program_invocation_short_name);
	*modes = greeting.modes;
	return recorder_address_size > 0;
}

void
attach_after_fork(void)
{
	greeting.instance = (uint64_t)clock_now_ns();
}

/* With every page in place, a full file system cannot raise SIGBUS later. */
static int
reserve(int fd, size_t size)
{
	if (fd < 0 || posix_fallocate(fd, 0, (off_t)size) == 0)
		return fd;
	close(fd);
	return -1;
}

static int
create_unlinked(const char *folder)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "%s/vivscope-XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static int
create_ring_file(size_t size)
{
	static const char *const folders[] = { "/dev/shm", "/run", "/tmp" };
	struct rlimit limit;
	int fd = -1;

	/* Past this limit the kernel would end the host with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return -1;
	for (size_t i = 0; fd < 0 && i < ARRAY_LENGTH(folders); i++)
		fd = reserve(create_unlinked(folders[i]), size);
#ifdef SYS_memfd_create
	/* For a sandbox with no folder to write to; Linux 3.17 and later. */
	if (fd < 0)
		fd = reserve((int)syscall(SYS_memfd_create, "vivscope",
					  MEMFD_CLOSE_ON_EXEC),
			     size);
#endif
	return fd;
}

struct ring_header *
attach_ring(uint32_t *capacity)
{
	const size_t size = RING_HEADER_BYTES + greeting.capacity;
	const int fd = create_ring_file(size);
	void *memory;

	if (fd < 0) {
		greet(-1, 0);
		return NULL;
	}
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_POPULATE, fd, 0);
	if (memory != MAP_FAILED && !greet(fd, greeting.capacity)) {
		munmap(memory, size);
		memory = MAP_FAILED;
	}
	close(fd);
	if (memory == MAP_FAILED)
		return NULL;
	/* Takes the write faults now, or they would count as the frames'. */
	memset((uint8_t *)memory + RING_HEADER_BYTES, 0, greeting.capacity);
	*capacity = greeting.capacity;
	return memory;
}

void
attach_release(struct ring_header *header, uint32_t capacity)
{
	munmap(header, RING_HEADER_BYTES + capacity);
}

void
attach_disown(struct ring_header *header, uint32_t capacity)
{
	(void)mmap(header, RING_HEADER_BYTES + capacity, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
