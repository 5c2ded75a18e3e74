/* SPDX-License-Identifier: MIT */
/*
 * usage: planted FRAMES [EVERY | slow | deadlock]
 *
 * Each frame does 8 ms of usual work. In every so many, one function adds 10 to
 * 30 ms, and "FRAME FUNCTION LINE" is printed for the line that takes them.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "capture/clock.h"
#include "include/vivscope-mark.h"
#include "tests/stacks/display.h"

#define USUAL_NS (8 * NS_PER_MS)
#define SLOW_NS (14 * NS_PER_MS)
#define CHUNK 20000
#define SECRET "correct horse battery staple"

#define APART __attribute__((noinline))
#define CPU_NS() clock_read_ns(CLOCK_THREAD_CPUTIME_ID)
#define TELL() printf("%d %s %d\n", frame, __func__, __LINE__)
#define FOR(ns) for (const int64_t end_ns = CPU_NS() + (ns); CPU_NS() < end_ns;)
/* A NOP costs the virtual board a nanosecond, and its emulator nothing. */
#define COUNT()                                                                \
	for (int i = 0; i < 400; i++)                                          \
	__asm__ volatile(".rept 250; nop; .endr")

static volatile unsigned int sink;
static int frame;
static Bytef bytes[CHUNK];

/* clang-format off */
static APART void
shared_helper(int64_t ns)
{
	FOR(ns) COUNT();
}

static APART void
usual_work(void)
{
	shared_helper(USUAL_NS / 2);
	FOR(USUAL_NS / 2) COUNT();
}

static APART void
in_a_loop(int64_t ns)
{
	COUNT();
	TELL(); FOR(ns) COUNT();
	COUNT();
}

static inline __attribute__((always_inline)) void
inlined(int64_t ns)
{
	TELL(); FOR(ns) COUNT();
}

static APART void
around_inlined(int64_t ns)
{
	inlined(ns);
	sink++;
}

static APART void
in_libc(int64_t ns)
{
	char text[400];

	TELL(); FOR(ns) for (int i = 0; i < 20; i++) snprintf(text, sizeof(text), "%.60f", 1e200 + sink);
}

static APART void
in_zlib(int64_t ns)
{
	static Bytef packed[2 * CHUNK];

	TELL(); FOR(ns) compress(packed, &(uLongf){ sizeof(packed) }, bytes, CHUNK / 8);
}

static APART void
in_the_helper(int64_t ns)
{
	TELL(); shared_helper(ns);
	sink++;
}

static APART void
deep_down(int64_t ns, int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 0)
		deep_down(ns, depth - 1);
	else { TELL(); FOR(ns) COUNT(); }
	sink++;
}

static void
recursing(int64_t ns)
{
	deep_down(ns, 40);
}

static APART void
asleep(int64_t ns)
{
	TELL(); usleep((useconds_t)(ns / NS_PER_US));
	sink++;
}

static APART void
polling(int64_t ns)
{
	TELL(); poll(NULL, 0, (int)(ns / NS_PER_MS));
	sink++;
}

static APART void
slowly(void)
{
	TELL(); FOR(SLOW_NS) COUNT();
}

static APART void
deadlock(void)
{
	int ends[2];

	if (pipe(ends) != 0)
		err(EXIT_FAILURE, "pipe");
	TELL(); sink += (unsigned int)read(ends[0], bytes, 1);
}
/* clang-format on */

static APART void
run_frame(const char *mode, int frames)
{
	static void (*const faults[])(
		int64_t) = { in_a_loop,     around_inlined, in_libc, in_zlib,
			     in_the_helper, recursing,      asleep,  polling };
	const int every = (int)strtol(mode, NULL, 10);
	/* On the stack of every sample, at each alignment. */
	char secrets[8][sizeof(SECRET) | 1];

	for (size_t i = 0; i < ARRAY_LENGTH(secrets); i++)
		memcpy(secrets[i], SECRET, sizeof(SECRET));
	__asm__ volatile("" : : "r"(secrets) : "memory");
	usual_work();
	if (every > 0 && frame % every == every - 1)
		faults[(size_t)(frame / every) % ARRAY_LENGTH(faults)](
			(10 + frame / every * 5 % 21) * NS_PER_MS);
	else if (strcmp(mode, "slow") == 0 && frame >= frames * 2 / 3)
		slowly();
	else if (strcmp(mode, "deadlock") == 0 && frame == frames - 1)
		deadlock();
	display_show();
	sink++;
}

int
main(int argc, char **argv)
{
	const int frames = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;

	setlinebuf(stdout);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (Bytef)(i * i >> 5 & 15);
	display_open();
	for (frame = 0; frame < frames; frame++) {
		if (frame == frames / 2)
			vivscope_mark("second half");
		run_frame(argc > 2 ? argv[2] : "", frames);
	}
	return EXIT_SUCCESS;
}
