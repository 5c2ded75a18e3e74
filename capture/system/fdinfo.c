/* SPDX-License-Identifier: MIT */
/* GPU memory and time per process, where the DRM driver tells them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/sysfs.h"
#include "capture/system/fdinfo-text.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define WHAT "GPU memory per process"
#define PERIOD_NS (250 * NS_PER_MS)
#define FDINFO_BYTES 4096
/* Looking through /proc for clients may take this part of a core. */
#define SCAN_TIME_SHARE 500

struct client {
	int pid;
	int fd;
	char name[PROCESS_NAME_BYTES + 1];
	struct drm_usage usage;
};

struct fdinfo {
	struct client *clients; /* those of one process are neighbours */
	size_t client_count;
	int64_t sampled_ns;
	int64_t next_scan_ns;
};

static bool
read_usage(const char *sysroot, int pid, int fd, struct drm_usage *usage)
{
	char text[FDINFO_BYTES];

	return sysfs_read(text, sizeof(text), "%s/proc/%d/fdinfo/%d", sysroot,
			  pid, fd) &&
	       drm_usage_parse(text, usage);
}

static bool
is_drm_device(const char *link)
{
	static const char folder[] = "/dev/dri/";
	char target[sizeof(folder)] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 &&
	       strcmp(target, folder) == 0;
}

static bool
is_known(const struct fdinfo *fdinfo, int64_t client_id)
{
	for (size_t i = 0; i < fdinfo->client_count; i++) {
		if (fdinfo->clients[i].usage.client_id == client_id)
			return true;
	}
	return false;
}

static int
compare_clients(const void *left, const void *right)
{
	return ((const struct client *)left)->pid -
	       ((const struct client *)right)->pid;
}

static void
find_new_clients(struct fdinfo *fdinfo, const char *sysroot)
{
	glob_t links;

	platform_glob(sysroot, "/proc/[0-9]*/fd/*", &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		const char *link = links.gl_pathv[i];
		struct client client = {
			.pid = (int)strtol(link + strlen(sysroot) +
						   strlen("/proc/"),
					   NULL, 10),
			.fd = (int)strtol(strrchr(link, '/') + 1, NULL, 10),
		};

		if (client.pid == getpid() || !is_drm_device(link) ||
		    !read_usage(sysroot, client.pid, client.fd,
				&client.usage) ||
		    is_known(fdinfo, client.usage.client_id))
			continue;
		sysfs_read(client.name, sizeof(client.name), "%s/proc/%d/comm",
			   sysroot, client.pid);
		ARRAY_APPEND(fdinfo->clients, fdinfo->client_count) = client;
	}
	globfree(&links);
	if (fdinfo->clients)
		qsort(fdinfo->clients, fdinfo->client_count,
		      sizeof(*fdinfo->clients), compare_clients);
}

struct process_total {
	int64_t busy_ns;
	int64_t memory_bytes;
};

/** Adds the client's news to `total`. False if it has gone. */
static bool
update_client(struct client *client, const char *sysroot,
	      struct process_total *total)
{
	const struct drm_usage before = client->usage;
	struct drm_usage *now = &client->usage;

	if (!read_usage(sysroot, client->pid, client->fd, now) ||
	    now->client_id != before.client_id)
		return false;
	/* The kernel lets this figure step back for a while. */
	now->engine_ns = MAX(now->engine_ns, before.engine_ns);
	if (before.engine_ns != VPD_NONE)
		total->busy_ns = MAX(total->busy_ns, 0) + now->engine_ns -
				 before.engine_ns;
	if (now->memory_bytes != VPD_NONE)
		total->memory_bytes =
			MAX(total->memory_bytes, 0) + now->memory_bytes;
	return true;
}

static struct vpd_table *
add_process_row(struct vpd_recording *batch, const struct client *client,
		int64_t now_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(batch, VPD_TABLE_PROCESSES, now_ns);

	vpd_table_set(table, VPD_PID, client->pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(batch, client->name));
	return table;
}

