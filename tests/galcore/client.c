/* SPDX-License-Identifier: MIT */
/* The user-space driver: real ioctl() calls, which a preloaded hook sees. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "tests/galcore/standin.h"

#define MESSAGE_WORDS 256
#define WAIT_FOREVER UINT32_MAX

enum {
	SIGNAL_SET = 2,
	SIGNAL_WAIT = 3
};
enum {
	GPU_SIGNAL = 1,
	THREAD_SIGNAL = 2
};
enum {
	READ_END,
	WRITE_END
};

static int fd = -1;
static uint32_t context;

/* What the next submit is to suffer. */
static int64_t contention_ns;
static int64_t throttling_ns;

static int rival_orders[2];
static int rival_replies[2];

static void
send_command(uint32_t *message, int command, enum core_id core)
{
	const uint64_t size = (uint64_t)ABI("sizeof.iface");
	uint64_t arguments[] = { (uintptr_t)message, size, (uintptr_t)message,
				 size };

	WORD(message, ABI("off.iface.command")) = (uint32_t)command;
	WORD(message, ABI("off.iface.hardwareType")) =
		(uint32_t)(core == CORE_2D ? ABI("hwtype.2D")
					   : ABI("hwtype.3D"));
	/* The driver goes by the index alone between a 3D core and an NPU. */
	if (core == CORE_NPU)
		WORD(message, ABI("off.iface.coreIndex")) = 1;
	own_call.message = message;
	if (ioctl(fd, (unsigned long)ABI("ioctl.INTERFACE"), arguments) != 0)
		err(EXIT_FAILURE, "galcore");
	own_call.message = NULL;
}

static void
attach(void)
{
	uint32_t message[MESSAGE_WORDS] = { 0 };

	if (fd < 0)
		fd = open("/dev/galcore", O_RDWR | O_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "/dev/galcore");
	send_command(message, ABI("cmd.ATTACH"), CORE_3D);
	context = WORD(message, ABI("off.iface.u.Attach.context"));
}

void
client_detach(void)
{
	uint32_t message[MESSAGE_WORDS] = { 0 };

	WORD(message, ABI("off.iface.u.Detach.context")) = context;
	send_command(message, ABI("cmd.DETACH"), CORE_3D);
	context = 0;
}

struct gpu_job
client_submit(enum core_id core, int64_t busy_ns)
{
	uint32_t message[MESSAGE_WORDS] = { 0 };

	if (!context)
		attach();
	WORD(message, MAX(ABI("off.iface.u.Commit.context"),
			  ABI("off.iface.u.Commit.subCommit.context"))) =
		core == CORE_3D ? context : 0;
	own_call.busy_ns = busy_ns;
	send_command(message, ABI("cmd.COMMIT"), core);
	return own_call.job;
}

static void
use_signal(uint32_t action, uint32_t id, enum core_id core)
{
	uint32_t message[MESSAGE_WORDS] = { 0 };

	if (fd < 0)
		attach();
	WORD(message, ABI("off.iface.u.UserSignal.command")) = action;
	WORD(message, ABI("off.iface.u.UserSignal.id")) = id;
	WORD(message, ABI("off.iface.u.UserSignal.wait")) = WAIT_FOREVER;
	WORD(message, ABI("off.iface.u.UserSignal.state")) = 1;
	send_command(message, ABI("cmd.USER_SIGNAL"), core);
}

void
client_wait_on(enum core_id core, int64_t done_ns)
{
	own_call.wake_at_ns = done_ns;
	use_signal(SIGNAL_WAIT, GPU_SIGNAL, core);
}

void
client_wait(int64_t done_ns)
{
	client_wait_on(CORE_3D, done_ns);
}

void
client_wait_for_thread(int64_t until_ns)
{
	use_signal(SIGNAL_SET, THREAD_SIGNAL, CORE_3D);
	own_call.wake_at_ns = until_ns;
	use_signal(SIGNAL_WAIT, THREAD_SIGNAL, CORE_3D);
}

/* Another process, which commits a job when told to, and waits for it. */
static void
be_rival(void)
{
	static char name[] = "rival";
	int64_t busy_ns;

	program_invocation_short_name = name;
	prctl(PR_SET_NAME, name);
	close(rival_orders[WRITE_END]);
	context = 0;
	while (read(rival_orders[READ_END], &busy_ns, sizeof(busy_ns)) > 0) {
		const struct gpu_job job = client_submit(CORE_3D, busy_ns);

		if (write(rival_replies[WRITE_END], "", 1) != 1)
			break;
		client_wait(job.done_ns);
	}
	_exit(EXIT_SUCCESS);
}

static void
let_rival_go_first(int64_t busy_ns)
{
	char reply;

	if (write(rival_orders[WRITE_END], &busy_ns, sizeof(busy_ns)) < 0 ||
	    read(rival_replies[READ_END], &reply, 1) != 1)
		err(EXIT_FAILURE, "rival");
}

static void
start_rival(void)
{
	if (pipe2(rival_orders, O_CLOEXEC) != 0 ||
	    pipe2(rival_replies, O_CLOEXEC) != 0)
		err(EXIT_FAILURE, "rival");
	if (fork() == 0)
		be_rival();
	let_rival_go_first(1);
}

static void
overheat(int64_t busy_ns, int64_t delay_ns)
{
	struct machine *machine = machine_lock();

	machine->hot_scale =
		(uint32_t)MAX(FULL_SCALE * busy_ns / (busy_ns + delay_ns), 1);
	machine->hot_until_ns = clock_now_ns() + busy_ns;
	machine_unlock();
}

static struct gpu_job
submit(int64_t busy_ns)
{
	if (!rival_orders[WRITE_END] && ONCE(setting("GALCORE_RIVAL", 0)))
		start_rival();
	if (contention_ns)
		let_rival_go_first(contention_ns);
	if (throttling_ns)
		overheat(busy_ns, throttling_ns);
	contention_ns = throttling_ns = 0;
	return client_submit(CORE_3D, busy_ns);
}

/* A real core is powered off only after 300 ms of rest. */
static void
power_off(int64_t wakeup_ns)
{
	struct machine *machine = machine_lock();

	machine->cores[CORE_3D].off_ns = 0;
	machine->next_wakeup_ns = wakeup_ns;
	machine_unlock();
}

static bool
plant(const char *cause, int64_t delay_ns)
{
	if (strcmp(cause, "gpu-contention") == 0 && setting("GALCORE_RIVAL", 0))
		contention_ns = delay_ns;
	else if (strcmp(cause, "thermal") == 0)
		throttling_ns = delay_ns;
	else if (strcmp(cause, "gpu-wakeup") == 0 && power_is_managed())
		power_off(delay_ns);
	else
		return false;
	return true;
}

const struct standin_gpu standin_gpu = { submit, client_wait, plant };
