/* SPDX-License-Identifier: MIT */
/*
 * The kernel driver. It acts on what a number means in the release that it
 * plays. Each kind of command from anyone but its own client goes to
 * commands.log, and to harm.log if a real board could suffer from it.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "tests/galcore/standin.h"

#define SIGNAL_WAIT 3
#define MAX_MESSAGE_WORDS 256
#define FIRST_CONTEXT 5
/* gcvCORE_2D, which 6.4.0.p2 to 6.4.3 list as the 2D core's index. */
#define LISTED_2D_INDEX 8
#define GENERIC_IO (-7)

__thread struct own_call own_call;

struct call {
	uint32_t *message;
	uint32_t *payload;
	const char *name;
	struct machine *machine;
	enum core_id core;
};

static bool told_unknown_version;

int
harm(const char *what, const char *command)
{
	log_line("harm.log", "%s: %s (%s)", program_invocation_short_name, what,
		 command);
	return ABI("status.INVALID_ARGUMENT");
}

int
driver_open(void)
{
	static pid_t opened_by;

	if (setting("GALCORE_OPEN_ERROR", 0))
		return (int)setting("GALCORE_OPEN_ERROR", 0);
	if (opened_by == getpid() && !release_from("6.2.4")) {
		harm("a second open in one process fails", "open");
		return ENOTTY;
	}
	opened_by = getpid();
	return 0;
}

static int
version(struct call *call)
{
	memcpy(call->payload, release()->version, sizeof(release()->version));
	told_unknown_version = setting("GALCORE_BUILD", 0) != 0;
	return 0;
}

static bool
has_core(enum core_id core)
{
	return core == CORE_3D ||
	       (core == CORE_2D ? ONCE(setting("GALCORE_2D", 1))
				: ONCE(setting("GALCORE_NPU", 0)));
}

static int
chip_info(struct call *call)
{
	const enum core_id order[] = { CORE_3D, CORE_NPU, CORE_2D };
	const int types[] = { [CORE_3D] = ABI("hwtype.3D"),
			      [CORE_2D] = ABI("hwtype.2D"),
			      [CORE_NPU] = ABI("hwtype.VIP") };
	const int types_at = ABI("off.iface.u.ChipInfo.types");
	const int indexes_at = ABI("off.iface.u.ChipInfo.coreIndexs");
	int count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
		if (!has_core(order[i]))
			continue;
		WORD(call->message, types_at + 4 * count) =
			(uint32_t)types[order[i]];
		if (indexes_at != ABSENT)
			WORD(call->message, indexes_at + 4 * count) =
				order[i] == CORE_2D && !release_from("6.4.11")
					? LISTED_2D_INDEX
					: (uint32_t)count;
		count++;
	}
	WORD(call->message, ABI("off.iface.u.ChipInfo.count")) =
		(uint32_t)count;
	return 0;
}

static int
identity(struct call *call)
{
	const bool is_3d = call->core == CORE_3D;

	WORD(call->message, ABI("off.iface.u.QueryChipIdentity.chipModel")) =
		is_3d ? (uint32_t)setting("GALCORE_MODEL", 0x2000) : 0x320;
	WORD(call->message, ABI("off.iface.u.QueryChipIdentity.chipRevision")) =
		is_3d ? 0x5108 : 0x5007;
	WORD(call->message, ABI("off.iface.u.QueryChipIdentity.pixelPipes")) =
		(uint32_t)setting("GALCORE_PIPES", 2);
	return 0;
}

static void
sleep_unlocked(int64_t until_ns)
{
	machine_unlock();
	sleep_until(until_ns);
	machine_lock();
}

/* The commit that wakes a core holds its power lock until it is on. */
static void
pass_power_lock(const struct core *core)
{
	if (core->time_ns < core->waking_until_ns)
		sleep_unlocked(core->waking_until_ns);
}

