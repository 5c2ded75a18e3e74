/* SPDX-License-Identifier: MIT */
/* Reading and analysing a file, for the commands that take one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/marks.h"
#include "report/stacks/culprits.h"
#include "vpd/format.h"
#include "vpd/share.h"

#define LOWEST_HZ 0.1
#define HIGHEST_HZ 1000
#define LONGEST_S 1e9
#define LARGE_FILE_BYTES 2000000

static void
add_sysroot(struct sysroots *sysroots)
{
	struct stat folder;

	if (stat(optarg, &folder) != 0 || !S_ISDIR(folder.st_mode))
		exit(cli_error("--sysroot: %s is no folder", optarg));
	if (sysroots->count == MAX_SYSROOTS)
		exit(cli_error("--sysroot may be given %u times at most",
			       MAX_SYSROOTS));
	sysroots->folders[sysroots->count++] = optarg;
}

void
cli_input_option(struct input_options *options, int option)
{
	switch (option) {
	case OPTION_REFRESH:
		options->analysis.refresh_hz =
			cli_number("--refresh", 1, HIGHEST_HZ);
		break;
	case OPTION_TARGET_FPS:
		options->analysis.target_fps =
			cli_number("--target-fps", LOWEST_HZ, HIGHEST_HZ);
		break;
	case OPTION_CONTINUOUS:
		options->analysis.continuous = true;
		break;
	case OPTION_SHARE:
		options->share = true;
		break;
	case OPTION_SYSROOT:
		add_sysroot(&options->sysroots);
		break;
	case OPTION_FROM:
		options->from_s = cli_number("--from", 0, LONGEST_S);
		break;
	default:
		options->to_s =
			cli_number("--to", 1 / (double)HIGHEST_HZ, LONGEST_S);
	}
}

void
cli_progress(const struct input *input, const char *doing)
{
	if (input->is_large && isatty(STDERR_FILENO))
		fprintf(stderr, "\r%-30s\r", doing ? doing : "");
}

static bool
crop(struct vpd_recording *recording, const char *path,
     const struct input_options *options, struct analysis_options *range)
{
	int64_t end_ns = 0;

	if (options->from_s <= 0 && options->to_s <= 0)
		return true;
	if (options->to_s > 0 && options->to_s <= options->from_s) {
		cli_error("--to must be later than --from");
		return false;
	}
	vpd_recording_span(recording, &range->origin_ns, &end_ns);
	if (options->from_s > s_from_ns(end_ns - range->origin_ns)) {
		cli_error("%s: --from %g is past its end, at %.1f s", path,
			  options->from_s,
			  s_from_ns(end_ns - range->origin_ns));
		return false;
	}
	if (options->to_s > 0)
		end_ns = range->origin_ns + llround(options->to_s * NS_PER_S);
	range->has_origin = true;
	range->from_ns = range->origin_ns + llround(options->from_s * NS_PER_S);
	range->to_ns = end_ns;
	vpd_recording_crop(recording, range->from_ns, range->to_ns);
	return true;
}

/* A new file gets our group, which need not be the one that may read this. */
static void
inherit_privacy(const struct stat *file)
{
	const bool others_read = file->st_mode & S_IROTH;
	const bool group_reads = (file->st_mode & S_IRGRP) &&
				 (others_read || file->st_gid == getegid());

	umask(umask(0) | (group_reads ? 0 : S_IRWXG) |
	      (group_reads && others_read ? 0 : S_IRWXO));
}

/* A program has one alias in all the files that a command reads. */
static void
share(struct input *input)
{
	static struct vpd_recording *aliases;

	if (!aliases)
		aliases = vpd_recording_create();
	vpd_share(input->recording, aliases);
	input->name = "recording";
}

void
cli_input_analyse(struct input *input, const struct input_options *options)
{
	cli_progress(input, "Analysing the frames...");
	input->analysis = analysis_create(input->recording, &options->analysis);
	input->analysis->marks = marks_create(input->recording);
	if (options->wants_code && !options->share)
		input->analysis->culprits =
			culprits_create(input->analysis, &options->sysroots);
	cli_progress(input, NULL);
}

bool
cli_input_init(struct input *input, const char *path,
	       const struct input_options *options)
{
	struct input_options cropped = *options;
	struct vpd_error error;
	struct stat file;

	*input = (struct input){ .name = path };
	if (stat(path, &file) == 0) {
		input->is_large = file.st_size > LARGE_FILE_BYTES;
		if (!options->share)
			inherit_privacy(&file);
	}
	cli_progress(input, "Reading the file...");
	input->recording = vpd_load(path, &error);
	cli_progress(input, NULL);
	if (!input->recording) {
		cli_error("%s", error.message);
		return false;
	}
	if (options->share)
		share(input);
	if (!crop(input->recording, path, options, &cropped.analysis)) {
		cli_input_finish(input);
		return false;
	}

	cli_input_analyse(input, &cropped);
	return true;
}

void
cli_input_finish(struct input *input)
{
	if (input->analysis) {
		culprits_destroy(input->analysis->culprits);
		marks_destroy(input->analysis->marks);
	}
	analysis_destroy(input->analysis);
	vpd_recording_destroy(input->recording);
	*input = (struct input){ 0 };
}
