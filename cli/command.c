/* SPDX-License-Identifier: MIT */
#include "cli/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MAX_OPTIONS 48

int
cli_error(const char *format, ...)
{
	va_list arguments;
	char *message;

	va_start(arguments, format);
	message = xvasprintf(format, arguments);
	va_end(arguments);
	fprintf(stderr, "vivscope: %s\n", vpd_printable(message, true));
	free(message);
	return EXIT_ERROR;
}

int
cli_next_option(const struct command *command, int argc, char **argv,
		const char *letters, const struct option *options)
{
	struct option all[MAX_OPTIONS] = { { "help", no_argument, NULL, 'h' } };
	const bool in_order = letters[0] == '+' || letters[0] == '-';
	char all_letters[MAX_OPTIONS];
	int option;

	for (size_t i = 0; options[i].name && i + 2 < MAX_OPTIONS; i++)
		all[i + 1] = options[i];
	snprintf(all_letters, sizeof(all_letters), "%.*s:h%s", (int)in_order,
		 letters, letters + in_order);

	option = getopt_long(argc, argv, all_letters, all, NULL);
	if (option == 'h') {
		fputs(command->help, stdout);
		exit(EXIT_OK);
	}
	if (option == ':')
		exit(cli_error("%s needs a value", argv[optind - 1]));
	if (option == '?' && optopt > ' ' && optopt <= '~' &&
	    strncmp(argv[optind - 1], "--", 2) != 0)
		exit(cli_error("unknown option '-%c'; see 'vivscope %s --help'",
			       optopt, command->name));
	if (option == '?')
		exit(cli_error("unknown option '%s'; see 'vivscope %s --help'",
			       argv[optind - 1], command->name));
	return option;
}

double
cli_number(const char *option, double lowest, double highest)
{
	char *end;
	const double number = strtod(optarg, &end);

	if (end == optarg || *end != '\0' ||
	    !(number >= lowest && number <= highest))
		exit(cli_error(
			"%s takes a number from %.10g to %.10g, not '%s'",
			option, lowest, highest, optarg));
	return number;
}

int64_t
cli_whole_number(const char *option, double lowest, double highest)
{
	const double number = cli_number(option, lowest, highest);

	if (number > (double)(int64_t)number)
		exit(cli_error("%s takes a whole number, not '%s'", option,
			       optarg));
	return (int64_t)number;
}
