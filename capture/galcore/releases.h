/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Every known release of galcore. The same number means another command in
 * another release, and may then write a register or crash the kernel, so no
 * command number appears anywhere but here. Sizes and offsets are in bytes, and
 * the same on 32-bit and 64-bit ARM. docs/internals/galcore.md says why each
 * command that we send is safe.
 */

enum galcore_command {
	GALCORE_VERSION,
	GALCORE_CHIP_INFO,
	GALCORE_IDENTITY,
	GALCORE_READ_REGISTER,
	GALCORE_CLOCK_SCALE,
	/* The profiler's, which may have a request of their own. */
	GALCORE_GET_PROFILING,
	GALCORE_SET_PROFILING,
	GALCORE_COUNTERS_1,
	GALCORE_COUNTERS_2,
	/* Only ever observed. */
	GALCORE_COMMIT,
	GALCORE_USER_SIGNAL,
	GALCORE_STALL,
	GALCORE_WAIT_FENCE,
	GALCORE_DETACH,
	GALCORE_COMMAND_COUNT,
};

#define GALCORE_ABSENT 0xff

enum galcore_counter_layout {
	GALCORE_LAYOUT_4_6, /* also 5.0.11; one part */
	GALCORE_LAYOUT_6_2_2,
	GALCORE_LAYOUT_6_2_4, /* and all later */
	GALCORE_LAYOUT_COUNT,
};

enum galcore_quirk {
	/* Traffic and pixel counts add a running sum once per pixel pipe. */
	GALCORE_PIPES_SUMMED_TWICE = 1 << 0,
	/* This build number exists with and without the profiler's request. */
	GALCORE_PROFILER_EITHER_WAY = 1 << 1,
	/* The profiler works only if it has turned power management off. */
	GALCORE_PROFILER_HOLDS_CORE = 1 << 2,
	/* All callers' requests to the profiler go through one static buffer.
	 */
	GALCORE_PROFILER_SHARES_BUFFER = 1 << 3,
};

/** The layout of the one structure that every command uses. */
struct galcore_interface {
	uint16_t size;
	uint8_t core_index_at; /* 0 where there is none */
	uint8_t status_at;
	uint8_t payload_at;
	/* From the start of the payload. */
	uint8_t pixel_pipes_at;
	uint8_t commit_context_at;
	/* Values. */
	uint8_t type_3d;
	uint8_t type_2d;
	uint8_t type_3d_and_2d;
	/* A 3D core's index is its place among all cores, not among 3D ones. */
	bool indexes_3d_by_place;
	/* The bits of the idle register that the driver's own test looks at. */
	uint32_t unit_bits;
};

enum galcore_interface_id {
	GALCORE_4_6_9,
	GALCORE_5_0_11_P4,
	GALCORE_5_0_11_P7,
	GALCORE_6_2_2,
	GALCORE_6_2_4,
	GALCORE_6_4_0_P1,
	GALCORE_6_4_0_P2,
	GALCORE_6_4_11,
};

enum galcore_numbering {
	GALCORE_NUMBERS_4_6,
	GALCORE_NUMBERS_5_0,
	GALCORE_NUMBERS_6_2_2,
	GALCORE_NUMBERS_6_2_4_P1,
	GALCORE_NUMBERS_6_2_4_P2,
	GALCORE_NUMBERS_6_4,
};

struct galcore_release {
	char name[12];
	uint8_t version[3];
	uint32_t build;
	enum galcore_interface_id interface;
	enum galcore_numbering numbering;
	enum galcore_counter_layout counters;
	uint16_t profiler_size; /* of the profiler's request; 0 without one */
	uint8_t profiler_mode;  /* the word after "enable" that suits us */
	uint8_t quirks;
};

/* clang-format off */
static const struct galcore_interface galcore_interfaces[] = {
	/*                      size core status payload pipes context 3D 2D both by place units */
	[GALCORE_4_6_9]     = { 248,  0,   8,     32,     56,   0,     1, 2, 3,   false,   0x000000fe },
	[GALCORE_5_0_11_P4] = { 264,  0,   8,     32,     60,   0,     1, 2, 3,   false,   0x000000fe },
	[GALCORE_5_0_11_P7] = { 320,  0,   8,     32,     64,   0,     1, 2, 3,   false,   0x000000fe },
	[GALCORE_6_2_2]     = { 400,  8,  12,     40,     48,   0,     1, 2, 4,   false,   0x7ffffffe },
	[GALCORE_6_2_4]     = { 400,  8,  12,     40,     48,   0,     1, 2, 4,   false,   0x7fffbffe },
	[GALCORE_6_4_0_P1]  = { 424,  8,  12,     32,     48,  16,     1, 2, 4,   false,   0x7fffbffe },
	[GALCORE_6_4_0_P2]  = { 424,  8,  12,     32,     48,  16,     2, 3, 1,   true,    0x7fffbffe },
	[GALCORE_6_4_11]    = { 384, 12,  16,     40,     48,  16,     2, 3, 1,   true,    0x7fffbffe },
};