static int
read_register(struct call *call)
{
	const struct core *core = &call->machine->cores[call->core];
	const uint32_t address = WORD(
		call->message, ABI("off.iface.u.ReadRegisterData.address"));
	uint32_t *data =
		&WORD(call->message, ABI("off.iface.u.ReadRegisterData.data"));

	*data = 0;
	if (address != 0x004 && address != 0x078 && address != 0x07c &&
	    address != 0x438)
		return harm("a register that is not known to be safe",
			    call->name);
	if (!ONCE(setting("GALCORE_REGISTERS", 1)))
		return ABI("status.NOT_SUPPORTED");
	pass_power_lock(core);
	/* Releasing that lock overwrites the status "chip not ready". */
	if (core_power(core) == POWER_ON)
		*data = core_register(core, address);
	return 0;
}

static int
power_state(struct call *call)
{
	const struct core *core = &call->machine->cores[call->core];
	const int states[] = { [POWER_ON] = ABI("power.ON"),
			       [POWER_SUSPEND] = ABI("power.SUSPEND"),
			       [POWER_OFF] = ABI("power.OFF") };

	if (power_is_managed() && !release_from("6.4.3.p4"))
		harm("registers read with no power lock, while a suspend may stop the clock",
		     call->name);
	WORD(call->message, ABI("off.iface.u.QueryPowerManagement.state")) =
		(uint32_t)states[core_power(core)];
	WORD(call->message, ABI("off.iface.u.QueryPowerManagement.isIdle")) =
		!core_is_working(core);
	return 0;
}

static int
fscale(struct call *call)
{
	call->payload[0] = clock_scale(call->machine);
	call->payload[1] = 1;
	call->payload[2] = FULL_SCALE;
	return 0;
}

static bool
has_profiling_mode(void)
{
	return abi("off.iface.u.SetProfileSetting.syncMode") != ABSENT ||
	       abi("profmode.AHB_MODE") != ABSENT;
}

static int
get_profiling(struct call *call)
{
	call->payload[0] = call->machine->profiling;
	if (has_profiling_mode())
		call->payload[1] = call->machine->profiling_mode;
	return 0;
}

static int
set_profiling(struct call *call)
{
	const bool enable = call->payload[0];
	const bool is_recent = release_from("6.4.3.p2");
	const bool touches_core =
		is_recent || (enable && release_from("5.0.11.p7"));

	if (!is_recent && !setting("GALCORE_PROFILER", 0))
		return ABI("status.NOT_SUPPORTED");
	call->machine->profiling = enable;
	if (has_profiling_mode() && (enable || !is_recent))
		call->machine->profiling_mode = call->payload[1];
	/* The setting stays, whatever becomes of the rest. */
	if (touches_core && power_is_managed())
		return harm("registers of a core that may be off", call->name);
	return enable && setting("GALCORE_PROFILER_FAILS", 0) ? GENERIC_IO : 0;
}

/* Only in the register mode, or 6.2.2's sync mode, do commits add counts. */
static bool
commits_are_counted(const struct machine *machine)
{
	const int mode = ABI("profmode.AHB_MODE");

	return machine->profiling &&
	       (!has_profiling_mode() ||
		machine->profiling_mode ==
			(mode == ABSENT ? 1 : (uint32_t)mode));
}

static int
read_counters(struct call *call)
{
	const uint32_t number = call->payload[0];
	const char *part = strstr(call->name, "PART");
	const bool is_new = strstr(call->name, "NEW");
	const bool is_last = !part || strcmp(part, "PART2") == 0;
	struct context *context;

	if (number >= MAX_CONTEXTS ||
	    call->machine->contexts[number].owner != getpid())
		return harm("a context that is not the caller's live one",
			    call->name);
	context = &call->machine->contexts[number];
	if (!part)
		fill_counters(&call->payload[1], "counters", context);
	else if (is_new)
		fill_counters(&call->payload[1],
			      is_last ? "newpart2" : "newpart1", context);
	else
		fill_counters(&call->payload[1], is_last ? "part2" : "part1",
			      context);
	if (is_last)
		*context = (struct context){ .owner = context->owner };
	return 0;
}

