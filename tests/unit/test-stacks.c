/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "capture/stacks/stretches.h"
#include "report/stacks/growth.h"
#include "tests/unit/seeded.h"
#include "vpd/elf-file.h"

#define MAX_NAMES 32U
#define MAX_SAMPLES 8U

/* Stacks are written "innermost caller ...". Capitals are a library's. */
struct scene {
	char names[MAX_NAMES][48];
	struct stack_frame frames[MAX_NAMES];
	uint32_t count;
	const struct stack_frame *lists[MAX_SAMPLES][MAX_NAMES];
	struct call_stack stacks[MAX_SAMPLES];
	struct weighted_stack samples[MAX_SAMPLES];
	size_t sample_count;
};

static const struct stack_frame *
frame_named(struct scene *scene, const char *name, size_t length)
{
	uint32_t id = 0;

	while (id < scene->count &&
	       (strlen(scene->names[id]) != length ||
		strncmp(scene->names[id], name, length) != 0))
		id++;
	scene->count = MAX(scene->count, id + 1);
	memcpy(scene->names[id], name, length);
	scene->frames[id] = (struct stack_frame){ .function = scene->names[id],
						  .module = "module",
						  .is_own = name[0] >= 'a',
						  .function_id = id,
						  .module_id = id };
	return &scene->frames[id];
}

static void
add(struct scene *scene, double late_ms, double usual_ms, const char *names)
{
	const size_t at = scene->sample_count++;
	struct call_stack *stack = &scene->stacks[at];

	for (stack->frames = scene->lists[at]; *names; names += *names == ' ') {
		stack->frames[stack->count++] =
			frame_named(scene, names, strcspn(names, " "));
		names += strcspn(names, " ");
	}
	scene->samples[at] =
		(struct weighted_stack){ stack, late_ms, usual_ms };
}

static void
check_blame(struct scene *scene, double grew_ms, const char *lead,
	    enum known_work work)
{
	struct blamed_code code = { 0 };
	const bool found = growth_find(
		&(struct profile){ scene->samples, scene->sample_count },
		scene->count, grew_ms, &code);

	assert_string_equal(found ? code.lead->function : "nothing", lead);
	assert_int_equal(code.work, work);
}

static void
the_usual_work_is_not_blamed_though_it_is_the_longest(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 14, 0, "draw main");
	add(&scene, 0, 13, "draw main");
	add(&scene, 8, 0, "QImageReader::read load main");
	check_blame(&scene, 8, "load", KNOWN_IMAGE);
}

static void
one_sample_more_than_usual_blames_nothing(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 14.5, 0, "draw main");
	add(&scene, 0, 11.6, "draw main");
	check_blame(&scene, 3, "nothing", KNOWN_NONE);
}

static void
samples_of_a_small_part_of_a_stall_blame_nothing(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 6, 0, "draw main");
	check_blame(&scene, 200, "nothing", KNOWN_NONE);
}

static void
main_is_not_blamed_for_what_its_event_loop_runs(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 30, 0,
	    "QV4::Function::call QQmlTimer::event QEventLoop::exec main");
	check_blame(&scene, 30, "QQmlTimer::event", KNOWN_TIMER);
}

static void
the_applications_code_is_not_the_work_of_what_called_it(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 30, 0,
	    "sort QV4::Function::call QQmlTimer::event QEventLoop::exec main");
	check_blame(&scene, 30, "sort", KNOWN_NONE);
}

static void
a_loader_that_creates_nothing_only_ran_a_script(void **state)
{
	struct scene scene = { 0 };

	add(&scene, 30, 0,
	    "QV4::Function::call QQuickLoader::loaded QEventLoop::exec main");
	check_blame(&scene, 30, "QV4::Function::call", KNOWN_SCRIPT);
}

