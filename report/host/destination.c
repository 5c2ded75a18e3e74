/* SPDX-License-Identifier: MIT */
#include "report/host/destination.h"

#include <errno.h>
#include <libgen.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vpd/alloc.h"

/* Room for the longest path, which JUnit XML has in its third line. */
#define HEAD_BYTES 8192U
#define XML_DECLARATION "^<\\?xml version=\"1.0\" encoding=\"UTF-8\"\\?>\n"
#define JUNIT_BY_ITS_TESTS                                                     \
	"<testsuites>\n  <testsuite name=\"[^\"]*\" tests=\"[0-9]+\" "         \
	"failures=\"[0-9]+\" errors=\"[0-9]+\" skipped=\"[0-9]+\">\n"          \
	"    <testcase classname=\"[^\"]*\" name=\"(min-fps|frames|readable|"  \
	"no-hang|complete|max-(missed|p99|frame|latency|gpu-busy))\">"

/* How each kind starts, in every release. A space stands for a zero byte. */
static const struct {
	const char *title;
	const char *pattern;
} kinds[] = {
	[DESTINATION_VPD] = { "a .vpd export",
			      "^  \1 VP20(10)?  \2 \1 \2 \b   vivscope" },
	[DESTINATION_CSV] = { "a CSV export",
			      "^(stream,process,pid,surface,surface_type,frame,time_ms,frame_ms,missed,cause|table,source_id,source,time_ms)[,\n]" },
	[DESTINATION_XML] = { "an XML export",
			      XML_DECLARATION "<vivscope version=" },
	[DESTINATION_PERFETTO] = { "a Perfetto trace",
				   "^\\{\"displayTimeUnit\":\"ms\",\"traceEvents\":\\[\n(]}\n$|\\{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":[0-9]+,\"tid\":)" },
	[DESTINATION_JUNIT] = { "a JUnit file", XML_DECLARATION
				"(<!--vivscope check-->|" JUNIT_BY_ITS_TESTS
				")" },
	[DESTINATION_PAGE] = { "a page",
			       "^<!DOCTYPE html><html lang=\"en\"><head>(<meta [^>]*>)*<meta name=\"generator\" content=\"vivscope " },
	[DESTINATION_CHART] = { "a chart", "^" },
};

static struct destination *volatile drafts;

bool
destination_is_own(const char *path, enum destination_kind kind)
{
	char head[HEAD_BYTES + 1];
	struct stat status;
	regex_t pattern;
	FILE *file;
	size_t size;
	bool is_own;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	file = fopen(path, "rbe");
	if (!file)
		return false;
	size = fread(head, 1, HEAD_BYTES, file);
	fclose(file);
	for (size_t i = 0; i < size; i++) {
		if (head[i] == '\0')
			head[i] = ' ';
	}
	head[size] = '\0';
	if (regcomp(&pattern, kinds[kind].pattern, REG_EXTENDED | REG_NOSUB))
		out_of_memory();
	is_own = regexec(&pattern, head, 0, NULL, 0) == 0;
	regfree(&pattern);
	return is_own;
}

static bool
fail(const char *name, int code, struct vpd_error *error)
{
	return vpd_fail(error, "cannot write %s: %s", name, strerror(code));
}

bool
destination_refuse(const char *name, enum destination_kind kind,
		   struct vpd_error *error)
{
	return vpd_fail(
		error,
		"%s is not %s that vivscope wrote, so it is not replaced; move it, or choose another name",
		name, kinds[kind].title);
}

static bool
is_standard_output(const char *name)
{
	return strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0;
}

static bool
is_stream(const struct stat *status)
{
	return S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode);
}

bool
destination_check(const char *name, enum destination_kind kind,
		  struct vpd_error *error)
{
	struct stat status;

	if (is_standard_output(name))
		return true;
	if (lstat(name, &status) != 0)
		return errno == ENOENT || fail(name, errno, error);
	if (stat(name, &status) != 0)
		return destination_refuse(name, kind, error);
	if (is_stream(&status))
		return true;
	if (S_ISDIR(status.st_mode))
		return fail(name, EISDIR, error);
	if (access(name, R_OK | W_OK) != 0)
		return fail(name, errno, error);
	return (S_ISREG(status.st_mode) && status.st_size == 0) ||
	       destination_is_own(name, kind) ||
	       destination_refuse(name, kind, error);
}

static void
remove_drafts(void)
{
	for (const struct destination *each = drafts; each; each = each->next)
		unlink(each->draft);
}

static void
remove_drafts_and_die(int number)
{
	remove_drafts();
	signal(number, SIG_DFL);
	raise(number);
}

static void
remove_drafts_at_any_end(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	static bool is_arranged;

	if (is_arranged)
		return;
	is_arranged = true;
	atexit(remove_drafts);
	/* A limit on the size of files then fails the write. */
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		if (signal(numbers[i], remove_drafts_and_die) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
	}
}

/* The umask holds what the input denies: see cli_input_init(). */
static FILE *
open_draft(struct destination *output, mode_t mode)
{
	char *copy = xstrdup(output->target);
	char *draft = xasprintf("%s/.vivscope-XXXXXX", dirname(copy));
	const mode_t mask = umask(0);
	int descriptor;

	umask(mask);
	free(copy);
	remove_drafts_at_any_end();
	descriptor = mkstemp(draft);
	if (descriptor < 0) {
		free(draft);
		return NULL;
	}
	output->draft = draft;
	output->next = drafts;
	drafts = output;
	/* A FAT stick has no modes, which is no reason to fail. */
	fchmod(descriptor, mode & ~mask);
	return fdopen(descriptor, "w");
}

bool
destination_open(struct destination *output, const char *name,
		 enum destination_kind kind, struct vpd_error *error)
{
	struct stat status;

	*output = (struct destination){ .name = xstrdup(name) };
	if (!destination_check(name, kind, error))
		return false;
	if (is_standard_output(name)) {
		output->file = stdout;
	} else if (stat(name, &status) != 0) {
		output->target = xstrdup(name);
		output->file = open_draft(output, DEFFILEMODE);
	} else if (is_stream(&status)) {
		output->file = fopen(name, "we");
	} else {
		/* A symbolic link stays, and leads to the new file. */
		output->target = realpath(name, NULL);
		if (output->target)
			output->file = open_draft(output,
						  status.st_mode & ACCESSPERMS);
	}
	return output->file || fail(name, errno, error);
}

bool
destination_close(struct destination *output, struct vpd_error *error)
{
	FILE *file = output->file;
	int code = 0;

	output->file = NULL;
	/* main() checks standard output. */
	if (file == stdout)
		return true;
	if (fflush(file) != 0 || ferror(file) ||
	    (output->draft && fsync(fileno(file)) != 0))
		code = errno ? errno : EIO;
	if (fclose(file) != 0 && !code)
		code = errno;
	return !code || fail(output->name, code, error);
}

static void
forget_draft(struct destination *output)
{
	struct destination *volatile *link = &drafts;

	while (*link != output)
		link = &(*link)->next;
	*link = output->next;
	free(output->draft);
	output->draft = NULL;
}

bool
destination_commit(struct destination *output, struct vpd_error *error)
{
	if (!output->draft)
		return true;
	if (rename(output->draft, output->target) != 0)
		return fail(output->name, errno, error);
	forget_draft(output);
	return true;
}

void
destination_finish(struct destination *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->draft) {
		unlink(output->draft);
		forget_draft(output);
	}
	free(output->target);
	free(output->name);
	*output = (struct destination){ 0 };
}
