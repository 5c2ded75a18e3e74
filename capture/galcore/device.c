/* SPDX-License-Identifier: MIT */
#include "capture/galcore/device.h"

#include <string.h>
#include <sys/file.h>

#include "vpd/util.h"

#define WORD_BYTES sizeof(uint32_t)
#define COMMAND_WORD 0
#define TYPE_WORD 1
#define GC600_UNIT_BITS 0xfeU
/* The shortest list of cores, 4.6.9's, ends well before its structure does. */
#define MAX_CORES 10U

struct envelope {
	const struct galcore_interface *interface;
	uint32_t request;
	uint16_t size;
	uint8_t number;
};

static int32_t
exchange(const struct galcore_device *device, const struct envelope *envelope,
	 const struct galcore_core *core, struct galcore_payload *payload)
{
	const struct galcore_interface *interface = envelope->interface;
	const size_t payload_size = envelope->size - interface->payload_at;
	uint32_t message[GALCORE_MESSAGE_WORDS] __attribute__((aligned(8))) = {
		[COMMAND_WORD] = envelope->number,
		[TYPE_WORD] = core->type,
	};
	uint32_t *body = &message[interface->payload_at / WORD_BYTES];
	struct galcore_arguments arguments = { (uintptr_t)message,
					       envelope->size,
					       (uintptr_t)message,
					       envelope->size };

	if (interface->core_index_at)
		message[interface->core_index_at / WORD_BYTES] = core->index;
	message[interface->status_at / WORD_BYTES] =
		(uint32_t)GALCORE_UNANSWERED;
	memcpy(body, payload->words, payload_size);
	if (device->ioctl(device->fd, envelope->request, &arguments) != 0)
		return GALCORE_FAILED;
	memcpy(payload->words, body, payload_size);
	return (int32_t)message[interface->status_at / WORD_BYTES];
}

int32_t
galcore_send(const struct galcore_device *device,
	     const struct galcore_core *core, enum galcore_command command,
	     struct galcore_payload *payload)
{
	struct envelope envelope = { device->interface, GALCORE_REQUEST,
				     device->interface->size,
				     device->numbers[command] };

	if (envelope.number == GALCORE_ABSENT || command >= GALCORE_COMMIT)
		return GALCORE_NOT_SUPPORTED;
	if (command >= GALCORE_GET_PROFILING && device->profiler_size) {
		envelope.request = GALCORE_PROFILER_REQUEST;
		envelope.size = device->profiler_size;
	}
	return exchange(device, &envelope, core, payload);
}

const struct galcore_release *
galcore_find_release(const struct galcore_version *version)
{
	for (size_t i = 0; i < ARRAY_LENGTH(galcore_releases); i++) {
		const struct galcore_release *release = &galcore_releases[i];

		if (release->version[0] == version->major &&
		    release->version[1] == version->minor &&
		    release->version[2] == version->patch &&
		    release->build == version->build)
			return release;
	}
	return NULL;
}

static int32_t
ask_version(struct galcore_device *device,
	    const struct galcore_probe_step *step,
	    enum galcore_numbering numbering)
{
	const struct galcore_interface *interface =
		&galcore_interfaces[step->interface];
	const struct envelope envelope = {
		interface, GALCORE_REQUEST, interface->size,
		galcore_numbers[numbering][GALCORE_VERSION]
	};
	const struct galcore_core core = { .type = step->type };
	struct galcore_payload reply = { { 0 } };
	const int32_t status = exchange(device, &envelope, &core, &reply);

	if (status == GALCORE_OK)
		memcpy(&device->version, reply.words, sizeof(device->version));
	return status;
}

/* On 6.2.4.p1, the number that asks any other 6.2 its version lists cores. */
static bool
is_list_of_cores(const struct galcore_version *reply)
{
	const uint32_t highest_type = 4;

	return reply->major != 6 && reply->major >= 1 &&
	       reply->major <= MAX_CORES && reply->minor >= 1 &&
	       reply->minor <= highest_type;
}

static const struct galcore_release *
probe_release(struct galcore_device *device)
{
	for (size_t i = 0; i < ARRAY_LENGTH(galcore_probe_steps); i++) {
		const struct galcore_probe_step *step = &galcore_probe_steps[i];
		const uint16_t size = galcore_interfaces[step->interface].size;
		const struct galcore_release *release;
		int32_t status;

		/* A later build may take small sizes too, as 6.4.11 does. */
		if (i > 0 && device->seen_size && device->seen_size != size)
			continue;
		status = ask_version(device, step, step->numbering);
		if (status == GALCORE_FAILED)
			continue;
		device->accepted_size = size;
		if (status == GALCORE_OK && step->interface == GALCORE_6_2_2 &&
		    is_list_of_cores(&device->version))
			status = ask_version(device, step,
					     GALCORE_NUMBERS_6_2_4_P1);
		release = galcore_find_release(&device->version);
		if (status != GALCORE_OK || !release ||
		    galcore_interfaces[release->interface].size !=
			    device->accepted_size)
			return NULL;
		return release;
	}
	return NULL;
}

