/* SPDX-License-Identifier: MIT */
#include <endian.h>
#include <string.h>

#include "vpd/vpdx-layout.h"

const uint8_t vpdx_signature[VPDX_SIGNATURE_BYTES] = {
	0x89, 'V', 'P', 'D', 'X', '\r', '\n', 0x1a,
};

const uint8_t vpdx_marker[VPDX_MARKER_BYTES] = { 0xb5, 'V', 'B', 0x9d };

struct stored_header {
	uint8_t marker[VPDX_MARKER_BYTES];
	uint8_t version;
	uint8_t flags;
	uint32_t sequence;
	uint32_t stored_bytes;
	uint32_t inflated_bytes;
	uint64_t base_ns;
	uint32_t stored_crc;
	uint32_t header_crc;
} __attribute__((packed));

_Static_assert(sizeof(struct stored_header) == VPDX_HEADER_BYTES, "layout");

static uint32_t
header_crc(const struct stored_header *stored)
{
	return htole32(
		(uint32_t)crc32(0, (const Bytef *)stored,
				offsetof(struct stored_header, header_crc)));
}

void
vpdx_header_pack(const struct vpdx_header *header,
		 uint8_t bytes[VPDX_HEADER_BYTES])
{
	struct stored_header stored = {
		.version = header->version,
		.flags = header->flags,
		.sequence = htole32(header->sequence),
		.stored_bytes = htole32(header->stored_bytes),
		.inflated_bytes = htole32(header->inflated_bytes),
		.base_ns = htole64((uint64_t)header->base_ns),
		.stored_crc = htole32(header->stored_crc),
	};

	memcpy(stored.marker, vpdx_marker, VPDX_MARKER_BYTES);
	stored.header_crc = header_crc(&stored);
	memcpy(bytes, &stored, sizeof(stored));
}

bool
vpdx_header_unpack(struct vpdx_header *header,
		   const uint8_t bytes[VPDX_HEADER_BYTES])
{
	struct stored_header stored;

	if (memcmp(bytes, vpdx_marker, VPDX_MARKER_BYTES) != 0)
		return false;
	memcpy(&stored, bytes, sizeof(stored));
	*header = (struct vpdx_header){
		.version = stored.version,
		.flags = stored.flags,
		.sequence = le32toh(stored.sequence),
		.stored_bytes = le32toh(stored.stored_bytes),
		.inflated_bytes = le32toh(stored.inflated_bytes),
		.base_ns = (int64_t)le64toh(stored.base_ns),
		.stored_crc = le32toh(stored.stored_crc),
	};
	return stored.header_crc == header_crc(&stored);
}

void
vpdx_renumber(uint8_t *blocks, size_t size, uint32_t *next_sequence)
{
	struct vpdx_header header;

	for (size_t at = 0; at + VPDX_HEADER_BYTES <= size &&
			    vpdx_header_unpack(&header, blocks + at);
	     at += VPDX_HEADER_BYTES + header.stored_bytes) {
		header.sequence = (*next_sequence)++;
		vpdx_header_pack(&header, blocks + at);
	}
}
