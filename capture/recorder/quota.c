/* SPDX-License-Identifier: MIT */
#include "capture/recorder/quota.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "vpd/alloc.h"

#define SEEK_INTERVAL_NS (2 * NS_PER_S)

struct hierarchy {
	const char *controller; /* as /proc/PID/cgroup lists it */
	const char *mount;
	const char *limit; /* starts with a number above 0, if there is one */
};

/* Version 1 comes first: where it has the controller, version 2 does not. */
static const struct hierarchy hierarchies[] = {
	{ ":cpu,cpuacct:", "/cpu,cpuacct", "cpu.cfs_quota_us" },
	{ ":cpu:", "/cpu", "cpu.cfs_quota_us" },
	{ "0::", "", "cpu.max" },
};

static int64_t
read_throttled_ns(const struct quota *quota)
{
	char text[512];
	const char *at;

	if (!sysfs_reread(quota->stat_fd, text, sizeof(text)))
		return 0;
	at = strstr(text, "throttled_usec ");
	if (at)
		return strtoll(strchr(at, ' '), NULL, 10) * NS_PER_US;
	at = strstr(text, "throttled_time ");
	return at ? strtoll(strchr(at, ' '), NULL, 10) : 0;
}

/* The nearest with a limit: a slice's quota holds the services in it. */
static void
seek_from(struct quota *quota, const struct hierarchy *hierarchy, char *path)
{
	for (char *end = path + strcspn(path, "\n"); end;
	     end = strrchr(path, '/')) {
		int64_t limit;

		*end = '\0';
		if (!sysfs_read_number(&limit, "/sys/fs/cgroup%s%s/%s",
				       hierarchy->mount, path,
				       hierarchy->limit) ||
		    limit <= 0)
			continue;
		quota->stat_fd = sysfs_open("/sys/fs/cgroup%s%s/cpu.stat",
					    hierarchy->mount, path);
		if (quota->stat_fd < 0)
			return;
		quota->name = xstrdup(path[0] ? path : "/");
		quota->throttled_ns = read_throttled_ns(quota);
		return;
	}
}

static void
seek(struct quota *quota, pid_t pid)
{
	char text[2048];

	if (!sysfs_read(text, sizeof(text), "/proc/%d/cgroup", (int)pid))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(hierarchies); i++) {
		char *line = strstr(text, hierarchies[i].controller);

		if (line) {
			seek_from(quota, &hierarchies[i],
				  line + strlen(hierarchies[i].controller));
			return;
		}
	}
}

void
quota_check(struct quota *quota, pid_t pid, struct vpd_recording *batch,
	    int64_t since_ns, int64_t now_ns)
{
	const int64_t before_ns = quota->throttled_ns;
	struct vpd_table *table;

	if (!quota->name) {
		if (now_ns - quota->sought_ns >= SEEK_INTERVAL_NS) {
			quota->sought_ns = now_ns;
			seek(quota, pid);
		}
		return;
	}
	quota->throttled_ns = read_throttled_ns(quota);
	if (quota->throttled_ns <= before_ns)
		return;
	table = vpd_recording_add_row(batch, VPD_TABLE_EVENTS, now_ns);
	vpd_table_set(table, VPD_KIND, VPD_EVENT_THROTTLED);
	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(batch, quota->name));
	vpd_table_set(table, VPD_ELAPSED, now_ns - since_ns);
	vpd_table_set(table, VPD_COUNT, quota->throttled_ns - before_ns);
}

void
quota_finish(struct quota *quota)
{
	if (quota->name)
		close(quota->stat_fd);
	free(quota->name);
	quota->name = NULL;
}
