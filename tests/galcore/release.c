/* SPDX-License-Identifier: MIT */
/* The release that the stand-in plays, from the tables in fixtures/galcore. */
#include <err.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/galcore/standin.h"

#define MAX_KEYS 1024
#define NAME_BYTES 80
#define LINE_BYTES 512

static struct release current;
static struct {
	char key[NAME_BYTES];
	int value;
} entries[MAX_KEYS];
static size_t entry_count;
static const char *command_names[UINT8_MAX];

long
setting(const char *name, long fallback)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 0) : fallback;
}

static FILE *
open_file(const char *variable, const char *name, const char *mode)
{
	char path[PATH_MAX];
	FILE *file;

	if (!getenv(variable))
		errx(EXIT_FAILURE, "%s is not set", variable);
	snprintf(path, sizeof(path), "%s/%s", getenv(variable), name);
	file = fopen(path, mode);
	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

void
log_line(const char *file, const char *format, ...)
{
	FILE *log = open_file("GALCORE_STANDIN", file, "ae");
	va_list arguments;

	va_start(arguments, format);
	vfprintf(log, format, arguments);
	va_end(arguments);
	fputc('\n', log);
	fclose(log);
}

static void
find_release(char interface[NAME_BYTES])
{
	FILE *file = open_file("GALCORE_TABLES", "releases.tsv", "re");
	char name[NAME_BYTES] = "";
	char build[NAME_BYTES];
	const char *at;
	char *end;

	current.name = getenv("GALCORE_RELEASE");
	while (!current.name || strcmp(name, current.name) != 0) {
		if (fscanf(file, "%79s %79s %79s", name, build, interface) != 3)
			errx(EXIT_FAILURE, "GALCORE_RELEASE names no release");
	}
	fclose(file);
	at = current.name;
	for (size_t i = 0; i < 3; i++, at = end + 1)
		current.version[i] = (uint32_t)strtoul(at, &end, 10);
	current.version[3] =
		(uint32_t)setting("GALCORE_BUILD", strtol(build, NULL, 10));
}

static void
add_entry(char *line, size_t column)
{
	const char *key = strsep(&line, "\t");
	const char *cell = key;

	while (column-- > 0)
		cell = strsep(&line, "\t\n");
	if (strcmp(cell, "-") == 0 || entry_count == MAX_KEYS)
		return;
	snprintf(entries[entry_count].key, NAME_BYTES, "%.79s", key);
	entries[entry_count].value = (int)strtol(cell, NULL, 10);
	if (strncmp(key, "cmd.", strlen("cmd.")) == 0)
		command_names[entries[entry_count].value] =
			entries[entry_count].key + strlen("cmd.");
	entry_count++;
}

static void
load(void)
{
	FILE *file = open_file("GALCORE_TABLES", "interfaces.tsv", "re");
	char interface[NAME_BYTES];
	char line[LINE_BYTES];
	char *header = fgets(line, sizeof(line), file);
	size_t column = 0;

	find_release(interface);
	while (header && strcmp(strsep(&header, "\t\n"), interface) != 0)
		column++;
	while (fgets(line, sizeof(line), file))
		add_entry(line, column);
	fclose(file);
}

const struct release *
release(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return &current;
}

bool
release_from(const char *name)
{
	return strverscmp(release()->name, name) >= 0;
}

int
abi(const char *format, ...)
{
	char key[NAME_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(key, sizeof(key), format, arguments);
	va_end(arguments);
	release();
	for (size_t i = 0; i < entry_count; i++) {
		if (strcmp(entries[i].key, key) == 0)
			return entries[i].value;
	}
	return ABSENT;
}

const char *
command_name(uint32_t number)
{
	release();
	return number < ARRAY_LENGTH(command_names) ? command_names[number]
						    : NULL;
}
