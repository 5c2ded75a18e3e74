/* SPDX-License-Identifier: MIT */
/*
 * usage: busy FRAMES MICROSECONDS
 *
 * For the virtual board, which runs an instruction a nanosecond. Each frame
 * runs a fixed number of them, and the time that they took in all is printed.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/clock.h"
#include "tests/stacks/display.h"

int
main(int argc, char **argv)
{
	/* So that each sample copies all that it may. */
	char deep[16384];
	int64_t total_ns = 0;

	if (argc != 3)
		return EXIT_FAILURE;
	for (size_t i = 0; i < sizeof(deep); i++)
		deep[i] = 0;
	__asm__ volatile("" : : "r"(deep) : "memory");
	display_open();
	for (long frames = strtol(argv[1], NULL, 10); frames > 0; frames--) {
		const int64_t start_ns = clock_now_ns();

		for (long i = 4 * strtol(argv[2], NULL, 10); i > 0; i--)
			__asm__ volatile(".rept 248; nop; .endr");
		total_ns += clock_now_ns() - start_ns;
		display_show();
	}
	printf("worked %" PRId64 "\n", total_ns);
	return EXIT_SUCCESS;
}
