/* SPDX-License-Identifier: MIT */
#include "capture/system/ddr-socs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/system/platform.h"
#include "vpd/alloc.h"

/* The MMDC's first register, MDCTL. */
#define CONTROL_CHIP_SELECTS 0xc0000000U
#define CONTROL_WIDTH(control) ((control) >> 16 & 3U)
#define WIDTH_RESERVED 3U
#define NARROWEST_BUS_BITS 16U

static const struct ddr_controller mmdc = {
	.pmus = { "mmdc0", "mmdc" },
	.kernel_option = "CONFIG_PERF_EVENTS (Linux 4.10 or later)",
	.events = { [DDR_CYCLES] = 0, [DDR_READS] = 4, [DDR_WRITES] = 5 },
	.control_address = 0x021b0000,
};

static const struct ddr_controller imx8_by_cycles = {
	.pmus = { "imx8_ddr0", "ddr0" },
	.kernel_option = "CONFIG_FSL_IMX8_DDR_PMU",
	.events = { [DDR_CYCLES] = 0, [DDR_READS] = 0x2a, [DDR_WRITES] = 0x2b },
};

static const struct ddr_controller imx8_by_axi_id = {
	.pmus = { "imx8_ddr0", "ddr0" },
	.kernel_option = "CONFIG_FSL_IMX8_DDR_PMU",
	.events = { [DDR_CYCLES] = 0, [DDR_READS] = 0x41, [DDR_WRITES] = 0x42 },
};

static const struct ddr_master no_filter[] = { { "all", 0 }, { 0 } };

/* On the MMDC, a set bit of the mask is compared. */
static const struct ddr_master imx6q_masters[] = {
	{ "all", 0 },
	{ "cpu", 0x00060000 },
	{ "gpu3d", 0x003e0002 },
	{ "gpu2d", 0x003e000b },
	{ "ipu1", 0x00070004 },
	{ "ipu2", 0x00070005 },
	{ "vpu", 0x003f0013 },
	{ "openvg", 0x003f0022 },
	{ 0 },
};

/* Its 2D core has two ports that no one filter selects. */
static const struct ddr_master imx6dl_masters[] = {
	{ "all", 0 },
	{ "cpu", 0x00060000 },
	{ "gpu3d", 0x003f0002 },
	{ "gpu2d-a", 0x003f000a },
	{ "gpu2d-b", 0x003f0003 },
	{ "ipu1", 0x00070004 },
	{ "vpu", 0x003f000b },
	{ 0 },
};

static const struct ddr_master imx6qp_masters[] = {
	{ "all", 0 },
	{ "cpu", 0x00060000 },
	{ "gpu3d", 0x00170006 },
	{ "gpu2d", 0x001f0016 },
	{ "ipu1", 0x00070004 },
	{ "ipu2", 0x00070005 },
	{ "pre", 0x00070007 },
	{ "vpu", 0x003f0002 },
	{ "openvg", 0x003f001e },
	{ 0 },
};

/* On the i.MX8, a set bit of the mask is ignored. */
static const struct ddr_master imx8mp_masters[] = {
	{ "all", 0xffff0000 },
	{ "gpu3d", 0x00000070 },
	{ 0 },
};

/* A QuadPlus may also call itself a Quad, so it comes first. */
static const struct ddr_soc socs[] = {
	{ "fsl,imx6qp", &mmdc, 1, 0, 2, imx6qp_masters },
	{ "fsl,imx6q", &mmdc, 1, 0, 2, imx6q_masters },
	{ "fsl,imx6dl", &mmdc, 1, 0, 2, imx6dl_masters },
	{ "fsl,imx6sx", &mmdc, 1, 0, 2, no_filter },
	{ "fsl,imx6sl", &mmdc, 1, 0, 2, no_filter },
	{ "fsl,imx8mq", &imx8_by_cycles, 16, 32, 4, no_filter },
	{ "fsl,imx8mm", &imx8_by_cycles, 16, 32, 4, no_filter },
	{ "fsl,imx8mn", &imx8_by_cycles, 8, 16, 4, no_filter },
	{ "fsl,imx8mp", &imx8_by_axi_id, 1, 32, 4, imx8mp_masters },
};

const struct ddr_soc *
ddr_soc_find(const char *sysroot)
{
	for (size_t i = 0; i < ARRAY_LENGTH(socs); i++) {
		if (platform_is(sysroot, socs[i].compatible))
			return &socs[i];
	}
	return NULL;
}

/* O_SYNC makes the mapping uncached. The driver keeps the registers clocked. */
static bool
read_register(const char *sysroot, uint32_t address, uint32_t *value)
{
	char *path = xasprintf("%s/dev/mem", sysroot);
	const int fd = open(path, O_RDONLY | O_SYNC | O_CLOEXEC);
	void *page;

	free(path);
	if (fd < 0)
		return false;
	page = mmap(NULL, sizeof(*value), PROT_READ, MAP_SHARED, fd, address);
	close(fd);
	if (page == MAP_FAILED)
		return false;
	*value = *(const volatile uint32_t *)page;
	munmap(page, sizeof(*value));
	return true;
}

/* A Solo calls itself a DualLite, and any board may wire up half the bus. */
unsigned int
ddr_soc_bus_bits(const struct ddr_soc *soc, const char *sysroot)
{
	uint32_t control;

	if (soc->controller->control_address == 0)
		return soc->bus_bits;
	if (!read_register(sysroot, soc->controller->control_address, &control))
		return 0;
	if (!(control & CONTROL_CHIP_SELECTS) ||
	    CONTROL_WIDTH(control) == WIDTH_RESERVED) {
		errno = ENODATA;
		return 0;
	}
	return NARROWEST_BUS_BITS << CONTROL_WIDTH(control);
}
