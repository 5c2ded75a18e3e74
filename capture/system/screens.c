/* SPDX-License-Identifier: MIT */
/* Whether the kernel has the screens on. No frame is due on one that is off. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/sysfs.h"
#include "capture/system/platform.h"
#include "vpd/alloc.h"

#define PERIOD_NS (250 * NS_PER_MS)
/* A flight recorder forgets, so a blank screen is told again. */
#define REPEAT_NS NS_PER_S
#define MAX_SCREENS 8U

struct screens {
	struct screen {
		int power_fd;
		int enabled_fd; /* -1 for a framebuffer */
	} list[MAX_SCREENS];
	size_t count;
	int64_t lit; /* as last told */
	int64_t told_ns;
};

/* A framebuffer's file is empty on most kernels. */
static void
add_screens(struct screens *screens, const char *sysroot, const char *pattern,
	    const char *file)
{
	glob_t paths;

	platform_glob(sysroot, pattern, &paths);
	for (size_t i = 0; i < paths.gl_pathc && screens->count < MAX_SCREENS;
	     i++) {
		const int fd = sysfs_open("%s/%s", paths.gl_pathv[i], file);
		char text[16];

		if (fd < 0)
			continue;
		if (sysfs_reread(fd, text, sizeof(text)) && text[0])
			screens->list[screens->count++] = (struct screen){
				fd, sysfs_open("%s/enabled", paths.gl_pathv[i])
			};
		else
			close(fd);
	}
	globfree(&paths);
}

static void *
open_screens(struct source_context *context)
{
	struct screens *screens = xcalloc(1, sizeof(*screens));

	add_screens(screens, context->sysroot, "/sys/class/drm/card*-*",
		    "dpms");
	if (screens->count == 0)
		add_screens(screens, context->sysroot,
			    "/sys/class/graphics/fb*", "blank");
	if (screens->count > 0)
		return screens;
	free(screens);
	return NULL;
}

/* A connector that is not in use may still say "On". */
static bool
is_lit(const struct screen *screen)
{
	char text[16];

	if (screen->enabled_fd >= 0 &&
	    sysfs_reread(screen->enabled_fd, text, sizeof(text)) &&
	    strcmp(text, "disabled") == 0)
		return false;
	return !sysfs_reread(screen->power_fd, text, sizeof(text)) ||
	       strcmp(text, "On") == 0 || strcmp(text, "0") == 0;
}

static int64_t
sample_screens(void *state, struct source_context *context, int64_t now_ns)
{
	struct screens *screens = state;
	int64_t lit = 0;

	for (size_t i = 0; i < screens->count; i++)
		lit += is_lit(&screens->list[i]);
	/* Screens that were never on are not the ones in use. */
	if (lit != screens->lit || (lit == 0 && screens->told_ns != 0 &&
				    now_ns - screens->told_ns >= REPEAT_NS)) {
		struct vpd_table *table = vpd_recording_add_row(
			context->batch, VPD_TABLE_EVENTS, now_ns);

		vpd_table_set(table, VPD_KIND, VPD_EVENT_SCREENS);
		vpd_table_set(table, VPD_COUNT, lit);
		screens->lit = lit;
		screens->told_ns = now_ns;
	}
	return platform_next_tick(context, now_ns, PERIOD_NS);
}

static void
close_screens(void *state, struct source_context *context)
{
	struct screens *screens = state;

	(void)context;
	for (size_t i = 0; i < screens->count; i++) {
		close(screens->list[i].power_fd);
		if (screens->list[i].enabled_fd >= 0)
			close(screens->list[i].enabled_fd);
	}
	free(screens);
}

static const struct source screens_source = {
	.name = "screens",
	.purpose = "a blanked screen",
	.open = open_screens,
	.sample = sample_screens,
	.close = close_screens,
};
CAPTURE_SOURCE(screens_source);
