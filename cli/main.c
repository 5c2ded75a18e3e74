/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/relay.h"

static const struct command *
command_after(const struct command *previous)
{
	const struct command *next = NULL;

	registry_for_each(command, cli_commands) {
		if ((!previous || (*command)->order > previous->order) &&
		    (!next || (*command)->order < next->order))
			next = *command;
	}
	return next;
}

static void
print_usage(FILE *out)
{
	fputs("Usage: vivscope COMMAND [OPTION]...\n\n"
	      "Finds which frames missed the display, why, and how busy the GPU was.\n\n",
	      out);
	for (const struct command *command = command_after(NULL); command;
	     command = command_after(command))
		fprintf(out, "  %-9s %s\n", command->name, command->summary);
	fputs("\nExample:\n"
	      "  vivscope record -o run.vpdx -- ./dashboard\n"
	      "  vivscope report run.vpdx -o out\n\n"
	      "'vivscope COMMAND --help' says more; 'vivscope --version' gives the release.\n",
	      out);
}

static int
dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_ERROR;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0) {
		print_usage(stdout);
		return EXIT_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("vivscope " VIVSCOPE_VERSION);
		return EXIT_OK;
	}
	if (strcmp(argv[1], "--relay") == 0)
		return relay_main(dispatch);
	registry_for_each(command, cli_commands) {
		if (strcmp(argv[1], (*command)->name) == 0)
			return (*command)->run(argc - 1, argv + 1);
	}
	return cli_error(
		"this build has no command '%s'; see 'vivscope --help'",
		argv[1]);
}

/* The locale stays "C", so that output is the same everywhere. */
int
main(int argc, char **argv)
{
	const int status = dispatch(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return cli_error("standard output: %s", strerror(errno));
	return status;
}
