/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/*
 * What the hook and the recorder share. A thread makes its ring in a file with
 * no name, and hands the descriptor to the recorder over a Unix socket. So no
 * path can be tampered with, the kernel vouches for the sender's pid, and a
 * process needs no privileges to be recorded.
 */

#define RING_PROTOCOL 0x76730001U

/* The socket: a path, or a name in the abstract namespace. */
#define RING_ENV_RECORDER "VIVSCOPE_RECORDER"
#define RING_DEFAULT_NAME "system"
#define RING_ENV_TOKEN "VIVSCOPE_TOKEN"
#define RING_ENV_MODES "VIVSCOPE_MODES"
#define RING_ENV_PROCESS "VIVSCOPE_PROCESS"
#define RING_ENV_KIB "VIVSCOPE_RING_KIB"

/* AddressSanitizer refuses to start behind a preload without this. */
#define RING_ASAN_OPTION "verify_asan_link_order=0"

#define RING_HEADER_BYTES 4096U
#define RING_MIN_BYTES (16U << 10)
#define RING_DEFAULT_BYTES (512U << 10)
#define RING_MAX_BYTES (64U << 20)
#define RING_MAX_RECORD_BYTES (256U << 10)
#define RING_MAX_CELLS 64U
#define RING_RECORD_ALIGNMENT 8U
#define RING_CACHE_LINE_BYTES 64

/* A key carries its stream's kind, so that no row needs an earlier one. */
#define RING_KEY_KIND_BITS 3U
#define RING_KEY_KIND_MASK ((1U << RING_KEY_KIND_BITS) - 1)

/* In place of a table: two text cells, a name and a value. */
#define RING_PROPERTY 0U

/** A connection's one message. Without a descriptor, the hook just loaded. */
struct ring_greeting {
	uint32_t protocol;
	uint32_t modes;
	uint64_t token;
	uint64_t instance; /* differs after a fork or an exec */
	uint32_t tid;
	uint32_t capacity; /* a power of two, or 0 if no ring could be made */
	char process[64];
};

/* Only 32-bit words, which every CPU loads and stores whole. */
struct ring_header {
	uint32_t head; /* bytes ever written; wraps, as `tail` does */
	uint32_t dropped;
	uint32_t dropped_again; /* the count holds only while the two agree */
	uint32_t guard; /* nobody writes it, so it shows a stray write */
	uint32_t closed;
	uint32_t phase_version; /* odd while the next four change */
	uint32_t phase;
	uint32_t phase_key;
	uint32_t phase_since_low;
	uint32_t phase_since_high;
	uint8_t apart[RING_CACHE_LINE_BYTES];
	/* The only words that the reader writes. */
	uint32_t tail;
	uint32_t abandoned; /* RING_PROTOCOL once it has let go */
};

/*
 * Then come `count` cells, `count` ids and the texts, unterminated. A text's
 * cell holds its length.
 */
struct ring_record {
	uint32_t size;
	uint32_t check;
	uint16_t table;
	uint16_t count;
	uint32_t key;
	uint64_t text_cells;
};

#define RING_CELL_BYTES (sizeof(int64_t) + sizeof(uint32_t))

#define RING_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define RING_STORE(word, value)                                                \
	__atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/** Catches a stray write, and a record left over from an earlier lap. */
static inline uint32_t
ring_check(uint32_t position, const struct ring_record *record,
	   const int64_t *cells, const uint32_t *ids)
{
	uint64_t sum = record->text_cells + RING_PROTOCOL + position +
		       record->size + record->table + record->key;

	for (uint32_t i = 0; i < record->count; i++)
		sum += (uint64_t)cells[i] + ids[i];
	return (uint32_t)(sum ^ sum >> 32);
}

/** Fills in the socket's address and returns its size, or 0 if too long. */
static inline socklen_t
ring_address(struct sockaddr_un *address, const char *name)
{
	const char *prefix = name[0] == '/' ? "" : "@vivscope/";
	const size_t prefix_length = strlen(prefix);
	const size_t length = prefix_length + strlen(name);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (length >= sizeof(address->sun_path))
		return 0;
	memcpy(address->sun_path, prefix, prefix_length);
	memcpy(address->sun_path + prefix_length, name, length - prefix_length);
	if (prefix_length > 0)
		address->sun_path[0] = '\0';
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}
