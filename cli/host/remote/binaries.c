/* SPDX-License-Identifier: MIT */
#include "cli/host/remote/binaries.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/stacks/host/finder.h"
#include "vpd/alloc.h"

/* What a board may make this PC keep, in one run. */
#define MAX_BINARIES 1024U
#define MAX_FETCHED_BYTES (INT64_C(2) << 30)
#define ANNOUNCED_BYTES 10000000
#define BYTES_PER_MB 1e6

struct wanted_binary {
	char *path;
	char *id;
};

struct fetch {
	struct ssh *ssh;
	int64_t received_bytes;
	size_t kept_count;
	bool has_stopped;
};

void
binaries_add(struct binaries *binaries, const struct vpd_recording *recording)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_MODULES);

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const char *path = vpd_recording_cell_text(recording, table,
							   VPD_PATH, row);
		const char *id = vpd_recording_cell_text(recording, table,
							 VPD_BUILD_ID, row);
		size_t known = 0;

		if (!path || !id || binaries->count == MAX_BINARIES)
			continue;
		while (known < binaries->count &&
		       strcmp(binaries->list[known].id, id) != 0)
			known++;
		if (known == binaries->count)
			ARRAY_APPEND(binaries->list, binaries->count) =
				(struct wanted_binary){ xstrdup(path),
							xstrdup(id) };
	}
}

void
binaries_finish(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->count; i++) {
		free(binaries->list[i].path);
		free(binaries->list[i].id);
	}
	free(binaries->list);
}

/* Takes over `why`, and returns false. */
static bool
stop(struct fetch *fetch, char *why)
{
	cli_error(
		"not all binaries were fetched: %s. 'vivscope report --sysroot DIR' can supply the rest",
		why);
	free(why);
	fetch->has_stopped = true;
	fetch->ssh->link.is_lost = true;
	return false;
}

static bool
await(struct fetch *fetch, enum link_kind kind, struct link_message *message)
{
	struct ssh *ssh = fetch->ssh;
	struct signalfd_siginfo info;
	struct vpd_error error;

	for (;;) {
		while (link_next(&ssh->link, message)) {
			if (message->kind == kind)
				return true;
		}
		if (ssh->link.is_lost) {
			ssh_fail(ssh, &error);
			return stop(fetch, xstrdup(error.message));
		}
		link_wait(&ssh->link,
			  &(struct pollfd){ ssh->signal_fd, POLLIN, 0 }, 1, -1);
		if (read(ssh->signal_fd, &info, sizeof(info)) > 0 &&
		    info.ssi_signo != SIGWINCH)
			return stop(fetch, xstrdup("a signal ended it"));
	}
}

/* `name` ends in XXXXXX. The folders above it are made too, and are private. */
static FILE *
create_beside(char *name)
{
	int fd;

	for (char *slash = name; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(name, S_IRWXU);
		*slash = '/';
	}
	fd = mkstemp(name);
	return fd >= 0 ? fdopen(fd, "w") : NULL;
}

static bool
receive(struct fetch *fetch, FILE *file, const char *name)
{
	struct link_message message;

	while (file && await(fetch, LINK_FILE, &message)) {
		fetch->received_bytes += (int64_t)message.size;
		if (fetch->received_bytes > MAX_FETCHED_BYTES)
			return stop(fetch,
				    xasprintf("they pass %" PRId64 " GiB",
					      MAX_FETCHED_BYTES >> 30));
		if (message.size == 0 && fflush(file) == 0)
			return true;
		if (fwrite(message.bytes, message.size, 1, file) != 1)
			break;
	}
	return !fetch->has_stopped &&
	       stop(fetch,
		    xasprintf("cannot write %s: %s", name, strerror(errno)));
}

static int64_t
size_of(const char *path)
{
	struct stat file;

	return path && stat(path, &file) == 0 ? file.st_size : 0;
}

/* Only a file that is larger than `known` can say more than that does. */
static void
fetch_file(struct fetch *fetch, const char *path, const char *id,
	   const char *known, const char *cached)
{
	char known_bytes[24];
	struct link_message message;
	int64_t size_bytes;
	char *name;
	FILE *file;

	if (fetch->has_stopped)
		return;
	snprintf(known_bytes, sizeof(known_bytes), "%" PRId64,
		 MAX(size_of(known), size_of(cached)));
	ssh_send_texts(fetch->ssh, LINK_ASK_FILE, path,
		       (const char *[]){ id, known_bytes, NULL });
	if (!await(fetch, LINK_FILE_SIZE, &message) ||
	    (size_bytes = link_take_number(&message)) <= 0)
		return;
	if (size_bytes >= ANNOUNCED_BYTES)
		cli_error("fetching %s, %.0f MB; Ctrl-C skips the rest", path,
			  (double)size_bytes / BYTES_PER_MB);
	name = xasprintf("%s.XXXXXX", cached);
	file = create_beside(name);
	if (receive(fetch, file, cached) && finder_is_of_build(name, id) &&
	    rename(name, cached) == 0)
		fetch->kept_count++;
	else
		unlink(name);
	if (file)
		fclose(file);
	free(name);
}

/* The board's path is only ever sent back to it. The id alone names a file. */
static void
fetch_binary(struct fetch *fetch, const struct wanted_binary *binary)
{
	struct finder finder = { .sysroots = &(struct sysroots){ .count = 0 } };
	struct found_files found =
		finder_find(&finder, binary->path, binary->id);
	char *code = finder_cache_path(binary->id, false);
	char *debug = finder_cache_path(binary->id, true);

	if (code && !(found.code && found.debug))
		fetch_file(fetch, binary->path, binary->id, found.code, code);
	for (enum debug_place place = 0;
	     debug && !found.debug && place < DEBUG_PLACES; place++) {
		char *path =
			finder_debug_path(place, "", binary->path, binary->id);

		fetch_file(fetch, path, binary->id, NULL, debug);
		free(path);
	}
	free(code);
	free(debug);
	free(found.code);
	free(found.debug);
	finder_finish(&finder);
}

void
binaries_fetch(const struct binaries *binaries, struct ssh *ssh)
{
	struct fetch fetch = { .ssh = ssh };

	for (size_t i = 0; i < binaries->count && !fetch.has_stopped; i++)
		fetch_binary(&fetch, &binaries->list[i]);
	if (fetch.kept_count > 0) {
		char *cache = finder_cache_folder();

		cli_error("fetched %zu %s for the stacks, %.1f MB, into %s",
			  fetch.kept_count,
			  fetch.kept_count == 1 ? "file" : "files",
			  (double)fetch.received_bytes / BYTES_PER_MB, cache);
		free(cache);
	}
}
