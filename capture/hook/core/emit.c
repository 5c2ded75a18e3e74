/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/emit.h"

#include <errno.h>
#include <pthread.h>

#include "capture/clock.h"
#include "capture/hook/core/attach.h"
#include "capture/hook/core/guard.h"
#include "vpd/util.h"

#define FIRST_RETRY_CALLS 256U
#define LAST_RETRY_CALLS (1U << 20)
/* Rows leave this share of a ring to properties, which are never repeated. */
#define PROPERTY_SHARE 8U
#define MAX_PREFETCH_BYTES 512U

_Static_assert(HOOK_ROW_CELLS == RING_MAX_CELLS, "a row must fit a record");

enum link_state {
	LINK_UNTRIED,
	LINK_TRYING,
	LINK_ABSENT,
	LINK_STANDING_BY,
	LINK_RECORDING,
	LINK_STOPPED,
};

/* The host can scribble on the ring, so what bounds a write is kept here. */
struct writer {
	struct ring_header *header;
	uint32_t session;
	uint32_t capacity;
	uint32_t head;
	uint32_t dropped;
	uint32_t phase_version;
	uint32_t calls_until_retry;
	uint32_t retry_calls;
	volatile bool busy; /* a signal handler may call in again */
};

static uint32_t link_state;
static unsigned int able_to = HOOK_CAN_DO_ALL;
static unsigned int modes;
static uint32_t stream_count;
/* Each recorder has a session. What is older than this one is not for it. */
static _Atomic uint32_t session;
static _Atomic uint32_t streams_before_session;
static int64_t session_start_ns;
static pthread_key_t exit_key;
static __thread struct writer writer __attribute__((tls_model("initial-exec")));

/* Unless the writer is busy, a signal handler may clear it at any moment. */
static struct ring_header *
own_ring(void)
{
	return __atomic_load_n(&writer.header, __ATOMIC_RELAXED);
}

