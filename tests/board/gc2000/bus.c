// SPDX-License-Identifier: MIT
/*
 * Connects the driver to the stand-in. The GPU's registers are mapped to a
 * page that faults, and each faulting load or store is carried out here.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/vmalloc.h>

#include "gc2000.h"

#define DEVICE_NAME "130000.gpu"

/* A32 LDR and STR of a word, with an immediate or a register offset. */
#define WORD_TRANSFER_MASK 0x0d600000U
#define WORD_TRANSFER 0x05000000U
#define TRANSFER_IS_LOAD BIT(20)
#define TRANSFER_ADDS BIT(23)
#define TRANSFER_HAS_INDEX BIT(25)

static unsigned long window;

static int
return_to_caller(struct pt_regs *call)
{
	call->ARM_pc = call->ARM_lr;
	return 1;
}

static int
map_registers(struct kprobe *probe, struct pt_regs *call)
{
	const struct platform_device *device = (void *)call->ARM_r0;

	if (strcmp(dev_name(&device->dev), DEVICE_NAME) != 0)
		return 0;
	call->ARM_r0 = window;
	return return_to_caller(call);
}

static unsigned long
transfer_address(u32 instruction, const struct pt_regs *fault)
{
	unsigned long base = fault->uregs[instruction >> 16 & 0xf];
	unsigned long offset = instruction & 0xfff;

	if (instruction & TRANSFER_HAS_INDEX)
		offset = fault->uregs[instruction & 0xf]
			 << (instruction >> 7 & 0x1f);
	return instruction & TRANSFER_ADDS ? base + offset : base - offset;
}

/* Runs where the kernel looks for a way to go on after a fault of its own. */
static int
access_register(struct kprobe *probe, struct pt_regs *call)
{
	struct pt_regs *fault = (void *)call->ARM_r0;
	u32 instruction = *(const u32 *)fault->ARM_pc;
	unsigned long offset = transfer_address(instruction, fault) - window;
	unsigned long *operand = &fault->uregs[instruction >> 12 & 0xf];

	if ((instruction & WORD_TRANSFER_MASK) != WORD_TRANSFER ||
	    offset >= PAGE_SIZE)
		return 0;
	if (instruction & TRANSFER_IS_LOAD)
		*operand = core_read(offset);
	else
		core_write(offset, *operand);
	fault->ARM_pc += sizeof(instruction);
	call->ARM_r0 = true;
	return return_to_caller(call);
}

/* An optimised probe cannot change the PC, and one with this handler is not. */
static void
keep_unoptimised(struct kprobe *probe, struct pt_regs *call,
		 unsigned long flags)
{
}

static struct kprobe map_probe = {
	.symbol_name = "devm_platform_ioremap_resource",
	.pre_handler = map_registers,
	.post_handler = keep_unoptimised,
};

static struct kprobe fault_probe = {
	.symbol_name = "fixup_exception",
	.pre_handler = access_register,
	.post_handler = keep_unoptimised,
};

static int
ring_changing(struct kprobe *probe, struct pt_regs *call)
{
	core_wake();
	return 0;
}

static struct kprobe ring_probes[] = {
	{ .symbol_name = "etnaviv_buffer_queue", .pre_handler = ring_changing },
	{ .symbol_name = "etnaviv_sync_point_queue",
	  .pre_handler = ring_changing },
	{ .symbol_name = "etnaviv_buffer_end", .pre_handler = ring_changing },
};

static int
watch_driver(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (state != MODULE_STATE_LIVE || strcmp(module->name, "etnaviv") != 0)
		return NOTIFY_DONE;
	for (size_t i = 0; i < ARRAY_SIZE(ring_probes); i++)
		if (register_kprobe(&ring_probes[i]) != 0)
			panic("gc2000: no %s", ring_probes[i].symbol_name);
	return NOTIFY_OK;
}

static struct notifier_block driver_notifier = {
	.notifier_call = watch_driver,
};

static int __init
gc2000_init(void)
{
	void *page = vmalloc(PAGE_SIZE);

	if (!page)
		return -ENOMEM;
	/* The guard page that follows an allocation is never mapped. */
	window = (unsigned long)page + PAGE_SIZE;
	if (core_start() != 0 || truth_start() != 0 ||
	    register_kprobe(&map_probe) != 0 ||
	    register_kprobe(&fault_probe) != 0 ||
	    register_module_notifier(&driver_notifier) != 0)
		panic("gc2000: cannot start");
	return 0;
}

module_init(gc2000_init);
MODULE_DESCRIPTION("A stand-in for the GC2000, for tests under qemu");
MODULE_LICENSE("Dual MIT/GPL");
