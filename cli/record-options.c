/* SPDX-License-Identifier: MIT */
#include "cli/record-options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "capture/hook/core/emit.h"
#include "capture/ring.h"
#include "capture/sysfs.h"
#include "cli/relay.h"
#include "cli/remote.h"

#define DEFAULT_OUTPUT "capture.vpdx"
#define DEFAULT_STALL_NS (100 * NS_PER_MS)
#define YEAR_S (365.0 * 24 * 3600)
#define MAX_FRAME_NUMBER 1e12
#define MAX_SIZE_BYTES 1e15
#define BYTES_PER_MB 1e6
#define UNSET (-1)

enum option_id {
	OPTION_DURATION = 256,
	OPTION_ON,
	OPTION_ENV,
	OPTION_SYSTEM,
	OPTION_PID,
	OPTION_NO_STACKS,
	OPTION_LISTEN,
	OPTION_PROCESS,
	OPTION_FRAMES,
	OPTION_FIRST_FRAME,
	OPTION_LAST_FRAME,
	OPTION_LAST,
	OPTION_STALL,
	OPTION_MAX_SIZE,
	OPTION_RING_SIZE,
	OPTION_INTERVAL,
	OPTION_BUS_MASTER,
	OPTION_DDR_PEAK,
	/* Each of these is added to a hook_mode. */
	OPTION_MODE_ON = 1 << 16,
	OPTION_MODE_OFF = 1 << 17,
};

#define VALUE(name, id)                                                        \
	{                                                                      \
		name, required_argument, NULL, id                              \
	}
#define FLAG(name, id)                                                         \
	{                                                                      \
		name, no_argument, NULL, id                                    \
	}

static const struct option known_options[] = {
	VALUE("output", 'o'),
	VALUE("duration", OPTION_DURATION),
	VALUE("on", OPTION_ON),
	VALUE("env", OPTION_ENV),
	FLAG("system", OPTION_SYSTEM),
	VALUE("pid", OPTION_PID),
	FLAG("no-stacks", OPTION_NO_STACKS),
	VALUE("listen", OPTION_LISTEN),
	VALUE("process", OPTION_PROCESS),
	VALUE("frames", OPTION_FRAMES),
	VALUE("first-frame", OPTION_FIRST_FRAME),
	VALUE("last-frame", OPTION_LAST_FRAME),
	VALUE("last", OPTION_LAST),
	VALUE("stall", OPTION_STALL),
	VALUE("max-size", OPTION_MAX_SIZE),
	VALUE("ring-size", OPTION_RING_SIZE),
	VALUE("interval", OPTION_INTERVAL),
	VALUE("bus-master", OPTION_BUS_MASTER),
	VALUE("ddr-peak", OPTION_DDR_PEAK),
	FLAG("passive", OPTION_MODE_ON | HOOK_MODE_PASSIVE),
	FLAG("counters", OPTION_MODE_ON | HOOK_MODE_COUNTERS),
	FLAG("calls", OPTION_MODE_ON | HOOK_MODE_CALLS),
	FLAG("fences", OPTION_MODE_ON | HOOK_MODE_FENCES),
	FLAG("per-draw", OPTION_MODE_ON | HOOK_MODE_PER_DRAW),
	FLAG("no-per-draw", OPTION_MODE_OFF | HOOK_MODE_PER_DRAW),
	FLAG("sync", OPTION_MODE_ON | HOOK_MODE_SYNC),
	FLAG("no-sync", OPTION_MODE_OFF | HOOK_MODE_SYNC),
	FLAG("finish-frames", OPTION_MODE_ON | HOOK_MODE_FINISH_FRAMES),
	FLAG("no-finish-frames", OPTION_MODE_OFF | HOOK_MODE_FINISH_FRAMES),
	{ 0 },
};

/* What the options say, before the variables fill in the rest. */
struct choices {
	const char *host;
	int64_t pid;
	bool system;
	unsigned int decided_modes;
	int64_t frames;
	int64_t first_frame;
	int64_t last_frame;
};

static int64_t
whole_number(const char *option, double lowest)
{
	return cli_whole_number(option, lowest, MAX_FRAME_NUMBER);
}

static int64_t
time_ns(const char *option, double lowest, double highest, int64_t unit_ns)
{
	return (int64_t)(cli_number(option, lowest, highest) * (double)unit_ns);
}