static void
set_busy(bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	writer.busy = busy;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void
mark_closed(void)
{
	struct ring_header *header = own_ring();

	if (header)
		RING_STORE(header->closed, 1);
}

static void
close_ring(void *unused)
{
	(void)unused;
	mark_closed();
	if (writer.header && hook_is_following())
		attach_release(writer.header, writer.capacity);
	writer = (struct writer){ 0 };
}

void
emit_close_ring(void)
{
	if (!writer.busy)
		close_ring(NULL);
}

/* A fork in a signal handler returns to code that may hold the ring's address.
 */
void
emit_after_fork(void)
{
	if (!(hook_abilities() & HOOK_CAN_RECORD)) {
		writer.header = NULL;
		return;
	}
	if (writer.header)
		attach_disown(writer.header, writer.capacity);
	if (!writer.busy) {
		writer = (struct writer){ 0 };
		attach_after_fork();
	}
}

void
emit_after_jump(void)
{
	set_busy(false);
}

/* Also run before main(), which may clear the environment. */
__attribute__((constructor)) static void
find_recorder(void)
{
	const int saved_errno = errno;
	uint32_t expected = LINK_UNTRIED;
	unsigned int wanted_modes = 0;
	int cancel_state;
	bool found, is_heard;

	if (!__atomic_compare_exchange_n(&link_state, &expected, LINK_TRYING,
					 false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	found = attach_process(&wanted_modes) &&
		pthread_key_create(&exit_key, close_ring) == 0;
	is_heard = found && attach_greet();
	pthread_setcancelstate(cancel_state, NULL);
	modes = found ? wanted_modes : 0;
	RING_STORE(link_state, !found     ? LINK_ABSENT
			       : is_heard ? LINK_RECORDING
					  : LINK_STANDING_BY);
	errno = saved_errno;
}

static uint32_t
follow_link(uint32_t state)
{
	if (state == LINK_UNTRIED)
		find_recorder();
	if (state == LINK_STOPPED)
		mark_closed();
	return RING_LOAD(link_state);
}

bool
hook_is_recording(void)
{
	uint32_t state = RING_LOAD(link_state);

	if (state != LINK_RECORDING && state != LINK_STANDING_BY)
		state = follow_link(state);
	return state == LINK_RECORDING && (hook_abilities() & HOOK_CAN_RECORD);
}

bool
hook_is_following(void)
{
	return hook_is_recording() ||
	       (RING_LOAD(link_state) == LINK_STANDING_BY &&
		(hook_abilities() & HOOK_CAN_RECORD));
}

static bool
change_link(uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&link_state, &from, to, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void
emit_begin_session(int64_t now_ns)
{
	session_start_ns = now_ns;
	streams_before_session =
		__atomic_load_n(&stream_count, __ATOMIC_RELAXED);
	session++;
	change_link(LINK_STANDING_BY, LINK_RECORDING);
}

bool
emit_end_session(void)
{
	return writer.session == session &&
	       change_link(LINK_RECORDING, LINK_STANDING_BY);
}

bool
emit_ring_is_abandoned(void)
{
	struct ring_header *header = own_ring();

	return header && writer.session == session &&
	       RING_LOAD(header->abandoned) == RING_PROTOCOL;
}

uint32_t
emit_bytes_read(void)
{
	struct ring_header *header = own_ring();

	return header ? RING_LOAD(header->tail) : 0;
}

bool
hook_stream_is_current(uint32_t key)
{
	return key >> RING_KEY_KIND_BITS > streams_before_session;
}

unsigned int
hook_abilities(void)
{
	return __atomic_load_n(&able_to, __ATOMIC_SEQ_CST);
}

void
hook_set_abilities(unsigned int abilities)
{
	__atomic_store_n(&able_to, abilities, __ATOMIC_SEQ_CST);
}

void
hook_stop(void)
{
	RING_STORE(link_state, LINK_STOPPED);
	mark_closed();
}

unsigned int
hook_modes(void)
{
	return modes;
}

uint32_t
hook_new_stream(enum vpd_stream_kind kind)
{
	const uint32_t number =
		__atomic_add_fetch(&stream_count, 1, __ATOMIC_RELAXED);

	return number << RING_KEY_KIND_BITS | (uint32_t)kind;
}

/* After a failure it tries ever more rarely: the recorder may be gone. */
static bool
open_ring(void)
{
	struct hook_visit visit;

	if (writer.calls_until_retry > 0) {
		writer.calls_until_retry--;
		return false;
	}
	if (!hook_is_recording() || !hook_enter(&visit))
		return false;
	guard_defer_signals();
	if (hook_abilities() & HOOK_CAN_MAKE_RINGS)
		writer.header = attach_ring(&writer.capacity);
	if (writer.header)
		pthread_setspecific(exit_key, &writer);
	writer.retry_calls = MIN(MAX(writer.retry_calls * 2, FIRST_RETRY_CALLS),
				 LAST_RETRY_CALLS);
	writer.calls_until_retry = writer.retry_calls;
	guard_allow_signals();
	hook_leave(&visit);
	return writer.header != NULL;
}

/* False while the hook stands by. Lets go of an earlier recorder's ring. */
static bool
begin_writing(void)
{
	if (RING_LOAD(link_state) == LINK_STANDING_BY)
		return false;
	if (writer.session != session && !writer.busy) {
		close_ring(NULL);
		writer.session = session;
	}
	return true;
}

void
hook_prepare_ring(void)
{
	if (begin_writing() && !writer.header)
		open_ring();
}

static uint32_t
put(uint32_t position, const void *bytes, size_t size)
{
	uint8_t *data = (uint8_t *)writer.header + RING_HEADER_BYTES;
	const uint32_t offset = position & (writer.capacity - 1);
	const size_t first = MIN(size, writer.capacity - offset);

	memcpy(data + offset, bytes, first);
	if (first < size)
		memcpy(data, (const uint8_t *)bytes + first, size - first);
	return position + (uint32_t)size;
}

static bool
is_text(const struct hook_row *row, uint32_t cell)
{
	return row->text_cells >> cell & 1;
}

/* Fills `cells` and returns the record's size. Texts are cut to fit. */
static uint32_t
measure(const struct hook_row *row, int64_t *cells)
{
	const size_t limit = MIN(writer.capacity / 2, RING_MAX_RECORD_BYTES);
	size_t size = sizeof(struct ring_record) + row->count * RING_CELL_BYTES;

	memcpy(cells, row->cells, row->count * sizeof(*cells));
	for (uint32_t i = 0; row->text_cells && i < row->count; i++) {
		if (is_text(row, i)) {
			const size_t length =
				strnlen(row->cells[i].text, (limit - size) / 2);

			cells[i] = (int64_t)length;
			size += length;
		}
	}
	return ((uint32_t)size + RING_RECORD_ALIGNMENT - 1) &
	       ~(RING_RECORD_ALIGNMENT - 1);
}

/* A stray write to the head can send the reader ahead. The writer follows. */
static uint32_t
bytes_in_use(void)
{
	const uint32_t tail = RING_LOAD(writer.header->tail);

	if (tail - writer.head <= writer.capacity &&
	    tail % RING_RECORD_ALIGNMENT == 0)
		writer.head = tail;
	return writer.head - tail;
}

/* A lap later these lines have left the cache, or are the reader's. */
static void
prefetch_room(uint32_t size)
{
	const uint8_t *data = (uint8_t *)writer.header + RING_HEADER_BYTES;

	for (uint32_t ahead = RING_CACHE_LINE_BYTES;
	     ahead < MIN(size, MAX_PREFETCH_BYTES) + RING_CACHE_LINE_BYTES;
	     ahead += RING_CACHE_LINE_BYTES)
		__builtin_prefetch(
			data + ((writer.head + ahead) & (writer.capacity - 1)),
			1);
}

static bool
write_record(const struct hook_row *row, uint16_t table)
{
	int64_t cells[RING_MAX_CELLS];
	struct ring_record record = {
		.size = measure(row, cells),
		.table = table,
		.count = (uint16_t)row->count,
		.key = row->key,
		.text_cells = row->text_cells,
	};
	const uint32_t kept =
		table == RING_PROPERTY ? 0 : writer.capacity / PROPERTY_SHARE;
	const uint32_t used = bytes_in_use();
	uint32_t position = writer.head;

	if (used > writer.capacity - kept - record.size)
		return false;
	record.check = ring_check(position, &record, cells, row->ids);
	position = put(position, &record, sizeof(record));
	position = put(position, cells, row->count * sizeof(*cells));
	position = put(position, row->ids, row->count * sizeof(*row->ids));
	for (uint32_t i = 0; row->text_cells && i < row->count; i++) {
		if (is_text(row, i))
			position = put(position, row->cells[i].text,
				       (size_t)cells[i]);
	}
	writer.head += record.size;
	RING_STORE(writer.header->head, writer.head);
	prefetch_room(record.size);
	return true;
}

static bool
is_for_earlier_recorder(const struct hook_row *row)
{
	if (row->key != 0)
		return !hook_stream_is_current(row->key);
	return row->ids[0] == VPD_TIME &&
	       row->cells[0].number < session_start_ns;
}

static void
emit(const struct hook_row *row, uint16_t table)
{
	if (!begin_writing() || (session != 0 && is_for_earlier_recorder(row)))
		return;
	if (writer.busy) {
		writer.dropped++;
		return;
	}
	set_busy(true);
	if (!(writer.header || open_ring()) || !write_record(row, table))
		writer.dropped++;
	if (writer.dropped > 0 && writer.header) {
		RING_STORE(writer.header->dropped, writer.dropped);
		RING_STORE(writer.header->dropped_again, writer.dropped);
		RING_STORE(writer.header->head, writer.head);
	}
	set_busy(false);
}

void
hook_emit_row(const struct hook_row *row)
{
	emit(row, (uint16_t)row->table);
}

void
hook_emit_property(uint32_t key, const char *name, const char *value)
{
	struct hook_row row = { .key = key };

	if (!name || !value)
		return;
	hook_row_add_text(&row, VPD_NAME, name);
	hook_row_add_text(&row, VPD_DETAIL, value);
	emit(&row, RING_PROPERTY);
}

void
hook_emit_not_measured(const char *what, const char *why, const char *fix)
{
	struct hook_row row = { .table = VPD_TABLE_NOT_MEASURED };

	hook_row_add_text(&row, VPD_NAME, what);
	hook_row_add_text(&row, VPD_DETAIL, why);
	hook_row_add_text(&row, VPD_FIX, fix);
	hook_emit_row(&row);
}

void
hook_emit_loss(int64_t now_ns, const char *what, const char *why,
	       const char *fix)
{
	struct hook_row row;

	hook_row_init(&row, VPD_TABLE_EVENTS, 0, now_ns);
	hook_row_add(&row, VPD_KIND, VPD_EVENT_LOST);
	hook_emit_row(&row);
	hook_emit_not_measured(what, why, fix);
}

void
hook_emit_closed(uint32_t key)
{
	struct hook_row row;

	if (!hook_stream_is_current(key))
		return;
	hook_row_init(&row, VPD_TABLE_EVENTS, 0, clock_now_ns());
	hook_row_add(&row, VPD_KIND, VPD_EVENT_CLOSED);
	hook_row_add(&row, VPD_STREAM, key);
	hook_emit_row(&row);
}

#define STORE_UNORDERED(word, value)                                           \
	__atomic_store_n(&(word), value, __ATOMIC_RELAXED)

void
hook_set_phase(uint32_t key, enum hook_phase phase, int64_t since_ns)
{
	if (writer.busy || !begin_writing())
		return;
	set_busy(true);
	if (writer.header || open_ring()) {
		struct ring_header *header = writer.header;

		writer.phase_version |= 1;
		STORE_UNORDERED(header->phase_version, writer.phase_version);
		RING_STORE(header->phase, (uint32_t)phase);
		RING_STORE(header->phase_key, key);
		RING_STORE(header->phase_since_low, (uint32_t)since_ns);
		RING_STORE(header->phase_since_high,
			   (uint32_t)((uint64_t)since_ns >> 32));
		RING_STORE(header->phase_version, ++writer.phase_version);
	}
	set_busy(false);
}