static void
read_clients(struct fdinfo *fdinfo, struct source_context *context,
	     int64_t now_ns)
{
	const bool memory_is_due =
		context->system_wide ||
		now_ns / NS_PER_S != fdinfo->sampled_ns / NS_PER_S;
	struct process_total total = { VPD_NONE, VPD_NONE };
	size_t kept = 0;

	for (size_t i = 0; i < fdinfo->client_count; i++) {
		struct client client = fdinfo->clients[i];

		if (update_client(&client, context->sysroot, &total))
			fdinfo->clients[kept++] = client;
		if (i + 1 < fdinfo->client_count &&
		    fdinfo->clients[i + 1].pid == client.pid)
			continue;
		if (total.busy_ns != VPD_NONE) {
			struct vpd_table *table = add_process_row(
				context->batch, &client, now_ns);

			vpd_table_set(table, VPD_ELAPSED,
				      now_ns - fdinfo->sampled_ns);
			vpd_table_set(table, VPD_GPU_BUSY, total.busy_ns);
		}
		if (total.memory_bytes != VPD_NONE && memory_is_due)
			vpd_table_set(add_process_row(context->batch, &client,
						      now_ns),
				      VPD_GPU_MEMORY, total.memory_bytes);
		total = (struct process_total){ VPD_NONE, VPD_NONE };
	}
	fdinfo->client_count = kept;
}

static int64_t
sample_fdinfo(void *state, struct source_context *context, int64_t now_ns)
{
	struct fdinfo *fdinfo = state;

	read_clients(fdinfo, context, now_ns);
	fdinfo->sampled_ns = now_ns;
	if (now_ns >= fdinfo->next_scan_ns) {
		const int64_t before_ns =
			clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		int64_t cost_ns;

		find_new_clients(fdinfo, context->sysroot);
		cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
		/* At the first look, the application has yet to open the GPU.
		 */
		fdinfo->next_scan_ns =
			now_ns +
			(fdinfo->next_scan_ns == 0
				 ? NS_PER_S
				 : MAX(NS_PER_S, SCAN_TIME_SHARE * cost_ns));
	}
	return platform_next_tick(context, now_ns, PERIOD_NS);
}

/** Asks a render node about a descriptor of our own. 0, or an errno. */
static int
probe(const char *sysroot, const char *node)
{
	const int fd = sysfs_open("%s", node);
	char text[FDINFO_BYTES];
	struct drm_usage usage;
	bool tells;

	if (fd < 0)
		return errno;
	tells = sysfs_read(text, sizeof(text), "%s/proc/self/fdinfo/%d",
			   sysroot, fd) &&
		drm_usage_parse(text, &usage);
	close(fd);
	return tells ? 0 : ENOTSUP;
}

static void *
open_fdinfo(struct source_context *context)
{
	int error = ENODEV;
	glob_t nodes;

	platform_glob(context->sysroot, "/dev/dri/renderD*", &nodes);
	for (size_t i = 0; i < nodes.gl_pathc && error != 0; i++)
		error = probe(context->sysroot, nodes.gl_pathv[i]);
	globfree(&nodes);
	if (error == 0)
		return xcalloc(1, sizeof(struct fdinfo));
	if (error == EACCES)
		vpd_recording_not_measured(
			context->batch, WHAT,
			"/dev/dri/renderD* cannot be opened",
			"run as root, or join the group 'render'");
	else if (error != ENODEV)
		vpd_recording_not_measured(
			context->batch, WHAT,
			"the driver puts no usage figures in /proc/PID/fdinfo",
			"on etnaviv, use Linux 6.14 or later");
	return NULL;
}

static void
close_fdinfo(void *state, struct source_context *context)
{
	struct fdinfo *fdinfo = state;

	(void)context;
	free(fdinfo->clients);
	free(fdinfo);
}

static const struct source fdinfo_source = {
	.name = "drm-fdinfo",
	.purpose = "GPU memory per process on a DRM driver",
	.open = open_fdinfo,
	.sample = sample_fdinfo,
	.close = close_fdinfo,
};
CAPTURE_SOURCE(fdinfo_source);