/* Takes 65536, 64K, 64KB and 64KiB alike. */
static uint64_t
size_bytes(const char *option, double lowest, double highest)
{
	static const char units[] = "KMG";
	char *end;
	double bytes = strtod(optarg, &end);
	const bool has_number = end != optarg;
	const char *unit =
		*end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	if (unit) {
		bytes *= (double)(1U << (10 * (unit - units + 1)));
		end += 1 + (end[1] == 'i');
	}
	if (!has_number || (*end && strcasecmp(end, "B") != 0) ||
	    !(bytes >= lowest && bytes <= highest))
		exit(cli_error(
			"%s takes a size from %.0fK to %.0fM, such as 512K or 20M, not '%s'",
			option, lowest / (1 << 10), highest / (1 << 20),
			optarg));
	return (uint64_t)bytes;
}

/* Tools such as top also list threads, and any of those names its process. */
static pid_t
running_process(int64_t pid)
{
	static const char label[] = "\nTgid:";
	char status[512];
	const char *line = sysfs_read(status, sizeof(status),
				      "/proc/%" PRId64 "/status", pid)
				   ? strstr(status, label)
				   : NULL;

	if (!line)
		exit(cli_error("no process has pid %" PRId64, pid));
	return (pid_t)strtol(line + strlen(label), NULL, 10);
}

static void
add_setting(char **settings)
{
	size_t count = 0;

	while (settings[count])
		count++;
	if (optarg[0] == '\0' || optarg[0] == '=')
		exit(cli_error("--env takes NAME=VALUE, or NAME to unset it"));
	if (count == RECORDER_MAX_SETTINGS)
		exit(cli_error("--env may be given %u times at most",
			       RECORDER_MAX_SETTINGS));
	settings[count] = optarg;
}

static void
take_source_option(struct source_options *sources, int option)
{
	if (option == OPTION_INTERVAL)
		sources->interval_ns =
			time_ns("--interval", 1, 60000, NS_PER_MS);
	else if (option == OPTION_BUS_MASTER)
		sources->bus_master = optarg;
	else if (option == OPTION_DDR_PEAK)
		sources->ddr_peak_bytes_per_s =
			(int64_t)(cli_number("--ddr-peak", 1, 1e6) *
				  BYTES_PER_MB);
}

static void
take_option(struct recorder_options *options, struct choices *choices,
	    int option)
{
	switch (option) {
	case 'o':
		options->store.path = optarg;
		break;
	case OPTION_DURATION:
		options->duration_ns =
			time_ns("--duration", 0.001, YEAR_S, NS_PER_S);
		break;
	case OPTION_ON:
		choices->host = remote_host_option();
		break;
	case OPTION_ENV:
		add_setting(options->settings);
		break;
	case OPTION_SYSTEM:
		choices->system = true;
		break;
	case OPTION_PID:
		choices->pid = whole_number("--pid", 1);
		break;
	case OPTION_NO_STACKS:
		options->no_stacks = true;
		break;
	case OPTION_LISTEN:
		options->listen = optarg;
		break;
	case OPTION_PROCESS:
		options->process = optarg;
		break;
	case OPTION_FRAMES:
		choices->frames = whole_number("--frames", 0);
		break;
	case OPTION_FIRST_FRAME:
		choices->first_frame = whole_number("--first-frame", 0);
		break;
	case OPTION_LAST_FRAME:
		choices->last_frame = whole_number("--last-frame", 0);
		break;
	case OPTION_LAST:
		options->store.last_ns = time_ns("--last", 1, 3600, NS_PER_S);
		break;
	case OPTION_STALL:
		options->stall_ns = time_ns("--stall", 0, 3.6e6, NS_PER_MS);
		break;
	case OPTION_MAX_SIZE:
		options->store.max_bytes = size_bytes(
			"--max-size", STORE_MIN_BYTES, MAX_SIZE_BYTES);
		break;
	case OPTION_RING_SIZE:
		options->ring_kib =
			(unsigned int)(size_bytes("--ring-size", RING_MIN_BYTES,
						  RING_MAX_BYTES) >>
				       10);
		break;
	default:
		take_source_option(&options->sources, option);
	}
}

static void
take_mode(struct recorder_options *options, struct choices *choices,
	  unsigned int option)
{
	const unsigned int mode = option & (OPTION_MODE_ON - 1);

	choices->decided_modes |= mode;
	if (option & OPTION_MODE_ON)
		options->modes |= mode;
	else
		options->modes &= ~mode;
}

/* NULL where it is unset or empty. */
static const char *
variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