static void
a_copy_reads_back_as_it_was_written(void **state)
{
	static struct stack_copy copy = { .sp = 0x7000,
					  .word_bytes = 8,
					  .count = 100 };
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		char text[100 * STACK_COPY_WORD_CHARS + 1], *end = text;
		uint64_t words[100] = { 0 };
		uint32_t left_out;

		for (uint32_t at = 0;
		     (at += left_out = (uint32_t)seeded_below(&seed, 20)) < 100;
		     at++) {
			const bool is_distance = seeded_below(&seed, 2);
			const uint64_t value = UINT64_MAX >>
					       seeded_below(&seed, 64) >>
					       is_distance;

			words[at] =
				value +
				(is_distance ? copy.sp + UINT64_C(8) * at : 0);
			end = stack_copy_put(end, left_out, is_distance, value);
		}
		*end = '\0';
		assert_true(stack_copy_parse(&copy, text));
		assert_memory_equal(copy.words, words, sizeof(words));
	}
}

static void
a_garbled_copy_is_refused(void **state)
{
	static const char *const texts[] = { "=1",
					     "1",
					     "4=1,",
					     "3=1,=2,",
					     "=x,",
					     "-1=1,",
					     "ffffffffffffffffff=1," };
	static struct stack_copy copy = { .word_bytes = 4, .count = 4 };

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		assert_false(stack_copy_parse(&copy, texts[i]));
}

static void
the_board_names_a_function_from_its_symbols(void **state)
{
	extern const char __executable_start[]; /* NOLINT: the linker's own */
	const uintptr_t address =
		(uintptr_t)check_blame - (uintptr_t)__executable_start;
	struct vpd_error error;
	struct elf_file file;
	char *name;

	assert_true(elf_file_open(&file, "/proc/self/exe", &error));
	name = elf_file_function(&file, address + 1);
	assert_string_equal(name, "check_blame");
	assert_null(elf_file_function(&file, 0));
	free(name);
	elf_file_close(&file);
}

static void
a_flood_of_stalls_is_rationed_and_a_freeze_in_it_is_kept(void **state)
{
	struct stretches stretches = { 0 };
	int64_t now_ns = NS_PER_S, swap_ns;
	int kept = 0;

	for (; now_ns < 101 * NS_PER_S; now_ns += 50 * NS_PER_MS) {
		stretches_add_late(&stretches, &(struct late_piece){
						       now_ns - 30 * NS_PER_MS,
						       now_ns, now_ns });
		kept += stretches_find(&stretches, now_ns - 1, now_ns) != NULL;
	}
	assert_in_range(kept, 400, 445);
	for (swap_ns = now_ns; now_ns < swap_ns + NS_PER_S;
	     now_ns += 10 * NS_PER_MS)
		stretches_add_late(
			&stretches,
			&(struct late_piece){ now_ns, now_ns + 10 * NS_PER_MS,
					      swap_ns });
	assert_ptr_equal(stretches_find(&stretches, swap_ns, swap_ns + 1),
			 stretches_find(&stretches, now_ns - 1, now_ns));
	assert_non_null(stretches_find(&stretches, swap_ns, swap_ns + 1));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_usual_work_is_not_blamed_though_it_is_the_longest),
		cmocka_unit_test(one_sample_more_than_usual_blames_nothing),
		cmocka_unit_test(
			samples_of_a_small_part_of_a_stall_blame_nothing),
		cmocka_unit_test(
			main_is_not_blamed_for_what_its_event_loop_runs),
		cmocka_unit_test(
			the_applications_code_is_not_the_work_of_what_called_it),
		cmocka_unit_test(
			a_loader_that_creates_nothing_only_ran_a_script),
		cmocka_unit_test(a_copy_reads_back_as_it_was_written),
		cmocka_unit_test(a_garbled_copy_is_refused),
		cmocka_unit_test(the_board_names_a_function_from_its_symbols),
		cmocka_unit_test(
			a_flood_of_stalls_is_rationed_and_a_freeze_in_it_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
