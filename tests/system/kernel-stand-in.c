/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into vivscope, this plays the parts of a kernel that a folder of
 * files cannot: the memory controllers' perf drivers, tracefs instances,
 * debugfs's files that do not seek, and a DRM card's master.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/drm.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"
#include "tests/system/stand-in.h"

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define SYSCALL_ARGUMENTS 6
#define MAX_EVENTS 6

/* The numbers in the `type` files of the test's sysroot. */
enum {
	PMU_MMDC = 8,
	PMU_IMX8 = 9
};

/* Steady traffic, in bytes a microsecond, with each master's ids. */
static const struct {
	uint32_t imx6q_id;
	uint32_t imx8mp_id;
	uint64_t read;
	uint64_t written;
} masters[] = {
	{ 0x0000, 0x0000, 192, 96 },  /* the CPU */
	{ 0x0002, 0x0070, 800, 400 }, /* the 3D core */
	{ 0x0004, 0x0068, 496, 0 },   /* the display */
};

static struct {
	int leader_fd;
	struct perf_event_attr events[MAX_EVENTS];
	uint64_t event_count;
	int64_t enabled_ns;
} group = { .leader_fd = -1 };

static bool
has_fault(const char *name)
{
	const char *fault = getenv("STAND_IN_FAULT");

	return fault && strcmp(fault, name) == 0;
}

bool
path_holds(int fd, const char *part)
{
	char link[32];
	char path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, part);
}

static uint64_t
traffic(uint32_t pmu, uint64_t filter, bool writes)
{
	const uint32_t id = filter & 0xffff;
	const uint32_t mask = filter >> 16 & 0xffff;
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(masters); i++) {
		if (pmu == PMU_MMDC ? !((masters[i].imx6q_id ^ id) & mask)
				    : !((masters[i].imx8mp_id ^ id) & ~mask))
			sum += writes ? masters[i].written : masters[i].read;
	}
	return sum;
}

/* One filter serves every counter, and the last event to start sets it. */
static uint64_t
counts_per_us(const struct perf_event_attr *event)
{
	const uint64_t filter =
		has_fault("unfiltered")
			? 0
			: group.events[group.event_count - 1].config1;
	const uint64_t kind = event->config;

	if (has_fault("silent"))
		return 0;
	if (kind == 0)
		return event->type == PMU_MMDC ? 528 : 750;
	if (event->type == PMU_MMDC && (kind == 4 || kind == 5))
		return traffic(PMU_MMDC, filter, kind == 5);
	if (event->type == PMU_IMX8 && (kind == 0x2a || kind == 0x2b))
		return traffic(PMU_IMX8, 0xffff0000, kind == 0x2b) / 16;
	if (event->type == PMU_IMX8 && (kind == 0x41 || kind == 0x42))
		return traffic(PMU_IMX8, filter, kind == 0x42);
	return 0;
}

static int
open_event(const struct perf_event_attr *event, int pid, int cpu, int leader_fd)
{
	int fd;

	if (has_fault("paranoid"))
		return fail(EACCES);
	if (event->type != PMU_MMDC && event->type != PMU_IMX8)
		return fail(ENOENT);
	if (pid != -1 || cpu < 0 || event->sample_period ||
	    event->exclude_user || event->exclude_kernel || event->exclude_hv ||
	    leader_fd != group.leader_fd || group.event_count == MAX_EVENTS ||
	    event->read_format !=
		    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
		     PERF_FORMAT_TOTAL_TIME_RUNNING))
		return fail(EINVAL);
	fd = open("/dev/null", O_RDONLY);
	if (leader_fd < 0)
		group.leader_fd = fd;
	group.events[group.event_count++] = *event;
	return fd;
}

long
syscall(long number, ...)
{
	void *word[SYSCALL_ARGUMENTS];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		word[i] = va_arg(arguments, void *);
	va_end(arguments);
	if (number == SYS_perf_event_open)
		return open_event(word[0], (int)(intptr_t)word[1],
				  (int)(intptr_t)word[2],
				  (int)(intptr_t)word[3]);
	return NEXT(syscall)(number, word[0], word[1], word[2], word[3],
			     word[4], word[5]);
}

/* As drm_fb_helper_ioctl(). The file says whether the card has a master. */
static int
answer_framebuffer(int fd)
{
	char letter = 0;

	return fail(pread(fd, &letter, 1, 0) == 1 && letter == 'm' ? EBUSY
								   : ENOTTY);
}

int
ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (etnaviv_stand_in(fd, request, argument, &result))
		return result;
	if (path_holds(fd, "/dev/fb0"))
		return answer_framebuffer(fd);
	/* Whoever opened the card gives this next, which the test can see. */
	if (request == DRM_IOCTL_DROP_MASTER && path_holds(fd, "/dev/dri/card"))
		return dprintf(fd, "opened") < 0 ? -1 : 0;
	if (fd != group.leader_fd || request != PERF_EVENT_IOC_ENABLE)
		return NEXT(ioctl)(fd, request, argument);
	group.enabled_ns = clock_now_ns();
	return 0;
}

ssize_t
read(int fd, void *bytes, size_t size)
{
	const size_t needed = (3 + group.event_count) * sizeof(uint64_t);
	uint64_t *words = bytes;
	uint64_t enabled_us = 0;
	uint64_t running_us;

	/* Linux 5.15, with panic_on_warn, in trace_check_vprintf(). */
	if (path_holds(fd, "/trace_pipe") && !path_holds(fd, "/trace_pipe_raw"))
		abort();
	if (fd < 0 || fd != group.leader_fd)
		return NEXT(read)(fd, bytes, size);
	if (size < needed)
		return fail(ENOSPC);
	if (group.enabled_ns)
		enabled_us = (clock_now_ns() - group.enabled_ns) / NS_PER_US;
	running_us = has_fault("contended") ? enabled_us / 2 : enabled_us;
	*words++ = group.event_count;
	*words++ = enabled_us * NS_PER_US;
	*words++ = running_us * NS_PER_US;
	for (size_t i = 0; i < group.event_count; i++)
		*words++ = running_us * counts_per_us(&group.events[i]);
	return (ssize_t)needed;
}

/** For .../instances/NAME, gives .../`sibling`. */
static bool
beside_instances(const char *path, const char *sibling, char result[PATH_MAX])
{
	const char *folder = strstr(path, "/instances/");

	if (folder)
		snprintf(result, PATH_MAX, "%.*s/%s", (int)(folder - path),
			 path, sibling);
	return folder;
}

/* A new instance has the files that the test put in `next-instance`. */
int
mkdir(const char *path, mode_t mode)
{
	char files[PATH_MAX];

	if (beside_instances(path, "next-instance", files))
		return has_fault("unprivileged") ? fail(EACCES)
						 : rename(files, path);
	return NEXT(mkdir)(path, mode);
}

/* The test finds what was written to it in `last-instance`. */
int
rmdir(const char *path)
{
	char files[PATH_MAX];

	if (beside_instances(path, "last-instance", files))
		return rename(path, files);
	return NEXT(rmdir)(path);
}

/* The clock tree's files are opened with nonseekable_open(). */
ssize_t
pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	if (path_holds(fd, "/sys/kernel/debug/clk/"))
		return fail(ESPIPE);
	return NEXT(pread64)(fd, bytes, size, offset);
}
