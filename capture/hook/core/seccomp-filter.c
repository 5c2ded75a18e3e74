/* SPDX-License-Identifier: MIT */
/* Runs a seccomp filter, as the kernel would, on the hook's system calls. */
#include "capture/hook/core/seccomp-filter.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "capture/drm/abi.h"
#include "vpd/util.h"

/* On another CPU a filter sees a foreign call, and as a rule bars it. */
#if defined(__arm__)
#define OWN_ARCHITECTURE AUDIT_ARCH_ARM
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#elif defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE 0
#endif

#define ACTION_MASK 0xffff0000U
#define ACTION_LOG 0x7ffc0000U /* since Linux 4.14 */
#define WORD_BITS 32U

/* Arguments that a filter has no reason to favour. */
#define ADDRESS 0x12345678
#define DESCRIPTOR 987
#define LENGTH 0x81000
#define SYNC_FILE_INFO 0xc0383e04
#define THREAD_CLOCK (-7898)

static const struct system_call {
	const char *name;
	int number;
	enum hook_ability ability;
	bool may_fail;
	int64_t arguments[6];
} system_calls[] = {
#define NEEDS(ability, name, ...)                                              \
	{ #name, SYS_##name, HOOK_CAN_##ability, false, { __VA_ARGS__ } },
#define TRIES(ability, name, ...)                                              \
	{ #name, SYS_##name, HOOK_CAN_##ability, true, { __VA_ARGS__ } },
#include "capture/hook/core/system-calls.def"
};

struct machine {
	uint32_t input[sizeof(struct seccomp_data) / sizeof(uint32_t)];
	uint32_t memory[BPF_MEMWORDS];
	uint32_t a;
	uint32_t x;
};

static uint32_t
calculate(uint16_t code, uint32_t left, uint32_t right)
{
	switch (BPF_OP(code)) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_DIV:
		return right ? left / right : 0;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return left << right % WORD_BITS;
	case BPF_RSH:
		return left >> right % WORD_BITS;
	default:
		return -left;
	}
}

static uint32_t
jump_length(const struct sock_filter *step, uint32_t left, uint32_t right)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return left == right ? step->jt : step->jf;
	case BPF_JGT:
		return left > right ? step->jt : step->jf;
	case BPF_JGE:
		return left >= right ? step->jt : step->jf;
	case BPF_JSET:
		return left & right ? step->jt : step->jf;
	default:
		return MIN(step->k, BPF_MAXINSNS);
	}
}

static uint32_t
load(const struct machine *machine, const struct sock_filter *step)
{
	switch (BPF_MODE(step->code)) {
	case BPF_ABS:
		return machine->input[step->k / sizeof(uint32_t) %
				      ARRAY_LENGTH(machine->input)];
	case BPF_MEM:
		return machine->memory[step->k % BPF_MEMWORDS];
	case BPF_LEN:
		return sizeof(machine->input);
	default:
		return step->k;
	}
}

/* The kernel refuses a program that is not well formed, whatever this gives. */
static uint32_t
run(const struct sock_fprog *program, struct machine *machine)
{
	for (uint32_t at = 0; at < program->len; at++) {
		const struct sock_filter *step = &program->filter[at];
		const uint32_t operand =
			BPF_SRC(step->code) == BPF_X ? machine->x : step->k;

		switch (BPF_CLASS(step->code)) {
		case BPF_LD:
			machine->a = load(machine, step);
			break;
		case BPF_LDX:
			machine->x = load(machine, step);
			break;
		case BPF_ST:
			machine->memory[step->k % BPF_MEMWORDS] = machine->a;
			break;
		case BPF_STX:
			machine->memory[step->k % BPF_MEMWORDS] = machine->x;
			break;
		case BPF_ALU:
			machine->a = calculate(step->code, machine->a, operand);
			break;
		case BPF_JMP:
			at += jump_length(step, machine->a, operand);
			break;
		case BPF_RET:
			return BPF_RVAL(step->code) == BPF_A ? machine->a
							     : step->k;
		default:
			if (BPF_MISCOP(step->code) == BPF_TAX)
				machine->x = machine->a;
			else
				machine->a = machine->x;
		}
	}
	return SECCOMP_RET_KILL;
}

static bool
allows(const struct sock_fprog *program, const struct system_call *call)
{
	struct seccomp_data input = { .nr = call->number,
				      .arch = OWN_ARCHITECTURE,
				      .instruction_pointer = ADDRESS };
	struct machine machine = { 0 };
	uint32_t action;

	for (size_t i = 0; i < ARRAY_LENGTH(input.args); i++)
		input.args[i] = (unsigned long)call->arguments[i];
	memcpy(machine.input, &input, sizeof(input));
	action = run(program, &machine) & ACTION_MASK;
	return action == SECCOMP_RET_ALLOW || action == ACTION_LOG ||
	       (action == SECCOMP_RET_ERRNO && call->may_fail);
}

const char *
filter_barred_call(const struct sock_fprog *program, enum hook_ability ability)
{
	for (size_t i = 0; i < ARRAY_LENGTH(system_calls); i++) {
		const struct system_call *call = &system_calls[i];

		if (call->ability == ability &&
		    (!program || !allows(program, call)))
			return call->name;
	}
	return NULL;
}