static int
attach(struct call *call)
{
	uint32_t number = FIRST_CONTEXT;

	while (number < MAX_CONTEXTS - 1 &&
	       call->machine->contexts[number].owner)
		number++;
	call->machine->contexts[number] = (struct context){ .owner = getpid() };
	call->payload[0] = number;
	return 0;
}

static int
detach(struct call *call)
{
	call->machine->contexts[call->payload[0]].owner = 0;
	return 0;
}

static int
commit(struct call *call)
{
	const int context_at = MAX(ABI("off.iface.u.Commit.context"),
				   ABI("off.iface.u.Commit.subCommit.context"));
	struct context *context =
		&call->machine->contexts[WORD(call->message, context_at)];
	struct core *core = &call->machine->cores[call->core];

	own_call.job = core_queue(call->machine, call->core, own_call.busy_ns);
	pass_power_lock(core);
	if (call->core != CORE_3D || !commits_are_counted(call->machine))
		return 0;
	if (power_is_managed())
		harm("counters read while a suspend may stop the clock",
		     call->name);
	sleep_unlocked(own_call.job.done_ns);
	context->commits++;
	context->cycles.total += core->cycles.total;
	context->cycles.idle += core->cycles.idle;
	core->cycles = (struct cycles){ 0 };
	return 0;
}

static int
user_signal(struct call *call)
{
	if (call->payload[0] == SIGNAL_WAIT)
		sleep_unlocked(own_call.wake_at_ns);
	return 0;
}

enum trait {
	NEEDS_CORE = 1 << 0,
	OF_PROFILER = 1 << 1,
	CLIENT_ONLY = 1 << 2,
};

static const struct handler {
	const char *name;
	int (*run)(struct call *call);
	unsigned int traits;
} handlers[] = {
	{ "READ_REGISTER", read_register, NEEDS_CORE },
	{ "QUERY_POWER_MANAGEMENT_STATE", power_state, NEEDS_CORE },
	{ "GET_FSCALE_VALUE", fscale, NEEDS_CORE },
	{ "VERSION", version, 0 },
	{ "CHIP_INFO", chip_info, 0 },
	{ "QUERY_CHIP_IDENTITY", identity, NEEDS_CORE },
	{ "GET_PROFILE_SETTING", get_profiling, NEEDS_CORE | OF_PROFILER },
	{ "SET_PROFILE_SETTING", set_profiling, NEEDS_CORE | OF_PROFILER },
	{ "READ_ALL_PROFILE_REGISTERS", read_counters,
	  NEEDS_CORE | OF_PROFILER },
	{ "READ_ALL_PROFILE_REGISTERS_PART1", read_counters,
	  NEEDS_CORE | OF_PROFILER },
	{ "READ_ALL_PROFILE_REGISTERS_PART2", read_counters,
	  NEEDS_CORE | OF_PROFILER },
	{ "READ_ALL_PROFILE_NEW_REGISTERS_PART1", read_counters,
	  NEEDS_CORE | OF_PROFILER },
	{ "READ_ALL_PROFILE_NEW_REGISTERS_PART2", read_counters,
	  NEEDS_CORE | OF_PROFILER },
	{ "ATTACH", attach, NEEDS_CORE | CLIENT_ONLY },
	{ "DETACH", detach, NEEDS_CORE | CLIENT_ONLY },
	{ "COMMIT", commit, NEEDS_CORE | CLIENT_ONLY },
	{ "USER_SIGNAL", user_signal, NEEDS_CORE | CLIENT_ONLY },
};