static int64_t
number_variable(const char *name)
{
	const char *text = variable(name);
	long long number;
	char *end;

	if (!text)
		return UNSET;
	number = strtoll(text, &end, 10);
	if (end == text || end[strspn(end, " \t\r")] != '\0' || number < 0 ||
	    (double)number > MAX_FRAME_NUMBER)
		exit(cli_error("%s must be a whole number, not '%s'", name,
			       text));
	return number;
}

static void
take_mode_variables(struct recorder_options *options, unsigned int decided)
{
	static const struct {
		const char *name;
		enum hook_mode mode;
	} variables[] = {
		{ "VP_SYNC_MODE", HOOK_MODE_SYNC },
		{ "VP_USE_GLFINISH", HOOK_MODE_FINISH_FRAMES },
		{ "VP_PERDRAW_MODE", HOOK_MODE_PER_DRAW },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
		if ((decided & variables[i].mode) ||
		    number_variable(variables[i].name) <= 0)
			continue;
		options->modes |= variables[i].mode;
		cli_error("%s is set, and is honoured", variables[i].name);
	}
}

static void
settle_frames(struct recorder_options *options, struct choices *choices)
{
	if (choices->first_frame == UNSET)
		choices->first_frame = number_variable("VP_FRAME_START");
	if (choices->frames == UNSET && choices->last_frame == UNSET) {
		const int64_t end = number_variable("VP_FRAME_END");

		choices->frames = number_variable("VP_FRAME_NUM");
		choices->last_frame = end > 0 ? end : UNSET;
	}
	options->first_frame = MAX(choices->first_frame, 0);
	options->last_frame =
		choices->last_frame == UNSET ? INT64_MAX : choices->last_frame;
	if (choices->frames > 0)
		options->last_frame =
			MIN(options->last_frame,
			    options->first_frame + choices->frames - 1);
	if (options->last_frame < options->first_frame)
		exit(cli_error(
			"the last frame (--last-frame, VP_FRAME_END) comes before the first (--first-frame, VP_FRAME_START)"));
}

static void
settle(struct recorder_options *options, struct choices *choices)
{
	if (!options->store.path)
		options->store.path = variable("VP_OUTPUT");
	if (!options->store.path)
		options->store.path = DEFAULT_OUTPUT;
	if (!options->process)
		options->process = variable("VP_PROCESS_NAME");
	if (options->process && strrchr(options->process, '/'))
		options->process = strrchr(options->process, '/') + 1;
	if (choices->system && !options->listen)
		options->listen = RING_DEFAULT_NAME;
	settle_frames(options, choices);
	if (!choices->host)
		take_mode_variables(options, choices->decided_modes);
	if (!choices->host && choices->pid)
		options->pid = running_process(choices->pid);
	options->store.relay_fd = relay_recording_fd();
	options->sources.passive = options->modes & HOOK_MODE_PASSIVE;
	options->sources.counters = options->modes & HOOK_MODE_COUNTERS;

	if (options->sources.passive && options->sources.counters)
		exit(cli_error("--passive and --counters exclude each other"));
	if (options->stall_ns != UNSET && options->store.last_ns == 0)
		exit(cli_error("--stall needs --last"));
	if (options->stall_ns == UNSET)
		options->stall_ns = DEFAULT_STALL_NS;
	if (options->listen && !options->listen[0])
		exit(cli_error("--listen needs a name"));
}

const char *
record_options_parse(struct recorder_options *options,
		     const struct command *command, int argc, char **argv)
{
	struct choices choices = { .frames = UNSET,
				   .first_frame = UNSET,
				   .last_frame = UNSET };
	int option;

	*options = (struct recorder_options){ .stall_ns = UNSET };
	while ((option = cli_next_option(command, argc, argv,
					 "+o:", known_options)) != -1) {
		if (option >= OPTION_MODE_ON)
			take_mode(options, &choices, (unsigned int)option);
		else
			take_option(options, &choices, option);
	}
	if (choices.pid && (optind < argc || choices.system))
		exit(cli_error("--pid takes no command and no --system"));
	if (options->settings[0] && optind == argc)
		exit(cli_error("--env needs a command to run"));
	if (optind < argc)
		options->command = argv + optind;
	else if (!choices.system && !choices.pid)
		exit(cli_error(
			"record needs a command to run, --pid or --system; see 'vivscope record --help'"));
	settle(options, &choices);
	return choices.host;
}
