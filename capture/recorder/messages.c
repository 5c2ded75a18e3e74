/* SPDX-License-Identifier: MIT */
#include "capture/recorder/messages.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/recorder/child.h"
#include "capture/recorder/describe.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

static int status_width;

void
message_clear_status(void)
{
	if (status_width > 0)
		fprintf(stderr, "\r%*s\r", status_width, "");
	status_width = 0;
}

void
message(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	message_clear_status();
	fprintf(stderr, "vivscope: %s\n", vpd_printable(text, false));
	free(text);
}

/* A serial console may have no job control, and so no foreground. */
static bool
owns_terminal(void)
{
	const pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground < 0 ? isatty(STDERR_FILENO) : foreground == getpgrp();
}

void
message_status(int64_t elapsed_ns, uint64_t frames, double fps, uint64_t bytes)
{
	char line[80];
	int width;

	if (!owns_terminal())
		return;
	width = snprintf(line, sizeof(line),
			 "recording: %" PRId64 " s, %" PRIu64
			 " frames, %.1f fps, %" PRIu64 " KiB",
			 elapsed_ns / NS_PER_S, frames, fps, bytes >> 10);
	status_width = MAX(status_width, width);
	fprintf(stderr, "%-*s\r", status_width, line);
}

void
message_opening(const struct recorder_options *options, const char *hook)
{
	const char *extension = strrchr(options->store.path, '.');
	char modes[32] = "";
	char ring[32] = "";

	for (const struct disturbing_mode *mode = disturbing_modes; mode->flag;
	     mode++) {
		if (options->modes & mode->flag)
			message("--%s %s", mode->name, mode->effect);
	}
	if (options->modes)
		snprintf(modes, sizeof(modes), " " RING_ENV_MODES "=%u",
			 options->modes);
	if (options->ring_kib)
		snprintf(ring, sizeof(ring), " " RING_ENV_KIB "=%u",
			 options->ring_kib);
	if (extension && strcasecmp(extension, ".vpd") == 0)
		message("%s will be in vivscope's own format; for vAnalyzer, convert it with 'vivscope export --format vpd'",
			options->store.path);
	if (options->listen && hook)
		message("a program joins if it starts with LD_PRELOAD=%s " RING_ENV_RECORDER
			"=%s%s%s",
			hook, options->listen, modes, ring);
}

void
message_moved_aside(const struct store *store)
{
	if (store->output.earlier_path)
		message("moved the earlier %s to %s", store->options.path,
			store->output.earlier_path);
}

void
message_loss(const struct store *store, const struct writer_status *status,
	     uint64_t *announced)
{
	const bool is_flight = store->options.last_ns > 0;

	if (status->losses == *announced || (!is_flight && *announced > 0))
		return;
	*announced = status->losses;
	message("%s; %s is lost", status->last_error.message,
		is_flight ? "that save" : "part of the recording");
}

static char *
explain_failed_command(const char *command, int wait_status)
{
	char *end = child_describe_end(wait_status);
	char *text = xasprintf("%s %s before its first swap", command, end);

	free(end);
	return text;
}

static bool
was_told_to_end(int wait_status)
{
	return WIFSIGNALED(wait_status) && (WTERMSIG(wait_status) == SIGINT ||
					    WTERMSIG(wait_status) == SIGTERM);
}

char *
explain_no_frames(const struct recorder_options *options,
		  const struct collector *collector,
		  const struct listener *listener, const struct family *family,
		  int wait_status)
{
	const char *command = options->command ? options->command[0] : "";
	const char *seen =
		collector->surfaces == 0
			? family_explain(family, collector->loads > 0)
			: NULL;

	if (collector->frames_seen > 0)
		return xasprintf("no surface reached frame %" PRId64,
				 options->first_frame);
	if (listener->foreign_count > 0)
		return xstrdup("the hook is from another release of vivscope");
	if (collector->ring_failures > 0)
		return xstrdup(
			"the program could not make its ring: it needs room in /dev/shm, /run or /tmp, and a file size limit above --ring-size");
	if (seen && !family_blames_calls(family))
		return xstrdup(seen);
	if (wait_status != 0 && !(seen && was_told_to_end(wait_status)))
		return explain_failed_command(command, wait_status);
	if (collector->loads == 0 && options->process)
		return xasprintf("no program named '%s' was started",
				 options->process);
	if (collector->loads == 0)
		return xasprintf(
			"%s did not load the hook: it may be linked statically, setuid, or built for another CPU. While it runs, 'vivscope record --pid PID' takes frames from the screen",
			command);
	if (options->modes & HOOK_MODE_FINISH_FRAMES)
		return xasprintf("%s never called glFinish", command);
	if (collector->surfaces > 0)
		return xasprintf(
			"%s never finished a swap; for off-screen work try --finish-frames",
			command);
	if (seen && !options->process)
		return xstrdup(seen);
	return xasprintf(
		"%s showed no picture by an EGL or GLX swap, a Wayland commit, a pan or a page flip. It may draw off-screen (see --finish-frames), leave the drawing to a service or a background program (see --listen), or have libwayland built in, as Chromium has (record its compositor)",
		command);
}
