/* SPDX-License-Identifier: MIT */
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "report/analysis/result.h"
#include "report/stacks/frame.h"
#include "vpd/registry.h"

enum exit_status {
	EXIT_OK = 0,
	EXIT_CHECK_FAILED = 1,
	EXIT_ERROR = 2,
};

struct command {
	const char *name;
	int order;           /* in the list of commands */
	const char *summary; /* one line */
	const char *help;    /* usage, options and examples, for --help */
	/** argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

REGISTRY_DECLARE(cli_commands, struct command);
#define CLI_COMMAND(object) REGISTRY_ADD(cli_commands, struct command, object)

/** Prints "vivscope: " and one line to stderr, and returns EXIT_ERROR. */
int cli_error(const char *format, ...) PRINTF_LIKE(1, 2);

/**
 * getopt_long() that deals with what every command shares: -h and --help
 * print the help and exit, and a wrong option is an error that exits. Give
 * options with no letter values from 256; `letters` may start with '+' or '-'.
 */
int cli_next_option(const struct command *command, int argc, char **argv,
		    const char *letters, const struct option *options);

/** `optarg` as a number in this range, or an error that exits. */
double cli_number(const char *option, double lowest, double highest);

/** The same for a whole number. */
int64_t cli_whole_number(const char *option, double lowest, double highest);

/** What the commands that read a file share. */
struct input_options {
	struct analysis_options analysis;
	double from_s; /* from the start of the recording */
	double to_s;   /* 0 for its end */
	bool share;
	bool wants_code; /* which takes reading the programs' files */
	struct sysroots sysroots;
};

enum input_option {
	OPTION_REFRESH = 1000,
	OPTION_TARGET_FPS,
	OPTION_CONTINUOUS,
	OPTION_FROM,
	OPTION_TO,
	OPTION_SHARE,
	OPTION_SYSROOT,
};

#define INPUT_OPTIONS                                                          \
	{ "refresh", required_argument, NULL, OPTION_REFRESH },                \
		{ "target-fps", required_argument, NULL, OPTION_TARGET_FPS },  \
		{ "continuous", no_argument, NULL, OPTION_CONTINUOUS },        \
		{ "from", required_argument, NULL, OPTION_FROM },              \
	{                                                                      \
		"to", required_argument, NULL, OPTION_TO                       \
	}

#define INPUT_OPTIONS_HELP                                                     \
	"  --refresh HZ      the display's true rate, if you know it\n"        \
	"  --target-fps N    the rate that the application aims for\n"         \
	"  --continuous      a frame is always due, so no gap is idle time\n"  \
	"  --from S, --to S  only this stretch, in seconds from the start\n"

#define SHARE_OPTION                                                           \
	{                                                                      \
		"share", no_argument, NULL, OPTION_SHARE                       \
	}

#define SHARE_OPTION_HELP                                                            \
	"  --share           for outsiders: no shader source, paths, host name or\n" \
	"                    other programs' names\n"

#define SYSROOT_OPTION                                                         \
	{                                                                      \
		"sysroot", required_argument, NULL, OPTION_SYSROOT             \
	}

#define SYSROOT_OPTION_HELP                                                                \
	"  --sysroot DIR     where the board's binaries and debug files are, such as an\n" \
	"                    SDK or a build folder; may be given several times\n"

/** Takes one of INPUT_OPTIONS, SHARE_OPTION or SYSROOT_OPTION. */
void cli_input_option(struct input_options *options, int option);

struct input {
	const char *name; /* by which outputs may call it */
	struct vpd_recording *recording;
	struct analysis *analysis;
	bool is_large; /* enough to keep the user waiting */
};

/**
 * Loads, crops and analyses. On failure it has printed why. Unless it is to be
 * shared, what the process creates from now on is as private as the file.
 */
bool cli_input_init(struct input *input, const char *path,
		    const struct input_options *options);

/** Analyses the input's recording, and follows its stalls into the code. */
void cli_input_analyse(struct input *input,
		       const struct input_options *options);
void cli_input_finish(struct input *input);

/** Says what a long job is at, on a terminal only. NULL wipes the line. */
void cli_progress(const struct input *input, const char *doing);
