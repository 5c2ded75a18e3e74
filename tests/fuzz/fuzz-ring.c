/* SPDX-License-Identifier: MIT */
/*
 * A ring's header and contents, through the collector into a file. Whatever an
 * application writes, that file must be whole and readable.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/recorder/collector.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/vpdx.h"

#define NOW_NS (1000 * NS_PER_S)

/* Mutations cannot guess a check, so one of 0 is replaced by the right one. */
static void
mend_checks(uint8_t *data, size_t size)
{
	struct ring_record record;
	int64_t cells[RING_MAX_CELLS];
	uint32_t ids[RING_MAX_CELLS];

	for (size_t at = 0; at + sizeof(record) <= size;
	     at += RING_RECORD_ALIGNMENT) {
		const uint8_t *body = data + at + sizeof(record);

		memcpy(&record, data + at, sizeof(record));
		if (record.check != 0 || record.size == 0 ||
		    record.count > RING_MAX_CELLS ||
		    at + sizeof(record) + record.count * RING_CELL_BYTES > size)
			continue;
		memcpy(cells, body, record.count * sizeof(*cells));
		memcpy(ids, body + record.count * sizeof(*cells),
		       record.count * sizeof(*ids));
		record.check = ring_check((uint32_t)at, &record, cells, ids);
		memcpy(data + at, &record, sizeof(record));
		if (record.size % RING_RECORD_ALIGNMENT == 0)
			at += MIN(record.size, size) - RING_RECORD_ALIGNMENT;
	}
}

static int
make_ring(const uint8_t *bytes, size_t size)
{
	static uint8_t file[RING_HEADER_BYTES + RING_MIN_BYTES];
	const int fd = memfd_create("ring", 0);
	struct ring_header header;

	memcpy(&header, bytes, sizeof(header));
	size = MIN(size - sizeof(header), RING_MIN_BYTES);
	header.head += (uint32_t)(size - size % RING_RECORD_ALIGNMENT);
	memset(file, 0, sizeof(file));
	memcpy(file, &header, sizeof(header));
	memcpy(file + RING_HEADER_BYTES, bytes + sizeof(header), size);
	mend_checks(file + RING_HEADER_BYTES, size);
	if (write(fd, file, sizeof(file)) != (ssize_t)sizeof(file))
		abort();
	return fd;
}

static void
require_readable(struct vpd_recording *batch)
{
	struct vpd_recording *copy;
	char *bytes;
	size_t size;
	FILE *file = open_memstream(&bytes, &size);

	if (!file || !vpdx_write(batch, file) || fclose(file) != 0)
		abort();
	copy = fuzz_load("vpdx", (const uint8_t *)bytes, size);
	if (!copy || !copy->complete)
		abort();
	vpd_recording_destroy(copy);
	free(bytes);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct collector collector = { .last_frame = INT64_MAX };
	struct arrival arrival = {
		.greeting = { .tid = 1,
			      .capacity = RING_MIN_BYTES,
			      .process = "fuzz" },
	};

	if (size < sizeof(struct ring_header))
		return 0;
	collector.batch = vpd_recording_create();
	arrival.ring_fd = make_ring(bytes, size);
	collector_admit(&collector, &arrival, NOW_NS);
	collector_drain(&collector, NOW_NS);
	collector_check(&collector, NOW_NS);
	collector_finish(&collector, NOW_NS);
	require_readable(collector.batch);
	vpd_recording_destroy(collector.batch);
	return 0;
}