static void
identify(const struct galcore_device *device, struct galcore_core *core)
{
	struct galcore_payload reply = { { 0 } };

	core->present = galcore_send(device, core, GALCORE_IDENTITY, &reply) ==
			GALCORE_OK;
	core->model = reply.words[0];
	core->revision = reply.words[1];
	core->pixel_pipes =
		reply.words[device->interface->pixel_pipes_at / WORD_BYTES];
}

static void
find_cores(struct galcore_device *device)
{
	const struct galcore_interface *interface = device->interface;
	/* Drivers before 6.2 hand even this command to a core. */
	const struct galcore_core any = {
		.type = interface->core_index_at ? 0 : interface->type_3d
	};
	struct galcore_payload list = { { 0 } };

	if (galcore_send(device, &any, GALCORE_CHIP_INFO, &list) != GALCORE_OK)
		return;
	for (uint32_t i = 0; i < MIN(list.words[0], MAX_CORES); i++) {
		const uint32_t type = list.words[1 + i];
		const bool is_3d = type == interface->type_3d ||
				   type == interface->type_3d_and_2d;
		struct galcore_core *core =
			is_3d ? &device->core_3d : &device->core_2d;

		device->cores_3d += is_3d;
		if (core->present || (!is_3d && type != interface->type_2d))
			continue;
		core->type = type;
		/* Not the index that the list gives: 6.4.3 crashes on that. */
		core->index = is_3d && interface->indexes_3d_by_place ? i : 0;
		identify(device, core);
	}
}

bool
galcore_probe(struct galcore_device *device)
{
	device->release = probe_release(device);
	if (!device->release)
		return false;
	device->interface = &galcore_interfaces[device->release->interface];
	device->numbers = galcore_numbers[device->release->numbering];
	if (!(device->release->quirks & GALCORE_PROFILER_EITHER_WAY))
		device->profiler_size = device->release->profiler_size;
	find_cores(device);
	return true;
}

int32_t
galcore_read_register(const struct galcore_device *device,
		      const struct galcore_core *core,
		      enum galcore_register address, uint32_t *value)
{
	struct galcore_payload payload = { { address } };
	const int32_t status =
		galcore_send(device, core, GALCORE_READ_REGISTER, &payload);

	*value = payload.words[1];
	return status;
}

uint32_t
galcore_unit_bits(const struct galcore_device *device,
		  const struct galcore_core *core)
{
	return galcore_is_gc600(core) ? GC600_UNIT_BITS
				      : device->interface->unit_bits;
}

/* A clocked core never reads 0: not every unit works at once. */
uint32_t
galcore_working_units(const struct galcore_device *device,
		      const struct galcore_core *core, uint32_t idle_units)
{
	return idle_units ? ~idle_units & galcore_unit_bits(device, core) : 0;
}

bool
galcore_try_lock_profiler(const struct galcore_device *device)
{
	return !(device->release->quirks & GALCORE_PROFILER_SHARES_BUFFER) ||
	       flock(device->fd, LOCK_EX | LOCK_NB) == 0;
}

void
galcore_unlock_profiler(const struct galcore_device *device)
{
	if (device->release->quirks & GALCORE_PROFILER_SHARES_BUFFER)
		flock(device->fd, LOCK_UN);
}

int32_t
galcore_get_profiling(struct galcore_device *device,
		      struct galcore_profiling *setting)
{
	const struct galcore_release *release = device->release;
	struct galcore_payload reply = { { 0 } };
	int32_t status = galcore_send(device, &device->core_3d,
				      GALCORE_GET_PROFILING, &reply);

	/*
	 * Where the profiler has no request of its own, that number is the
	 * kernel's private one. So use it only if the usual one is refused.
	 */
	if (status == GALCORE_INVALID_ARGUMENT &&
	    device->profiler_size != release->profiler_size) {
		device->profiler_size = release->profiler_size;
		status = galcore_send(device, &device->core_3d,
				      GALCORE_GET_PROFILING, &reply);
	}
	memcpy(setting, reply.words, sizeof(*setting));
	/* What follows on 4.6.9 is the start of a file name. */
	if (!release->profiler_mode)
		memset(setting->modes, 0, sizeof(setting->modes));
	return status;
}

bool
galcore_is_counting(const struct galcore_device *device,
		    const struct galcore_profiling *setting)
{
	return setting->enabled &&
	       setting->modes[0] == device->release->profiler_mode;
}

int32_t
galcore_set_profiling(const struct galcore_device *device,
		      const struct galcore_profiling *setting)
{
	struct galcore_payload request = { { 0 } };

	memcpy(request.words, setting, sizeof(*setting));
	return galcore_send(device, &device->core_3d, GALCORE_SET_PROFILING,
			    &request);
}

bool
galcore_has_moved_cycle_registers(const struct galcore_core *core)
{
	return core->model == 0x880 || core->model == 0x2000 ||
	       core->model == 0x2100;
}

bool
galcore_is_gc600(const struct galcore_core *core)
{
	return core->model == 0x600;
}
