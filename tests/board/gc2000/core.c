// SPDX-License-Identifier: MIT
/* The registers, and the front end that walks the driver's command ring. */
#include <linux/highmem.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/of_irq.h>

#include "gc2000.h"

enum gc_register {
	CLOCK_CONTROL = 0x000,
	IDLE_STATE = 0x004,
	INTERRUPT_ACKNOWLEDGE = 0x010,
	INTERRUPT_ENABLE = 0x014,
	FEATURES = 0x01c,
	MODEL = 0x020,
	REVISION = 0x024,
	MINOR_FEATURES_0 = 0x034,
	SPECS = 0x048,
	MINOR_FEATURES_1 = 0x074,
	IDLE_CYCLES = 0x078, /* on other cores, the total */
	SPECS_2 = 0x080,
	MEMORY_BASE_FE = 0x41c,
	TOTAL_CYCLES = 0x438,
	COMMAND_ADDRESS = 0x654,
	COMMAND_CONTROL = 0x658,
	DMA_DEBUG_STATE = 0x660,
	DMA_ADDRESS = 0x664,
};

enum gc_opcode {
	OP_LOAD_STATE = 1,
	OP_END = 2,
	OP_NOP = 3,
	OP_DRAW = 5,
	OP_DRAW_INDEXED = 6,
	OP_WAIT = 7,
	OP_LINK = 8,
	OP_STALL = 9,
};

#define CLOCK_64THS(control) ((control) >> 2 & 0x7f)
#define CLOCK_DEBUG_DISABLED BIT(11)
#define CLOCK_SOFT_RESET BIT(12)
#define CLOCK_IDLE_2D_3D (BIT(16) | BIT(17))
#define ALL_IDLE 0x7fffffffU
#define UNIT_FRONT_END BIT(0)
#define UNITS_3D GENMASK(7, 2)
#define UNIT_TEXTURES BIT(7)
#define COMMAND_ENABLE BIT(16)
#define STATE_EVENT (0x3804 / 4)
#define CYCLES_PER_US 528

/* Silicon polls the ring all the time, which here would load the CPU. */
#define ALERT_NS (60 * NSEC_PER_USEC)
#define ALERT_POLL_NS (20 * NSEC_PER_USEC)
#define QUIET_POLL_NS (20 * NSEC_PER_MSEC)

static uint draw_us = 20;
module_param(draw_us, uint, 0644);
MODULE_PARM_DESC(draw_us, "What a draw takes, plus 1 us for each primitive");

static bool idle_twice;
module_param(idle_twice, bool, 0644);
MODULE_PARM_DESC(idle_twice, "Count idle cycles twice, which cannot be true");

static u32 registers[PAGE_SIZE / sizeof(u32)];
#define REGISTER(offset) registers[(offset) / sizeof(u32)]

static struct {
	int irq;
	struct hrtimer timer;
	bool running;
	bool drawing;
	u32 address;
	u64 draw_start_ns;
	u64 stop_ns;
	u64 alert_until_ns;
	struct work_done draw;
	/* In nanoseconds times 64ths of the full clock, up to counted_ns. */
	u64 total_time;
	u64 idle_time;
	u64 counted_ns;
} core;

static u32
clock_64ths(void)
{
	return CLOCK_64THS(REGISTER(CLOCK_CONTROL)) ?: 64;
}

static u64
count_cycles(void)
{
	u64 now_ns = ktime_get_ns();
	u64 passed = (now_ns - core.counted_ns) * clock_64ths();

	core.total_time += passed;
	if (!core.drawing)
		core.idle_time += idle_twice ? 2 * passed : passed;
	core.counted_ns = now_ns;
	return now_ns;
}

static u32
cycles_in(u64 time)
{
	return div_u64(time * CYCLES_PER_US, 64 * NSEC_PER_USEC);
}

static u32
command_word(u32 index)
{
	phys_addr_t address =
		core.address + REGISTER(MEMORY_BASE_FE) + index * sizeof(u32);
	const u32 *page = kmap_local_pfn(PHYS_PFN(address));
	u32 word = page[offset_in_page(address) / sizeof(u32)];

	kunmap_local(page);
	return word;
}

static void
advance(u32 words)
{
	core.address += ALIGN(words, 2) * sizeof(u32);
}

static void
load_state(u32 header)
{
	if ((header & 0xffff) == STATE_EVENT) {
		REGISTER(INTERRUPT_ACKNOWLEDGE) |= BIT(command_word(1) & 0x1f);
		irq_set_irqchip_state(core.irq, IRQCHIP_STATE_PENDING, true);
	}
	advance(1 + (header >> 16 & 0x3ff));
}

static void
start_draw(u32 words)
{
	u64 length_ns;

	core.draw.primitives = command_word(3);
	core.draw.busy_us = draw_us + core.draw.primitives;
	core.draw_start_ns = count_cycles();
	core.drawing = true;
	length_ns =
		div_u64(core.draw.busy_us * NSEC_PER_USEC * 64, clock_64ths());
	hrtimer_start(&core.timer, core.draw_start_ns + length_ns,
		      HRTIMER_MODE_ABS_HARD);
	advance(words);
}

