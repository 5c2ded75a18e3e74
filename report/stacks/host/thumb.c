/* SPDX-License-Identifier: MIT */
/*
 * A compiler opens a Thumb-2 function in one way, so the frame's size can be
 * read from the nearest PUSH of the link register before an address:
 *
 *       sub   sp, #8           (arguments that came in registers)
 *       push  {r4-r7, lr}
 *       vpush {d8-d9}
 *       sub   sp, #40
 *       ...
 *       bl    callee           <- address
 *
 * The encodings are those of the ARMv7-A Architecture Reference Manual, A8.8.
 */
#include "report/stacks/host/step.h"

#define LONGEST_FUNCTION_BYTES 16384U
#define LONGEST_PROLOGUE_BYTES 160U
#define ARGUMENTS_WITHIN_BYTES 16U
#define R7 (1U << 7)
#define R11 (1U << 11)
#define LR (1U << 14)

struct instruction {
	uint32_t first;
	uint32_t second;
};

static bool
fetch(const struct binary *binary, uint64_t address, struct instruction *out)
{
	const uint8_t *code = binary_code(binary, address, 4);

	if (code)
		*out = (struct instruction){ code[0] | (uint32_t)code[1] << 8,
					     code[2] | (uint32_t)code[3] << 8 };
	return code != NULL;
}

static unsigned int
length_of(struct instruction at)
{
	return at.first >= 0xe800 ? 4 : 2;
}

/* One bit for each register that it pushes. */
static uint32_t
pushed(struct instruction at)
{
	if ((at.first & 0xfe00) == 0xb400)
		return (at.first & 0xff) | (at.first & 0x100 ? LR : 0);
	if (at.first == 0xe92d && (at.second & 0xa000) == 0)
		return at.second;
	if (at.first == 0xf84d && (at.second & 0x0fff) == 0x0d04)
		return 1U << (at.second >> 12);
	return 0;
}

/* By how much it lowers SP. */
static uint32_t
taken_bytes(struct instruction at)
{
	const uint32_t constant = (at.first >> 10 & 1) << 11 |
				  (at.second >> 12 & 7) << 8 |
				  (at.second & 0xff);
	const bool sets_sp = (at.second & 0x8f00) == 0x0d00;

	if ((at.first & 0xff80) == 0xb080) /* SUB */
		return (at.first & 0x7f) * 4;
	if ((at.first & 0xfbff) == 0xf2ad && sets_sp) /* SUBW */
		return constant;
	if ((at.first & 0xfbff) == 0xf1ad && sets_sp) /* SUB.W, rotated */
		return constant < 0x400 ? constant & 0xff
					: (0x80 | (constant & 0x7f))
						  << (32 - (constant >> 7));
	if ((at.first & 0xffbf) == 0xed2d && (at.second & 0x0e00) == 0x0a00)
		return (at.second & 0xff) * 4; /* VPUSH */
	return 4 * (uint32_t)__builtin_popcount(pushed(at));
}

static bool
is_call(struct instruction at)
{
	return ((at.first & 0xf800) == 0xf000 && at.second >= 0xc000) ||
	       (at.first & 0xff87) == 0x4780;
}

static int64_t
slot_of(uint32_t registers, uint32_t one, uint32_t above_bytes)
{
	if (!(registers & one))
		return 0;
	return -(int64_t)above_bytes -
	       4 * __builtin_popcount(registers & ~(one - 1));
}

static struct step
read_prologue(const struct binary *binary, uint64_t push_address,
	      uint32_t registers, uint64_t address)
{
	const uint64_t end =
		MIN(address, push_address + LONGEST_PROLOGUE_BYTES);
	struct step step = { .source = STEP_PROLOGUE };
	uint32_t above_bytes = 0;
	struct instruction at;

	if (fetch(binary, push_address - 2, &at) &&
	    (at.first & 0xfff8) == 0xb080)
		above_bytes = taken_bytes(at);
	/* A function of variable arguments first pushes those up to r3. */
	for (uint64_t back = 2; back <= ARGUMENTS_WITHIN_BYTES; back += 2) {
		if (fetch(binary, push_address - back, &at) &&
		    (at.first & 0xfff8) == 0xb408)
			above_bytes = taken_bytes(at);
	}
	step.frame_bytes = above_bytes;
	step.return_at = slot_of(registers, LR, above_bytes);
	step.fp_at = slot_of(registers, R11, above_bytes);
	step.thumb_fp_at = slot_of(registers, R7, above_bytes);
	for (uint64_t next = push_address;
	     next < end && fetch(binary, next, &at) && !is_call(at);
	     next += length_of(at))
		step.frame_bytes += taken_bytes(at);
	return step;
}

/*
 * Half of a longer instruction, or a constant, may look like a PUSH. A real one
 * saves r4 and those after it, in a run, and maybe the frame pointer.
 */
static bool
opens_function(uint32_t registers)
{
	const uint32_t kept = (registers & ~(LR | R7)) >> 4;

	return (registers & LR) && (kept & (kept + 1)) == 0;
}

struct step
step_from_thumb_prologue(const struct binary *binary, uint64_t address)
{
	struct instruction at, before;

	address &= ~UINT64_C(1);
	for (uint64_t back = 2; back <= LONGEST_FUNCTION_BYTES &&
				fetch(binary, address - back, &at);
	     back += 2) {
		if (!(pushed(at) & LR) ||
		    (length_of(at) == 2 && !opens_function(pushed(at))))
			continue;
		/* The second half of a load or store of r11 also starts with
		 * 0xb5. */
		if (length_of(at) == 2 &&
		    fetch(binary, address - back - 2, &before) &&
		    (before.first & 0xff00) == 0xf800)
			continue;
		return read_prologue(binary, address - back, pushed(at),
				     address);
	}
	return (struct step){ 0 };
}
