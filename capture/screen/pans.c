/* SPDX-License-Identifier: MIT */
/*
 * A framebuffer has a new frame when its pan offset moves. That is polled in
 * sysfs, which takes no lock. FBIO_WAITFORVSYNC would hold the one that the
 * program's pans need.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/screen/screen.h"
#include "capture/source-runner.h"
#include "capture/sysfs.h"
#include "vpd/column.h"

#define LOOK_INTERVAL_NS (2 * NS_PER_MS)
/* Until the first pan: many programs have one buffer, and never make one. */
#define FIRST_INTERVAL_NS (20 * NS_PER_MS)
#define IN_TIME_NS (4 * NS_PER_MS)
#define LIKELY_PERIOD_NS (NS_PER_S / 60)
#define OFFSET_BYTES 32

static void
watch_pans(struct screen *screen)
{
	char shown[OFFSET_BYTES], seen[OFFSET_BYTES];
	int64_t looked_ns = clock_now_ns();
	bool pans = screen->has_panned;

	if (!sysfs_reread(screen->fd, shown, sizeof(shown)))
		return;
	while (!screen->stops) {
		const int64_t due_ns = looked_ns + (pans ? LOOK_INTERVAL_NS
							 : FIRST_INTERVAL_NS);
		int64_t blind_ns;

		screen_sleep_until(due_ns);
		if (!sysfs_reread(screen->fd, seen, sizeof(seen)))
			return;
		looked_ns = clock_now_ns();
		blind_ns = looked_ns - due_ns > IN_TIME_NS
				   ? MAX(looked_ns - due_ns, LIKELY_PERIOD_NS)
				   : 0;
		screen->blind_ns += blind_ns;
		if (strcmp(seen, shown) == 0)
			continue;
		if (pans)
			screen_add_frame(screen, looked_ns, VPD_NONE,
					 LIKELY_PERIOD_NS);
		pans = true;
		memcpy(shown, seen, sizeof(shown));
	}
}

/* From "U:1024x768p-60". */
static uint32_t
read_mode_hz(const char *name)
{
	char mode[OFFSET_BYTES];
	const char *rate =
		sysfs_read(mode, sizeof(mode), "%s/sys/class/graphics/%s/mode",
			   source_sysroot(), name)
			? strrchr(mode, '-')
			: NULL;

	return rate ? (uint32_t)strtoul(rate + 1, NULL, 10) : 0;
}

bool
screen_of_framebuffer(const char *node, struct screen *screen)
{
	const char *name = strrchr(node, '/') + 1;
	char offset[OFFSET_BYTES];

	*screen = (struct screen){
		.fd = sysfs_open("%s/sys/class/graphics/%s/pan",
				 source_sysroot(), name),
		.mode_hz = read_mode_hz(name),
		.is_on = true,
		.watch = watch_pans,
	};
	snprintf(screen->name, sizeof(screen->name), "%s", name);
	screen->has_panned = sysfs_reread(screen->fd, offset, sizeof(offset)) &&
			     strcmp(offset, "0,0") != 0;
	return screen->fd >= 0;
}