static bool
find_core(struct call *call)
{
	const int type =
		(int)WORD(call->message, ABI("off.iface.hardwareType"));
	const int index_at = ABI("off.iface.coreIndex");
	const int device_at = ABI("off.iface.devIndex");
	const uint32_t index =
		index_at == ABSENT ? 0 : WORD(call->message, index_at);

	if (device_at != ABSENT && WORD(call->message, device_at))
		return false;
	if (type == ABI("hwtype.2D")) {
		/* 6.4.11 hands a 2D index that has no core to the 3D one. */
		call->core = index == 0 ? CORE_2D : CORE_3D;
		return has_core(CORE_2D) &&
		       (index == 0 || release_from("6.4.11"));
	}
	call->core = index == 0 ? CORE_3D : CORE_NPU;
	return (type == ABI("hwtype.3D") || type == ABI("hwtype.VIP")) &&
	       index <= 1 && has_core(call->core);
}

/* Whether some caller keeps the others out, as 6.4.11 does not. */
static bool
node_is_locked(void)
{
	const int fd = open_node_file(O_RDWR | O_CLOEXEC);
	const bool locked = flock(fd, LOCK_EX | LOCK_NB) != 0;

	close(fd);
	return locked;
}

static void
log_foreign(struct call *call)
{
	static bool logged[UINT8_MAX];

	call->machine->foreign_calls++;
	if (!logged[call->message[0]])
		log_line("commands.log", "%s", call->name);
	logged[call->message[0]] = true;
}

static int
dispatch(struct call *call, bool by_profiler_request, bool own)
{
	const bool has_profiler_request = ABI("sizeof.piface") != ABSENT;
	const struct handler *handler = NULL;

	call->name = command_name(call->message[0]);
	if (!call->name)
		return harm("a command that does not exist", "?");
	if (!own)
		log_foreign(call);
	for (size_t i = 0; i < ARRAY_LENGTH(handlers) && !handler; i++) {
		if (strcmp(handlers[i].name, call->name) == 0)
			handler = &handlers[i];
	}
	if (!handler || (!own && (handler->traits & CLIENT_ONLY)))
		return harm("a command that changes something", call->name);
	if (!own && told_unknown_version)
		return harm("a command to an unknown build", call->name);
	if (!find_core(call) && (handler->traits & NEEDS_CORE))
		return harm("a core that does not exist", call->name);
	if (by_profiler_request !=
	    (has_profiler_request && (handler->traits & OF_PROFILER)))
		return ABI("status.INVALID_ARGUMENT");
	if (by_profiler_request && release_from("6.4.11") && !node_is_locked())
		harm("a static buffer that another caller may be using",
		     call->name);
	return handler->run(call);
}

static bool
accepts_size(uint64_t size, bool by_profiler_request)
{
	const uint64_t usual =
		(uint64_t)ONCE(setting("GALCORE_SIZE", abi("sizeof.iface")));

	if (by_profiler_request)
		return size == (uint64_t)ABI("sizeof.piface");
	return ONCE(release_from("6.4.11.p1.2")) ? size <= usual
						 : size == usual;
}

int
driver_ioctl(uint32_t request, void *argument)
{
	const struct {
		void *input;
		uint64_t input_size;
		void *output;
		uint64_t output_size;
	} *arguments = argument;
	const bool by_profiler_request =
		(int)request == ABI("ioctl.PROFILER_INTERFACE");
	uint32_t message[MAX_MESSAGE_WORDS] = { 0 };
	struct call call = { message, &WORD(message, ABI("off.iface.u")) };
	bool unplugged;

	if ((int)request == ABI("ioctl.KERNEL_INTERFACE"))
		harm("the kernel's own request", "30001");
	if (((int)request != ABI("ioctl.INTERFACE") && !by_profiler_request) ||
	    arguments->input_size != arguments->output_size ||
	    !accepts_size(arguments->input_size, by_profiler_request))
		return ENOTTY;

	memcpy(message, arguments->input, arguments->input_size);
	call.machine = machine_lock();
	unplugged = call.machine->unplugged;
	if (!unplugged)
		WORD(message, ABI("off.iface.status")) = (uint32_t)dispatch(
			&call, by_profiler_request,
			arguments->input == own_call.message);
	machine_unlock();
	memcpy(arguments->output, message, arguments->output_size);
	return unplugged ? ENODEV : 0;
}
