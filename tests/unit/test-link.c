/* SPDX-License-Identifier: MIT */
/* What a PC makes of the bytes and the names that a board sends it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/link.h"
#include "report/stacks/host/finder.h"
#include "vpd/util.h"

static struct link
looped_link(void)
{
	struct link link;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	link_init(&link, ends[0], ends[1]);
	return link;
}

static void
a_message_counts_only_once_it_is_whole(void **state)
{
	static const char bytes[] = { LINK_WINDOW, 0,   0, 0,   5,
				      '2',         '4', 0, '8', '0' };
	struct link link = looped_link();
	struct link_message message;

	for (size_t i = 0; i < sizeof(bytes); i++) {
		assert_false(link_next(&link, &message));
		link_write(&link, bytes + i, 1);
		assert_true(link_read(&link));
	}
	assert_true(link_next(&link, &message));
	assert_int_equal(message.kind, LINK_WINDOW);
	assert_int_equal(link_take_number(&message), 24);
	/* The second text lacks its end. */
	assert_null(link_take_text(&message));
	link_finish(&link);
}

static void
an_endless_message_or_line_loses_the_link(void **state)
{
	static char noise[32768];

	memset(noise, 0xff, sizeof(noise));
	for (int wants_lines = 0; wants_lines < 2; wants_lines++) {
		struct link link = looped_link();
		struct link_message message;

		for (size_t sent = 0; !link.is_lost; sent += sizeof(noise)) {
			assert_true(sent <
				    (wants_lines ? 1U << 20 : 33U << 20));
			link_write(&link, noise, sizeof(noise));
			link_read(&link);
			assert_false(wants_lines ? link_next_line(&link) != NULL
						 : link_next(&link, &message));
		}
		link_finish(&link);
	}
}

static void
a_build_id_names_nothing_outside_the_cache(void **state)
{
	static const char *const wrong[] = { "",      "..",  "../ab",
					     "ab/cd", "/ab", "ab.debug",
					     "ab\n" };
	char *path;

	setenv("XDG_CACHE_HOME", "/cache", true);
	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++)
		assert_null(finder_cache_path(wrong[i], false));
	path = finder_cache_path("code-1a2c-5eed5eed", true);
	assert_string_equal(
		path, "/cache/vivscope/binaries/code-1a2c-5eed5eed.debug");
	free(path);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_counts_only_once_it_is_whole),
		cmocka_unit_test(an_endless_message_or_line_loses_the_link),
		cmocka_unit_test(a_build_id_names_nothing_outside_the_cache),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
