/* SPDX-License-Identifier: MIT */
#include "capture/drm/framebuffer.h"

#include <linux/fb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/drm/device.h"
#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define NODE_BYTES 32

/** Gives a path such as "/dev/fb0". False if the card has no framebuffer. */
static bool
find_node(const char *sysroot, const char *card, char node[NODE_BYTES])
{
	char *pattern =
		xasprintf("/sys/class/drm/%s/device/graphics/fb*", card);
	glob_t paths;
	bool found;

	platform_glob(sysroot, pattern, &paths);
	found = paths.gl_pathc > 0;
	if (found)
		snprintf(node, NODE_BYTES, "/dev%s",
			 strrchr(paths.gl_pathv[0], '/'));
	globfree(&paths);
	free(pattern);
	return found;
}

/*
 * DRM does not implement this query. It answers EBUSY by the same test that
 * fails a pan, and otherwise ENOTTY.
 */
bool
framebuffer_cannot_pan(const char *sysroot, const char *card)
{
	struct fb_vblank unused = { 0 };
	char node[NODE_BYTES];
	bool has_master;
	int fd;

	if (!find_node(sysroot, card, node))
		return true;
	fd = sysfs_open("%s%s", sysroot, node);
	if (fd < 0)
		return false;
	has_master = device_ioctl(fd, FBIOGET_VBLANK, &unused) != 0 &&
		     errno == EBUSY;
	close(fd);
	return has_master;
}

/* Whoever may follow the first process's links may follow them all. */
static bool
sees_every_process(const char *sysroot)
{
	char *path = xasprintf("%s/proc/1/root", sysroot);
	char target;
	const bool allowed = readlink(path, &target, 1) > 0;

	free(path);
	return allowed && !platform_is_container(sysroot);
}

bool
framebuffer_is_unused(const char *sysroot, const char *card)
{
	char node[NODE_BYTES];
	bool unused = true;
	glob_t links;

	if (!find_node(sysroot, card, node))
		return true;
	if (!sees_every_process(sysroot))
		return false;
	platform_glob(sysroot, "/proc/[0-9]*/fd/*", &links);
	for (size_t i = 0; i < links.gl_pathc && unused; i++) {
		char target[PATH_MAX] = "";

		/* A program under chroot has a longer path to it. */
		unused = readlink(links.gl_pathv[i], target,
				  sizeof(target) - 1) < 0 ||
			 !strstr(target, node);
	}
	globfree(&links);
	return unused;
}