static void
finish_draw(void)
{
	truth_add_draw(core.draw_start_ns, count_cycles(), &core.draw);
	signals_count(&core.draw,
		      !(REGISTER(CLOCK_CONTROL) & CLOCK_DEBUG_DISABLED));
	core.drawing = false;
}

static void
poll_ring(void)
{
	bool alert = ktime_get_ns() < core.alert_until_ns;

	hrtimer_start(&core.timer, alert ? ALERT_POLL_NS : QUIET_POLL_NS,
		      HRTIMER_MODE_REL_HARD);
}

static void
run_commands(void)
{
	while (core.running && !core.drawing) {
		u32 header = command_word(0);

		REGISTER(DMA_ADDRESS) = core.address;
		switch (header >> 27) {
		case OP_LOAD_STATE:
			load_state(header);
			break;
		case OP_END:
			core.running = false;
			core.stop_ns = ktime_get_ns();
			break;
		case OP_NOP:
		case OP_STALL:
			advance(2);
			break;
		case OP_DRAW:
			start_draw(4);
			break;
		case OP_DRAW_INDEXED:
			start_draw(5);
			break;
		case OP_WAIT:
			poll_ring();
			return;
		case OP_LINK:
			core.address = command_word(1);
			break;
		default:
			panic("gc2000: command %08x at %08x", header,
			      core.address);
		}
	}
}

static enum hrtimer_restart
timer_expired(struct hrtimer *timer)
{
	if (core.drawing)
		finish_draw();
	run_commands();
	return HRTIMER_NORESTART;
}

void
core_wake(void)
{
	core.alert_until_ns = ktime_get_ns() + ALERT_NS;
	if (!core.drawing)
		poll_ring();
}

static void
start_front_end(void)
{
	if (core.stop_ns != 0)
		truth_add_stop(core.stop_ns, ktime_get_ns());
	core.address = ALIGN(REGISTER(COMMAND_ADDRESS), 8);
	core.running = true;
	core_wake();
}

/* The driver sets the core up after each power-off, which loses the counts. */
static void
power_on(void)
{
	count_cycles();
	core.total_time = 0;
	core.idle_time = 0;
	core.stop_ns = 0;
	signals_clear();
}

/* How the driver ends a job that takes too long. */
static void
soft_reset(void)
{
	hrtimer_try_to_cancel(&core.timer);
	if (core.drawing)
		finish_draw();
	core.running = false;
}

/* The texture unit works only for the first half of a draw. */
static u32
working_units(void)
{
	if (!core.drawing)
		return 0;
	return 2 * (ktime_get_ns() - core.draw_start_ns) <
			       core.draw.busy_us * NSEC_PER_USEC
		       ? UNITS_3D
		       : UNITS_3D & ~UNIT_TEXTURES;
}

u32
core_read(u32 offset)
{
	u32 value = REGISTER(offset);

	switch (offset) {
	case CLOCK_CONTROL:
		return value | CLOCK_IDLE_2D_3D;
	case IDLE_STATE:
		return ALL_IDLE & ~(core.running ? UNIT_FRONT_END : 0) &
		       ~working_units();
	case DMA_DEBUG_STATE:
		/* debugfs reads this until it changes. */
		return ++REGISTER(offset);
	case INTERRUPT_ACKNOWLEDGE:
		REGISTER(offset) = 0;
		return value;
	case TOTAL_CYCLES:
		count_cycles();
		return cycles_in(core.total_time);
	case IDLE_CYCLES:
		count_cycles();
		return cycles_in(core.idle_time);
	default:
		signals_read(offset, registers, &value);
		return value;
	}
}

void
core_write(u32 offset, u32 value)
{
	if (offset == CLOCK_CONTROL)
		count_cycles();
	REGISTER(offset) = value;
	if (offset == CLOCK_CONTROL && (value & CLOCK_SOFT_RESET))
		soft_reset();
	if (offset == INTERRUPT_ENABLE)
		power_on();
	if (offset == COMMAND_CONTROL && (value & COMMAND_ENABLE))
		start_front_end();
}

int
core_start(void)
{
	struct device_node *node = of_find_node_by_path("/soc/gpu@130000");

	core.irq = of_irq_get(node, 0);
	of_node_put(node);
	if (core.irq <= 0)
		return -ENODEV;

	REGISTER(FEATURES) = 0xe0296cad;
	REGISTER(MODEL) = 0x2000;
	REGISTER(REVISION) = 0x5108;
	REGISTER(MINOR_FEATURES_0) = 0xc9799eff;
	REGISTER(MINOR_FEATURES_1) = 0x2efbf2d9;
	REGISTER(SPECS) = 0x94410a68;
	REGISTER(SPECS_2) = 0x04a80000; /* with two pixel pipes */
	hrtimer_init(&core.timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
	core.timer.function = timer_expired;
	return 0;
}
