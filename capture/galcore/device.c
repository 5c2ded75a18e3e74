/* SPDX-License-Identifier: MIT */
#include "capture/galcore/device.h"

#include <string.h>

#include "vpd/util.h"

#define WORD_BYTES sizeof(uint32_t)
#define COMMAND_WORD 0
#define TYPE_WORD 1
#define POWER_ON 0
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
		int32_t status = ask_version(device, step, step->numbering);
		const struct galcore_release *release;

		if (status == GALCORE_FAILED)
			continue;
		device->accepted_size =
			galcore_interfaces[step->interface].size;
		if (status == GALCORE_OK && step->interface == GALCORE_6_2 &&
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
		if (interface->core_indexes_at)
			core->index = list.words[interface->core_indexes_at /
							 WORD_BYTES +
						 i];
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
	find_cores(device);
	return true;
}

int32_t
galcore_query_power(const struct galcore_device *device,
		    const struct galcore_core *core,
		    struct galcore_power *power)
{
	struct galcore_payload reply = { { 0 } };
	const int32_t status =
		galcore_send(device, core, GALCORE_POWER_STATE, &reply);

	power->on = reply.words[0] == POWER_ON;
	power->off = reply.words[0] == device->interface->power_off;
	power->working = power->on && !reply.words[1];
	return status;
}

int32_t
galcore_get_profiling(struct galcore_device *device,
		      struct galcore_profiling *setting)
{
	const struct galcore_release *release = device->release;
	struct galcore_payload reply = { { 0 } };
	int32_t status = GALCORE_INVALID_ARGUMENT;

	/*
	 * Where the profiler has no request of its own, that number is the
	 * kernel's private one. So use it only if the usual one is refused.
	 */
	device->profiler_size = 0;
	if (!release->profiler_size ||
	    (release->quirks & GALCORE_PROFILER_EITHER_WAY))
		status = galcore_send(device, &device->core_3d,
				      GALCORE_GET_PROFILING, &reply);
	if (status == GALCORE_INVALID_ARGUMENT && release->profiler_size) {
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
