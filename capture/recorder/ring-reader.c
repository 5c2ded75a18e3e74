/* SPDX-License-Identifier: MIT */
#include "capture/recorder/ring-reader.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "vpd/util.h"

/* More drops than any writer can count between two looks. */
#define MAX_DROPPED (1U << 30)

static struct ring_reader *volatile reader_in_use;
static char texts[RING_MAX_RECORD_BYTES + RING_MAX_CELLS];

static size_t
mapped_bytes(const struct ring_reader *reader)
{
	return RING_HEADER_BYTES + reader->capacity;
}

/* A truncated ring becomes zeros, and the access that faulted runs again. */
static void
on_bus_error(int number, siginfo_t *info, void *context)
{
	struct ring_reader *reader = reader_in_use;

	(void)context;
	if (reader &&
	    (uintptr_t)info->si_addr - (uintptr_t)reader->header <
		    mapped_bytes(reader) &&
	    mmap(reader->header, mapped_bytes(reader), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != MAP_FAILED) {
		reader->truncated = true;
		return;
	}
	signal(number, SIG_DFL);
	raise(number);
}

static struct ring_header *
use(struct ring_reader *reader)
{
	reader_in_use = reader;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return reader->header;
}

bool
ring_reader_init(struct ring_reader *reader, int fd, uint32_t capacity)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error,
					  .sa_flags = SA_SIGINFO };
	struct stat file;
	void *memory;

	*reader = (struct ring_reader){ .capacity = capacity };
	if (capacity < RING_MIN_BYTES || capacity > RING_MAX_BYTES ||
	    (capacity & (capacity - 1)) != 0 || fstat(fd, &file) != 0 ||
	    !S_ISREG(file.st_mode) ||
	    file.st_size != (off_t)mapped_bytes(reader))
		return false;
	memory = mmap(NULL, mapped_bytes(reader), PROT_READ | PROT_WRITE,
		      MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return false;
	reader->header = memory;
	sigaction(SIGBUS, &action, NULL);
	return true;
}

void
ring_reader_finish(struct ring_reader *reader)
{
	if (!reader->header)
		return;
	RING_STORE(use(reader)->abandoned, RING_PROTOCOL);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	reader_in_use = NULL;
	munmap(reader->header, mapped_bytes(reader));
	reader->header = NULL;
}

static void
release(struct ring_reader *reader, uint32_t position)
{
	reader->tail = position;
	RING_STORE(reader->header->tail, position);
}

uint32_t
ring_reader_refresh(struct ring_reader *reader)
{
	reader->head = RING_LOAD(use(reader)->head);
	if (reader->head - reader->tail > reader->capacity ||
	    reader->head % RING_RECORD_ALIGNMENT != 0) {
		reader->garbled = true;
		reader->head = reader->tail;
	}
	if (RING_LOAD(reader->header->guard) != 0) {
		reader->garbled = true;
		RING_STORE(reader->header->guard, 0);
	}
	/* Mends a tail that was overwritten, which would block the writer. */
	if (RING_LOAD(reader->header->tail) != reader->tail)
		release(reader, reader->tail);
	return reader->head - reader->tail;
}

static uint32_t
get(const struct ring_reader *reader, uint32_t position, void *bytes,
    size_t size)
{
	const uint8_t *data = (uint8_t *)reader->header + RING_HEADER_BYTES;
	const uint32_t offset = position & (reader->capacity - 1);
	const size_t first = MIN(size, reader->capacity - offset);

	memcpy(bytes, data + offset, first);
	memcpy((uint8_t *)bytes + first, data, size - first);
	return position + (uint32_t)size;
}

static bool
get_cells(const struct ring_reader *reader, const struct ring_record *record,
	  struct hook_row *row)
{
	const uint32_t end = reader->tail + record->size;
	uint32_t position = reader->tail + (uint32_t)sizeof(*record);
	int64_t cells[RING_MAX_CELLS];
	char *text = texts;

	position = get(reader, position, cells, record->count * sizeof(*cells));
	position = get(reader, position, row->ids,
		       record->count * sizeof(*row->ids));
	if (ring_check(reader->tail, record, cells, row->ids) != record->check)
		return false;

	for (uint32_t i = 0; i < record->count; i++) {
		row->cells[i].number = cells[i];
		if (!(record->text_cells >> i & 1))
			continue;
		if ((uint64_t)cells[i] > end - position)
			return false;
		position = get(reader, position, text, (size_t)cells[i]);
		row->cells[i].text = text;
		text += cells[i];
		*text++ = '\0';
	}
	return true;
}

/* The size of the record at the tail, or 0 if none is whole there. */
static uint32_t
get_record(const struct ring_reader *reader, struct hook_row *row)
{
	const uint32_t waiting = reader->head - reader->tail;
	struct ring_record record;

	if (waiting < sizeof(record))
		return 0;
	get(reader, reader->tail, &record, sizeof(record));
	if (record.count > RING_MAX_CELLS ||
	    record.size % RING_RECORD_ALIGNMENT != 0 ||
	    record.size > MIN(waiting, RING_MAX_RECORD_BYTES) ||
	    record.size < sizeof(record) + record.count * RING_CELL_BYTES ||
	    !get_cells(reader, &record, row))
		return 0;
	row->table = (enum vpd_table_kind)record.table;
	row->key = record.key;
	row->count = record.count;
	row->text_cells = record.text_cells;
	return record.size;
}

bool
ring_reader_next(struct ring_reader *reader, struct hook_row *row)
{
	use(reader);
	while (reader->tail != reader->head && !reader->truncated) {
		const uint32_t size = get_record(reader, row);

		if (size > 0) {
			release(reader, reader->tail + size);
			return !reader->truncated;
		}
		/* Records are aligned, so the next whole one can be found. */
		reader->garbled = true;
		release(reader, reader->tail + RING_RECORD_ALIGNMENT);
	}
	return false;
}

uint32_t
ring_reader_take_dropped(struct ring_reader *reader)
{
	const struct ring_header *header = use(reader);
	const uint32_t total = RING_LOAD(header->dropped);
	const uint32_t fresh = total - reader->dropped;

	if (total != RING_LOAD(header->dropped_again) || fresh > MAX_DROPPED)
		return 0;
	reader->dropped = total;
	return fresh;
}

bool
ring_reader_is_closed(struct ring_reader *reader)
{
	return RING_LOAD(use(reader)->closed) == 1 || reader->truncated;
}

bool
ring_reader_phase(struct ring_reader *reader, struct ring_phase *phase)
{
	const struct ring_header *header = use(reader);
	const uint32_t version = RING_LOAD(header->phase_version);
	const uint32_t value = RING_LOAD(header->phase);
	const uint64_t high = RING_LOAD(header->phase_since_high);

	phase->key = RING_LOAD(header->phase_key);
	phase->since_ns =
		(int64_t)(high << 32 | RING_LOAD(header->phase_since_low));
	phase->phase = (enum hook_phase)value;
	return version % 2 == 0 &&
	       version == RING_LOAD(header->phase_version) &&
	       value >= HOOK_PHASE_BEFORE_GL && value <= HOOK_PHASE_IN_SWAP &&
	       phase->since_ns > 0;
}
