/* SPDX-License-Identifier: MIT */
#include "cli/command.h"
#include "include/vivscope-mark.h"

#define PREFIX " @vivscope/"
#define SUFFIX ".marks\n"

static const struct command mark_command;

/* A script that no recorder started reaches each that runs on this system. */
static int
send_to_all(const char *text)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	int failure = ECONNREFUSED;
	char line[512];

	if (!sockets)
		return errno;
	while (fgets(line, sizeof(line), sockets)) {
		char *name = strstr(line, PREFIX);
		char *end = name ? strstr(name, SUFFIX) : NULL;
		int result;

		if (!end)
			continue;
		*end = '\0';
		result = vivscope_mark_send(name + strlen(PREFIX), text);
		failure = failure == 0 ? 0 : result;
	}
	fclose(sockets);
	return failure;
}

static int
run_mark(int argc, char **argv)
{
	static const struct option none[] = { { 0 } };
	const char *recorder = getenv("VIVSCOPE_RECORDER");
	int failure;

	cli_next_option(&mark_command, argc, argv, "+", none);
	if (argc - optind != 1)
		return cli_error(
			"mark takes one text, in quotes if it has spaces; see 'vivscope mark --help'");
	if (strlen(argv[optind]) > VIVSCOPE_MARK_MAX_BYTES)
		return cli_error("a mark may be %d bytes long at most",
				 VIVSCOPE_MARK_MAX_BYTES);
	failure = recorder && recorder[0]
			  ? vivscope_mark_send(recorder, argv[optind])
			  : send_to_all(argv[optind]);
	if (failure == ECONNREFUSED || failure == ENOENT)
		cli_error("nothing is being recorded, so the mark is dropped");
	else if (failure != 0)
		return cli_error("cannot send the mark: %s", strerror(failure));
	return EXIT_OK;
}

static const struct command mark_command = {
	.name = "mark",
	.order = 15,
	.summary = "tell the recorder which page or action is current",
	.help = "Usage: vivscope mark TEXT\n"
		"\n"
		"Says that TEXT is current, up to the next mark. Stalls carry their mark, and the\n"
		"report breaks the run down by mark. An empty TEXT ends the last one.\n"
		"\n"
		"It goes to the recorder that VIVSCOPE_RECORDER names, or else to each that you\n"
		"run on this system. With none it says so and exits with 0, so that a test script\n"
		"also runs unrecorded. A program can call vivscope_mark() of vivscope-mark.h.\n"
		"\n"
		"Examples:\n"
		"  vivscope mark 'Settings page'\n"
		"  vivscope mark ''\n",
	.run = run_mark,
};
CLI_COMMAND(mark_command);
