/* SPDX-License-Identifier: MIT */
#include "capture/etnaviv/core.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/drm/device.h"
#include "capture/etnaviv/perfmon.h"
#include "capture/system/platform.h"

static bool
find_3d_core(struct etnaviv_core *core)
{
	if (!drm_read_driver(device_ioctl, core->fd, &core->driver) ||
	    strcmp(core->driver.name, ETNAVIV_DRIVER) != 0)
		return false;
	for (core->index = 0; core->index < ETNAVIV_MAX_CORES; core->index++) {
		if (perfmon_core_draws(device_ioctl, core->fd, core->index))
			return true;
	}
	return false;
}

bool
etnaviv_core_open(struct etnaviv_core *core, const char *sysroot)
{
	glob_t paths;

	core->fd = -1;
	platform_glob(sysroot, "/dev/dri/renderD*", &paths);
	for (size_t i = 0; i < paths.gl_pathc && core->fd < 0; i++) {
		core->fd = open(paths.gl_pathv[i], O_RDWR | O_CLOEXEC);
		if (core->fd < 0 || find_3d_core(core))
			continue;
		close(core->fd);
		core->fd = -1;
	}
	globfree(&paths);
	return core->fd >= 0;
}

bool
etnaviv_core_scales_clock(const char *sysroot)
{
	struct etnaviv_core core;
	uint64_t features = 0;

	if (!etnaviv_core_open(&core, sysroot))
		return false;
	perfmon_parameter(device_ioctl, core.fd, core.index,
			  ETNAVIV_MINOR_FEATURES_2, &features);
	close(core.fd);
	return features & ETNAVIV_MINOR_FEATURE_2_SCALES_CLOCK;
}