#define NO GALCORE_ABSENT
/* In the order of enum galcore_command. 6.2.4.p1 has two fence numbers. */
static const uint8_t galcore_numbers[][GALCORE_COMMAND_COUNT] = {
	[GALCORE_NUMBERS_4_6]      = { 38, 39, 1, 21, 54,  23, 24, 25, NO,  19, 16, 20, NO, 41 },
	[GALCORE_NUMBERS_5_0]      = { 38, 39, 1, 21, 52,  23, 24, 25, NO,  19, 16, 20, NO, 41 },
	[GALCORE_NUMBERS_6_2_2]    = { 41, 42, 1, 21, 56,  23, 24, 27, 28,  19, 16, 20, 69, 44 },
	[GALCORE_NUMBERS_6_2_4_P1] = { 40, 41, 1, 21, 54,  23, 24, 26, 27,  19, 16, 20, NO, 43 },
	[GALCORE_NUMBERS_6_2_4_P2] = { 41, 42, 1, 22, 55,  24, 25, 27, 28,  20, 17, 21, 71, 44 },
	[GALCORE_NUMBERS_6_4]      = {  1,  0, 2, 29, 71,  60, 22, 24, 25,  18, 20, NO, 39, 16 },
};
#undef NO

#define RELEASE(name, major, minor, patch, build, interface, numbering, counters, ...) \
	{ name, { major, minor, patch }, build, GALCORE_##interface, \
	  GALCORE_NUMBERS_##numbering, GALCORE_LAYOUT_##counters, __VA_ARGS__ }
static const struct galcore_release galcore_releases[] = {
	RELEASE("4.6.9.p13", 4, 6,  9,    9754, 4_6_9,     4_6,      4_6,     0, 0, GALCORE_PIPES_SUMMED_TWICE | GALCORE_PROFILER_HOLDS_CORE),
	RELEASE("5.0.11.p4", 5, 0, 11,   25762, 5_0_11_P4, 5_0,      4_6,     0, 0, GALCORE_PIPES_SUMMED_TWICE),
	RELEASE("5.0.11.p7", 5, 0, 11,   33433, 5_0_11_P7, 5_0,      4_6,     0, 0, 0),
	RELEASE("5.0.11.p8", 5, 0, 11,   41671, 5_0_11_P7, 5_0,      4_6,     0, 0, 0),
	RELEASE("6.2.2",     6, 2,  2,   93313, 6_2_2,     6_2_2,    6_2_2,   0, 1, 0),
	RELEASE("6.2.4.p1",  6, 2,  4,  150331, 6_2_4,     6_2_4_P1, 6_2_4,   0, 0, 0),
	RELEASE("6.2.4.p2",  6, 2,  4,  163672, 6_2_4,     6_2_4_P2, 6_2_4,   0, 0, 0),
	RELEASE("6.2.4.p4",  6, 2,  4,  190076, 6_2_4,     6_2_4_P2, 6_2_4,   0, 0, 0),
	RELEASE("6.4.0.p1",  6, 4,  0,  228766, 6_4_0_P1,  6_4,      6_2_4,   0, 0, 0),
	RELEASE("6.4.0.p2",  6, 4,  0,  234062, 6_4_0_P2,  6_4,      6_2_4, 392, 0, GALCORE_PROFILER_EITHER_WAY),
	RELEASE("6.4.2",     6, 4,  2,  256507, 6_4_0_P2,  6_4,      6_2_4,   0, 0, 0),
	RELEASE("6.4.3.p0",  6, 4,  3,  286725, 6_4_0_P2,  6_4,      6_2_4, 392, 0, 0),
	RELEASE("6.4.3.p1",  6, 4,  3,  305572, 6_4_0_P2,  6_4,      6_2_4, 392, 0, 0),
	RELEASE("6.4.3.p2",  6, 4,  3,  336687, 6_4_0_P2,  6_4,      6_2_4, 392, 1, 0),
	RELEASE("6.4.3.p4",  6, 4,  3,  398061, 6_4_0_P2,  6_4,      6_2_4, 392, 1, 0),
	RELEASE("6.4.11.p1", 6, 4, 11,  608260, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
	RELEASE("6.4.11.p1", 6, 4, 11,  658245, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
	RELEASE("6.4.11.p2", 6, 4, 11,  684571, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
	RELEASE("6.4.11.p2", 6, 4, 11,  711242, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
	RELEASE("6.4.11.p2", 6, 4, 11,  745085, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
	RELEASE("6.4.11.p3", 6, 4, 11, 1049711, 6_4_11,    6_4,      6_2_4, 400, 2, GALCORE_PROFILER_SHARES_BUFFER),
};
#undef RELEASE
/* clang-format on */

/*
 * The only safe order in which to ask for the version, stopping at the first
 * size that is accepted. 6.4.11 comes first since it accepts smaller sizes too.
 */
static const struct galcore_probe_step {
	enum galcore_interface_id interface;
	enum galcore_numbering numbering;
	uint8_t type;
} galcore_probe_steps[] = {
	{ GALCORE_6_4_11, GALCORE_NUMBERS_6_4, 0 },
	{ GALCORE_6_4_0_P1, GALCORE_NUMBERS_6_4, 0 },
	{ GALCORE_6_2_2, GALCORE_NUMBERS_6_2_2, 0 },
	{ GALCORE_5_0_11_P7, GALCORE_NUMBERS_5_0, 1 },
	{ GALCORE_5_0_11_P4, GALCORE_NUMBERS_5_0, 1 },
	{ GALCORE_4_6_9, GALCORE_NUMBERS_4_6, 1 },
};
