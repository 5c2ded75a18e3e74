/* SPDX-License-Identifier: MIT */
#include "report/stacks/host/step.h"

#include <dwarf.h>
#include <stdlib.h>

#define NO_REGISTER (-1)

/* DWARF's numbers, from each CPU's ABI. */
static const struct cpu {
	uint16_t machine;
	int sp, fp, thumb_fp;
} cpus[] = {
	{ EM_ARM, 13, 11, 7 },
	{ EM_AARCH64, 31, 29, NO_REGISTER },
	{ EM_X86_64, 7, 6, NO_REGISTER },
};

static int64_t
saved_at(Dwarf_Frame *row, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (number == NO_REGISTER ||
	    dwarf_frame_register(row, number, room, &ops, &count) != 0 ||
	    count != 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int64_t)ops[1].number;
}

/*
 * libdw's own walker, dwfl_getthread_frames(), ends at the first function
 * with no table. So this asks it for one row at a time.
 */
static struct step
step_from_row(Dwarf_Frame *row, const struct cpu *cpu)
{
	const int link = dwarf_frame_info(row, NULL, NULL, NULL);
	struct step step = { .source = STEP_TABLE };
	Dwarf_Op *frame;
	size_t count;

	if (link < 0 || dwarf_frame_cfa(row, &frame, &count) != 0 ||
	    count != 1 || frame->atom != DW_OP_bregx)
		return (struct step){ 0 };
	if ((int)frame->number == cpu->fp)
		step.base = STEP_FROM_FP;
	else if ((int)frame->number == cpu->thumb_fp)
		step.base = STEP_FROM_THUMB_FP;
	else if ((int)frame->number != cpu->sp)
		return (struct step){ 0 };
	step.frame_bytes = (int64_t)frame->number2;
	step.return_at = saved_at(row, link);
	step.fp_at = saved_at(row, cpu->fp);
	step.thumb_fp_at = saved_at(row, cpu->thumb_fp);
	if (step.return_at == 0 && cpu->machine == EM_X86_64)
		step.source = STEP_OUTERMOST;
	return step;
}

struct step
step_at(const struct binary *binary, uint16_t machine, uint64_t address)
{
	Dwarf_Frame *row = binary_unwind_row(binary, address);
	struct step step = { 0 };

	for (size_t i = 0; row && i < ARRAY_LENGTH(cpus); i++) {
		if (cpus[i].machine == machine)
			step = step_from_row(row, &cpus[i]);
	}
	free(row);
	if (step.source == STEP_NOT_KNOWN && machine == EM_ARM)
		return step_from_thumb_prologue(binary, address);
	return step;
}

/* CALL with a displacement, or through a register or memory (FF /2). */
static bool
follows_x86_call(const uint8_t *end)
{
	for (int length = 2; length <= 7; length++) {
		const uint8_t *at = end - length;
		const int mode = at[1] >> 6, base = at[1] & 7;
		int operand_bytes = mode == 1 ? 1 : mode == 2 ? 4 : 0;

		if (mode == 0 && (base == 5 || (base == 4 && length > 2 &&
						(at[2] & 7) == 5)))
			operand_bytes = 4;
		operand_bytes += mode != 3 && base == 4;
		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    length == 2 + operand_bytes)
			return true;
	}
	return end[-5] == 0xe8;
}

bool
step_follows_call(const struct binary *binary, uint16_t machine,
		  uint64_t address)
{
	const bool is_thumb = machine == EM_ARM && address % 2 == 1;
	const uint8_t *code = binary_code(binary, address - is_thumb - 8, 8);
	uint32_t last;

	if (!code)
		return false;
	if (machine == EM_X86_64)
		return follows_x86_call(code + 8);
	last = code[4] | (uint32_t)code[5] << 8 | (uint32_t)code[6] << 16 |
	       (uint32_t)code[7] << 24;
	if (is_thumb) /* BL or BLX to a label; BLX to a register */
		return (last & 0xc000f800) == 0xc000f000 ||
		       (last >> 16 & 0xff87) == 0x4780;
	if (address % 4 != 0)
		return false;
	if (machine == EM_ARM) /* BL; BLX to a label; BLX to a register */
		return (last & 0x0f000000) == 0x0b000000 ||
		       last >> 25 == 0x7d || (last & 0x0ffffff0) == 0x012fff30;
	return last >> 26 == 0x25 ||
	       (last & 0xfffffc1f) == 0xd63f0000; /* BL; BLR */
}
